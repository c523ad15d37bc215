//! The lanes that are ready, or soon will be. Applications take turns, and inside each, its lanes.

use std::collections::{BTreeMap, HashMap};

use hookpost_model::{AppId, EndpointId, Timestamp};

use super::{Capacity, Demand};
use crate::store::lane::LaneKey;

/// When a lane is ready, and then the order in which it lined up.
type Place = (Timestamp, u64);

/// About the most that a round claims, in all and for one application, so that it stays short.
const CLAIMS_PER_ROUND: usize = 2048;
const CLAIMS_PER_APPLICATION: usize = 512;

#[derive(Debug, Clone, Copy)]
pub(in crate::dispatch) struct Turn {
    pub lane: LaneKey,
    /// How many deliveries it may claim.
    pub most: usize,
}

impl Turn {
    /// One more than it may claim, which tells when the lane is next due.
    pub fn entries_to_read(self) -> usize {
        self.most + 1
    }
}

#[derive(Default)]
pub(in crate::dispatch) struct Turns {
    lines: BTreeMap<AppId, BTreeMap<Place, (EndpointId, Demand)>>,
    places: HashMap<EndpointId, Place>,
    tickets: u64,
    /// The application that had the last turn.
    last_served: Option<AppId>,
}

impl Turns {
    /// Puts a lane behind those that are ready by then. If it is in line for that time or sooner,
    /// it keeps its place.
    pub fn line_up(&mut self, lane: LaneKey, ready_at: Timestamp, demand: Demand) {
        let place = match self.places.get(&lane.endpoint) {
            Some(&place) if place.0 <= ready_at => place,
            _ => {
                self.leave(lane);
                self.tickets += 1;
                (ready_at, self.tickets)
            }
        };
        self.places.insert(lane.endpoint, place);
        self.lines
            .entry(lane.app)
            .or_default()
            .insert(place, (lane.endpoint, demand));
    }

    /// The same, but it keeps what is known of the lane's demand.
    pub fn discover(&mut self, lane: LaneKey, ready_at: Timestamp) {
        if self
            .places
            .get(&lane.endpoint)
            .is_none_or(|place| place.0 > ready_at)
        {
            self.line_up(lane, ready_at, Demand::UNKNOWN);
        }
    }

    pub fn leave(&mut self, lane: LaneKey) {
        let Some(place) = self.places.remove(&lane.endpoint) else {
            return;
        };
        let line = self.lines.entry(lane.app).or_default();
        line.remove(&place);
        if line.is_empty() {
            self.lines.remove(&lane.app);
        }
    }

    /// The next lanes that are ready and have room, one of each application before a second of any.
    /// Each keeps its place until it leaves, so one that gets no request after all is still next.
    pub fn next(&mut self, now: Timestamp, capacity: &Capacity, most: usize) -> Vec<Turn> {
        let first = AppId(self.last_served.map_or(0, |app| app.0 + 1));
        let in_turn = self.lines.range(first..).chain(self.lines.range(..first));
        let mut candidates = Vec::new();
        for (&app, line) in in_turn {
            let ready =
                line.range(..=(now, u64::MAX))
                    .filter_map(move |(_, &(endpoint, demand))| {
                        let lane = LaneKey { app, endpoint };
                        let most = capacity.room(lane, demand).min(demand.at_once);
                        (most > 0).then_some(Turn { lane, most })
                    });
            let mut ready = ready.take(capacity.room_of_application(app)).peekable();
            if ready.peek().is_some() {
                candidates.push(ready);
            }
            if candidates.len() == most {
                break;
            }
        }
        let applications = candidates.len();
        let mut picked = Vec::new();
        while picked.len() < most && !candidates.is_empty() {
            candidates
                .retain_mut(|ready| ready.next().inspect(|turn| picked.push(*turn)).is_some());
        }
        picked.truncate(most);
        // If all had a turn, the next time another goes first.
        let last = if applications == most {
            picked.last()
        } else {
            picked.first()
        };
        self.last_served = last.map(|turn| turn.lane.app).or(self.last_served);
        share_out(&mut picked, capacity);
        picked
    }

    /// When the next lane that is not ready yet will be.
    pub fn next_ready_after(&self, now: Timestamp) -> Option<Timestamp> {
        let first_later =
            |line: &BTreeMap<Place, _>| Some(line.range((now, u64::MAX)..).next()?.0.0);
        self.lines.values().filter_map(first_later).min()
    }
}

fn share_out(turns: &mut [Turn], capacity: &Capacity) {
    let mut lanes_of = HashMap::<AppId, usize>::new();
    for turn in &*turns {
        *lanes_of.entry(turn.lane.app).or_default() += 1;
    }
    let of_round = CLAIMS_PER_ROUND.div_ceil(turns.len().max(1));
    for Turn { lane, most } in turns {
        let of_application = capacity
            .room_of_application(lane.app)
            .min(CLAIMS_PER_APPLICATION);
        *most = of_round
            .min(of_application.div_ceil(lanes_of[&lane.app]))
            .min(*most);
    }
}
