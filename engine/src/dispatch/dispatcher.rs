use std::{
    collections::{HashMap, VecDeque},
    sync::atomic::Ordering::Relaxed,
    time::Duration,
};

use hookpost_model::{AppId, EndpointId, EventId, Problem, Timestamp};
use tokio::{
    runtime,
    sync::{mpsc, oneshot},
    task::{self, JoinError, JoinHandle, JoinSet},
};

use super::{
    Answer, Message, Publish,
    job::Outcome,
    round::{Committed, Round, Work},
    routes::Routes,
    slots::{Room, Slots},
};
use crate::{Engine, alerts::Alert, db, lock, monitoring};

/// The longest that a due lane goes unnoticed when no hint arrives.
pub(super) const POLL: Duration = Duration::from_secs(1);
/// How soon to look again at lanes that had to wait for the process's slots.
const CROWDED_POLL: Duration = Duration::from_millis(20);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(250);
/// The gap between requests while the way out is broken.
const TRIAL_GAP: Duration = Duration::from_secs(1);
const LANES_PER_SCAN: usize = 256;

pub(crate) struct Dispatcher {
    engine: Engine,
    inbox: mpsc::UnboundedReceiver<Message>,
    routes: Routes,
    slots: Slots,
    in_flight: JoinSet<Outcome>,
    /// Where requests are sent from, wherever the dispatcher itself runs.
    senders: runtime::Handle,
    /// Kept until a round has recorded them, however long the database is away.
    outcomes: Vec<Outcome>,
    publishes: VecDeque<Publish>,
    replies: VecDeque<oneshot::Sender<Answer>>,
    tests: HashMap<EventId, (oneshot::Sender<Answer>, Answer)>,
    idle_watchers: Vec<oneshot::Sender<()>>,
    next_scan: Timestamp,
    last_start: Timestamp,
    sending: bool,
    finishing: bool,
}

impl Dispatcher {
    /// Nothing, if the engine already has one.
    pub fn new(engine: &Engine) -> Option<Self> {
        let inbox = lock(&engine.dispatcher.receiver).take()?;
        engine.dispatcher.started.store(true, Relaxed);
        Some(Self {
            engine: engine.clone(),
            inbox,
            routes: Routes::default(),
            slots: Slots::new(engine.config.slots),
            in_flight: JoinSet::new(),
            senders: runtime::Handle::current(),
            outcomes: Vec::new(),
            publishes: VecDeque::new(),
            replies: VecDeque::new(),
            tests: HashMap::new(),
            idle_watchers: Vec::new(),
            next_scan: Timestamp::default(),
            last_start: Timestamp::default(),
            sending: engine.config.deliver,
            finishing: false,
        })
    }

    /// Runs until it has finished, or until the other end of `halt` is dropped.
    ///
    /// On PostgreSQL it gets a thread of its own, so that the database works on the next round while this round's
    /// requests are sent. SQLite does that work in this process, where smaller rounds cost more than they gain.
    pub fn spawn(self, halt: oneshot::Receiver<()>) -> JoinHandle<()> {
        let is_sqlite = self.engine.config.database.is_sqlite();
        let running = async {
            tokio::select! {
                () = self.run() => {}
                _ = halt => {}
            }
        };
        if is_sqlite {
            return task::spawn(running);
        }
        task::spawn_blocking(|| {
            let own = runtime::Builder::new_current_thread().enable_all().build();
            own.expect("a process that has just started can make a runtime")
                .block_on(running);
        })
    }

    async fn run(mut self) {
        while !(self.finishing && self.is_at_rest()) {
            self.gather().await;
            if let Err(error) = self.work().await {
                let problem = Problem::from(error);
                self.publishes.clear();
                self.replies
                    .drain(..)
                    .for_each(|reply| _ = reply.send(Err(problem.clone().into())));
                self.next_scan = Timestamp::default();
                tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
            }
        }
    }

    fn is_at_rest(&self) -> bool {
        self.in_flight.is_empty() && self.outcomes.is_empty() && self.publishes.is_empty()
    }

    /// Waits for something to do, then takes all that has arrived.
    async fn gather(&mut self) {
        let is_watched = self.is_at_rest() && !self.idle_watchers.is_empty();
        if self.outcomes.is_empty() && self.publishes.is_empty() && !is_watched {
            let clock = &self.engine.config.clock;
            let next_scan = self.next_scan.min(clock.now() + POLL);
            tokio::select! {
                Some(message) = self.inbox.recv() => self.hear(message),
                Some(finished) = self.in_flight.join_next() => self.land(finished),
                () = clock.sleep_until(next_scan), if self.sending => self.next_scan = Timestamp::default(),
            }
        }
        while let Ok(message) = self.inbox.try_recv() {
            self.hear(message);
        }
        while let Some(finished) = self.in_flight.try_join_next() {
            self.land(finished);
        }
    }

