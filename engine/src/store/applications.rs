use std::collections::{BTreeSet, HashMap};

use hookpost_model::{
    AppId, Application, Limits, Names, Number, Overrides, Page, Policy, Problem, Result, Timestamp,
    text,
};

use crate::{
    db::{Batch, Conn, Dialect, Query, Row, json},
    store::{
        paging::{Cursor, Span},
        reach::Reach,
    },
};

table_row! {
    /// Its JSON stays text, so that a row that cannot be read can still be listed and mended.
    #[derive(Clone, sqlx_macros::FromRow)]
    struct ApplicationRow in "applications" {
        pub id: AppId,
        pub name: String,
        pub client_id: String,
        pub search_text: String,
        pub policy: String,
        pub alert_emails: String,
        pub trusted: bool,
        pub created_at: Timestamp,
        pub metadata: String,
        pub alias: Option<String>,
        pub imported_id: Option<String>,
        pub by_compatible_api: bool,
        pub suspended: bool,
        pub max_endpoints: Option<i64>,
        pub max_per_second: Option<Number>,
        pub max_per_month: Option<i64>,
        pub retention_seconds: Option<i64>,
        pub updated_at: Option<Timestamp>,
    }
}

impl From<ApplicationRow> for Application {
    fn from(row: ApplicationRow) -> Self {
        Self {
            limits: row.limits(),
            suspended: row.suspended,
            id: row.id,
            name: row.name,
            client_id: row.client_id,
            policy: Overrides::from_stored(&row.policy).unwrap_or_default(),
            alert_emails: serde_json::from_str(&row.alert_emails).unwrap_or_default(),
            trusted: row.trusted,
            metadata: serde_json::from_str(&row.metadata).unwrap_or_default(),
            created_at: row.created_at,
            alias: row.alias,
            imported_id: row.imported_id,
            by_compatible_api: row.by_compatible_api,
            updated_at: row.updated_at.unwrap_or(row.created_at),
        }
    }
}

impl From<&Application> for ApplicationRow {
    fn from(app: &Application) -> Self {
        let alias = app.alias.as_deref().unwrap_or_default();
        Self {
            id: app.id,
            name: app.name.clone(),
            client_id: app.client_id.clone(),
            search_text: format!("{}\n{}\n{alias}", app.name, app.client_id).to_lowercase(),
            policy: json(&app.policy),
            alert_emails: json(&app.alert_emails),
            trusted: app.trusted,
            created_at: app.created_at,
            metadata: json(&app.metadata),
            alias: app.alias.clone(),
            imported_id: app.imported_id.clone(),
            by_compatible_api: app.by_compatible_api,
            suspended: app.suspended,
            max_endpoints: app.limits.endpoints,
            max_per_second: app.limits.deliveries_per_second,
            max_per_month: app.limits.deliveries_per_month,
            retention_seconds: app.limits.retention_seconds,
            updated_at: Some(app.updated_at),
        }
    }
}

impl ApplicationRow {
    fn limits(&self) -> Limits {
        Limits {
            endpoints: self.max_endpoints,
            deliveries_per_second: self.max_per_second,
            deliveries_per_month: self.max_per_month,
            retention_seconds: self.retention_seconds,
        }
    }
    pub async fn find(conn: Conn<'_>, id: AppId) -> Result<Self> {
        let select = sql!("SELECT * FROM applications WHERE id = $1", id);
        select
            .optional(conn)
            .await?
            .ok_or_else(|| Problem::not_found("application"))
    }
}

pub(crate) async fn find(conn: Conn<'_>, id: AppId) -> Result<Application> {
    ApplicationRow::find(conn, id).await.map(Application::from)
}

/// The application that has this id, client id, alias or imported id.
pub(crate) async fn named(conn: Conn<'_>, name: &str) -> sqlx::Result<Option<AppId>> {
    let select = "SELECT COALESCE(
        (SELECT id FROM applications WHERE id = $1),
        (SELECT id FROM applications WHERE client_id = $2),
        (SELECT id FROM applications WHERE alias = $2),
        (SELECT id FROM applications WHERE imported_id = $2))";
    sql!(select, name.parse::<AppId>().ok(), text::alias(name).ok())
        .value(conn)
        .await
}

/// An application with the policy that is in effect for it.
pub(crate) struct AppSettings {
    pub id: AppId,
    pub name: String,
    pub client_id: String,
    pub trusted: bool,
    pub suspended: bool,
    pub limits: Limits,
    pub alert_emails: Names,
    pub policy: Policy,
    /// Whether its attempts are noted in the trail.
    pub is_followed: bool,
    /// Whether customers see a name, a colour or a logo in place of Hookpost's.
    pub has_brand: bool,
    pub brand_name: Option<String>,
    pub support_url: Option<String>,
}

/// It changes with whatever an application's deliveries go by: its settings, its endpoints' or the instance's.
#[derive(Clone, Copy, Default, PartialEq, sqlx_macros::FromRow)]
pub(crate) struct SettingsVersion {
    pub version: i64,
    pub all_outdated_version: i64,
}

#[derive(sqlx_macros::FromRow)]
pub(crate) struct StoredSettings {
    #[sqlx(flatten)]
    pub row: ApplicationRow,
    #[sqlx(flatten)]
    pub version: SettingsVersion,
    instance_policy: String,
    is_followed: bool,
    has_brand: bool,
    brand_name: Option<String>,
    support_url: Option<String>,
}

