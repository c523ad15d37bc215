//! The lanes that are ready, or soon will be. Applications take turns, and inside each, its lanes.

use std::collections::{BTreeMap, HashMap};

use hookpost_model::{AppId, EndpointId, Timestamp};

use super::{Budget, Demand};
use crate::store::lane::LaneKey;

/// When a lane is ready, and then the order in which it lined up.
type Place = (Timestamp, u64);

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
    pub fn next(&mut self, now: Timestamp, budget: &Budget, most: usize) -> Vec<LaneKey> {
        let first = AppId(self.last_served.map_or(0, |app| app.0 + 1));
        let in_turn = self.lines.range(first..).chain(self.lines.range(..first));
        let mut candidates = Vec::new();
        for (&app, line) in in_turn {
            let ready =
                line.range(..=(now, u64::MAX))
                    .filter_map(move |(_, &(endpoint, demand))| {
                        let lane = LaneKey { app, endpoint };
                        (budget.room(lane, demand) > 0).then_some(lane)
                    });
            let mut ready = ready.take(budget.room_of_application(app)).peekable();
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
                .retain_mut(|ready| ready.next().inspect(|lane| picked.push(*lane)).is_some());
        }
        picked.truncate(most);
        // If all had a turn, the next time another goes first.
        let last = if applications == most {
            picked.last()
        } else {
            picked.first()
        };
        self.last_served = last.map(|lane| lane.app).or(self.last_served);
        picked
    }

    /// When the next lane that is not ready yet will be.
    pub fn next_ready_after(&self, now: Timestamp) -> Option<Timestamp> {
        let first_later =
            |line: &BTreeMap<Place, _>| Some(line.range((now, u64::MAX)..).next()?.0.0);
        self.lines.values().filter_map(first_later).min()
    }
}
