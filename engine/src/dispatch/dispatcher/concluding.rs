//! What follows a round's commit: callers get their answers, requests start, and lanes line up again.

use std::collections::hash_map::Entry;

use hookpost_model::AttemptError;
use metrics::{counter, histogram};

use super::{Dispatcher, sender};
use crate::dispatch::{
    alerts::Alert,
    destination::Reception,
    lease::{Attempt, Job, Outcome},
    plan::Readiness,
    round::Committed,
    scheduler::{AsOf, Turn},
    work::{Reply, Waiting, Work},
};

impl Dispatcher {
    fn start(&mut self, jobs: Vec<Job>, leased: AsOf) {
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

    pub(super) fn conclude(&mut self, work: Work, Committed { planned, leased }: Committed) {
        if planned.published > 0 || !work.outcomes.is_empty() {
            self.handle.writability.note_success(&self.process.db);
        }
        counter!("hookpost_events_published_total").increment(planned.published);
        for (waiting, reply) in work.publishes.into_iter().zip(planned.replies) {
            self.answer(waiting, reply);
        }
        // After the answers, since a publisher's next event waits for its answer, and nothing for these.
        self.start(planned.jobs, leased);
        work.outcomes
            .iter()
            .for_each(|outcome| self.retire(outcome));
        for endpoint in Vec::from_iter(self.unrecorded_failures.keys().copied()) {
            self.give_back_leases_of(endpoint);
        }
        self.line_up(&work.turns, planned.readiness);
        planned.alerts.iter().for_each(Alert::log);
        if !planned.alerts.is_empty() {
            self.process.mail_is_queued.notify_one();
        }
        if planned.ended_a_replay || !planned.healed.is_empty() {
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

    pub(super) fn retire(&mut self, Outcome { lease, attempt }: &Outcome) {
        let Some(Attempt { report, .. }) = attempt else {
            return;
        };
        if report.reception != Reception::Accepted
            && let Entry::Occupied(mut failures) = self.unrecorded_failures.entry(lease.route.id)
        {
            *failures.get_mut() -= 1;
            if *failures.get() == 0 {
                failures.remove();
            }
        }
        let outcome = report.error().map_or("success", AttemptError::as_str);
        counter!("hookpost_attempts_total", "outcome" => outcome).increment(1);
        histogram!("hookpost_attempt_duration_seconds").record(report.duration);
        if let Some((reply, events)) = self.tests.remove(&lease.entry.event_id) {
            reply.send(Reply::Stored(events)).ok();
        }
    }

    /// A lane that was served goes to the back. One that is ready and was not keeps its place.
    fn line_up(&mut self, had_a_turn: &[Turn], readiness: Vec<Readiness>) {
        for turn in had_a_turn {
            // They are in the order of their endpoints.
            if readiness
                .binary_search_by_key(&turn.lane.endpoint, |known| known.lane.endpoint)
                .is_err()
            {
                self.turns.leave(turn.lane);
            }
        }
        let now = self.process.now();
        for Readiness {
            lane,
            ready_at,
            demand,
            was_served,
        } in readiness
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
