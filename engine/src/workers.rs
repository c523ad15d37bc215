//! The engine's background tasks, and their supervision.

use std::time::Duration;

use hookpost_model::Timestamp;
use tokio::{
    sync::{Mutex, Notify, oneshot},
    task::{JoinError, JoinHandle, JoinSet},
};

use crate::{
    Engine,
    dispatch::{Dispatcher, RESCUE_AFTER},
};

const POLL: Duration = Duration::from_secs(1);
const RECOVERY_STEP: Duration = Duration::from_millis(50);
/// How long a shutdown waits for the dispatcher: the longest timeout, and time to record its outcome.
const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(75);

/// Hints that a chore has work. Each chore also polls, which is how it finds what other processes left for it.
#[derive(Default)]
pub(crate) struct Bells {
    pub recover: Notify,
    pub sweep: Notify,
    mail: Notify,
    /// Held while mail is being sent, so that [`Engine::run_until_idle`] can wait for that.
    mailing: Mutex<()>,
    /// Held during a step of the recoveries, for the same reason.
    recovering: Mutex<()>,
}

impl Bells {
    pub fn ring_all(&self) {
        self.recover.notify_one();
        self.mail.notify_one();
    }
}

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
    engine: Engine,
    dispatcher: JoinHandle<()>,
    _halts_dispatcher: oneshot::Sender<()>,
    chores: JoinSet<()>,
}

impl Engine {
    /// Starts the dispatcher and the chores.
    ///
    /// # Panics
    /// If this engine was started before.
    pub fn start(&self) -> Workers {
        let (_halts_dispatcher, halt) = oneshot::channel();
        let dispatcher = Dispatcher::new(self)
            .expect("an engine is started once")
            .spawn(halt);
        let mut chores = JoinSet::new();
        // A chore's error is logged where it arises, and the next turn tries again.
        let engine = self.clone();
        chores.spawn(async move {
            loop {
                engine.rest(POLL, &Notify::new()).await;
                _ = engine
                    .record_key_uses()
                    .await
                    .map_err(hookpost_model::Problem::from);
            }
        });
        if self.config.deliver {
            self.start_delivery_chores(&mut chores);
        }
        Workers {
            engine: self.clone(),
            dispatcher,
            _halts_dispatcher,
            chores,
        }
    }

    fn start_delivery_chores(&self, chores: &mut JoinSet<()>) {
        let engine = self.clone();
        chores.spawn(async move {
            engine
                .db
                .listen(engine.ids.process(), || engine.dispatcher.wake())
                .await
        });
        let engine = self.clone();
        chores.spawn(async move {
            loop {
                let turn = engine.bells.recovering.lock().await;
                let stepped = engine.step_recoveries().await;
                drop(turn);
                match stepped {
                    Ok((_, 1..)) => {}
                    Ok((1.., 0)) => engine.rest(RECOVERY_STEP, &engine.bells.recover).await,
                    _ => engine.rest(POLL, &engine.bells.recover).await,
                }
            }
        });
        let engine = self.clone();
        chores.spawn(async move {
            loop {
                // Receivers close their connections by real time.
                tokio::time::sleep(POLL).await;
                engine.egress.close_idle_connections();
            }
        });
        let engine = self.clone();
        chores.spawn(async move {
            let mut looked_until = Timestamp::default();
            loop {
                looked_until = engine
                    .rescue_leases(looked_until)
                    .await
                    .unwrap_or(looked_until);
                engine.rest(RESCUE_AFTER, &Notify::new()).await;
            }
        });
        let engine = self.clone();
        chores.spawn(async move {
            loop {
                _ = engine.sweep().await;
                engine
                    .rest(engine.sweep_interval(), &engine.bells.sweep)
                    .await;
            }
        });
        let engine = self.clone();
        chores.spawn(async move {
            loop {
                _ = engine.send_mail_in_turn().await;
                engine.rest(POLL, &engine.bells.mail).await;
            }
        });
    }

    async fn rest(&self, duration: Duration, bell: &Notify) {
        tokio::select! {
            () = self.config.clock.sleep_until(self.now() + duration) => {}
            () = bell.notified() => {}
        }
    }

    async fn send_mail_in_turn(&self) -> hookpost_model::Result<()> {
        let _turn = self.bells.mailing.lock().await;
        self.send_mail().await
    }

    /// Does all that is due, and returns when only the passing of time could bring more. With a
    /// [`crate::ManualClock`], this is how a test waits without sleeping.
    pub async fn run_until_idle(&self) -> hookpost_model::Result<()> {
        let _turn = self.bells.recovering.lock().await;
        self.dispatcher.idle().await;
        while self.step_recoveries().await?.1 > 0 {
            self.dispatcher.idle().await;
        }
        self.rescue_leases(Timestamp::default()).await?;
        self.record_key_uses().await?;
        self.sweep().await?;
        self.send_mail_in_turn().await
    }
}

impl Workers {
    /// Waits for a task to end, which none should.
    pub async fn failure(&mut self) -> WorkerFailure {
        let ended = tokio::select! {
            ended = &mut self.dispatcher => ended,
            Some(ended) = self.chores.join_next() => ended,
        };
        ended.map_or_else(WorkerFailure::Died, |()| WorkerFailure::Ended)
    }

    /// Starts no further attempt. Publishes are still stored.
    pub fn stop_sending(&self) {
        self.engine.dispatcher.stop_sending();
    }

    /// Waits for the requests in flight, and records them.
    pub async fn finish(mut self) -> Result<(), WorkerFailure> {
        self.chores.shutdown().await;
        self.engine.dispatcher.finish();
        let finished = tokio::time::timeout(SHUTDOWN_PATIENCE, &mut self.dispatcher).await;
        Ok(finished.map_err(|_| WorkerFailure::Unrecorded)??)
    }
}
