//! Every way in which a delivery changes its state. Each keeps the delivery's lane, its line, the
//! hourly counts and usage true by itself.

use std::ops::Range;

use hookpost_model::{DeliveryStatus, Timestamp, Trigger};

use super::Ledger;
use crate::store::{
    attempts::AttemptRow,
    deliveries::DeliveryRow,
    lane::Lane,
    queue::{Queued, State},
    queue_entry::{AWAITS_TEMPLATE, PARKED},
};

/// What follows an attempt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum NextStep {
    Delivered,
    /// It uses up a wait of the schedule.
    RetryAt(Timestamp),
    Abandoned,
    /// It can never be sent, so no catching up should try again.
    GivenUp,
    /// It was not the receiver's fault, so it costs nothing.
    RepeatAt(Timestamp),
    /// An extra attempt failed, and the schedule goes on as planned.
    ResumeAt(Timestamp),
    /// Its template gave no body, and those behind it in its line must not pass it.
    AwaitTemplate,
    /// A probe or a forced replay failed. The delivery is as it was.
    Unchanged,
}

impl Ledger {
    /// A new delivery waits for its turn: at an ordered endpoint, in the line of its subject.
    pub fn add(
        &mut self,
        lane: &mut Lane,
        mut entry: Queued,
        subject: Option<&str>,
        now: Timestamp,
    ) {
        if lane.ordered && !entry.test {
            entry.line = Some(subject.unwrap_or_default().into());
        }
        self.join_line(lane, &mut entry, now);
        self.insert(lane, entry);
    }

    pub fn add_leased(&mut self, lane: &mut Lane, entry: &Queued, term: Range<Timestamp>) {
        self.insert(lane, entry.leased_for(term));
    }

    pub fn add_missed(&mut self, lane: &mut Lane, entry: Queued) {
        self.insert(
            lane,
            Queued {
                status: DeliveryStatus::Missed,
                ..entry
            },
        );
    }

    /// A new delivery is abandoned at once, since its endpoint's filter could not decide.
    pub fn add_undecided(&mut self, lane: &mut Lane, entry: Queued, address: &str) {
        self.attempts.push(AttemptRow::undecided(&entry, address));
        self.insert(
            lane,
            Queued {
                status: DeliveryStatus::Abandoned,
                ..entry
            },
        );
    }

    /// Leases a stored delivery, and gives it as it is without the lease.
    pub fn lease(
        &mut self,
        lane: &mut Lane,
        mut entry: Queued,
        trigger: Trigger,
        address: &str,
        term: Range<Timestamp>,
    ) -> Queued {
        self.end_lapsed_lease(&mut entry, trigger, address);
        if std::mem::take(&mut entry.is_uncounted) {
            self.meter.of(lane.application_id).deliveries += 1;
            lane.lower_uncounted();
        }
        self.put(lane, entry.leased_for(term));
        entry
    }

    /// For an entry that came past the monthly limit, which is still used up.
    pub fn await_month(&mut self, lane: &mut Lane, entry: Queued, next_month: Timestamp) {
        self.put(
            lane,
            Queued {
                due_at: next_month,
                ..entry
            },
        );
    }

    /// Stores an entry as it is: one whose lease is given back, or a head that was released.
    pub fn put(&mut self, lane: &mut Lane, entry: Queued) {
        lane.note(&entry);
        self.changed_entries.push(entry);
    }

    /// Ends a lease with an attempt that began at `tried_at`. Says whether the delivery has left the
    /// queue, in which case its line must move on.
    #[must_use]
    pub fn settle(
        &mut self,
        lane: &mut Lane,
        mut entry: Queued,
        tried_at: Timestamp,
        step: NextStep,
    ) -> bool {
        let planned_retry = entry.resume_at.take();
        entry.attempts += 1;
        entry.tried_at = Some(tried_at);
        match step {
            NextStep::Delivered => return self.remove(lane, entry, DeliveryStatus::Delivered),
            NextStep::Abandoned => return self.remove(lane, entry, DeliveryStatus::Abandoned),
            NextStep::GivenUp => return self.remove_given_up(lane, entry),
            NextStep::Unchanged => match entry.status {
                DeliveryStatus::Pending => {}
                status => return self.remove(lane, entry, status),
            },
            NextStep::RetryAt(time) => {
                entry.step += 1;
                entry.schedule(time);
            }
            NextStep::ResumeAt(time) => entry.schedule(time),
            NextStep::AwaitTemplate => entry.schedule(AWAITS_TEMPLATE),
            NextStep::RepeatAt(time) => (entry.due_at, entry.resume_at) = (time, planned_retry),
        }
        self.put(lane, entry);
        false
    }