    fn hear(&mut self, message: Message) {
        match message {
            Message::Publish(publish, reply) => {
                self.publishes.push_back(publish);
                self.replies.push_back(reply);
            }
            Message::Wake => {
                self.slots.forget_caps();
                self.next_scan = Timestamp::default();
            }
            Message::TellWhenIdle(watcher) => self.idle_watchers.push(watcher),
            Message::StopSending => self.sending = false,
            Message::Finish => (self.sending, self.finishing) = (false, true),
        }
    }

    fn land(&mut self, finished: Result<Outcome, JoinError>) {
        // A panic ends the dispatcher and with it the process. The lease brings the delivery back.
        let outcome = finished.expect("sending does not panic");
        self.slots.release(&outcome.job);
        self.slots.learn(outcome.job.route.id, &outcome.exchange);
        self.outcomes.push(outcome);
    }

    async fn work(&mut self) -> sqlx::Result<()> {
        let gathered_at = self.engine.now();
        let may_try = gathered_at >= self.last_start + TRIAL_GAP;
        self.slots.ration = self.engine.egress.fault().map(|_| usize::from(may_try));
        let may_be_idle = self.is_at_rest() && !self.idle_watchers.is_empty();
        let is_time = may_be_idle || self.engine.now() >= self.next_scan;
        let due = if self.sending && is_time {
            self.scan().await?
        } else {
            Vec::new()
        };
        if due.is_empty() && self.outcomes.is_empty() && self.publishes.is_empty() {
            if may_be_idle {
                self.idle_watchers
                    .drain(..)
                    .for_each(|watcher| _ = watcher.send(()));
            }
            return Ok(());
        }

        let mut tries_left = 3;
        loop {
            let (publishes, outcomes) = (&*self.publishes.make_contiguous(), &self.outcomes);
            let work = Work {
                due: &due,
                outcomes,
                publishes,
                gathered_at,
                sending: self.sending,
            };
            let mut jobs = Vec::new();
            match Round::run(
                &self.engine,
                &mut self.routes,
                &mut self.slots,
                &mut jobs,
                work,
            )
            .await
            {
                Ok(committed) => {
                    for job in jobs {
                        self.last_start = job.lease.granted_at;
                        self.in_flight
                            .spawn_on(job.send(self.engine.clone()), &self.senders);
                    }
                    self.conclude(committed);
                    return Ok(());
                }
                Err(error) => {
                    jobs.iter().for_each(|job| self.slots.release(job));
                    if tries_left == 0 || !db::lost_a_race(&error) {
                        return Err(error);
                    }
                    tries_left -= 1;
                }
            }
        }
    }

    /// The lanes at the front of the line that this process has room for.
    async fn scan(&mut self) -> sqlx::Result<Vec<(EndpointId, AppId)>> {
        let now = self.engine.now();
        let limit = (LANES_PER_SCAN + self.slots.busy_lanes()) as i64;
        let line = "SELECT endpoint_id, application_id, wake_at FROM lanes WHERE wake_at <= $1 ORDER BY wake_at LIMIT $2";
        let line: Vec<(EndpointId, AppId, Timestamp)> = sql!(line, now + POLL, limit)
            .all(self.engine.db.read_between_rounds())
            .await?;
        self.next_scan = now + POLL;
        let mut due = Vec::new();
        for (endpoint, app, wake_at) in line {
            if wake_at <= now
                && due.len() < LANES_PER_SCAN
                && self.slots.room(endpoint) == Room::Free
            {
                due.push((endpoint, app));
            } else {
                self.expect(endpoint, wake_at, now);
            }
        }
        if due.len() == LANES_PER_SCAN {
            self.next_scan = now;
        }
        Ok(due)
    }

    /// Arranges a scan for when a lane can next be served. A full one comes up again with its next outcome.
    fn expect(&mut self, endpoint: EndpointId, wake_at: Timestamp, now: Timestamp) {
        match self.slots.room(endpoint) {
            Room::Free => self.next_scan = self.next_scan.min(wake_at),
            Room::ProcessIsFull => {
                self.next_scan = self.next_scan.min(wake_at.max(now + CROWDED_POLL))
            }
            Room::LaneIsFull => {}
        }
    }

    fn conclude(&mut self, committed: Committed) {
        self.engine
            .dispatcher
            .settings_version
            .store(self.routes.version(), Relaxed);
        monitoring::count_publishes(committed.published);
        for outcome in self.outcomes.drain(..) {
            monitoring::count_attempt(&outcome.exchange);
            if let Some((reply, answer)) = self.tests.remove(&outcome.job.event.id) {
                _ = reply.send(answer);
            }
        }
        let answered = committed.answers.len();
        let asked = self
            .publishes
            .drain(..answered)
            .zip(self.replies.drain(..answered));
        for ((publish, reply), answer) in asked.zip(committed.answers) {
            match answer.as_deref() {
                Ok([event]) if publish.is_test() => {
                    _ = self.tests.insert(event.id, (reply, answer))
                }
                _ => _ = reply.send(answer),
            }
        }
        let now = self.engine.now();
        for (endpoint, wake_at) in committed.wakes {
            self.expect(endpoint, wake_at, now);
        }
        committed.alerts.iter().for_each(Alert::log);
        if committed.has_chores {
            self.engine.bells.ring_all();
        }
    }
}
