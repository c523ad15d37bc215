//! What waits for a round, and how much of it one round takes.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Instant,
};

use hookpost_model::{AppId, EndpointId, Event};
use tokio::sync::oneshot;

use super::{Publish, Refusal, routes::Snapshot, routing::Routing, send::Outcome};
use crate::store::lane::LaneKey;

/// A round takes no further publish once it has this much, so that it stays short.
const PER_ROUND: Size = Size {
    rows: 4096,
    bytes: 4 << 20,
};
/// Nor a further one of an application, so that a flood of one does not make the others' rounds long.
const PER_APPLICATION: Size = Size {
    rows: 1024,
    bytes: 1 << 20,
};
/// Each takes a lock, and PostgreSQL has room for some thousands in all.
const APPLICATIONS_PER_ROUND: usize = 256;

pub(super) struct Waiting {
    pub publish: Publish,
    /// None if this process did not know the application's endpoints.
    pub routing: Option<Routing>,
    pub reply: oneshot::Sender<Reply>,
    pub since: Instant,
}

pub(super) enum Reply {
    Stored(Vec<Event>),
    Refused(Refusal),
    /// Its routing was missing or out of date.
    RouteBy(Vec<Arc<Snapshot>>),
}

impl Waiting {
    pub fn answer(self, reply: Reply) {
        // Its client may have hung up.
        self.reply.send(reply).ok();
    }

    pub fn lanes(&self) -> impl Iterator<Item = LaneKey> {
        let events = self.routing.iter().flat_map(|routing| &routing.events);
        events.zip(self.publish.owners()).flat_map(|(event, app)| {
            event
                .endpoints
                .iter()
                .map(move |&endpoint| LaneKey { app, endpoint })
        })
    }
}

#[derive(Clone, Copy, Default)]
struct Size {
    rows: usize,
    bytes: usize,
}

impl Size {
    fn is_under(self, limit: Self) -> bool {
        self.rows < limit.rows && self.bytes < limit.bytes
    }

    fn of(waiting: &Waiting) -> Self {
        let events = &waiting.publish.events;
        Self {
            rows: events.len() + waiting.lanes().count(),
            bytes: events.iter().map(|event| event.content().len()).sum(),
        }
    }

    fn add(&mut self, other: Self) {
        self.rows += other.rows;
        self.bytes += other.bytes;
    }
}

#[derive(Default)]
pub(super) struct Work {
    pub outcomes: Vec<Outcome>,
    pub publishes: Vec<Waiting>,
    /// The lanes whose turn it is, in order.
    pub lanes: Vec<LaneKey>,
}

impl Work {
    pub fn len(&self) -> usize {
        self.outcomes.len() + self.publishes.len() + self.lanes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn applications(&self) -> Vec<AppId> {
        let of_outcomes = self.outcomes.iter().map(Outcome::app);
        let of_publishes = self
            .publishes
            .iter()
            .flat_map(|waiting| waiting.publish.apps())
            .copied();
        let of_lanes = self.lanes.iter().map(|lane| lane.app);
        BTreeSet::from_iter(of_outcomes.chain(of_publishes).chain(of_lanes))
            .into_iter()
            .collect()
    }

    /// Some may come more than once.
    pub fn endpoints(&self) -> Vec<EndpointId> {
        let of_outcomes = self
            .outcomes
            .iter()
            .map(|outcome| outcome.lease.route.key());
        let of_publishes = self.publishes.iter().flat_map(Waiting::lanes);
        let lanes = of_outcomes
            .chain(of_publishes)
            .chain(self.lanes.iter().copied());
        lanes.map(|lane| lane.endpoint).collect()
    }

    /// Takes what one round should do beside serving `lanes`. An application's outcomes are taken
    /// all or none, and always if anything else of it is.
    pub fn take_round(&mut self, lanes: Vec<LaneKey>) -> Self {
        let mut sizes: HashMap<AppId, Size> = lanes
            .iter()
            .map(|lane| (lane.app, Size::default()))
            .collect();
        let most_applications = sizes.len() + APPLICATIONS_PER_ROUND;
        let mut total = Size::default();
        let fits = |waiting: &mut Waiting| {
            let apps = waiting.publish.apps();
            let has_room = |app| match sizes.get(app) {
                Some(own) => own.is_under(PER_APPLICATION),
                None => sizes.len() < most_applications,
            };
            if !total.is_under(PER_ROUND) || !apps.iter().all(has_room) {
                return false;
            }
            let size = Size::of(waiting);
            total.add(size);
            for app in apps {
                sizes.entry(*app).or_default().add(size);
            }
            true
        };
        let publishes = self.publishes.extract_if(.., fits).collect();

        let mut apps = BTreeSet::from_iter(sizes.into_keys());
        let most_applications = apps.len() + APPLICATIONS_PER_ROUND;
        let fits = |outcome: &mut Outcome| {
            apps.contains(&outcome.app())
                || (apps.len() < most_applications && apps.insert(outcome.app()))
        };
        let outcomes = self.outcomes.extract_if(.., fits).collect();
        Self {
            outcomes,
            publishes,
            lanes,
        }
    }

    pub fn take_of(&mut self, apps: &[AppId]) -> Self {
        let outcomes = self
            .outcomes
            .extract_if(.., |outcome| apps.contains(&outcome.app()));
        let publishes = self.publishes.extract_if(.., |waiting| {
            waiting.publish.apps().iter().any(|app| apps.contains(app))
        });
        let lanes = self.lanes.extract_if(.., |lane| apps.contains(&lane.app));
        Self {
            outcomes: outcomes.collect(),
            publishes: publishes.collect(),
            lanes: lanes.collect(),
        }
    }

    /// Takes the second half of it.
    pub fn split_off_half(&mut self) -> Self {
        fn tail<T>(items: &mut Vec<T>, left_to_take: &mut usize) -> Vec<T> {
            let taken = items.len().min(*left_to_take);
            *left_to_take -= taken;
            items.split_off(items.len() - taken)
        }
        let mut left_to_take = self.len() / 2;
        Self {
            lanes: tail(&mut self.lanes, &mut left_to_take),
            publishes: tail(&mut self.publishes, &mut left_to_take),
            outcomes: tail(&mut self.outcomes, &mut left_to_take),
        }
    }

    /// Puts back what a round did not do, ahead of what came since. Lanes have kept their turns.
    pub fn put_back(&mut self, undone: Self) {
        self.outcomes.splice(..0, undone.outcomes);
        self.publishes.splice(..0, undone.publishes);
    }
}
