//! How the rest of the engine reaches the dispatcher.

use std::{
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use hookpost_model::{Code, Event, Problem, Result, Timestamp, views::Unreadable};
use tokio::sync::{mpsc, oneshot};

use super::{
    Publish, PublishError,
    pulse::Writability,
    routing::{self, Routing},
    scheduler::{AsOf, Gate},
    slots::Slots,
    work::{Reply, Waiting},
};
use crate::{
    dispatch::{
        lease::{Finished, Job},
        slots::Slot,
        snapshots::SnapshotCache,
    },
    process::Process,
    store::{lane::LaneKey, round::InstanceRow},
    sync::lock,
};

/// How long a publish is routed again and again, because its application's filters keep changing.
const ROUTING_PATIENCE: Duration = Duration::from_secs(10);

pub(super) enum Message {
    Publish(Box<Waiting>),
    Finished(Box<Finished>),
    /// These lanes may have become ready.
    Wake(Vec<LaneKey>),
    TellWhenIdle(oneshot::Sender<()>),
    StopSending,
    Finish,
}

pub(crate) struct Handle {
    /// It needs no bound: publishes are admitted first.
    sender: mpsc::UnboundedSender<Message>,
    receiver: Mutex<Option<mpsc::UnboundedReceiver<Message>>>,
    has_started: AtomicBool,
    process: Arc<Process>,
    changes: AtomicU64,
    gate: Mutex<Gate<Job>>,
    keys_version: AtomicI64,
    pub(super) snapshots: SnapshotCache,
    pub(super) slots: Slots,
    pub(super) writability: Writability,
}

impl Handle {
    pub fn new(process: &Arc<Process>) -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        Self {
            sender,
            receiver: Some(receiver).into(),
            has_started: false.into(),
            changes: 0.into(),
            gate: Mutex::default(),
            keys_version: AtomicI64::new(-1),
            snapshots: SnapshotCache::default(),
            slots: Slots::new(process.config.max_in_flight),
            process: process.clone(),
            writability: Writability::default(),
        }
    }

    /// Nothing, if a dispatcher has taken it already.
    pub(super) fn take_inbox(&self) -> Option<mpsc::UnboundedReceiver<Message>> {
        self.has_started.store(true, Relaxed);
        lock(&self.receiver).take()
    }

    /// Returns once the events and their deliveries are committed.
    pub async fn publish(&self, publish: Publish) -> Result<Vec<Event>, PublishError> {
        self.publish_anew(|_| std::future::ready(Ok(publish.clone())))
            .await
    }

    /// The same, for a publish that is made again each time that it turns out to be stale. `make`
    /// hears whether it has.
    pub async fn publish_anew<Making>(
        &self,
        make: impl Fn(bool) -> Making,
    ) -> Result<Vec<Event>, PublishError>
    where
        Making: Future<Output = Result<Publish>>,
    {
        let mut stale_since = None::<Instant>;
        while stale_since.is_none_or(|since| since.elapsed() < ROUTING_PATIENCE) {
            let is_second_try = stale_since.is_some();
            let publish = make(is_second_try).await?;
            let snapshots = self
                .snapshots
                .of(&self.process, publish.apps())
                .await
                .map_err(Problem::from)?;
            let snapshots = snapshots.ok_or_else(|| Problem::not_found("application"))?;
            match routing::route(&snapshots, &publish, &self.process.offloader).await {
                Ok(events) => match self
                    .submit(
                        publish,
                        Routing {
                            events,
                            snapshots,
                            is_second_try,
                        },
                    )
                    .await?
                {
                    Reply::Stored(events) => return Ok(events),
                    Reply::Refused(problem) => return Err(problem.into()),
                    Reply::Stale => {}
                },
                Err(refusal) if is_second_try => return Err(refusal),
                // A refusal by what is remembered may be out of date too.
                Err(_) => self.snapshots.forget(publish.apps()),
            }
            stale_since.get_or_insert_with(Instant::now);
        }
        let detail = "The application's filters keep changing. Nothing was stored. Try again.";
        Err(Problem::new(Code::Unavailable, detail).into())
    }

    async fn submit(&self, publish: Publish, routing: Routing) -> Result<Reply> {
        let (reply, answer) = oneshot::channel();
        let waiting = Waiting::new(publish, routing, reply);
        self.tell(Message::Publish(waiting.into()));
        let stopped = |_| {
            Problem::new(
                Code::Unavailable,
                "This server is not running its queue. Try again.",
            )
        };
        answer.await.map_err(stopped)
    }

    /// Room for a test or a check whose body is about this large.
    pub fn slot_for_trial(&self, lane: LaneKey, bytes: usize) -> Result<Arc<Slot>> {
        let detail = "Too many requests to your endpoints are still waiting for an answer. Try again shortly.";
        let slot = self.slots.take_for_trial(lane, bytes);
        slot.map(Arc::new)
            .ok_or_else(|| Problem::new(Code::RateLimited, detail))
    }

    /// Call it after committing anything that bears on what may be sent, and before saying so: no
    /// lease that was taken ahead until now will start.
    pub fn note_change(&self) {
        self.changes.fetch_add(1, Relaxed);
    }

    pub(super) fn as_of(&self, time: Timestamp) -> AsOf {
        AsOf {
            time,
            changes: self.changes.load(Relaxed),
        }
    }

    pub(super) fn gate(&self) -> MutexGuard<'_, Gate<Job>> {
        lock(&self.gate)
    }

    pub fn wake(&self, lanes: Vec<LaneKey>) {
        if !lanes.is_empty() {
            self.tell(Message::Wake(lanes));
        }
    }

    /// Waits until nothing is due, in flight or unrecorded, or until there is no dispatcher.
    pub async fn idle(&self) {
        let (reply, idle) = oneshot::channel();
        self.tell(Message::TellWhenIdle(reply));
        idle.await.ok();
    }

    pub fn stop_sending(&self) {
        self.tell(Message::StopSending);
    }

    /// Makes the dispatcher end once it has recorded what is in flight.
    pub fn finish(&self) {
        self.tell(Message::Finish);
    }

    pub fn is_running(&self) -> bool {
        self.has_started.load(Relaxed) && !self.sender.is_closed()
    }

    /// Whether its last transaction went through.
    pub fn can_write(&self) -> bool {
        self.writability.is_good()
    }

    /// Takes in what a transaction of the dispatcher has read, at some moment since `asked_at`.
    pub(super) fn catch_up_with(&self, instance: &InstanceRow, asked_at: Instant) {
        self.process
            .config
            .clock
            .follow(instance.store_time, asked_at);
        self.process.ids.follow(instance.last_event_id());
        self.keys_version.store(instance.keys_version, Relaxed);
    }

    /// As the last round saw it.
    pub fn keys_version(&self) -> i64 {
        self.keys_version.load(Relaxed)
    }

    /// What this process has come across.
    pub fn unreadable(&self) -> Vec<Unreadable> {
        self.snapshots.unreadable()
    }

    /// With no dispatcher the message is dropped, and so is its reply channel, which tells the sender.
    pub(super) fn tell(&self, message: Message) {
        if self.has_started.load(Relaxed) {
            self.sender.send(message).ok();
        }
    }
}
