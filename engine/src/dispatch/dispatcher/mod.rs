//! The dispatcher's loop: gather, choose the next round's work, and start what it leased.

mod concluding;
mod rounds;
mod sender;
mod setbacks;

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures_util::FutureExt;
use hookpost_model::{AttemptError, EndpointId, Event, EventId, Timestamp};
use tokio::{
    runtime,
    sync::{mpsc, oneshot},
    task::{self, JoinError, JoinHandle, JoinSet},
    time::Instant,
};

use super::{
    Handle,
    handle::Message,
    publish_turns::PublishTurns,
    pulse::Pulse,
    round::{POLL, Round},
    scheduler::{Demand, Response, Turns},
    work::{Reply, Work},
};
use crate::{
    db::{ROUNDS_AT_ONCE, Room},
    dispatch::{
        destination::Reception,
        lease::{Attempt, Finished},
        scheduler::Turn,
    },
    process::Process,
    store::{lane, lane::LaneKey},
};

/// The gap between requests while the way out is broken.
const TRIAL_GAP: Duration = Duration::from_secs(1);
const LANES_PER_ROUND: usize = 256;
/// Fifty applications with every endpoint they may have.
const LANES_PER_SCAN: i64 = 50_000;

pub(crate) struct Dispatcher {
    process: Arc<Process>,
    handle: Arc<Handle>,
    inbox: mpsc::UnboundedReceiver<Message>,
    /// Outcomes stay here until a round has recorded them, however long the database is away.
    waiting: Work,
    turns: Turns,
    publish_turns: PublishTurns,
    rounds: rounds::Rounds,
    /// Lanes that were woken while a round had their application. What that round says of them may be older.
    woken_meanwhile: Vec<LaneKey>,
    /// How many failures of each endpoint no round has recorded yet.
    unrecorded_failures: HashMap<EndpointId, usize>,
    in_flight: JoinSet<Finished>,
    /// Where requests are sent from, wherever the dispatcher itself runs.
    senders: runtime::Handle,
    /// Tests are answered once their attempt is recorded.
    tests: HashMap<EventId, (oneshot::Sender<Reply>, Vec<Event>)>,
    idle_watchers: Vec<oneshot::Sender<()>>,
    /// Whether nothing has happened since the store was last scanned for their sake. A lane that
    /// waits for its application's pace is found by every scan, and must not keep them waiting.
    has_scanned_for_watchers: bool,
    setbacks: setbacks::Setbacks,
    pulse: Pulse,
    gathered_at: Timestamp,
    next_scan: Timestamp,
    last_start: Timestamp,
    is_sending: bool,
    is_finishing: bool,
}

impl Dispatcher {
    /// Nothing, if the handle already has one.
    pub fn new(process: &Arc<Process>, handle: &Arc<Handle>) -> Option<Self> {
        Some(Self {
            inbox: handle.take_inbox()?,
            process: process.clone(),
            handle: handle.clone(),
            waiting: Work::default(),
            turns: Turns::default(),
            publish_turns: PublishTurns::default(),
            rounds: rounds::Rounds::new(if process.config.database.is_sqlite() {
                1
            } else {
                ROUNDS_AT_ONCE
            }),
            woken_meanwhile: Vec::new(),
            unrecorded_failures: HashMap::new(),
            in_flight: JoinSet::new(),
            senders: runtime::Handle::current(),
            tests: HashMap::new(),
            idle_watchers: Vec::new(),
            has_scanned_for_watchers: false,
            setbacks: Default::default(),
            pulse: Pulse::new(),
            gathered_at: Timestamp::default(),
            next_scan: Timestamp::default(),
            last_start: Timestamp::default(),
            is_sending: process.config.deliver,
            is_finishing: false,
        })
    }

    /// Runs until it has finished, or until the other end of `halt` is dropped.
    ///
    /// It has a thread of its own, so that a round never queues behind requests, and may block on SQLite.
    pub fn spawn(self, halt: oneshot::Receiver<()>) -> JoinHandle<()> {
        let log = tracing::dispatcher::get_default(Clone::clone);
        task::spawn_blocking(move || {
            let _logging = tracing::dispatcher::set_default(&log);
            let own = runtime::Builder::new_current_thread().enable_all().build();
            own.expect("a process that has just started can make a runtime")
                .block_on(async {
                    tokio::select! {
                        () = self.run() => {}
                        _ = halt => {}
                    }
                });
        })
    }

