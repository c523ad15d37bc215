use hookpost_model::{AppId, Application, Names, Overrides, Policy, Problem, Result, Timestamp};

use crate::db::{Batch, Conn, json};

table_row! {
    /// Its JSON stays text, so that a row that cannot be read can still be listed and mended.
    #[derive(sqlx::FromRow)]
    struct ApplicationRow in "applications" {
        id: AppId,
        name: String,
        client_id: String,
        search_text: String,
        policy: String,
        alert_emails: String,
        trusted: bool,
        created_at: Timestamp,
        metadata: String,
    }
}

impl From<ApplicationRow> for Application {
    fn from(row: ApplicationRow) -> Self {
        Self {
            id: row.id,
            name: row.name,
            client_id: row.client_id,
            policy: Overrides::from_stored(&row.policy).unwrap_or_default(),
            alert_emails: serde_json::from_str(&row.alert_emails).unwrap_or_default(),
            trusted: row.trusted,
            metadata: serde_json::from_str(&row.metadata).unwrap_or_default(),
            created_at: row.created_at,
        }
    }
}

impl From<&Application> for ApplicationRow {
    fn from(app: &Application) -> Self {
        Self {
            id: app.id,
            name: app.name.clone(),
            client_id: app.client_id.clone(),
            search_text: format!("{}\n{}", app.name, app.client_id).to_lowercase(),
            policy: json(&app.policy),
            alert_emails: json(&app.alert_emails),
            trusted: app.trusted,
            created_at: app.created_at,
            metadata: json(&app.metadata),
        }
    }
}

pub(crate) async fn find(conn: Conn<'_>, id: AppId) -> Result<Application> {
    let select = sql!("SELECT * FROM applications WHERE id = $1", id);
    let row: Option<ApplicationRow> = select.optional(conn).await?;
    row.map(Application::from)
        .ok_or_else(|| Problem::not_found("application"))
}

/// An application with the policy that is in effect for it.
pub(crate) struct AppSettings {
    pub id: AppId,
    pub name: String,
    pub client_id: String,
    pub trusted: bool,
    pub alert_emails: Names,
    pub policy: Policy,
    pub brand_name: Option<String>,
    pub support_url: Option<String>,
}

#[derive(sqlx::FromRow)]
pub(crate) struct StoredSettings {
    #[sqlx(flatten)]
    pub row: ApplicationRow,
    instance_policy: String,
    brand_name: Option<String>,
    support_url: Option<String>,
}

impl StoredSettings {
    pub async fn load(
        conn: Conn<'_>,
        apps: impl IntoIterator<Item = AppId>,
    ) -> sqlx::Result<Vec<Self>> {
        let select = format!(
            "SELECT id, name, client_id, search_text, policy, alert_emails, trusted, created_at, metadata,
                (SELECT name FROM branding) AS brand_name, (SELECT support_url FROM branding) AS support_url,
                (SELECT policy FROM instance) AS instance_policy
            FROM applications WHERE {}",
            conn.dialect().in_batch("id")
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
            policy: under(inherited, &row.policy).ok_or("the policy's overrides")?,
            alert_emails: serde_json::from_str(&row.alert_emails)
                .map_err(|_| "the alert addresses")?,
            id: row.id,
            name: row.name,
            client_id: row.client_id,
            trusted: row.trusted,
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