    /// The new head of a line whose head has just left. The caller leases it, or puts it back. If it
    /// is not plainly next, the write finds the head instead.
    #[must_use]
    pub fn release(
        &mut self,
        lane: &mut Lane,
        next: Queued,
        is_settled_too: bool,
        now: Timestamp,
    ) -> Option<Queued> {
        if is_settled_too || next.state() != State::Parked {
            self.touch_line(lane, &next, now);
            return None;
        }
        Some(Queued {
            due_at: now,
            resume_at: None,
            ..next
        })
    }

    /// Abandons a delivery by somebody's decision.
    pub fn give_up(&mut self, lane: &mut Lane, mut entry: Queued, address: &str, now: Timestamp) {
        let trigger = entry.next_trigger;
        self.end_lapsed_lease(&mut entry, trigger, address);
        self.touch_line(lane, &entry, now);
        if entry.is_uncounted {
            lane.lower_uncounted();
        }
        self.remove_given_up(lane, entry);
    }

    /// Starts a delivery's schedule again. A probe in flight keeps its lease.
    pub fn restart(&mut self, lane: &mut Lane, mut entry: Queued, now: Timestamp) {
        // One that was given up uncounted counts now, as a missed one does.
        if entry.status.is_lost() && std::mem::take(&mut entry.is_uncounted) {
            self.meter.of(lane.application_id).deliveries += 1;
        }
        self.set_status(lane, &mut entry, DeliveryStatus::Pending);
        entry.step = 0;
        entry.replayed_after = Some(entry.attempts);
        entry.next_trigger = Trigger::Replay;
        if entry.leased_at.is_none() {
            entry.due_at = now;
        }
        self.join_line(lane, &mut entry, now);
        self.put(lane, entry);
    }

    /// Gives it an extra attempt, after which its schedule goes on. One in flight needs none.
    pub fn try_now(&mut self, lane: &mut Lane, mut entry: Queued, now: Timestamp) {
        match entry.state() {
            State::Leased { .. } | State::Parked => return,
            State::Waiting { due_at } if entry.status == DeliveryStatus::Pending => {
                _ = entry.resume_at.get_or_insert(due_at)
            }
            State::Waiting { .. } | State::AwaitingTemplate => {}
        }
        if entry.status != DeliveryStatus::Pending {
            entry.replayed_after = Some(entry.attempts);
        }
        entry.due_at = entry.due_at.min(now);
        entry.next_trigger = Trigger::Replay;
        self.join_line(lane, &mut entry, now);
        self.put(lane, entry);
    }

    /// It keeps its place in the schedule.
    pub fn make_due(&mut self, lane: &mut Lane, entry: Queued, now: Timestamp) {
        self.put(
            lane,
            Queued {
                due_at: now,
                resume_at: None,
                ..entry
            },
        );
    }

    /// Moves an entry whose lease has run out ahead of its lane's backlog.
    pub fn rescue(&mut self, lane: &mut Lane, mut entry: Queued, address: &str) {
        // A lane that is off is never served, so nothing else would end its test.
        if entry.test && !lane.is_on() {
            let trigger = entry.next_trigger;
            self.end_lapsed_lease(&mut entry, trigger, address);
            self.remove(lane, entry, DeliveryStatus::Abandoned);
        } else {
            entry.due_at = lane.next_due.unwrap_or(entry.due_at);
            self.put(lane, entry);
        }
    }

    /// For a lane that has become ordered. What was pending takes its event's id as its place.
    pub fn put_in_line(
        &mut self,
        lane: &mut Lane,
        mut entry: Queued,
        line: String,
        address: &str,
        now: Timestamp,
    ) {
        self.end_lapsed_lease(&mut entry, Trigger::Schedule, address);
        entry.line = Some(line);
        entry.place = Some(entry.event_id.0);
        self.park(lane, &mut entry, now);
        self.put(lane, entry);
    }

