//! The dispatcher's loop: gather, choose the next round's work, and start what it leased.

mod setbacks;

use super::publish_turns::PublishTurns;
use crate::db::Room;
use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use hookpost_model::{AttemptError, Event, EventId, Timestamp};
use metrics::{counter, histogram};
use tokio::{
    runtime,
    sync::{mpsc, oneshot},
    task::{self, JoinError, JoinHandle, JoinSet},
    time::Instant,
};

use super::{
    Handle, Slot,
    alerts::Alert,
    handle::Message,
    lanes::Standing,
    pulse::Pulse,
    round::{Committed, POLL, Round},
    scheduler::{Demand, Response, Turns},
    send::Outcome,
    work::{Reply, Waiting, Work},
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
    in_flight: JoinSet<(Outcome, Arc<Slot>)>,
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
                self.weather_outage(error).await;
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
            .chain(next_trial);
        let wake_at = others.fold(self.next_scan, Timestamp::min);
        let next_chore = self
            .setbacks
            .next_try()
            .into_iter()
            .fold(self.pulse.due_at, Instant::min);
        tokio::select! {
            Some(message) = self.inbox.recv() => self.receive(message),
            Some(finished) = self.in_flight.join_next() => self.collect(finished),
            () = clock.sleep_until(wake_at), if may_send => {}
            () = tokio::time::sleep_until(next_chore) => {}
        }
    }

    /// Takes all that has arrived.
    fn gather(&mut self) {
        self.gathered_at = self.process.now();
        while let Ok(message) = self.inbox.try_recv() {
            self.receive(message);
        }
        while let Some(finished) = self.in_flight.try_join_next() {
            self.collect(finished);
        }
    }

    fn receive(&mut self, message: Message) {
        match message {
            Message::Publish(waiting) => self.waiting.publishes.push(*waiting),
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

    fn collect(&mut self, finished: Result<(Outcome, Arc<Slot>), JoinError>) {
        // A panic ends the dispatcher and with it the process. The lease brings the delivery back.
        let (outcome, _slot) = finished.expect("sending does not panic");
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
        let committed = round.run(work).await?;
        self.conclude(std::mem::take(work), committed);
        Ok(())
    }

    fn conclude(&mut self, work: Work, committed: Committed) {
        self.handle
            .keys_version
            .store(committed.keys_version, Relaxed);
        if committed.published > 0 || !work.outcomes.is_empty() {
            self.handle.health.note_success(&self.process.db);
        }
        counter!("hookpost_events_published_total").increment(committed.published);
        for (waiting, reply) in work.publishes.into_iter().zip(committed.replies) {
            self.answer(waiting, reply);
        }
        for job in committed.jobs {
            self.last_start = job.lease.granted_at;
            self.in_flight
                .spawn_on(job.send(self.process.clone()), &self.senders);
        }
        work.outcomes
            .into_iter()
            .for_each(|outcome| self.retire(outcome));
        self.line_up(&work.lanes, committed.standings);
        committed.alerts.iter().for_each(Alert::log);
        if committed.has_mail {
            self.process.mail_is_queued.notify_one();
        }
        if committed.may_move_a_task {
            self.process.task_is_ready.notify_one();
        }
    }

    fn answer(&mut self, waiting: Waiting, reply: Reply) {
        match reply {
            Reply::Stored(events) if waiting.publish.is_test() && events[0].delivery_count > 0 => {
                self.tests.insert(events[0].id, (waiting.reply, events));
            }
            reply => waiting.answer(reply),
        }
    }

    fn retire(
        &mut self,
        Outcome {
            lease, exchange, ..
        }: Outcome,
    ) {
        let outcome = exchange.error().map_or("success", AttemptError::as_str);
        counter!("hookpost_attempts_total", "outcome" => outcome).increment(1);
        histogram!("hookpost_attempt_duration_seconds").record(exchange.duration);
        if let Some((reply, events)) = self.tests.remove(&lease.entry.event_id) {
            reply.send(Reply::Stored(events)).ok();
        }
    }

    /// A lane that was served goes to the back. One that is ready and was not keeps its place.
    fn line_up(&mut self, had_a_turn: &[lane::LaneKey], standings: Vec<Standing>) {
        let still_exist = HashSet::<_>::from_iter(standings.iter().map(|standing| standing.lane));
        for lane in had_a_turn.iter().filter(|lane| !still_exist.contains(lane)) {
            self.turns.leave(*lane);
        }
        let now = self.process.now();
        for Standing {
            lane,
            ready_at,
            demand,
            was_served,
        } in standings
        {
            if was_served || ready_at.is_none_or(|ready_at| ready_at > now) {
                self.turns.leave(lane);
            }
            if let Some(ready_at) = ready_at {
                self.turns.line_up(lane, ready_at.max(now), demand);
            }
        }
    }
}
