use hookpost_model::{
    AppId, AuthType, Endpoint, EndpointFilter, EndpointHealth, EndpointId, EndpointSettings,
    EndpointState, Page, Problem, Result, Timestamp, text,
};

use super::{
    lane::{Lane, LaneKey},
    lines,
};
use crate::{
    credentials::{Login, OAuthClient, ShownCredentials},
    db::{Batch, Conn, Db, Dialect, Query, Row},
    store::{
        lane,
        paging::{Cursor, Span},
        reach::Reach,
        settings::SettingsText,
    },
    vault::{EndpointSecrets, Sealed, Vault},
};

table_row! {
    /// Its JSON stays text, so that a row that cannot be read can still be listed and mended.
    #[derive(Clone, sqlx_macros::FromRow)]
    struct EndpointRow in "endpoints" {
        pub id: EndpointId,
        pub application_id: AppId,
        pub url: String,
        pub settings: String,
        /// This and `search_text` are copied from the others, for queries.
        pub description: String,
        pub events_changed_at: Option<Timestamp>,
        pub header_names: String,
        pub previous_secret_expires_at: Option<Timestamp>,
        pub master_key_id: String,
        pub sealed: Vec<u8>,
        pub search_text: String,
        pub template_id: Option<i64>,
        pub credentials: String,
        pub alias: Option<String>,
        pub imported_id: Option<String>,
        pub bare_body: bool,
        pub readable_secret: bool,
        pub twin_prefix: Option<String>,
        pub updated_at: Option<Timestamp>,
    }
}

impl EndpointRow {
    /// In the order of their ids.
    pub async fn of_applications(conn: Conn<'_>, apps: &[AppId]) -> sqlx::Result<Vec<Self>> {
        let select = format!(
            "SELECT {} FROM endpoints WHERE {} ORDER BY application_id, id",
            Self::COLUMNS.join(", "),
            conn.dialect().in_batch("application_id")
        );
        Batch::of_ids(apps.iter().copied()).all(&select, conn).await
    }

    /// Inserts or replaces it.
    pub async fn save(mut self, conn: Conn<'_>) -> sqlx::Result<()> {
        self.description = self.settings().read().description;
        self.search_text = format!("{} {}", self.url, self.description).to_lowercase();
        Self::upsert([self]).run(conn).await.map(drop)
    }

    /// The error names what cannot be read.
    pub fn secrets(&self, vault: &Vault) -> Result<EndpointSecrets, &'static str> {
        let sealed = Sealed {
            master_key_id: self.master_key_id.clone(),
            sealed: self.sealed.clone(),
        };
        vault
            .open(self.id.0, &sealed)
            .ok_or("the endpoint's secret, under this server's master key")
    }

    pub fn settings(&self) -> SettingsText {
        SettingsText::parse(&self.settings)
    }

    pub fn shown_credentials(&self) -> ShownCredentials {
        serde_json::from_str(&self.credentials).unwrap_or_default()
    }

    /// It opens the secrets only of one that has such a client.
    pub fn oauth_client(&self, vault: &Vault) -> Option<OAuthClient> {
        if self.shown_credentials().auth_type != Some(AuthType::OAuth2) {
            return None;
        }
        match self.secrets(vault).ok()?.credentials.login? {
            Login::OAuth2(client) => Some(client),
            Login::Basic { .. } => None,
        }
    }

    pub fn seal(&mut self, vault: &Vault, secrets: &EndpointSecrets) {
        let Sealed {
            master_key_id,
            sealed,
        } = vault.seal(self.id.0, secrets);
        self.master_key_id = master_key_id;
        self.sealed = sealed;
    }
}

/// Selects [`StoredEndpoint`]s, up to where further conditions go.
pub(crate) fn select_stored(dialect: Dialect) -> String {
    format!(
        "SELECT w.*, l.*, {} AS stuck_lines FROM endpoints w CROSS JOIN lanes l WHERE l.endpoint_id = w.id",
        lines::count_stuck(dialect)
    )
}

/// An endpoint's two rows.
#[derive(Clone, sqlx_macros::FromRow)]
pub(crate) struct StoredEndpoint {
    #[sqlx(flatten)]
    pub row: EndpointRow,
    #[sqlx(flatten)]
    pub lane: Lane,
    pub stuck_lines: i64,
}

impl StoredEndpoint {
    /// With every default. It still needs a URL, and secrets sealed into it.
    pub fn blank(key: LaneKey) -> Self {
        let row = EndpointRow {
            id: key.endpoint,
            application_id: key.app,
            url: String::new(),
            description: String::new(),
            settings: SettingsText::of(&EndpointSettings::default()).stored(),
            events_changed_at: None,
            header_names: "[]".into(),
            previous_secret_expires_at: None,
            master_key_id: String::new(),
            sealed: Vec::new(),
            search_text: String::new(),
            template_id: None,
            credentials: "{}".into(),
            alias: None,
            imported_id: None,
            bare_body: false,
            readable_secret: false,
            twin_prefix: None,
            updated_at: None,
        };
        Self {
            row,
            lane: Lane::new(key),
            stuck_lines: 0,
        }
    }

    pub fn select(dialect: Dialect) -> Query {
        sql!(select_stored(dialect))
    }

    pub async fn find(conn: Conn<'_>, app: AppId, id: EndpointId) -> Result<Self> {
        let select = Self::select(conn.dialect())
            .with("AND w.id = ?", id)
            .with("AND w.application_id = ?", app);
        let found = select.optional(conn).await?;
        found.ok_or_else(|| Problem::not_found("endpoint"))
    }