    pub fn take_out_of_line(&mut self, lane: &mut Lane, entry: Queued, now: Timestamp) {
        self.put(
            lane,
            Queued {
                due_at: now,
                line: None,
                place: None,
                ..entry
            },
        );
    }

    fn insert(&mut self, lane: &mut Lane, entry: Queued) {
        self.new_deliveries.push(delivery_of(lane, &entry));
        self.count(lane, &entry, 1);
        if !entry.test && !entry.needs_quota() {
            self.meter.of(lane.application_id).deliveries += 1;
        }
        if entry.status == DeliveryStatus::Pending {
            lane.uncounted += i64::from(entry.is_uncounted);
            lane.note(&entry);
            self.new_entries.push(entry);
        }
    }

    fn remove(&mut self, lane: &Lane, mut entry: Queued, status: DeliveryStatus) -> bool {
        self.set_status(lane, &mut entry, status);
        self.removed_entries.push(entry.delivery_id);
        true
    }

    fn remove_given_up(&mut self, lane: &Lane, entry: Queued) -> bool {
        self.remove(lane, entry, DeliveryStatus::Abandoned);
        if let Some(abandoned) = self.changed_deliveries.last_mut() {
            abandoned.given_up = true;
        }
        true
    }

    fn end_lapsed_lease(&mut self, entry: &mut Queued, trigger: Trigger, address: &str) {
        if let Some(started_at) = entry.leased_at.take() {
            self.attempts
                .push(AttemptRow::cut_off(entry, trigger, started_at, address));
            entry.attempts += 1;
        }
    }

    /// Puts an entry at the end of the line that it has yet to join, if there is one.
    fn join_line(&mut self, lane: &mut Lane, entry: &mut Queued, now: Timestamp) {
        if entry.line.is_some() && entry.place.is_none() {
            lane.last_place = (lane.last_place + 1).max(entry.event_id.0);
            entry.place = Some(lane.last_place);
            self.park(lane, entry, now);
        }
    }

    /// The write releases it again if it turns out to be the head of its line.
    fn park(&mut self, lane: &mut Lane, entry: &mut Queued, now: Timestamp) {
        entry.due_at = PARKED;
        self.touch_line(lane, entry, now);
    }

    fn touch_line(&mut self, lane: &mut Lane, entry: &Queued, now: Timestamp) {
        if let Some((endpoint, line)) = entry.line() {
            self.lines.touch(endpoint, line, now);
            lane.note_due(now);
        }
    }

    fn set_status(&mut self, lane: &Lane, entry: &mut Queued, status: DeliveryStatus) {
        let was_lost = entry.status.is_lost();
        if entry.status == DeliveryStatus::Missed && status != entry.status && !entry.test {
            self.meter.of(lane.application_id).deliveries += 1;
        }
        self.count(lane, entry, -1);
        entry.status = status;
        self.count(lane, entry, 1);
        if was_lost || status.is_lost() {
            self.changed_deliveries.push(delivery_of(lane, entry));
        }
    }

    fn count(&mut self, lane: &Lane, entry: &Queued, change: i32) {
        if !entry.test {
            self.tally.count_delivery(
                lane.application_id,
                entry.endpoint_id,
                entry.event_id,
                entry.status,
                change,
            );
        }
    }
}

impl Queued {
    fn leased_for(&self, term: Range<Timestamp>) -> Self {
        Self {
            leased_at: Some(term.start),
            due_at: term.end,
            ..self.clone()
        }
    }

    fn schedule(&mut self, due_at: Timestamp) {
        self.due_at = due_at;
        self.next_trigger = Trigger::Schedule;
    }
}

impl Lane {
    fn note(&mut self, entry: &Queued) {
        if let Some(due_at) = entry.due_at() {
            self.note_due(due_at);
        }
    }
}

fn delivery_of(lane: &Lane, entry: &Queued) -> DeliveryRow {
    let is_lost = entry.status.is_lost();
    DeliveryRow {
        id: entry.delivery_id,
        application_id: lane.application_id,
        endpoint_id: entry.endpoint_id,
        event_id: entry.event_id,
        test: entry.test,
        loss: is_lost.then_some(entry.status),
        tried_at: entry.tried_at.filter(|_| is_lost),
        given_up: false,
        is_uncounted: is_lost && entry.is_uncounted,
    }
}
