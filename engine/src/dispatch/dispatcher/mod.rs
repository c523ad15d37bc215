//! The dispatcher's loop: gather, choose the next round's work, and start what it leased.

mod concluding;
mod sender;
mod setbacks;

use super::{publish_turns::PublishTurns, scheduler::AsOf, send::Finished};
use crate::db::Room;
use std::{collections::HashMap, sync::Arc, time::Duration};

use hookpost_model::{AttemptError, Event, EventId, Timestamp};
use tokio::{
    runtime,
    sync::{mpsc, oneshot},
    task::{self, JoinError, JoinHandle, JoinSet},
    time::Instant,
};

use super::{
    Handle,
    handle::Message,
    pulse::Pulse,
    round::{POLL, Round},
    scheduler::{Demand, Response, Turns},
    work::{Reply, Work},
};
use crate::{process::Process, store::lane};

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
    in_flight: JoinSet<Finished>,
    /// Where requests are sent from, wherever the dispatcher itself runs.
    senders: runtime::Handle,
    /// Tests are answered once their attempt is recorded.
    tests: HashMap<EventId, (oneshot::Sender<Reply>, Vec<Event>)>,
    idle_watchers: Vec<oneshot::Sender<()>>,
    setbacks: setbacks::Setbacks,
    pulse: Pulse,
    gathered_at: Timestamp,
    next_scan: Timestamp,
    last_start: Timestamp,
    /// Whether the last pass found nothing to do.
    is_drained: bool,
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
            in_flight: JoinSet::new(),
            senders: runtime::Handle::current(),
            tests: HashMap::new(),
            idle_watchers: Vec::new(),
            setbacks: Default::default(),
            pulse: Pulse::new(),
            gathered_at: Timestamp::default(),
            next_scan: Timestamp::default(),
            last_start: Timestamp::default(),
            is_drained: false,
            is_sending: process.config.deliver,
            is_finishing: false,
        })
    }

    /// Runs until it has finished, or until the other end of `halt` is dropped.
    ///
    /// On PostgreSQL it gets a thread of its own, so that the database works on the next round while
    /// this round's requests are sent. SQLite does that work in this process, where smaller rounds
    /// cost more than they gain.
    pub fn spawn(self, halt: oneshot::Receiver<()>) -> JoinHandle<()> {
        let is_sqlite = self.process.config.database.is_sqlite();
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
        while !(self.is_finishing && self.is_at_rest()) {
            if self.is_drained {
                self.wait().await;
            }
            self.gather();
            if let Err(error) = self.pass().await {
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
        self.in_flight.is_empty() && self.waiting.is_empty() && self.setbacks.is_empty()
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
            Message::Wake(lanes) => {
                for lane in lanes {
                    self.turns.line_up(lane, self.gathered_at, Demand::UNKNOWN);
                }
            }
            Message::TellWhenIdle(watcher) => self.idle_watchers.push(watcher),
            Message::StopSending => self.is_sending = false,
            Message::Finish => {
                self.is_sending = false;
                self.is_finishing = true;
            }
        }
    }

    /// A panic ends the dispatcher and with it the process. The lease brings the delivery back.
    fn join(&mut self, joined: Result<Finished, JoinError>) {
        self.collect(joined.expect("sending does not panic"));
    }

    fn collect(&mut self, finished: Finished) {
        let outcome = finished.outcome;
        let response = match (outcome.exchange.error(), &outcome.exchange.response) {
            (Some(AttemptError::Timeout), _) => Some(Response::TimedOut),
            (_, response) => response.as_ref().map(|_| Response::Answered),
        };
        if let Some(response) = response {
            self.handle
                .slots
                .budget()
                .learn(outcome.lease.route.id, response);
        }
        // The last round may have leased more before it could know of this failure.
        if outcome.is_attempt && outcome.exchange.error().is_some() {
            let returned = self.handle.gate().take_waiting_of(outcome.lease.route.id);
            self.waiting
                .outcomes
                .extend(returned.into_iter().map(|job| job.give_back().outcome));
        }
        self.waiting.outcomes.push(outcome);
    }

    /// Runs the next round, if there is anything for one to do.
    async fn pass(&mut self) -> sqlx::Result<()> {
        self.is_drained = false;
        if Instant::now() >= self.pulse.due_at {
            self.pulse.beat(&self.process, &self.handle).await?;
        }
        self.resume_deferred();
        let may_be_idle = self.is_at_rest() && !self.idle_watchers.is_empty();
        if self.process.db.room() != Room::Enough {
            self.refuse_for_lack_of_room();
        }
        let lanes = match self.may_send() {
            true => self.lanes_in_turn(may_be_idle).await?,
            false => Vec::new(),
        };
        let publishes = self.publish_turns.take(&mut self.waiting.publishes);
        let work = self.waiting.take_round(publishes, lanes);
        if !work.is_empty() {
            return self.commit_despite_setbacks(work).await;
        }
        self.is_drained = true;
        if may_be_idle {
            for watcher in self.idle_watchers.drain(..) {
                watcher.send(()).ok();
            }
        }
        Ok(())
    }

    async fn lanes_in_turn(&mut self, must_scan: bool) -> sqlx::Result<Vec<lane::LaneKey>> {
        let now = self.gathered_at;
        if must_scan || now >= self.next_scan {
            let conn = self.process.db.read_as_dispatcher();
            for (lane, wake_at) in lane::waking(conn, now + POLL, LANES_PER_SCAN).await? {
                if !self.handle.routes.is_unreadable(lane) {
                    self.turns.discover(lane, wake_at.max(now));
                }
            }
            self.next_scan = now + POLL;
        }
        let mut budget = self.handle.slots.budget();
        let may_try = now >= self.last_start + TRIAL_GAP;
        budget.ration = self.process.egress.fault().map(|_| usize::from(may_try));
        Ok(self.turns.next(now, &budget, LANES_PER_ROUND))
    }

    async fn commit(&mut self, work: &mut Work) -> sqlx::Result<()> {
        if self.setbacks.passes_over_locked() {
            let locked = self.process.db.locked_among(&work.applications()).await?;
            self.defer(work.take_of(&locked));
        }
        if work.is_empty() {
            return Ok(());
        }
        let round = Round {
            process: &self.process,
            handle: &self.handle,
            gathered_at: self.gathered_at,
            is_sending: self.may_send(),
        };
        // Counted first, since a change that commits meanwhile may be one that the round has not seen.
        let before = self.handle.as_of(self.gathered_at);
        let mut committed = round.run(work).await?;
        self.start(
            std::mem::take(&mut committed.jobs),
            AsOf {
                time: self.process.now(),
                ..before
            },
        );
        self.conclude(std::mem::take(work), committed);
        Ok(())
    }
}
