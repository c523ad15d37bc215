//! What the operations, the chores and the dispatcher of one process share.

mod readers;
mod unlock;

use crate::shares::SharedBytes;
use std::{sync::Arc, time::Instant};

use hookpost_model::Timestamp;
use tokio::sync::Notify;

use crate::{
    config::Config,
    credentials::Tokens,
    db::{Db, StoreError},
    egress::Egress,
    ids::Ids,
    shaping::Offloader,
    store::{bare_lists, instance},
    vault::Vault,
};

/// So by default 512 are kept.
const IN_FLIGHT_FOR_A_LINK: usize = 16;

pub struct Process {
    pub(crate) config: Config,
    pub(crate) db: Db,
    /// Counts the processes that have opened the store, up to this one.
    pub(crate) number: i64,
    pub(crate) ids: Ids,
    pub(crate) vault: Vault,
    pub(crate) egress: Egress,
    pub(crate) tokens: Tokens,
    /// Counts the connections to brokers that are kept between deliveries.
    pub(crate) kept_links: SharedBytes,
    pub(crate) offloader: Arc<Offloader>,
    /// Hints that a chore has work. Each also polls, which finds what other processes left for it.
    pub(crate) task_is_ready: Notify,
    pub(crate) mail_is_queued: Notify,
    pub(crate) readers: readers::Readers,
}

impl Process {
    pub(crate) async fn open(config: Config) -> Result<Self, StoreError> {
        let _opening = config.database.lock_for_opening().await?;
        let (db, _) = Db::open(&config.database, config.may_upgrade).await?;
        let asked_at = Instant::now();
        config
            .clock
            .follow(instance::store_time(db.read()).await?, asked_at);
        let vault = unlock::unlock(&db, &config).await?;
        bare_lists::respell(&db).await?;
        let number = instance::count_start(&db).await?;
        let egress = Egress::new(&config.egress, config.max_in_flight);
        Ok(Self {
            egress: egress.map_err(StoreError::HttpClient)?,
            ids: Ids::new(number),
            tokens: Tokens::default(),
            kept_links: SharedBytes::new(
                config.max_in_flight.div_ceil(IN_FLIGHT_FOR_A_LINK).max(2),
            ),
            offloader: Arc::default(),
            task_is_ready: Notify::new(),
            mail_is_queued: Notify::new(),
            readers: Default::default(),
            config,
            db,
            number,
            vault,
        })
    }

    pub fn now(&self) -> Timestamp {
        self.config.clock.now()
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub(crate) fn new_id(&self) -> i64 {
        self.ids.make(self.now())
    }
}
