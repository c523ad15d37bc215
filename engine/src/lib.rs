//! Everything Hookpost does, behind one cheap-to-clone [`Engine`].
//!
//! Each noun has a module with its operations and their SQL. An operation takes a [`Can`], the proof of the one
//! permission it needs, and validates, writes and audits by itself, so the API and the console only translate.

#[macro_use]
mod db;

mod access;
mod alerts;
mod applications;
mod audit;
mod catalogue;
mod change;
mod check;
mod clock;
mod deliveries;
mod dispatch;
mod egress;
mod endpoints;
mod events;
mod ids;
mod master_key;
mod monitoring;
mod overview;
mod pace;
mod paging;
mod policy;
mod recovery;
mod request;
mod signing;
mod stats;
mod sweep;
mod vault;
mod workers;

use std::{ops::Deref, path::PathBuf, sync::Arc, time::Duration};

pub use access::{Caller, Can, Permit, Session, can};
pub use alerts::Mailer;
pub use catalogue::check_entry;
pub use clock::{Clock, ManualClock};
pub use db::{Database, StoreError};
pub use egress::{EgressConfig, Lookup, Rules};
pub use events::{Admission, Publisher};
use hookpost_model::{DAY, Timestamp};
pub use monitoring::Gauges;
pub use signing::{Verification, verify};
pub use vault::MasterKey;
pub use workers::{WorkerFailure, Workers};

pub struct Config {
    pub data_dir: PathBuf,
    pub database: Database,
    /// Without one, a SQLite store keeps its key in the data folder.
    pub master_key: Option<MasterKey>,
    pub previous_master_key: Option<MasterKey>,
    /// Where links point: a scheme, a host and perhaps a port.
    pub public_url: String,
    pub retention: Duration,
    pub egress: EgressConfig,
    pub mailer: Option<Mailer>,
    /// If false, nothing is sent and nothing expires.
    pub deliver: bool,
    /// Requests in flight, over all endpoints.
    pub slots: usize,
    pub clock: Clock,
}

impl Config {
    /// The defaults, with SQLite in `data_dir`.
    pub fn new(data_dir: PathBuf) -> Self {
        Self {
            database: Database::Sqlite(data_dir.join("hookpost.db")),
            data_dir,
            master_key: None,
            previous_master_key: None,
            public_url: "http://127.0.0.1:3000".into(),
            retention: 30 * DAY,
            egress: EgressConfig::default(),
            mailer: None,
            deliver: true,
            slots: 1024,
            clock: Clock::System,
        }
    }
}

#[derive(Clone)]
pub struct Engine(Arc<Parts>);

/// What an [`Engine`] and its clones share.
pub struct Parts {
    config: Config,
    db: db::Db,
    ids: ids::Ids,
    vault: vault::Vault,
    egress: egress::Egress,
    dispatcher: dispatch::Handle,
    intake: events::Intake,
    key_uses: access::KeyUses,
    bells: workers::Bells,
}

impl Deref for Engine {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl Engine {
    /// Opens the store, making or migrating it. Publishing and sending need [`Engine::start`] as well.
    pub async fn open(config: Config) -> Result<Self, StoreError> {
        let _opening = config.database.lock_for_opening().await?;
        let db = db::Db::open(&config.database).await?;
        Ok(Self(Arc::new(Parts {
            vault: master_key::unlock(&db, &config).await?,
            ids: ids::Ids::for_new_process(&db).await?,
            egress: egress::Egress::new(&config.egress, config.slots)
                .map_err(StoreError::HttpClient)?,
            dispatcher: dispatch::Handle::default(),
            intake: events::Intake::default(),
            key_uses: access::KeyUses::default(),
            bells: workers::Bells::default(),
            db,
            config,
        })))
    }

    pub async fn close(&self) {
        self.db.close().await;
    }

    pub fn now(&self) -> Timestamp {
        self.config.clock.now()
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    fn new_id(&self) -> i64 {
        self.ids.reserve(self.now(), 1)
    }
}

/// Locks a mutex whose contents stay valid even if a holder panics.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
