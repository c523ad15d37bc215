//! What the dispatcher remembers of applications and endpoints.
//!
//! Every change raises `instance.version`, and every round reads it first. So nothing here is ever out of date,
//! and a busy round looks nothing up.

use std::{collections::HashMap, sync::Arc};

use hookpost_model::{
    AppId, EndpointId, Names, Number, Overrides, Policy, Secret, Timestamp, event_type,
};
use url::Url;

use crate::{
    db::{Batch, Conn},
    policy,
    vault::{Credentials, Sealed, Vault},
};

/// Applications and endpoints remembered before all are forgotten.
const CAPACITY: usize = 50_000;

#[derive(sqlx::FromRow)]
pub(crate) struct AppSettings {
    pub id: AppId,
    pub name: String,
    pub client_id: String,
    pub trusted: bool,
    pub alert_emails: Names,
    overrides: Overrides,
    instance_overrides: Overrides,
    #[sqlx(skip)]
    pub policy: Policy,
}

impl AppSettings {
    pub async fn load(
        conn: Conn<'_>,
        apps: impl IntoIterator<Item = AppId>,
    ) -> sqlx::Result<Vec<Self>> {
        let select = "SELECT a.id, name, client_id, trusted, alert_emails, a.policy AS overrides,
                (SELECT policy FROM instance) AS instance_overrides
            FROM batch CROSS JOIN applications a WHERE a.id = batch.id";
        let mut apps: Vec<Self> = Batch::of_ids(apps).all(select, conn).await?;
        for app in &mut apps {
            app.policy = policy::effective(&[&app.instance_overrides, &app.overrides])?;
        }
        Ok(apps)
    }
}

/// All that is needed to send to one endpoint.
pub(crate) struct Route {
    pub id: EndpointId,
    pub app: Arc<AppSettings>,
    pub url: Url,
    pub description: String,
    pub max_in_flight: usize,
    pub rate_limit: Option<Number>,
    /// Missing if another process sealed them under a master key that this one lacks.
    pub credentials: Option<Credentials>,
    overlap_ends_at: Option<Timestamp>,
}

#[derive(sqlx::FromRow)]
struct RouteRow {
    id: EndpointId,
    application_id: AppId,
    url: String,
    description: String,
    events: Names,
    max_in_flight: i64,
    rate_limit: Option<Number>,
    previous_secret_expires_at: Option<Timestamp>,
    #[sqlx(flatten)]
    sealed: Sealed,
}

impl Route {
    pub async fn load(
        conn: Conn<'_>,
        vault: &Vault,
        app: Arc<AppSettings>,
        id: EndpointId,
    ) -> sqlx::Result<Option<Self>> {
        let select = sql!(
            "SELECT * FROM endpoints WHERE id = $1 AND application_id = $2",
            id,
            app.id
        );
        select
            .optional(conn)
            .await?
            .map(|row| Self::new(row, app, vault))
            .transpose()
    }

    fn new(row: RouteRow, app: Arc<AppSettings>, vault: &Vault) -> sqlx::Result<Self> {
        Ok(Self {
            id: row.id,
            app,
            url: Url::parse(&row.url).map_err(sqlx::Error::decode)?,
            description: row.description,
            max_in_flight: row.max_in_flight as usize,
            rate_limit: row.rate_limit,
            credentials: vault.open(row.id, &row.sealed),
            overlap_ends_at: row.previous_secret_expires_at,
        })
    }

    /// All that mail and logs show of the URL, since a path or a query often holds a token.
    pub fn origin(&self) -> &str {
        &self.url[..url::Position::AfterPort]
    }

    /// The secrets that sign at `now`, oldest last.
    pub fn secrets(&self, now: Timestamp) -> Vec<&Secret> {
        let Some(credentials) = &self.credentials else {
            return Vec::new();
        };
        let previous = credentials
            .previous_secret
            .as_ref()
            .filter(|_| self.overlap_ends_at > Some(now));
        std::iter::once(&credentials.secret)
            .chain(previous)
            .collect()
    }
}

pub(super) struct AppRoutes {
    pub settings: Arc<AppSettings>,
    /// In the order of their ids.
    pub routes: Vec<Arc<Route>>,
    /// By each name or pattern, in lower case, so that routing costs no more with more subscriptions.
    subscribed: HashMap<String, Vec<EndpointId>>,
}

impl AppRoutes {
    fn add(&mut self, row: RouteRow, vault: &Vault) -> sqlx::Result<()> {
        let all = row.events.is_empty().then_some("*");
        for entry in row.events.iter().map(String::as_str).chain(all) {
            self.subscribed
                .entry(entry.to_ascii_lowercase())
                .or_default()
                .push(row.id);
        }
        self.routes
            .push(Route::new(row, self.settings.clone(), vault)?.into());
        Ok(())
    }

    pub fn subscribers(&self, name: &str) -> Vec<EndpointId> {
        let entries = event_type::entries_covering(name);
        let mut found: Vec<_> = entries
            .iter()
            .filter_map(|entry| self.subscribed.get(entry))
            .flatten()
            .copied()
            .collect();
        found.sort_unstable();
        found.dedup();
        found
    }
}

#[derive(Default)]
pub(super) struct Routes {
    version: i64,
    apps: HashMap<AppId, AppRoutes>,
    loaded: usize,
}

impl Routes {
    pub fn version(&self) -> i64 {
        self.version
    }

    pub fn app(&self, app: AppId) -> Option<&AppRoutes> {
        self.apps.get(&app)
    }

    pub fn route(&self, app: AppId, endpoint: EndpointId) -> Option<&Arc<Route>> {
        let routes = &self.app(app)?.routes;
        routes
            .binary_search_by_key(&endpoint, |route| route.id)
            .ok()
            .map(|index| &routes[index])
    }

    /// Forgets whatever has changed since the last round.
    pub async fn refresh(&mut self, mut conn: Conn<'_>) -> sqlx::Result<()> {
        let (version, reset_version): (i64, i64) =
            sql!("SELECT version, reset_version FROM instance")
                .one(conn.again())
                .await?;
        // A version that went back means a restored database.
        if reset_version > self.version || version < self.version || self.loaded > CAPACITY {
            *self = Self::default();
        } else if version > self.version {
            for (app,) in sql!(
                "SELECT id FROM applications WHERE version > $1",
                self.version
            )
            .all(conn)
            .await?
            {
                self.apps.remove(&app);
            }
        }
        self.version = version;
        Ok(())
    }

    pub async fn load(
        &mut self,
        mut conn: Conn<'_>,
        vault: &Vault,
        mut apps: Vec<AppId>,
    ) -> sqlx::Result<()> {
        apps.retain(|app| !self.apps.contains_key(app));
        apps.sort_unstable();
        apps.dedup();
        let of_app = |settings: AppSettings| {
            (
                settings.id,
                AppRoutes {
                    settings: settings.into(),
                    routes: Vec::new(),
                    subscribed: HashMap::new(),
                },
            )
        };
        let mut found: HashMap<_, _> = AppSettings::load(conn.again(), apps.iter().copied())
            .await?
            .into_iter()
            .map(of_app)
            .collect();
        let select = "SELECT e.* FROM batch CROSS JOIN endpoints e WHERE e.application_id = batch.id ORDER BY e.id";
        let rows: Vec<RouteRow> = Batch::of_ids(apps).all(select, conn).await?;
        self.loaded += found.len() + rows.len();
        for row in rows {
            if let Some(app) = found.get_mut(&row.application_id) {
                app.add(row, vault)?;
            }
        }
        self.apps.extend(found);
        Ok(())
    }
}