impl StoredSettings {
    #[cfg(test)]
    pub fn with_policy(id: AppId, policy: &str) -> Self {
        let row = ApplicationRow {
            id,
            name: "Shop".into(),
            client_id: "shop".into(),
            search_text: String::new(),
            policy: policy.into(),
            alert_emails: "[]".into(),
            trusted: false,
            created_at: Timestamp::default(),
            metadata: "{}".into(),
            alias: None,
            imported_id: None,
            by_compatible_api: false,
            suspended: false,
            max_endpoints: None,
            max_per_second: None,
            max_per_month: None,
            retention_seconds: None,
            updated_at: None,
        };
        Self {
            row,
            version: SettingsVersion::default(),
            instance_policy: "{}".into(),
            is_followed: false,
            has_brand: false,
            brand_name: None,
            support_url: None,
        }
    }
    pub async fn load(
        conn: Conn<'_>,
        apps: impl IntoIterator<Item = AppId>,
    ) -> sqlx::Result<Vec<Self>> {
        let select = format!(
            "SELECT {}, version, followed_until IS NOT NULL AS is_followed, (SELECT all_outdated_version FROM instance) AS all_outdated_version,
            (SELECT name FROM branding) AS brand_name, (SELECT support_url FROM branding) AS support_url,
                (SELECT COALESCE(name, color, logo_path) FROM branding) IS NOT NULL AS has_brand,
                (SELECT policy FROM instance) AS instance_policy
            FROM applications WHERE {}",
            ApplicationRow::COLUMNS.join(", "), conn.dialect().in_batch("id")
        );
        Batch::of_ids(apps).all(&select, conn).await
    }

    /// The error names what cannot be read.
    pub fn parse(self) -> Result<AppSettings, &'static str> {
        let under =
            |base: Policy, stored: &str| base.with(&Overrides::from_stored(stored).ok()?).ok();
        let inherited =
            under(Policy::default(), &self.instance_policy).ok_or("the instance's policy")?;
        let row = self.row;
        Ok(AppSettings {
            suspended: row.suspended,
            limits: row.limits(),
            policy: under(inherited, &row.policy).ok_or("the policy's overrides")?,
            alert_emails: serde_json::from_str(&row.alert_emails)
                .map_err(|_| "the alert addresses")?,
            id: row.id,
            name: row.name,
            client_id: row.client_id,
            trusted: row.trusted,
            is_followed: self.is_followed,
            has_brand: self.has_brand,
            brand_name: self.brand_name,
            support_url: self.support_url,
        })
    }
}

pub(crate) async fn settings_of(conn: Conn<'_>, app: AppId) -> Result<AppSettings> {
    let stored = StoredSettings::load(conn, [app]).await?.pop();
    let stored = stored.ok_or_else(|| Problem::not_found("application"))?;
    stored.parse().map_err(Problem::unreadable)
}

/// Keeps a query of `applications` to those in reach, and to those that `search` finds. That is part of
/// a name or client id in lower case, or a whole id. Without a reach, it includes `system`.
pub(super) fn searched(
    select: Query,
    dialect: Dialect,
    search: Option<String>,
    reach: Option<&Reach>,
) -> Query {
    let select = match reach {
        Some(reach) => reach.confine_history(select, "id"),
        None => select,
    };
    match search.as_deref().map(str::parse::<AppId>) {
        Some(Ok(id)) => select.with("AND id = ?", id),
        _ => select.and(&dialect.contains("search_text"), search),
    }
}

pub(crate) async fn page(
    conn: Conn<'_>,
    search: Option<String>,
    reach: Option<&Reach>,
    span: Span,
) -> sqlx::Result<Page<Application>> {
    let select = searched(
        sql!("SELECT * FROM applications WHERE TRUE"),
        conn.dialect(),
        search,
        reach,
    );
    let found: Vec<ApplicationRow> = span.select(select, "id").all(conn).await?;
    Ok(span
        .page(found, |row| Cursor::below(row.id.0))
        .map(Application::from))
}

/// The oldest two in reach.
pub(crate) async fn first_two(conn: Conn<'_>, reach: &Reach) -> sqlx::Result<Vec<AppId>> {
    reach
        .confine_history(sql!("SELECT id FROM applications WHERE TRUE"), "id")
        .then("ORDER BY id LIMIT 2")
        .column(conn)
        .await
}

pub(crate) async fn names_of(
    conn: Conn<'_>,
    apps: BTreeSet<AppId>,
) -> sqlx::Result<HashMap<AppId, String>> {
    let select = format!(
        "SELECT id, name FROM applications WHERE {}",
        conn.dialect().in_batch("id")
    );
    Ok(Batch::of_ids(apps)
        .all(&select, conn)
        .await?
        .into_iter()
        .collect())
}

/// With its tasks. Gives its imported id.
pub(crate) async fn delete(
    mut conn: Conn<'_>,
    id: AppId,
    now: Timestamp,
) -> Result<Option<String>> {
    sql!(
        "INSERT INTO deleted_applications SELECT id, client_id, $2 FROM applications WHERE id = $1",
        id,
        now
    )
    .run(conn.again())
    .await?;
    let deleted = sql!(
        "DELETE FROM applications WHERE id = $1 RETURNING imported_id",
        id
    )
    .column(conn.again())
    .await?
    .pop();
    sql!("DELETE FROM tasks WHERE application_id = $1", id)
        .run(conn)
        .await?;
    deleted.ok_or_else(|| Problem::not_found("application"))
}
