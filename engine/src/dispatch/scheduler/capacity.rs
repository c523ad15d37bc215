//! A process's open requests, and their bytes, shared first among applications and then among each
//! one's endpoints.

use std::collections::HashMap;

use hookpost_model::{AppId, EndpointId, limits};

use crate::{shares::Shares, store::lane::LaneKey};

/// Endpoints that are remembered only for their timeouts, before all such are forgotten.
const REMEMBERED_ENDPOINTS: usize = 100_000;

/// What a lane asks for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::dispatch) struct Demand {
    /// The most requests that its endpoint takes at once.
    pub concurrency: usize,
    /// The most that its rate limit will let start in one turn.
    pub at_once: usize,
    /// The size of the next body.
    pub bytes: usize,
}

impl Demand {
    pub const UNKNOWN: Self = Self {
        concurrency: usize::MAX,
        at_once: usize::MAX,
        bytes: 0,
    };
}

#[derive(Debug, Clone, Copy)]
pub(in crate::dispatch) enum Response {
    Answered,
    TimedOut,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Load {
    requests: usize,
    bytes: usize,
    /// Halved by a timeout, and doubled by an answer.
    window: Option<usize>,
}

pub(in crate::dispatch) struct Capacity {
    requests: Shares,
    bytes: Shares,
    endpoints: HashMap<EndpointId, Load>,
    /// While the way out is broken: how many requests may start now.
    pub ration: Option<usize>,
}

impl Capacity {
    pub fn new(requests: usize, bytes: usize) -> Self {
        Self {
            requests: Shares::new(requests),
            bytes: Shares::new(bytes),
            endpoints: HashMap::new(),
            ration: None,
        }
    }

    /// How many more requests the application may start.
    pub fn room_of_application(&self, app: AppId) -> usize {
        self.requests
            .headroom(app)
            .min(self.ration.unwrap_or(usize::MAX))
    }

    /// Whether the application may start one, whatever its endpoint holds.
    pub fn admits(&self, app: AppId, bytes: usize) -> bool {
        self.requests.headroom(app) > 0 && bytes <= self.bytes.headroom(app)
    }

    /// How many more requests the lane may start, if its next body fits at all. As among
    /// applications, an endpoint never holds more than it leaves to the others.
    pub fn room(&self, lane: LaneKey, demand: Demand) -> usize {
        let load = self
            .endpoints
            .get(&lane.endpoint)
            .copied()
            .unwrap_or_default();
        if load.bytes + demand.bytes > self.bytes.headroom(lane.app) {
            return 0;
        }
        let most = demand.concurrency.min(load.window.unwrap_or(usize::MAX));
        let share = self
            .requests
            .headroom(lane.app)
            .saturating_sub(load.requests)
            .div_ceil(2);
        most.saturating_sub(load.requests)
            .min(share)
            .min(self.ration.unwrap_or(usize::MAX))
    }

    /// There must be room.
    pub fn take(&mut self, lane: LaneKey, bytes: usize) {
        self.requests.take(lane.app, 1);
        self.bytes.take(lane.app, bytes);
        self.ration = self.ration.map(|left| left.saturating_sub(1));
        let load = self.endpoints.entry(lane.endpoint).or_default();
        load.requests += 1;
        load.bytes += bytes;
    }

    pub fn give_back(&mut self, lane: LaneKey, bytes: usize) {
        self.requests.give_back(lane.app, 1);
        self.bytes.give_back(lane.app, bytes);
        let load = self.endpoints.entry(lane.endpoint).or_default();
        load.requests -= 1;
        load.bytes -= bytes;
        if *load == Load::default() {
            self.endpoints.remove(&lane.endpoint);
        } else if load.requests == 0 && self.endpoints.len() > REMEMBERED_ENDPOINTS {
            self.endpoints.retain(|_, load| load.requests > 0);
        }
    }

    /// For a request that it already holds. Says whether there was room.
    pub fn take_bytes(&mut self, app: AppId, bytes: usize) -> bool {
        let has_room = bytes <= self.bytes.headroom(app);
        if has_room {
            self.bytes.take(app, bytes);
        }
        has_room
    }

    pub fn give_back_bytes(&mut self, app: AppId, bytes: usize) {
        self.bytes.give_back(app, bytes);
    }

    /// Call it before the request is given back.
    pub fn learn(&mut self, endpoint: EndpointId, response: Response) {
        let Some(load) = self.endpoints.get_mut(&endpoint) else {
            return;
        };
        load.window = match response {
            Response::TimedOut => Some((load.window.unwrap_or(load.requests) / 2).max(1)),
            Response::Answered => {
                let widest = *limits::IN_FLIGHT.end() as usize;
                load.window
                    .map(|window| window * 2)
                    .filter(|window| *window < widest)
            }
        };
    }
}
