//! Knowing whether the store can be written, also while there is nothing to write.

use crate::db::Room;
use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use tokio::time::Instant;

use super::Handle;
use crate::{
    db::{Db, Fetch, Row},
    process::Process,
    store::{
        instance::Versions,
        processes::{PULSE, ProcessRow},
    },
};

const AFTER_FAILURE: Duration = Duration::from_secs(1);
/// About what a round of ordinary publishes writes.
const BALLAST_BYTES: usize = 256 << 10;

#[derive(Default)]
pub(super) struct Health {
    is_failing: AtomicBool,
}

impl Health {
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
        handle.routes.forget_idle();
        // Random, so that it cannot be compressed.
        let ballast = || rand::random_iter().take(BALLAST_BYTES).collect();
        let row = ProcessRow {
            id: process.number,
            master_key_id: process.vault.current_key_id().into(),
            pulses: self.count,
            seen_at: process.now(),
            ballast: (!handle.health.is_good()).then(ballast),
        };
        let asked_at = std::time::Instant::now();
        let fetches = [Versions::fetch(process.db.dialect(), process.now())];
        let (mut tx, [versions]) = process.db.write_as_dispatcher(&[], fetches).await?;
        let versions = Versions::of(&versions)?;
        process.config.clock.follow(versions.store_time, asked_at);
        handle.keys_version.store(versions.keys_version, Relaxed);
        handle.routes.refresh(tx.conn(), &versions).await?;
        handle
            .routes
            .read_unreadable_again(tx.conn(), &process.vault)
            .await?;
        ProcessRow::upsert([row]).run(tx.conn()).await?;
        tx.commit().await?;
        handle.health.note_success(&process.db);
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
        let delete = "DELETE FROM processes WHERE id IN (SELECT id FROM batch)";
        let fetches = [Fetch::new("id", [process.number], delete.into())];
        let (tx, _) = process.db.write_as_dispatcher(&[], fetches).await?;
        tx.commit().await
    }
}