    async fn run(mut self) {
        while !(self.is_finishing && self.is_at_rest()) {
            if let Err(error) = self.step().await {
                self.wait_out_outage(error).await;
            }
        }
        if let Err(error) = Pulse::end(&self.process).await {
            tracing::warn!(%error, "the store still lists this server as running");
        }
    }

    fn may_send(&self) -> bool {
        self.is_sending && self.process.db.room() != Room::OnlyForDeleting
    }

    fn is_at_rest(&self) -> bool {
        self.rounds.is_empty()
            && self.in_flight.is_empty()
            && self.waiting.is_empty()
            && self.setbacks.is_empty()
    }

    async fn step(&mut self) -> sqlx::Result<()> {
        // First of all, since beginning another may fail for as long as the database is away.
        while let Some(endings) = self.rounds.next_to_end().now_or_never().flatten() {
            self.end_round(endings)?;
        }
        self.gather();
        self.begin_round().await?;
        if !self.rounds.is_empty() {
            let may_overlap = self.rounds.has_room();
            tokio::select! {
                biased;
                Some(endings) = self.rounds.next_to_end() => self.end_round(endings)?,
                () = tokio::time::sleep(rounds::LOOK_AGAIN), if may_overlap => {}
            }
        } else if !(self.is_finishing && self.is_at_rest()) {
            self.wait().await;
        }
        Ok(())
    }

    /// Waits until there may be something to do.
    async fn wait(&mut self) {
        let may_send = self.may_send();
        let clock = &self.process.config.clock;
        let now = clock.now();
        let next_trial = Some(self.last_start + TRIAL_GAP)
            .filter(|time| *time > now && self.process.egress.fault().is_some());
        // A clock that was set back must not put the next scan off.
        self.next_scan = self.next_scan.min(now + POLL);
        let others = self
            .turns
            .next_ready_after(self.gathered_at)
            .into_iter()
            .chain(next_trial)
            .chain(self.handle.gate().next_sweep());
        let wake_at = others.fold(self.next_scan, Timestamp::min);
        let next_chore = self
            .setbacks
            .next_try()
            .into_iter()
            .fold(self.pulse.due_at, Instant::min);
        tokio::select! {
            Some(message) = self.inbox.recv() => self.receive(message),
            Some(joined) = self.in_flight.join_next() => self.join(joined),
            () = clock.sleep_until(wake_at), if may_send => {}
            () = tokio::time::sleep_until(next_chore) => {}
        }
    }

    /// Takes all that has arrived.
    fn gather(&mut self) {
        self.gathered_at = self.process.now();
        // In this order, so that a sender that has ended has nothing left in the inbox.
        while let Some(joined) = self.in_flight.try_join_next() {
            self.join(joined);
        }
        while let Ok(message) = self.inbox.try_recv() {
            self.receive(message);
        }
        let returned = match self.may_send() {
            true => self
                .handle
                .gate()
                .sweep(self.handle.as_of(self.gathered_at)),
            false => self.handle.gate().take_all_waiting(),
        };
        returned
            .into_iter()
            .for_each(|job| self.collect(job.give_back()));
    }

    fn receive(&mut self, message: Message) {
        match message {
            Message::Publish(waiting) => self.waiting.publishes.push(*waiting),
            Message::Finished(finished) => self.collect(*finished),
            Message::Wake(lanes) => self.wake(lanes),
            Message::TellWhenIdle(watcher) => {
                self.idle_watchers.push(watcher);
                self.has_scanned_for_watchers = false;
            }
            Message::StopSending => self.is_sending = false,
            Message::Finish => {
                self.is_sending = false;
                self.is_finishing = true;
            }
        }
    }

    fn wake(&mut self, lanes: Vec<LaneKey>) {
        for lane in lanes {
            self.turns.line_up(lane, self.gathered_at, Demand::UNKNOWN);
            self.woken_meanwhile
                .extend(self.rounds.has(lane.app).then_some(lane));
        }
    }

