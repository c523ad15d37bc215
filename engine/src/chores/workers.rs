//! The engine's background tasks, and their supervision.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use hookpost_model::Timestamp;
use tokio::{
    sync::{Notify, oneshot},
    task::{JoinError, JoinHandle, JoinSet},
};

use super::{Chores, rescue::RESCUE_AFTER, tasks::Steps};
use crate::{
    db::Contention,
    dispatch::{Dispatcher, Hint},
    store::feed,
};

const POLL: Duration = Duration::from_secs(1);
/// Between the steps of a task that is keeping to a pace.
const PACED_STEP: Duration = Duration::from_millis(50);
const BETWEEN_FOLDS: Duration = Duration::from_secs(5);
/// A trigger with `NOTIFY` would make each of the publisher's commits take a lock over its whole server.
const OUTBOX_POLL: Duration = Duration::from_millis(100);
const FEED_POLL: Duration = Duration::from_millis(500);
/// How long a shutdown waits for the dispatcher: the longest timeout, and time to record its outcome.
const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(75);

#[derive(Debug, thiserror::Error)]
pub enum WorkerFailure {
    #[error("a background task died: {0}")]
    Died(#[from] JoinError),
    #[error("a background task ended by itself")]
    Ended,
    #[error("the last outcomes could not be recorded. Those deliveries will be sent again")]
    Unrecorded,
}

/// The running tasks. Dropping this stops them where they stand, as a crash would.
pub struct Workers {
    chores: Arc<Chores>,
    dispatcher: JoinHandle<()>,
    _halts_dispatcher: oneshot::Sender<()>,
    running: JoinSet<()>,
}

impl Workers {
    /// # Panics
    /// If these chores were started before.
    pub(crate) fn start(chores: &Arc<Chores>) -> Self {
        let (_halts_dispatcher, halt) = oneshot::channel();
        let dispatcher = Dispatcher::new(&chores.process, &chores.dispatcher);
        let dispatcher = dispatcher.expect("an engine is started once").spawn(halt);
        let mut running = JoinSet::new();
        running.spawn(chores.clone().keep_recording_uses());
        running.spawn(chores.clone().keep_folding_tallies());
        // One process serves a SQLite store, and its own rounds wake its readers.
        if !chores.process.config.database.is_sqlite() {
            running.spawn(chores.clone().keep_waking_readers());
        }
        if chores.outbox.is_some() {
            running.spawn(chores.clone().keep_draining_outbox());
        }
        if chores.process.config.deliver {
            running.spawn(chores.clone().keep_listening());
            running.spawn(chores.clone().keep_stepping_tasks());
            running.spawn(chores.clone().keep_closing_connections());
            running.spawn(chores.clone().keep_rescuing_leases());
            running.spawn(chores.clone().keep_sweeping());
            running.spawn(chores.clone().keep_sending_mail());
        }
        Self {
            chores: chores.clone(),
            dispatcher,
            _halts_dispatcher,
            running,
        }
    }

    /// Waits for a task to end, which none should. From then on the engine is not ready.
    pub async fn failure(&mut self) -> WorkerFailure {
        let ended = tokio::select! {
            ended = &mut self.dispatcher => ended,
            Some(ended) = self.running.join_next() => ended,
        };
        self.chores.has_died.store(true, Relaxed);
        ended.map_or_else(WorkerFailure::Died, |()| WorkerFailure::Ended)
    }

    /// From now on the engine is not ready, and starts no further attempt. Publishes are still stored.
    pub fn begin_leaving(&self) {
        self.chores.is_leaving.store(true, Relaxed);
        self.chores.dispatcher.stop_sending();
    }

    /// Answers the feed's waiting readers, and lets no other wait.
    pub fn dismiss_readers(&self) {
        self.chores.process.readers.dismiss();
    }

    /// Waits for the requests in flight, and records them.
    pub async fn finish(mut self) -> Result<(), WorkerFailure> {
        self.running.shutdown().await;
        self.chores.dispatcher.finish();
        let finished = tokio::time::timeout(SHUTDOWN_PATIENCE, &mut self.dispatcher).await;
        Ok(finished.map_err(|_| WorkerFailure::Unrecorded)??)
    }
}

/// None of these loops ends. An error is logged where it becomes a `Problem`, and the next turn
/// tries again.
impl Chores {
    pub fn is_leaving(&self) -> bool {
        self.is_leaving.load(Relaxed)
    }

