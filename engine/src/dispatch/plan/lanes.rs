//! The lanes that a round has read, while it changes them.

use super::budgets::Budgets;
use crate::dispatch::slots;
use std::{collections::BTreeMap, sync::Arc, time::Duration};

use hookpost_model::{EndpointId, Timestamp};

use crate::{
    dispatch::{
        scheduler::Demand,
        slots::{Slot, Slots},
        snapshots::{Route, Snapshots},
    },
    store::lane::{Lane, LaneKey, earliest},
};

/// About how late a ready lane gets its turn. A paced one may by then send a little more.
const TURN_DELAY: Duration = Duration::from_millis(100);

pub(super) struct OpenLane {
    pub lane: Lane,
    /// None while the endpoint or its application cannot be read.
    pub route: Option<Arc<Route>>,
    /// As it was read.
    pub stored: Lane,
    is_quick: bool,
    was_served: bool,
    /// The size of the body that it last found no room for.
    wanted_bytes: usize,
}

/// Where a lane stands after a round.
pub(in crate::dispatch) struct Readiness {
    pub lane: LaneKey,
    /// None if this process has nothing to do for it.
    pub ready_at: Option<Timestamp>,
    pub demand: Demand,
    pub was_served: bool,
}

impl OpenLane {
    /// Whether a new delivery would surely be first in its queue.
    pub fn is_clear(&self, now: Timestamp) -> bool {
        !self.lane.ordered && !self.lane.has_due(now)
    }

    pub fn is_suspended(&self) -> bool {
        self.route.as_ref().is_some_and(|route| route.app.suspended)
    }

    /// How many requests may start then, as far as the receiver's wishes and its application's limits go.
    pub fn allowance(&self, budgets: &Budgets, time: Timestamp) -> usize {
        let route = self.route.as_ref().filter(|route| !route.app.suspended);
        route.map_or(0, |route| {
            self.lane
                .allowance(route.rate_limit, time)
                .min(budgets.left_at(route.app.id, time))
        })
    }

    pub fn most_open(&self) -> usize {
        self.lane
            .concurrency(self.route.as_ref().map_or(0, |route| route.max_in_flight))
    }

    pub fn address(&self) -> &str {
        self.route
            .as_ref()
            .map_or("", |route| route.destination.address())
    }

    /// A lane that is running smoothly leases as many again ahead. No more, since a crash repeats
    /// whatever was leased. One with a rate limit is charged as it leases, so it leases none.
    /// Neither does one whose application is close to its own.
    fn demand(&self, budgets: &Budgets, now: Timestamp) -> Demand {
        let is_unpaced = self.route.as_ref().is_some_and(|route| {
            route.rate_limit.is_none()
                && budgets.left_at(route.app.id, now) > 2 * route.max_in_flight
        });
        let is_smooth = self.is_quick
            && self.lane.recent_failures == 0
            && self.lane.successes_since_hold.is_none();
        Demand {
            concurrency: self.most_open() * if is_smooth && is_unpaced { 2 } else { 1 },
            bytes: self.wanted_bytes,
            ..Demand::UNKNOWN
        }
    }

    /// Takes a slot if there is room, and charges the rate limits.
    pub fn start_request(
        &mut self,
        budgets: &mut Budgets,
        slots: &Slots,
        bytes: usize,
        now: Timestamp,
    ) -> Option<(Arc<Route>, Arc<Slot>)> {
        let route = self
            .route
            .clone()
            .filter(|route| !route.app.suspended && budgets.left_at(route.app.id, now) > 0)?;
        self.wanted_bytes = bytes.min(slots::MOST_CHARGED);
        let slot = slots.take(self.lane.key(), self.demand(budgets, now))?;
        budgets.count_request(route.app.id, now);
        self.wanted_bytes = 0;
        self.was_served = true;
        self.lane.count_request(route.rate_limit, now);
        Some((route, slot.into()))
    }

    /// Works out when it is next ready.
    pub fn settle(&mut self, budgets: &Budgets, now: Timestamp, soon: Timestamp) -> Readiness {
        self.lane.wake_at = match &self.route {
            // Lifting the suspension wakes it.
            Some(route) if route.app.suspended => None,
            Some(route) => self.lane.ready_at(&route.app.policy, route.rate_limit),
            None => earliest(self.lane.wake_at, self.lane.next_due),
        };
        // The application's pace stays out of the row, or each of its lanes would be written for each request.
        let paced = budgets.next_free(self.lane.application_id, now);
        let ready_at = self
            .lane
            .wake_at
            .and(self.lane.wake_at.max(paced))
            .filter(|wake_at| self.route.is_some() && *wake_at < soon);
        let at_once = self
            .allowance(budgets, ready_at.unwrap_or(now).max(now) + TURN_DELAY)
            .max(1);
        Readiness {
            lane: self.lane.key(),
            ready_at,
            demand: Demand {
                at_once,
                ..self.demand(budgets, now)
            },
            was_served: self.was_served,
        }
    }

    pub fn has_become_ready(&self, soon: Timestamp) -> bool {
        let is_soon = |lane: &Lane| lane.wake_at.is_some_and(|wake_at| wake_at < soon);
        is_soon(&self.lane) && !is_soon(&self.stored)
    }

    pub fn into_changed(self) -> Option<Lane> {
        (self.lane != self.stored).then_some(self.lane)
    }
}

#[derive(Default)]
pub(super) struct Lanes(BTreeMap<EndpointId, Box<OpenLane>>);

impl Lanes {
    /// One that is open already stays as it is.
    pub fn open(&mut self, lanes: Vec<Lane>, snapshots: &Snapshots) {
        for lane in lanes {
            let snapshot = snapshots.get(&lane.application_id);
            let route = snapshot
                .and_then(|snapshot| snapshot.route(lane.endpoint_id))
                .cloned();
            let open = OpenLane {
                route,
                lane: Lane {
                    uncounted: lane.next_due.map_or(0, |_| lane.uncounted),
                    ..lane.clone()
                },
                stored: lane,
                is_quick: false,
                was_served: false,
                wanted_bytes: 0,
            };
            self.0.entry(open.lane.endpoint_id).or_insert(open.into());
        }
    }

    pub fn mark_quick(&mut self, endpoints: &[EndpointId]) {
        for endpoint in endpoints {
            self.get(*endpoint)
                .into_iter()
                .for_each(|open| open.is_quick = true);
        }
    }

    /// None if the endpoint was deleted.
    pub fn get(&mut self, endpoint: EndpointId) -> Option<&mut OpenLane> {
        self.0.get_mut(&endpoint).map(Box::as_mut)
    }

    pub fn into_all(self) -> impl Iterator<Item = OpenLane> {
        self.0.into_values().map(|open| *open)
    }
}
