//! What callers ask for, one module a noun.

mod access;
mod admission;
mod answers;
mod applications;
mod audit;
mod branding;
mod catalogue;
mod change;
mod check;
mod deliveries;
mod endpoints;
mod event_docs;
mod events;
mod exports;
mod feed;
mod find;
mod imports;
mod limits;
mod master_key;
mod monitoring;
mod nouns;
mod once;
mod overview;
mod policy;
mod provisioning;
mod recovery;
mod sources;
mod stats;
mod usage;
mod windows;

use std::{ops::Deref, sync::Arc};

pub use access::{
    ALL_APPLICATIONS, Caller, Can, Credentials, Identity, Permit, Readable, Session, can,
};
pub use answers::Payer;
pub use branding::check_logo;
pub use catalogue::{OpenApiType, OpenApiTypes, check_entry, json_of_document};
pub use endpoints::{ChangeEndpoint, CreateEndpoint, DuringOverlap, OnMove};
pub use events::Publisher;
pub use exports::Csv;
use hookpost_model::Result;
pub use monitoring::Gauges;
pub use once::{Claim, Once, Work};
pub use provisioning::Provisioned;
pub use sources::Arrival;
pub use windows::WindowRows;

use crate::{
    chores::{Chores, Workers},
    config::Config,
    db::{Database, StoreError},
    dispatch,
    process::Process,
    shares::SharedBytes,
};

#[derive(Clone)]
pub struct Engine(Arc<Parts>);

pub struct Parts {
    process: Arc<Process>,
    dispatcher: Arc<dispatch::Handle>,
    chores: Arc<Chores>,
    intake: events::Intake,
    doors: sources::Doors,
    key_paces: access::KeyPaces,
    answers: SharedBytes,
    event_docs: event_docs::Pages,
}

impl Deref for Engine {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl Deref for Parts {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}

impl Engine {
    /// Opens the store, or makes it. Publishing and sending need [`Engine::start`] as well.
    pub async fn open(config: Config) -> Result<Self, StoreError> {
        let process = Arc::new(Process::open(config).await?);
        let dispatcher = Arc::new(dispatch::Handle::new(&process));
        Ok(Self(Arc::new(Parts {
            chores: Chores::new(process.clone(), dispatcher.clone()).into(),
            intake: Default::default(),
            doors: Default::default(),
            key_paces: Default::default(),
            answers: answers::room_for_answers(),
            event_docs: Default::default(),
            process,
            dispatcher,
        })))
    }

    /// Starts the dispatcher and the chores.
    ///
    /// # Panics
    /// If this engine was started before.
    pub fn start(&self) -> Workers {
        Workers::start(&self.chores)
    }

    /// Does all that is due, and returns when only the passing of time could bring more. With a
    /// [`crate::ManualClock`], this is how a test waits without sleeping.
    pub async fn run_until_idle(&self) -> Result<()> {
        self.chores.run_until_idle().await
    }

    /// Copies a SQLite store that nothing is serving into an unused PostgreSQL database, all or
    /// nothing. `progress` hears each table's name and the rows copied so far. Returns the rows copied.
    pub async fn copy_to(
        &self,
        target: &Database,
        progress: impl Fn(&str, u64),
    ) -> Result<u64, StoreError> {
        self.db.copy_to(target, progress).await
    }

    pub async fn close(&self) {
        self.db.close().await;
    }
}
