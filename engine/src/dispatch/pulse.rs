//! Knowing whether the store can be written, also while there is nothing to write.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use tokio::time::Instant;

use super::Handle;
use crate::{
    db::{Db, Room, Row},
    process::Process,
    store::{
        processes::{PULSE, ProcessRow},
        round::Wanted,
    },
};

const AFTER_FAILURE: Duration = Duration::from_secs(1);
/// About what a round of ordinary publishes writes.
const BALLAST_BYTES: usize = 256 << 10;

#[derive(Default)]
pub(super) struct Writability {
    is_failing: AtomicBool,
}

impl Writability {
    pub fn is_good(&self) -> bool {
        !self.is_failing.load(Relaxed)
    }

    pub fn note_success(&self, db: &Db) {
        if !self.is_good() {
            db.forget_connections();
            self.is_failing.store(false, Relaxed);
            tracing::info!("the database can be written again");
        }
    }

    pub fn note_failure(&self) {
        self.is_failing.store(true, Relaxed);
    }
}

/// It goes by real time, as the database's own timeouts do.
pub(super) struct Pulse {
    pub due_at: Instant,
    count: i64,
}

impl Pulse {
    pub fn new() -> Self {
        Self {
            due_at: Instant::now(),
            count: 0,
        }
    }

    pub fn try_again_soon(&mut self) {
        self.due_at = Instant::now() + AFTER_FAILURE;
    }

    pub async fn beat(&mut self, process: &Process, handle: &Handle) -> sqlx::Result<()> {
        self.count += 1;
        process.db.keep_reserve().await?;
        handle.snapshots.forget_idle();
        // Random, so that it cannot be compressed.
        let ballast = || rand::random_iter().take(BALLAST_BYTES).collect();
        let row = ProcessRow {
            id: process.number,
            master_key_id: process.vault.current_key_id().into(),
            pulses: self.count,
            seen_at: process.now(),
            ballast: (!handle.writability.is_good()).then(ballast),
        };
        let asked_at = std::time::Instant::now();
        let mut tx = process.db.begin_round().await?;
        let found =
            crate::store::round::lock_and_read(&mut tx, Wanted::default(), process.now()).await?;
        handle.catch_up_with(&found.instance, asked_at);
        handle
            .snapshots
            .read_unreadable_again(tx.reader(), &process.vault)
            .await?;
        tx.write(ProcessRow::upsert([row])).await?;
        tx.commit(None).await?;
        handle.writability.note_success(&process.db);
        self.due_at = Instant::now()
            + if process.db.room() == Room::Enough {
                PULSE
            } else {
                AFTER_FAILURE
            };
        Ok(())
    }

    /// For a clean stop.
    pub async fn end(process: &Process) -> sqlx::Result<()> {
        let mut tx = process.db.begin_round().await?;
        tx.lock_and_fetch(&[], Vec::new()).await?;
        tx.write(ProcessRow::delete(process.number)).await?;
        tx.commit(None).await
    }
}