    /// An overlap or a hold that has run out is no longer shown.
    pub fn shown(&self, vault: &Vault, now: Timestamp) -> Endpoint {
        let Self {
            row,
            lane,
            stuck_lines,
        } = self;
        let if_ahead = |time: Option<Timestamp>| time.filter(|time| *time > now);
        let credentials = row.shown_credentials();
        let state = EndpointState {
            id: row.id,
            application_id: row.application_id,
            health: lane.health(),
            url: row.url.clone(),
            destination: credentials.destination,
            active: lane.is_on(),
            deactivated_at: lane.last_off_at.filter(|_| !lane.is_on()),
            deactivated_reason: lane.off_reason,
            consecutive_failures: lane.failures,
            held_until: if_ahead(lane.held_until),
            header_names: serde_json::from_str(&row.header_names).unwrap_or_default(),
            stuck_lines: *stuck_lines,
            ordered: lane.ordered,
            auth_type: credentials.auth_type,
            auth_details: row.oauth_client(vault).map(|client| client.details()),
            has_client_certificate: credentials.client_certificate.is_some(),
            has_trusted_certificate: credentials.trusted_certificate.is_some(),
            client_certificate_summary: credentials.client_certificate,
            trusted_certificate_summary: credentials.trusted_certificate,
            previous_secret_expires_at: if_ahead(row.previous_secret_expires_at),
            alias: row.alias.clone(),
            imported_id: row.imported_id.clone(),
            bare_body: row.bare_body,
            readable_secret: row.readable_secret,
            created_at: row.id.created_at(),
            updated_at: row.updated_at.unwrap_or(row.id.created_at()),
        };
        Endpoint::of(state, row.settings().read())
    }
}

/// The application's endpoint that has this id, alias or imported id.
pub(crate) async fn named(
    conn: Conn<'_>,
    app: AppId,
    name: &str,
) -> sqlx::Result<Option<EndpointId>> {
    let select = "SELECT id FROM endpoints WHERE application_id = $1 AND (id = $2 OR alias = $3 OR imported_id = $3)";
    let found = sql!(
        select,
        app,
        name.parse::<EndpointId>().ok(),
        text::alias(name).ok()
    )
    .column(conn)
    .await?;
    Ok(found.first().copied())
}

/// Newest first.
pub(crate) async fn of_application(
    conn: Conn<'_>,
    app: AppId,
) -> sqlx::Result<Vec<StoredEndpoint>> {
    StoredEndpoint::select(conn.dialect())
        .with("AND w.application_id = ? ORDER BY w.id DESC", app)
        .all(conn)
        .await
}

pub(crate) async fn count(conn: Conn<'_>, app: AppId) -> sqlx::Result<i64> {
    sql!(
        "SELECT count(*) FROM endpoints WHERE application_id = $1",
        app
    )
    .value(conn)
    .await
}

/// Each one's id, URL and description.
pub(crate) async fn labels(
    conn: Conn<'_>,
    app: AppId,
) -> sqlx::Result<Vec<(EndpointId, String, String)>> {
    sql!(
        "SELECT id, url, description FROM endpoints WHERE application_id = $1 ORDER BY id DESC",
        app
    )
    .all(conn)
    .await
}

pub(crate) async fn page(
    db: &Db,
    reach: &Reach,
    filter: &EndpointFilter,
    mut span: Span,
) -> Result<Page<StoredEndpoint>> {
    /// How many one filtered page examines. Their rows are small, and few beside events.
    const WINDOW_ROWS: i64 = 20_000;
    let dialect = db.dialect();
    let q = text::optional_line("q", filter.q.as_deref())?.map(|q| q.to_lowercase());
    let mut select = StoredEndpoint::select(dialect);
    let is_in_trouble = filter
        .health
        .is_some_and(|health| health != EndpointHealth::Active);
    if is_in_trouble && reach.only().is_none() {
        let troubled = format!("SELECT endpoint_id FROM {}", lane::troubled(dialect));
        select = select.then("AND").then(&dialect.among("w.id", &troubled));
    } else if reach.only().is_none() && (q.is_some() || filter.health.is_some()) {
        let rows = sql!("SELECT id AS key, 0 AS weight FROM endpoints WHERE TRUE");
        span.narrow_to(WINDOW_ROWS, db, rows, "id").await?;
    }
    let select = select
        .and(&dialect.contains("w.search_text"), q)
        .and(&format!("{} = ?", lane::HEALTH), filter.health);
    let endpoints = span
        .select(reach.confine(select, "w.application_id"), "w.id")
        .all(db.read())
        .await?;
    Ok(span.page(endpoints, |stored: &StoredEndpoint| {
        Cursor::below(stored.row.id.0)
    }))
}

/// With its tasks. Gives its imported id.
pub(crate) async fn delete(
    mut conn: Conn<'_>,
    app: AppId,
    id: EndpointId,
) -> Result<Option<String>> {
    let delete = sql!(
        "DELETE FROM endpoints WHERE id = $1 AND application_id = $2 RETURNING imported_id",
        id,
        app
    );
    let imported_id = delete
        .column(conn.again())
        .await?
        .pop()
        .ok_or_else(|| Problem::not_found("endpoint"))?;
    sql!("DELETE FROM tasks WHERE owner_id = $1", id)
        .run(conn)
        .await?;
    Ok(imported_id)
}
