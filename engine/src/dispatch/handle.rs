//! How the rest of the engine reaches the dispatcher.

use super::{
    scheduler::{AsOf, Gate},
    send::{Finished, Job},
};
use hookpost_model::Timestamp;
use std::{
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use hookpost_model::{Code, Event, Problem, Result, views::Unreadable};
use tokio::sync::{mpsc, oneshot};

use super::{
    Publish, Refusal, Slot,
    pulse::Health,
    routes::Routes,
    routing::{self, Routing},
    slots::Slots,
    work::{Reply, Waiting},
};
use crate::{process::Process, shaping::Offloader, store::lane::LaneKey, sync::lock};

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
    offloader: Arc<Offloader>,
    changes: AtomicU64,
    gate: Mutex<Gate<Job>>,
    pub(super) keys_version: AtomicI64,
    pub(super) routes: Routes,
    pub(super) slots: Slots,
    pub(super) health: Health,
}

impl Handle {
    pub fn new(process: &Process) -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        Self {
            sender,
            receiver: Some(receiver).into(),
            has_started: false.into(),
            changes: 0.into(),
            gate: Mutex::default(),
            keys_version: AtomicI64::new(-1),
            routes: Routes::default(),
            slots: Slots::new(process.config.max_in_flight),
            offloader: process.offloader.clone(),
            health: Health::default(),
        }
    }

    /// Nothing, if a dispatcher has taken it already.
    pub(super) fn take_inbox(&self) -> Option<mpsc::UnboundedReceiver<Message>> {
        self.has_started.store(true, Relaxed);
        lock(&self.receiver).take()
    }

    /// Returns once the events and their deliveries are committed.
    pub async fn publish(&self, publish: Publish) -> Result<Vec<Event>, Refusal> {
        // A refusal by what is remembered may be out of date too, so it waits for the round's word.
        let mut routing = None;
        let remembered = publish
            .apps()
            .iter()
            .map(|app| self.routes.remembered(*app));
        if let Some(snapshots) = remembered.collect::<Option<Vec<_>>>() {
            let events = routing::route(&snapshots, &publish, &self.offloader).await;
            routing = events.ok().map(|events| Routing {
                events,
                snapshots,
                is_second_try: false,
            });
        }
        let mut first_returned_at = None;
        loop {
            let snapshots = match self.submit(publish.clone(), routing).await? {
                Reply::Stored(events) => return Ok(events),
                Reply::Refused(refusal) => return Err(refusal),
                Reply::RouteBy(snapshots) => snapshots,
            };
            if first_returned_at.get_or_insert_with(Instant::now).elapsed() > ROUTING_PATIENCE {
                let detail =
                    "The application's filters keep changing. Nothing was stored. Try again.";
                return Err(Problem::new(Code::Unavailable, detail).into());
            }
            routing = Some(Routing {
                events: routing::route(&snapshots, &publish, &self.offloader).await?,
                snapshots,
                is_second_try: true,
            });
        }
    }

    async fn submit(&self, publish: Publish, routing: Option<Routing>) -> Result<Reply> {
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
        self.health.is_good()
    }

    /// As the last round saw it.
    pub fn keys_version(&self) -> i64 {
        self.keys_version.load(Relaxed)
    }

    /// What this process has come across.
    pub fn unreadable(&self) -> Vec<Unreadable> {
        self.routes.unreadable()
    }

    /// With no dispatcher the message is dropped, and so is its reply channel, which tells the sender.
    pub(super) fn tell(&self, message: Message) {
        if self.has_started.load(Relaxed) {
            self.sender.send(message).ok();
        }
    }
}
