use super::lines;
use crate::db::Dialect;
use hookpost_model::{
    AppId, DEFAULT_MAX_IN_FLIGHT, Endpoint, EndpointId, Heritage, Number, Problem, Result,
    Timestamp, json::RawJson, text,
};

use super::lane::{Lane, LaneKey};
use crate::{
    credentials::ShownCredentials,
    db::{Batch, Conn, Db, Lock, Query, Row},
    vault::{EndpointSecrets, Sealed, Vault},
};

const FILLED_AT_ONCE: usize = 1000;

table_row! {
    /// Its JSON stays text, so that a row that cannot be read can still be listed and mended.
    #[derive(Clone, sqlx::FromRow)]
    struct EndpointRow in "endpoints" {
        id: EndpointId,
        application_id: AppId,
        url: String,
        description: String,
        events: String,
        events_changed_at: Option<Timestamp>,
        header_names: String,
        max_in_flight: i64,
        rate_limit: Option<Number>,
        previous_secret_expires_at: Option<Timestamp>,
        master_key_id: String,
        sealed: Vec<u8>,
        search_text: String,
        channels: String,
        filter_json: Option<String>,
        template: Option<String>,
        template_id: Option<i64>,
        credentials: String,
        metadata: String,
        alias: Option<String>,
        imported_id: Option<String>,
        bare_body: bool,
        readable_secret: bool,
        twin_prefix: Option<String>,
        updated_at: Option<Timestamp>,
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
        self.search_text = search_text(&self.url, &self.description);
        Self::upsert([self]).run(conn).await.map(drop)
    }

    /// The error names what cannot be read.
    pub fn secrets(&self, vault: &Vault) -> Result<EndpointSecrets, &'static str> {
        let sealed = Sealed {
            master_key_id: self.master_key_id.clone(),
            sealed: self.sealed.clone(),
        };
        vault
            .open(self.id, &sealed)
            .ok_or("the endpoint's secret, under this server's master key")
    }

    pub fn shown_credentials(&self) -> ShownCredentials {
        serde_json::from_str(&self.credentials).unwrap_or_default()
    }

    pub fn seal(&mut self, vault: &Vault, secrets: &EndpointSecrets) {
        let Sealed {
            master_key_id,
            sealed,
        } = vault.seal(self.id, secrets);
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
#[derive(Clone, sqlx::FromRow)]
pub(crate) struct StoredEndpoint {
    #[sqlx(flatten)]
    pub row: EndpointRow,
    #[sqlx(flatten)]
    pub lane: Lane,
    pub stuck_lines: i64,
}

impl StoredEndpoint {
    /// With every default. It still needs a URL, and secrets sealed into it.
    pub fn blank(key: LaneKey, heritage: Heritage) -> Self {
        let row = EndpointRow {
            id: key.endpoint,
            application_id: key.app,
            url: String::new(),
            description: String::new(),
            events: "[]".into(),
            events_changed_at: None,
            header_names: "[]".into(),
            max_in_flight: DEFAULT_MAX_IN_FLIGHT,
            rate_limit: None,
            previous_secret_expires_at: None,
            master_key_id: String::new(),
            sealed: Vec::new(),
            search_text: String::new(),
            channels: "[]".into(),
            filter_json: None,
            template: None,
            template_id: None,
            credentials: "{}".into(),
            metadata: "{}".into(),
            alias: None,
            imported_id: heritage.imported_id,
            bare_body: heritage.bare_body,
            readable_secret: heritage.readable_secret,
            twin_prefix: heritage.twin_prefix,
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
    pub fn shown(&self, now: Timestamp) -> Endpoint {
        let Self {
            row,
            lane,
            stuck_lines,
        } = self;
        let if_ahead = |time: Option<Timestamp>| time.filter(|time| *time > now);
        let credentials = row.shown_credentials();
        Endpoint {
            id: row.id,
            application_id: row.application_id,
            health: lane.health(),
            url: row.url.clone(),
            description: row.description.clone(),
            events: serde_json::from_str(&row.events).unwrap_or_default(),
            active: lane.is_on(),
            deactivated_at: lane.last_off_at.filter(|_| !lane.is_on()),
            deactivated_reason: lane.off_reason,
            consecutive_failures: lane.failures,
            held_until: if_ahead(lane.held_until),
            header_names: serde_json::from_str(&row.header_names).unwrap_or_default(),
            max_in_flight: row.max_in_flight,
            rate_limit: row.rate_limit,
            channels: serde_json::from_str(&row.channels).unwrap_or_default(),
            filter: row
                .filter_json
                .as_deref()
                .and_then(|json| RawJson::parse("filter", json).ok()),
            stuck_lines: *stuck_lines,
            template: row
                .template
                .as_deref()
                .and_then(|json| serde_json::from_str(json).ok()),
            ordered: lane.ordered,
            auth_type: credentials.auth_type,
            has_client_certificate: credentials.client_certificate.is_some(),
            has_trusted_certificate: credentials.trusted_certificate.is_some(),
            client_certificate_summary: credentials.client_certificate,
            trusted_certificate_summary: credentials.trusted_certificate,
            previous_secret_expires_at: if_ahead(row.previous_secret_expires_at),
            metadata: serde_json::from_str(&row.metadata).unwrap_or_default(),
            alias: row.alias.clone(),
            imported_id: row.imported_id.clone(),
            bare_body: row.bare_body,
            readable_secret: row.readable_secret,
            created_at: row.id.created_at(),
            updated_at: row.updated_at.unwrap_or(row.id.created_at()),
        }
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

fn search_text(url: &str, description: &str) -> String {
    format!("{url} {description}").to_lowercase()
}

/// For the endpoints of a store that was made before they could be searched.
pub(crate) async fn fill_in_search_texts(db: &Db) -> sqlx::Result<()> {
    let select = sql!("SELECT id, url, description FROM endpoints WHERE search_text = ''");
    let unfilled: Vec<(EndpointId, String, String)> = select.all(db.read()).await?;
    let update = "UPDATE endpoints SET search_text = batch.wanted FROM batch
        WHERE endpoints.id = batch.id AND search_text = ''";
    for part in unfilled.chunks(FILLED_AT_ONCE) {
        let rows = part
            .iter()
            .map(|(id, url, description)| row![*id, search_text(url, description)]);
        let mut tx = db.write(Lock::Instance).await?;
        Batch::of("id, wanted", rows).run(update, tx.conn()).await?;
        tx.commit().await?;
    }
    Ok(())
}