    /// For when a round has ended.
    fn wake_again(&mut self) {
        let lanes = std::mem::take(&mut self.woken_meanwhile);
        self.wake(lanes);
    }

    /// A round that does not know of a failure yet may lease more ahead, so this is also done after each.
    fn give_back_leases_of(&mut self, endpoint: EndpointId) {
        let returned = self.handle.gate().take_waiting_of(endpoint);
        self.waiting
            .outcomes
            .extend(returned.into_iter().map(|job| job.give_back().outcome));
    }

    /// A panic ends the dispatcher and with it the process. The lease brings the delivery back.
    fn join(&mut self, joined: Result<Finished, JoinError>) {
        self.collect(joined.expect("sending does not panic"));
    }

    fn collect(&mut self, finished: Finished) {
        let outcome = finished.outcome;
        if let Some(Attempt { report, .. }) = &outcome.attempt {
            let endpoint = outcome.lease.route.id;
            let response = match report.error() {
                Some(AttemptError::Timeout) => Some(Response::TimedOut),
                None | Some(AttemptError::Rejected) => Some(Response::Answered),
                _ => report.transcript.response_code.map(|_| Response::Answered),
            };
            response
                .into_iter()
                .for_each(|response| self.handle.slots.capacity().learn(endpoint, response));
            if report.reception != Reception::Accepted {
                *self.unrecorded_failures.entry(endpoint).or_default() += 1;
                self.give_back_leases_of(endpoint);
            }
        }
        self.waiting.outcomes.push(outcome);
    }

    /// Begins the next round, if there is anything for one to do.
    async fn begin_round(&mut self) -> sqlx::Result<()> {
        if Instant::now() >= self.pulse.due_at {
            self.pulse.beat(&self.process, &self.handle).await?;
        }
        self.resume_deferred();
        let may_be_idle = self.is_at_rest() && !self.idle_watchers.is_empty();
        if self.process.db.room() != Room::Enough {
            self.refuse_for_lack_of_room();
        }
        // It would take the locks of our own rounds for another process's.
        let must_run_alone = self.setbacks.passes_over_locked() && !self.rounds.is_empty();
        if must_run_alone || !self.rounds.admit(&self.waiting) {
            return Ok(());
        }
        let turns = match self.may_send() {
            true => {
                self.lanes_in_turn(may_be_idle && !self.has_scanned_for_watchers)
                    .await?
            }
            false => Vec::new(),
        };
        let later = self.waiting.take_of(|app| self.rounds.is_busy_with(app));
        let publishes = self.publish_turns.take(&mut self.waiting.publishes);
        let work = self.waiting.take_round(publishes, turns);
        self.waiting.put_back(later);
        self.has_scanned_for_watchers =
            (self.has_scanned_for_watchers || may_be_idle) && work.len() == work.turns.len();
        if !work.is_empty() {
            let round = Round {
                process: self.process.clone(),
                handle: self.handle.clone(),
                gathered_at: self.gathered_at,
                is_sending: self.may_send(),
                passes_over_locked: self.setbacks.passes_over_locked(),
                is_committing: Arc::default(),
            };
            self.rounds.begin(round, work);
        } else if may_be_idle {
            for watcher in self.idle_watchers.drain(..) {
                watcher.send(()).ok();
            }
        }
        Ok(())
    }

    async fn lanes_in_turn(&mut self, must_scan: bool) -> sqlx::Result<Vec<Turn>> {
        let now = self.gathered_at;
        if must_scan || now >= self.next_scan {
            let conn = self.process.db.read_as_dispatcher();
            for (lane, wake_at) in lane::waking(conn, now + POLL, LANES_PER_SCAN).await? {
                if !self.handle.snapshots.is_unreadable(lane) {
                    self.turns.discover(lane, wake_at.max(now));
                }
            }
            self.next_scan = now + POLL;
        }
        let mut capacity = self.handle.slots.capacity();
        let may_try = now >= self.last_start + TRIAL_GAP;
        capacity.ration = self.process.egress.fault().map(|_| usize::from(may_try));
        let mut turns = self.turns.next(now, &capacity, LANES_PER_ROUND);
        turns.retain(|turn| !self.rounds.is_busy_with(turn.lane.app));
        Ok(turns)
    }
}
