//! What a process remembers of applications and endpoints.
//!
//! Every change raises a version, which each round reads under its locks. So a busy application's
//! settings are not read again, and a change still applies at once.

mod route;
mod snapshot;

use crate::store::sources;
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use hookpost_model::{AppId, views::Unreadable};
pub(crate) use route::Route;
pub(super) use snapshot::Snapshot;

use crate::{
    db::Conn,
    process::Process,
    store::{
        applications::{SettingsVersion, StoredSettings},
        endpoints::EndpointRow,
        lane::LaneKey,
        round::Found,
    },
    sync::lock,
    vault::Vault,
};

/// An application is forgotten once it has gone unused for this long, or up to twice that. There is
/// no capacity, so no application's settings can push another's out.
const IDLE: Duration = Duration::from_secs(60);

pub(super) type Snapshots = HashMap<AppId, Arc<Snapshot>>;

#[derive(Default)]
pub(super) struct SnapshotCache {
    remembered: Mutex<Remembered>,
    /// Requests load in turn, and each loads what all of them want by then.
    loading: tokio::sync::Mutex<()>,
    wanted: Mutex<Vec<AppId>>,
}

#[derive(Default)]
struct Remembered {
    /// Those that were used since `swept_at`, and the others.
    used: Snapshots,
    idle: Snapshots,
    swept_at: Option<Instant>,
    /// It outlasts the snapshots, so that each fault is logged once.
    unreadable: BTreeMap<AppId, Vec<Unreadable>>,
}

impl SnapshotCache {
    /// For a request: one for each application, perhaps out of date. None if one does not exist.
    pub async fn of(
        &self,
        process: &Process,
        apps: &[AppId],
    ) -> sqlx::Result<Option<Vec<Arc<Snapshot>>>> {
        let remembered = || {
            apps.iter()
                .map(|app| self.remembered(*app))
                .collect::<Option<Vec<_>>>()
        };
        if let Some(all) = remembered() {
            return Ok(Some(all));
        }
        lock(&self.wanted).extend(apps);
        let _turn = self.loading.lock().await;
        if let Some(all) = remembered() {
            return Ok(Some(all));
        }
        let mut wanted = BTreeSet::from_iter(std::mem::take(&mut *lock(&self.wanted)));
        wanted.extend(apps);
        let mut found = Snapshots::from_iter(
            wanted
                .iter()
                .filter_map(|app| Some((*app, self.remembered(*app)?))),
        );
        let missing = Vec::from_iter(wanted.into_iter().filter(|app| !found.contains_key(app)));
        // Boxed, since it is large and rare, and every publish would otherwise carry it.
        found.extend(Box::pin(self.load(process.db.read(), &process.vault, &missing)).await?);
        Ok(apps.iter().map(|app| found.remove(app)).collect())
    }

    pub fn forget(&self, apps: &[AppId]) {
        let mut remembered = lock(&self.remembered);
        apps.iter().for_each(|app| remembered.forget(*app));
    }

    fn remembered(&self, app: AppId) -> Option<Arc<Snapshot>> {
        let mut remembered = lock(&self.remembered);
        if let Some(snapshot) = remembered.used.get(&app) {
            return Some(snapshot.clone());
        }
        let snapshot = remembered.idle.remove(&app)?;
        remembered.used.insert(app, snapshot.clone());
        Some(snapshot)
    }

    pub fn forget_idle(&self) {
        let mut remembered = lock(&self.remembered);
        if remembered
            .swept_at
            .is_none_or(|time| time.elapsed() >= IDLE)
        {
            remembered.swept_at = Some(Instant::now());
            remembered.idle = std::mem::take(&mut remembered.used);
        }
    }

    pub fn unreadable(&self) -> Vec<Unreadable> {
        lock(&self.remembered)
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
        let remembered = lock(&self.remembered);
        remembered
            .unreadable
            .get(&lane.app)
            .is_some_and(|faults| faults.iter().any(covers))
    }

    /// For a round: those of its applications that exist, at the versions that it has read.
    pub async fn current(
        &self,
        conn: Conn<'_>,
        vault: &Vault,
        apps: &[AppId],
        read: &Found,
    ) -> sqlx::Result<Snapshots> {
        let mut found = Snapshots::with_capacity(apps.len());
        for row in &read.versions {
            let version = SettingsVersion {
                version: row.version,
                all_outdated_version: read.instance.all_outdated_version,
            };
            found.extend(
                self.remembered(row.id)
                    .filter(|known| known.version == version)
                    .map(|known| (row.id, known)),
            );
        }
        let missing = Vec::from_iter(apps.iter().copied().filter(|app| !found.contains_key(app)));
        found.extend(self.load(conn, vault, &missing).await?);
        Ok(found)
    }

    /// Rows that were mended by hand raise no version.
    pub async fn read_unreadable_again(&self, conn: Conn<'_>, vault: &Vault) -> sqlx::Result<()> {
        let apps = Vec::from_iter(lock(&self.remembered).unreadable.keys().copied());
        self.load(conn, vault, &apps).await.map(drop)
    }

    async fn load(
        &self,
        mut conn: Conn<'_>,
        vault: &Vault,
        apps: &[AppId],
    ) -> sqlx::Result<Snapshots> {
        if apps.is_empty() {
            return Ok(Snapshots::new());
        }
        // The version is read first, so a change in between can only make the snapshot look outdated.
        let settings = StoredSettings::load(conn.again(), apps.iter().copied()).await?;
        let mut endpoints = HashMap::<_, Vec<_>>::new();
        let mut relaying = Vec::new();
        for row in EndpointRow::of_applications(conn.again(), apps).await? {
            relaying.extend(
                row.settings()
                    .text_of("passthrough")
                    .filter(|list| *list != "[]")
                    .map(|_| row.application_id),
            );
            endpoints.entry(row.application_id).or_default().push(row);
        }
        relaying.dedup();
        let sources = HashMap::from_iter(
            sources::of_applications(conn, &relaying)
                .await?
                .into_iter()
                .map(|row| (row.id, row)),
        );
        let mut loaded = Snapshots::new();
        for stored in settings {
            let its_own = endpoints.remove(&stored.row.id).unwrap_or_default();
            loaded.insert(
                stored.row.id,
                Snapshot::new(stored, its_own, &sources, vault).into(),
            );
        }
        let mut remembered = lock(&self.remembered);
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
