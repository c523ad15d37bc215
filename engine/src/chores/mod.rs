//! What goes on in the background. Every process that delivers runs every chore, and a lock in the
//! store lets one of them at a time take each step.

mod expiries;
mod key_uses;
mod mail;
mod outbox;
mod receptions;
mod rescue;
mod retention;
mod tasks;
mod workers;

use std::sync::{Arc, atomic::AtomicBool};

use hookpost_model::{Result, Timestamp};
pub use outbox::OUTBOX_SCHEMA;
use tokio::sync::Mutex;
pub use workers::{WorkerFailure, Workers};

use crate::{
    db::{Contention, Lock, Tx},
    dispatch::{Edit, Handle},
    process::Process,
    store::tally,
};

pub(crate) struct Chores {
    process: Arc<Process>,
    dispatcher: Arc<Handle>,
    key_uses: key_uses::KeyUses,
    receptions: receptions::Receptions,
    /// Held while mail is being sent, so that [`Self::run_until_idle`] can wait for that.
    mailing: Mutex<()>,
    /// Held during a step of the stored tasks, for the same reason.
    stepping: Mutex<()>,
    outbox: Option<outbox::Outbox>,
    /// Held while the outbox is drained, likewise.
    draining: Mutex<()>,
    has_died: AtomicBool,
    is_leaving: AtomicBool,
}

impl Chores {
    pub fn new(process: Arc<Process>, dispatcher: Arc<Handle>) -> Self {
        // A server that sends nothing also takes nothing out of the publisher's database.
        let outbox = process
            .config
            .outbox
            .as_ref()
            .filter(|_| process.config.deliver);
        Self {
            outbox: outbox.and_then(outbox::Outbox::of),
            draining: Mutex::default(),
            process,
            dispatcher,
            key_uses: Default::default(),
            receptions: Default::default(),
            mailing: Mutex::default(),
            stepping: Mutex::default(),
            has_died: false.into(),
            is_leaving: false.into(),
        }
    }

    /// Does all that is due, and returns when only the passing of time could bring more.
    pub async fn run_until_idle(&self) -> Result<()> {
        let _turn = self.stepping.lock().await;
        let _draining = self.draining.lock().await;
        while self.drain_some().await {}
        self.measure_outbox().await;
        self.dispatcher.idle().await;
        while self.step_tasks().await?.moved > 0 {
            self.dispatcher.idle().await;
        }
        self.rescue_leases(Timestamp::default()).await?;
        self.record_key_uses().await?;
        self.record_receptions().await?;
        self.sweep(Contention::Wait).await?;
        self.dispatcher.idle().await;
        self.fold_tallies(Contention::Wait).await?;
        self.send_mail().await
    }

    async fn fold_tallies(&self, contention: Contention) -> Result<()> {
        let db = &self.process.db;
        let mut has_more = sql!("SELECT 1 FROM tallies WHERE id > 0")
            .finds_a_row(db.read())
            .await?;
        while has_more && let Some(mut tx) = db.write_or_skip(Lock::Tallies, contention).await? {
            has_more = tally::fold_some(tx.conn()).await?;
            tx.commit().await?;
        }
        Ok(())
    }

    fn edit(&self, tx: Tx) -> Edit<'_> {
        Edit::new(&self.process, &self.dispatcher, tx)
    }
}
