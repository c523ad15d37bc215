//! How this process shares its requests in flight among endpoints.
//!
//! The last slots go only to small requests of endpoints that hold few, and an endpoint that is not known to answer
//! stays in the first half. So hanging receivers leave room for the healthy ones.

use std::collections::HashMap;

use hookpost_model::{AttemptError, EndpointId};

use super::{job::Job, round::HeldLane};
use crate::egress::Exchange;

/// A request takes one more slot for each of these in its body, which bounds the memory in flight.
const BYTES_PER_SLOT: usize = 32 << 10;
/// An endpoint with fewer requests than this may reach further into the reserve.
const MODEST: usize = 8;
const REMEMBERED_ENDPOINTS: usize = 20_000;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Room {
    Free,
    LaneIsFull,
    ProcessIsFull,
}

#[derive(Clone, Copy)]
struct Load {
    requests: usize,
    /// The endpoint's `max_in_flight`, as last seen.
    cap: usize,
    /// Halved by a timeout, and doubled by an answer.
    window: usize,
    manner: Manner,
    /// Whether the request that it last asked room for takes several slots.
    is_heavy: bool,
}

#[derive(Clone, Copy)]
enum Manner {
    Unknown,
    Answering,
    TimingOut,
}

const UNKNOWN: Load = Load {
    requests: 0,
    cap: usize::MAX,
    window: usize::MAX,
    manner: Manner::Unknown,
    is_heavy: false,
};

pub(super) struct Slots {
    total: usize,
    used: usize,
    loads: HashMap<EndpointId, Load>,
    /// While the way out is broken: how many requests may start now.
    pub ration: Option<usize>,
}

impl Slots {
    pub fn new(total: usize) -> Self {
        Self {
            total,
            used: 0,
            loads: HashMap::new(),
            ration: None,
        }
    }

    pub fn room(&self, endpoint: EndpointId) -> Room {
        self.room_for(self.load(endpoint), self.used)
    }

    /// How many requests the endpoint could start, with `promised` slots already meant for others.
    pub fn available(&mut self, held: &HeldLane, promised: usize) -> usize {
        let route = &held.route;
        let load = self.loads.entry(route.id).or_insert(UNKNOWN);
        load.cap = held.lane.concurrency(route.max_in_flight);
        let load = *load;
        let fits = |more: &usize| {
            self.room_for(
                Load {
                    requests: load.requests + more,
                    ..load
                },
                self.used + promised + more,
            ) == Room::Free
        };
        (0..).take_while(fits).count()
    }

    pub fn has_room(&mut self, held: &HeldLane, body_bytes: usize) -> bool {
        let route = &held.route;
        let load = self.loads.entry(route.id).or_insert(UNKNOWN);
        load.cap = held.lane.concurrency(route.max_in_flight);
        load.is_heavy = weight(body_bytes) > 1;
        self.room(route.id) == Room::Free
    }

    pub fn take(&mut self, endpoint: EndpointId, body_bytes: usize) {
        self.loads.entry(endpoint).or_insert(UNKNOWN).requests += 1;
        self.used += weight(body_bytes);
        self.ration = self.ration.map(|left| left.saturating_sub(1));
    }

    pub fn release(&mut self, job: &Job) {
        self.used -= weight(job.event.size);
        self.loads
            .entry(job.route.id)
            .and_modify(|load| load.requests -= 1);
        if self.loads.len() > REMEMBERED_ENDPOINTS {
            self.loads.retain(|_, load| load.requests > 0);
        }
    }

    pub fn learn(&mut self, endpoint: EndpointId, exchange: &Exchange) {
        let Some(load) = self.loads.get_mut(&endpoint) else {
            return;
        };
        if exchange.error() == Some(AttemptError::Timeout) {
            (load.window, load.manner) = (
                (load.window.min(load.cap).min(self.total) / 2).max(1),
                Manner::TimingOut,
            );
        } else if exchange.response.is_some() {
            (load.window, load.manner) = (load.window.saturating_mul(2), Manner::Answering);
        }
    }

    /// After a change of settings, no endpoint counts as full until it has been looked at again.
    pub fn forget_caps(&mut self) {
        self.loads
            .values_mut()
            .for_each(|load| load.cap = usize::MAX);
    }

    pub fn busy_lanes(&self) -> usize {
        self.loads.values().filter(|load| load.requests > 0).count()
    }

    fn load(&self, endpoint: EndpointId) -> Load {
        self.loads.get(&endpoint).copied().unwrap_or(UNKNOWN)
    }

    fn room_for(&self, load: Load, used: usize) -> Room {
        let sixteenths = match load {
            Load {
                requests: 0,
                manner: Manner::TimingOut,
                ..
            } => 10,
            Load {
                requests: 0,
                manner: Manner::Unknown,
                is_heavy: true,
                ..
            } => 12,
            Load {
                requests: 0,
                is_heavy: false,
                ..
            } => 16,
            Load {
                manner: Manner::Unknown | Manner::TimingOut,
                ..
            } => 8,
            Load {
                requests: ..MODEST,
                is_heavy: false,
                ..
            } => 15,
            _ => 14,
        };
        if load.requests >= load.cap.min(load.window) {
            Room::LaneIsFull
        } else if self.ration == Some(0) || used >= self.total * sixteenths / 16 {
            Room::ProcessIsFull
        } else {
            Room::Free
        }
    }
}

fn weight(body_bytes: usize) -> usize {
    1 + body_bytes / BYTES_PER_SLOT
}