    pub fn has_died(&self) -> bool {
        self.has_died.load(Relaxed)
    }

    async fn keep_recording_uses(self: Arc<Self>) {
        loop {
            self.rest(POLL).await;
            self.record_key_uses().await.ok();
            self.record_receptions().await.ok();
        }
    }

    async fn keep_folding_tallies(self: Arc<Self>) {
        loop {
            self.rest(BETWEEN_FOLDS).await;
            self.fold_tallies(Contention::Skip).await.ok();
        }
    }

    /// Finds what other processes have published: one query for all readers, and none without any.
    async fn keep_waking_readers(self: Arc<Self>) {
        let process = &self.process;
        loop {
            self.rest(FEED_POLL).await;
            let awaited = process.readers.awaited_applications();
            if let Ok(ends) = feed::ends(process.db.read(), awaited, process.now()).await {
                process.readers.announce(ends);
            }
        }
    }

    async fn keep_draining_outbox(self: Arc<Self>) {
        let mut measured_at = Timestamp::default();
        loop {
            let turn = self.draining.lock().await;
            let has_moved = self.drain_some().await;
            let now = self.process.now();
            if !(measured_at..measured_at + POLL).contains(&now) {
                measured_at = now;
                self.measure_outbox().await;
            }
            drop(turn);
            let is_failing = self
                .outbox_status()
                .is_some_and(|status| status.fault.is_some());
            if !has_moved {
                self.rest(if is_failing { POLL } else { OUTBOX_POLL }).await;
            }
        }
    }

    async fn keep_listening(self: Arc<Self>) {
        let pass_on = |text: &str| {
            if let Some(hint) = Hint::parse(text).filter(|hint| hint.sender != self.process.number)
            {
                self.dispatcher.wake(hint.lanes);
            }
        };
        self.process.db.listen(pass_on).await;
    }

    async fn keep_stepping_tasks(self: Arc<Self>) {
        loop {
            let turn = self.stepping.lock().await;
            let steps = self.step_tasks().await;
            drop(turn);
            let pause = match steps {
                Ok(Steps { moved: 1.., .. }) => continue,
                Ok(Steps { waiting: 1.., .. }) => PACED_STEP,
                _ => POLL,
            };
            self.rest_unless(&self.process.task_is_ready, pause).await;
        }
    }

    async fn keep_closing_connections(self: Arc<Self>) {
        loop {
            // Receivers close their connections by real time.
            tokio::time::sleep(POLL).await;
            self.process.egress.close_idle_connections();
            self.process.tokens.forget_expired(self.process.now());
        }
    }

    async fn keep_rescuing_leases(self: Arc<Self>) {
        let mut looked_until = Timestamp::default();
        loop {
            looked_until = self
                .rescue_leases(looked_until)
                .await
                .unwrap_or(looked_until);
            self.rest(RESCUE_AFTER).await;
        }
    }

    async fn keep_sweeping(self: Arc<Self>) {
        loop {
            self.sweep(Contention::Skip).await.ok();
            let swept_at = self.process.now();
            // An application's retention may be shortened meanwhile.
            loop {
                let interval = self
                    .sweep_interval()
                    .await
                    .unwrap_or(super::retention::LONGEST_INTERVAL);
                let left = interval.saturating_sub(self.process.now().since(swept_at));
                if left.is_zero() {
                    break;
                }
                self.rest(left.min(POLL)).await;
            }
        }
    }

    async fn keep_sending_mail(self: Arc<Self>) {
        loop {
            self.send_mail().await.ok();
            self.rest_unless(&self.process.mail_is_queued, POLL).await;
        }
    }

    async fn rest(&self, duration: Duration) {
        let clock = &self.process.config.clock;
        clock.sleep_until(clock.now() + duration).await;
    }

    async fn rest_unless(&self, hint: &Notify, duration: Duration) {
        tokio::select! {
            () = self.rest(duration) => {}
            () = hint.notified() => {}
        }
    }
}
