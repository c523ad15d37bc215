//! The lanes that a round has read, while it changes them.

use std::{collections::BTreeMap, sync::Arc};

use hookpost_model::{EndpointId, Timestamp};

use super::{
    Route,
    routes::Snapshots,
    scheduler::Demand,
    slots::{Slot, Slots},
};
use crate::store::lane::{Lane, LaneKey, earliest};

pub(super) struct OpenLane {
    pub lane: Lane,
    /// None while the endpoint or its application cannot be read.
    pub route: Option<Arc<Route>>,
    pub had_outcome: bool,
    /// Whether this process has just had a quick success from it.
    pub is_quick: bool,
    stored: Lane,
    was_served: bool,
    /// The size of the body that it last found no room for.
    wanted_bytes: usize,
    /// The earliest time at which an entry is due that this round has yet to write.
    unwritten_due: Option<Timestamp>,
}

impl OpenLane {
    /// Notes an entry that this round will write.
    pub fn note_due(&mut self, due_at: Timestamp) {
        self.unwritten_due = earliest(self.unwritten_due, Some(due_at));
        self.lane.note_due(due_at);
    }

    /// Notes the first entry that the stored queue still holds.
    pub fn note_front(&mut self, due_at: Option<Timestamp>) {
        self.lane.next_due = earliest(due_at, self.unwritten_due);
    }

    /// Whether a new delivery would surely be first in its queue, and may go as far as the receiver's
    /// wishes go.
    pub fn is_clear(&self, now: Timestamp) -> bool {
        !self.lane.ordered && !self.lane.has_due(now) && self.allowance(now) > 0
    }

    pub fn allowance(&self, now: Timestamp) -> usize {
        self.route
            .as_ref()
            .map_or(0, |route| self.lane.allowance(route.rate_limit, now))
    }

    pub fn most_open(&self) -> usize {
        let max_in_flight = self.route.as_ref().map_or(0, |route| route.max_in_flight);
        self.lane.concurrency(max_in_flight)
    }

    /// A lane that is running smoothly leases as many again ahead. No more, since a crash repeats
    /// whatever was leased. One with a rate limit is charged as it leases, so it leases none.
    pub fn demand(&self) -> Demand {
        let is_unpaced = self
            .route
            .as_ref()
            .is_some_and(|route| route.rate_limit.is_none());
        let is_smooth = self.is_quick
            && self.lane.recent_failures == 0
            && self.lane.successes_since_hold.is_none();
        Demand {
            concurrency: self.most_open() * if is_smooth && is_unpaced { 2 } else { 1 },
            bytes: self.wanted_bytes,
        }
    }

    /// Takes a slot if there is room, and charges the lane's rate limit.
    pub fn start_request(
        &mut self,
        slots: &Slots,
        bytes: usize,
        now: Timestamp,
    ) -> Option<Arc<Slot>> {
        self.wanted_bytes = bytes;
        let slot = slots.take(self.lane.key(), self.demand())?;
        self.wanted_bytes = 0;
        self.was_served = true;
        self.lane
            .count_request(self.route.as_ref()?.rate_limit, now);
        Some(slot.into())
    }

    fn set_wake_at(&mut self) {
        let ready_at = match &self.route {
            Some(route) => self.lane.ready_at(&route.app.policy, route.rate_limit),
            None => earliest(self.lane.wake_at, self.lane.next_due),
        };
        self.lane.wake_at = ready_at;
    }
}

/// Where a lane stands after a round.
pub(super) struct Standing {
    pub lane: LaneKey,
    /// None if this process has nothing to do for it.
    pub ready_at: Option<Timestamp>,
    pub demand: Demand,
    pub was_served: bool,
}

pub(super) struct Closed {
    pub changed: Vec<Lane>,
    pub standings: Vec<Standing>,
    /// Those that have something to send sooner than other processes would find it.
    pub newly_ready: Vec<LaneKey>,
}

#[derive(Default)]
pub(super) struct Lanes(BTreeMap<EndpointId, OpenLane>);

impl Lanes {
    /// Their applications must be locked. One that is open already stays as it is.
    pub fn open(&mut self, lanes: Vec<Lane>, snapshots: &Snapshots) {
        for lane in lanes {
            let snapshot = snapshots.get(&lane.application_id);
            let open = OpenLane {
                route: snapshot
                    .and_then(|snapshot| snapshot.route(lane.endpoint_id))
                    .cloned(),
                stored: lane.clone(),
                lane,
                had_outcome: false,
                is_quick: false,
                was_served: false,
                wanted_bytes: 0,
                unwritten_due: None,
            };
            self.0.entry(open.lane.endpoint_id).or_insert(open);
        }
    }

    pub fn mark_quick(&mut self, is_quick: impl Fn(EndpointId) -> bool) {
        for (endpoint, open) in &mut self.0 {
            open.is_quick = is_quick(*endpoint);
        }
    }

    pub fn get(&mut self, endpoint: EndpointId) -> Option<&mut OpenLane> {
        self.0.get_mut(&endpoint)
    }

    /// Those that pass the test: first the ones whose turn it is, then the others.
    pub fn in_order(&self, turns: &[LaneKey], passes: impl Fn(&OpenLane) -> bool) -> Vec<LaneKey> {
        let mut passing: BTreeMap<_, _> = self.0.iter().filter(|(_, open)| passes(open)).collect();
        let in_turn = Vec::from_iter(
            turns
                .iter()
                .filter_map(|lane| passing.remove(&lane.endpoint)),
        );
        in_turn
            .into_iter()
            .chain(passing.into_values())
            .map(|open| open.lane.key())
            .collect()
    }

    /// Other processes find by polling whatever is ready only after `soon`.
    pub fn close(self, soon: Timestamp) -> Closed {
        let mut closed = Closed {
            changed: Vec::new(),
            standings: Vec::new(),
            newly_ready: Vec::new(),
        };
        let is_soon = |lane: &Lane| lane.wake_at.is_some_and(|wake_at| wake_at < soon);
        for mut open in self.0.into_values() {
            open.set_wake_at();
            let lane = open.lane.key();
            closed.standings.push(Standing {
                lane,
                ready_at: open
                    .lane
                    .wake_at
                    .filter(|_| open.route.is_some() && is_soon(&open.lane)),
                demand: open.demand(),
                was_served: open.was_served,
            });
            if is_soon(&open.lane) && !is_soon(&open.stored) {
                closed.newly_ready.push(lane);
            }
            if open.lane != open.stored {
                closed.changed.push(open.lane);
            }
        }
        closed
    }
}
