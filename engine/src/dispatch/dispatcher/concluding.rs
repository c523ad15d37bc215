//! What follows a round's commit: requests start, callers get their answers, and lanes line up again.

use super::{Dispatcher, sender};
use crate::{
    dispatch::{
        alerts::Alert,
        lanes::Standing,
        round::Committed,
        scheduler::AsOf,
        send::{Job, Outcome},
        work::{Reply, Waiting, Work},
    },
    store::lane,
};
use hookpost_model::AttemptError;
use metrics::{counter, histogram};
use std::{collections::HashSet, sync::atomic::Ordering::Relaxed};

impl Dispatcher {
    pub(super) fn start(&mut self, jobs: Vec<Job>, leased: AsOf) {
        for job in jobs {
            self.last_start = job.lease.granted_at;
            let admitted = match job.most_open {
                Some(most_open) => {
                    self.handle
                        .gate()
                        .admit(job.lease.route.id, most_open, job, leased)
                }
                None => Some(job),
            };
            if let Some(job) = admitted {
                let sending = sender::send_in_turn(job, self.process.clone(), self.handle.clone());
                self.in_flight.spawn_on(sending, &self.senders);
            }
        }
    }

    pub(super) fn conclude(&mut self, work: Work, committed: Committed) {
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
        work.outcomes
            .into_iter()
            .filter(|outcome| outcome.is_attempt)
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

    pub(super) fn retire(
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
