//! What a process remembers of applications and endpoints.
//!
//! Every change raises the instance's `settings_version`, and every round reads that first. So a
//! busy round looks nothing up, and a change still applies at once. Only the dispatcher loads
//! them; requests read, and their round checks that what they read still stands.

mod route;
mod snapshot;

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use hookpost_model::{AppId, views::Unreadable};
pub(crate) use route::Route;
pub(super) use snapshot::Snapshot;

use crate::{
    db::Conn,
    store::{
        applications::StoredSettings,
        endpoints::EndpointRow,
        instance::{self, Versions},
        lane::LaneKey,
    },
    sync::lock,
    vault::Vault,
};

/// An application is forgotten once it has gone unused for this long, or up to twice that. There is
/// no capacity, so no application's settings can push another's out.
const IDLE: Duration = Duration::from_secs(60);

pub(super) type Snapshots = HashMap<AppId, Arc<Snapshot>>;

#[derive(Default)]
pub(super) struct Routes(Mutex<Remembered>);

#[derive(Default)]
struct Remembered {
    version: i64,
    /// Those that were used since `swept_at`, and the others.
    used: Snapshots,
    idle: Snapshots,
    swept_at: Option<Instant>,
    /// It outlasts the snapshots, so that each fault is logged once.
    unreadable: BTreeMap<AppId, Vec<Unreadable>>,
}

impl Routes {
    pub fn remembered(&self, app: AppId) -> Option<Arc<Snapshot>> {
        let mut remembered = lock(&self.0);
        if let Some(snapshot) = remembered.used.get(&app) {
            return Some(snapshot.clone());
        }
        let snapshot = remembered.idle.remove(&app)?;
        remembered.used.insert(app, snapshot.clone());
        Some(snapshot)
    }

    pub fn forget_idle(&self) {
        let mut remembered = lock(&self.0);
        if remembered
            .swept_at
            .is_none_or(|time| time.elapsed() >= IDLE)
        {
            remembered.swept_at = Some(Instant::now());
            remembered.idle = std::mem::take(&mut remembered.used);
        }
    }

    pub fn unreadable(&self) -> Vec<Unreadable> {
        lock(&self.0)
            .unreadable
            .values()
            .flatten()
            .cloned()
            .collect()
    }

    pub fn is_unreadable(&self, lane: LaneKey) -> bool {
        let covers = |fault: &Unreadable| {
            fault
                .endpoint
                .is_none_or(|endpoint| endpoint == lane.endpoint)
        };
        let remembered = lock(&self.0);
        remembered
            .unreadable
            .get(&lane.app)
            .is_some_and(|faults| faults.iter().any(covers))
    }

    /// Forgets whatever has changed since the last round.
    pub async fn refresh(&self, conn: Conn<'_>, versions: &Versions) -> sqlx::Result<()> {
        let known = lock(&self.0).version;
        let changed = match versions.settings_version > known {
            true => instance::applications_changed_since(conn, known).await?,
            false => Vec::new(),
        };
        let mut remembered = lock(&self.0);
        let was_restored = versions.settings_version < known;
        if versions.all_outdated_version > known || was_restored {
            remembered.used.clear();
            remembered.idle.clear();
        }
        changed.into_iter().for_each(|app| remembered.forget(app));
        remembered.version = versions.settings_version;
        Ok(())
    }

    /// Those of the applications that exist. Refresh first, in the same transaction.
    pub async fn current(
        &self,
        conn: Conn<'_>,
        vault: &Vault,
        apps: &[AppId],
    ) -> sqlx::Result<Snapshots> {
        let mut found = Snapshots::with_capacity(apps.len());
        let mut missing = Vec::new();
        for &app in apps {
            match self.remembered(app) {
                Some(snapshot) => found.extend([(app, snapshot)]),
                None => missing.push(app),
            }
        }
        if !missing.is_empty() {
            found.extend(self.load(conn, vault, &missing).await?);
        }
        Ok(found)
    }

    /// Rows that were mended by hand raise no version.
    pub async fn read_unreadable_again(&self, conn: Conn<'_>, vault: &Vault) -> sqlx::Result<()> {
        let apps = Vec::from_iter(lock(&self.0).unreadable.keys().copied());
        self.load(conn, vault, &apps).await.map(drop)
    }

    async fn load(
        &self,
        mut conn: Conn<'_>,
        vault: &Vault,
        apps: &[AppId],
    ) -> sqlx::Result<Snapshots> {
        let settings = StoredSettings::load(conn.again(), apps.iter().copied()).await?;
        let mut endpoints = HashMap::<_, Vec<_>>::new();
        for row in EndpointRow::of_applications(conn, apps).await? {
            endpoints.entry(row.application_id).or_default().push(row);
        }
        let mut loaded = Snapshots::new();
        for stored in settings {
            let its_own = endpoints.remove(&stored.row.id).unwrap_or_default();
            loaded.insert(stored.row.id, Snapshot::new(stored, its_own, vault).into());
        }
        let mut remembered = lock(&self.0);
        for &app in apps {
            remembered.replace(app, loaded.get(&app));
        }
        Ok(loaded)
    }
}

impl Remembered {
    fn forget(&mut self, app: AppId) {
        self.used.remove(&app);
        self.idle.remove(&app);
    }

    fn replace(&mut self, app: AppId, snapshot: Option<&Arc<Snapshot>>) {
        self.forget(app);
        let known_faults = self.unreadable.remove(&app).unwrap_or_default();
        let Some(snapshot) = snapshot else {
            return;
        };
        for fault in snapshot
            .unreadable
            .iter()
            .filter(|fault| !known_faults.contains(fault))
        {
            let endpoint = fault.endpoint.map(tracing::field::display);
            tracing::error!(application = %app, endpoint, "cannot read {}, so its deliveries wait", fault.part);
        }
        if !snapshot.unreadable.is_empty() {
            self.unreadable.insert(app, snapshot.unreadable.clone());
        }
        self.used.insert(app, snapshot.clone());
    }
}
