//! Leasing the deliveries that are due, lane by lane in turn.

use std::collections::HashMap;

use hookpost_model::{EndpointId, Period, Timestamp, Trigger};

use super::{Plan, record::Recorded};
use crate::{
    dispatch::{
        lease::{self, Job, Lease},
        scheduler::Turn,
    },
    store::queue::{Queued, State},
};

/// What one lane may claim from.
#[derive(Default)]
pub(super) struct Front {
    /// Its place among the turns.
    rank: usize,
    most: usize,
    /// In order, as they were read.
    stored: Vec<Queued>,
    /// If the queue holds more, none of that is due before this.
    rest_due_at: Option<Timestamp>,
    /// The new heads of its lines. They are stored as parked still.
    released: Vec<Queued>,
}

pub(super) type Fronts = HashMap<EndpointId, Front>;

impl Plan<'_> {
    /// From here on a lane that has its turn knows only of what this round writes, until its claim
    /// adds what is left of its front.
    pub(super) fn take_fronts(&mut self, turns: &[Turn], mut entries: Vec<Queued>) -> Fronts {
        let mut fronts = Fronts::new();
        entries.sort_by_key(|entry| (entry.due_at(), entry.delivery_id));
        for entry in entries {
            fronts
                .entry(entry.endpoint_id)
                .or_default()
                .stored
                .push(entry);
        }
        for (rank, turn) in turns.iter().enumerate() {
            let front = fronts.entry(turn.lane.endpoint).or_default();
            (front.rank, front.most) = (rank, turn.most);
            front.rest_due_at = front
                .stored
                .get(turn.entries_to_read() - 1)
                .and_then(Queued::due_at);
            if let Some(open) = self.lanes.get(turn.lane.endpoint) {
                open.lane.next_due = None;
            }
        }
        fronts
    }

    /// A line moves on in the very round that records its head.
    pub(super) fn move_lines(
        &mut self,
        fronts: &mut Fronts,
        recorded: &Recorded,
        successors: Vec<Queued>,
    ) {
        let now = self.context.now;
        let mut lines = recorded.headless_lines.clone();
        for next in successors {
            let has_lost_its_head = next
                .line()
                .is_some_and(|(endpoint, line)| lines.remove(&(endpoint, line.into())));
            let Some(open) = self
                .lanes
                .get(next.endpoint_id)
                .filter(|_| has_lost_its_head)
            else {
                continue;
            };
            let is_settled_too = recorded.settled.contains(&next.delivery_id);
            let Some(head) = self
                .planned
                .ledger
                .release(&mut open.lane, next, is_settled_too, now)
            else {
                continue;
            };
            // A lane whose backlog has not been read must wait for its turn.
            let most = if open.stored.has_due(now) {
                0
            } else {
                usize::MAX
            };
            let out_of_turn = || Front {
                rank: usize::MAX,
                most,
                ..Front::default()
            };
            fronts
                .entry(head.endpoint_id)
                .or_insert_with(out_of_turn)
                .released
                .push(head);
        }
    }

    pub(super) fn claim(&mut self, fronts: Fronts, recorded: &Recorded) {
        let mut fronts = Vec::from_iter(fronts);
        fronts.sort_by_cached_key(|(endpoint, front)| {
            // The lanes that share an application's pace take from it by who has waited longest.
            let is_paced = self
                .lanes
                .get(*endpoint)
                .is_some_and(|open| self.budgets.is_paced(open.lane.application_id));
            let first = front.stored.first().or(front.released.first());
            (
                first.and_then(Queued::due_at).filter(|_| is_paced),
                front.rank,
                *endpoint,
            )
        });
        for (endpoint, mut front) in fronts {
            front
                .stored
                .retain(|entry| !recorded.settled.contains(&entry.delivery_id));
            self.claim_front(endpoint, front);
        }
    }

    fn claim_front(&mut self, endpoint: EndpointId, front: Front) {
        let context = self.context;
        let Some(open) = self.lanes.get(endpoint) else {
            return;
        };
        let mut left = if context.is_sending {
            front.most.min(open.allowance(&self.budgets, context.now))
        } else {
            0
        };
        let mut first_left = front.rest_due_at;
        for entry in &front.stored {
            let is_due = match entry.state() {
                State::Waiting { due_at } => due_at <= context.now,
                // If this round was held up, a lease that ran out meanwhile may be ours, with its outcome waiting.
                State::Leased { until } => until <= context.gathered_at,
                State::Parked | State::AwaitingTemplate => false,
            };
            if left == 0 || !is_due || !self.take(entry) {
                first_left = entry.due_at();
                left = if is_due { 0 } else { left };
                break;
            }
            left -= 1;
        }
        let mut unclaimed = front.released;
        unclaimed.retain(|head| {
            let is_taken = left > 0 && self.take(head);
            left -= usize::from(is_taken);
            !is_taken
        });
        if let Some(open) = self.lanes.get(endpoint) {
            first_left
                .into_iter()
                .for_each(|due_at| open.lane.note_due(due_at));
            unclaimed
                .into_iter()
                .for_each(|head| self.planned.ledger.put(&mut open.lane, head));
        }
    }

    /// Leases a delivery that is due, unless it must wait for the next month. Says whether it did either.
    fn take(&mut self, entry: &Queued) -> bool {
        let ledger = &mut self.planned.ledger;
        match self.lanes.get(entry.endpoint_id) {
            Some(open)
                if entry.waits_for_quota()
                    && !self.budgets.has_quota(open.lane.application_id, ledger) =>
            {
                ledger.await_month(
                    &mut open.lane,
                    entry.clone(),
                    Period::Month.start_of_next(self.context.now),
                );
                true
            }
            _ => self.lease(entry, entry.trigger()),
        }
    }

    /// Leases a stored delivery, and says whether there was room for it.
    pub(super) fn lease(&mut self, entry: &Queued, trigger: Trigger) -> bool {
        let now = self.context.now;
        let Some(open) = self.lanes.get(entry.endpoint_id) else {
            return false;
        };
        let Some((route, slot)) = open.start_request(
            &mut self.budgets,
            self.context.slots,
            entry.size as usize,
            now,
        ) else {
            return false;
        };
        let entry = self.planned.ledger.lease(
            &mut open.lane,
            entry.clone(),
            trigger,
            route.destination.address(),
            lease::term(&route, now),
        );
        let lease = Lease {
            route,
            entry,
            granted_at: now,
            trigger,
            lane_epoch: open.lane.epoch,
        };
        self.planned.claims.push(Job {
            lease,
            payload: (),
            slot,
            most_open: Some(open.most_open()),
        });
        true
    }
}
