//! The dispatcher: one task that stores publishes, claims what is due, sends it, and records how that went.
//!
//! It works in rounds. A round is one transaction that takes whatever has gathered since the last, so a lone event
//! waits for nobody and a flood shares its fsyncs. No transaction is open during HTTP.

mod claim;
mod dispatcher;
mod enqueue;
mod job;
mod lane;
mod probe;
mod rescue;
mod round;
mod routes;
mod settle;
mod slots;
mod verdict;

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, AtomicI64, Ordering::Relaxed},
};

pub(crate) use dispatcher::Dispatcher;
use hookpost_model::{AppId, Code, EndpointId, Event, NewEvent, Problem};
pub(crate) use lane::Lane;
pub(crate) use rescue::RESCUE_AFTER;
pub(crate) use routes::{AppSettings, Route};
use tokio::sync::{mpsc, oneshot};

/// Events to store, all or none.
pub(crate) struct Publish {
    pub app: AppId,
    pub events: Arc<[NewEvent]>,
    /// The version of the settings under which the caller was let in, if that was remembered and not looked up.
    pub allowed_at_version: Option<i64>,
    pub audience: Audience,
    pub _admission: Option<crate::Admission>,
}

/// Which endpoints get a publish's events.
#[derive(Clone, Copy)]
pub(crate) enum Audience {
    Subscribers,
    Only(EndpointId),
    /// The answer waits for the attempt.
    TestOf(EndpointId),
}

impl Publish {
    fn is_test(&self) -> bool {
        matches!(self.audience, Audience::TestOf(_))
    }
}

pub(crate) enum Unstored {
    /// Settings have changed since `allowed_at_version`.
    Outdated,
    Refused(Problem),
}

impl From<Problem> for Unstored {
    fn from(problem: Problem) -> Self {
        Self::Refused(problem)
    }
}

pub(crate) type Answer = Result<Vec<Event>, Unstored>;

enum Message {
    Publish(Publish, oneshot::Sender<Answer>),
    /// A lane may have become due.
    Wake,
    TellWhenIdle(oneshot::Sender<()>),
    StopSending,
    Finish,
}

/// How the rest of the engine reaches the dispatcher. The queue needs no bound: publishes are admitted first.
pub(crate) struct Handle {
    sender: mpsc::UnboundedSender<Message>,
    receiver: Mutex<Option<mpsc::UnboundedReceiver<Message>>>,
    started: AtomicBool,
    settings_version: AtomicI64,
}

impl Default for Handle {
    fn default() -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        Self {
            sender,
            receiver: Some(receiver).into(),
            started: false.into(),
            settings_version: (-1).into(),
        }
    }
}

impl Handle {
    pub async fn publish(&self, publish: Publish) -> Answer {
        let (reply, answer) = oneshot::channel();
        self.tell(Message::Publish(publish, reply));
        answer.await.map_err(|_| {
            Problem::new(
                Code::Unavailable,
                "This server is not running its queue. Try again.",
            )
        })?
    }

    pub fn wake(&self) {
        self.tell(Message::Wake);
    }

    /// Waits until nothing is due, in flight or unrecorded.
    pub async fn idle(&self) {
        let (reply, idle) = oneshot::channel();
        self.tell(Message::TellWhenIdle(reply));
        _ = idle.await;
    }

    pub fn stop_sending(&self) {
        self.tell(Message::StopSending);
    }

    /// Makes the dispatcher end once it has recorded what is in flight.
    pub fn finish(&self) {
        self.tell(Message::Finish);
    }

    pub fn is_running(&self) -> bool {
        self.started.load(Relaxed) && !self.sender.is_closed()
    }

    /// The version of the settings as the last round saw it.
    pub fn settings_version(&self) -> i64 {
        self.settings_version.load(Relaxed)
    }

    /// With no dispatcher the message is dropped, and so is its reply channel, which tells the sender.
    fn tell(&self, message: Message) {
        if self.started.load(Relaxed) {
            _ = self.sender.send(message);
        }
    }
}
