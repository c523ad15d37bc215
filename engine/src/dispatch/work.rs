//! What waits for a round, and how much of it one round takes.

use std::{collections::BTreeSet, sync::Arc, time::Instant};

use hookpost_model::{AppId, EndpointId, Event};
use tokio::sync::oneshot;

use super::{Publish, Refusal, routes::Snapshot, routing::Routing, send::Outcome};
use crate::store::lane::LaneKey;

/// Each takes a lock, and PostgreSQL has room for some thousands in all.
pub(super) const APPLICATIONS_PER_ROUND: usize = 256;

/// What storing something will write.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub rows: usize,
    pub bytes: usize,
}

impl Size {
    pub fn is_under(self, limit: Self) -> bool {
        self.rows < limit.rows && self.bytes < limit.bytes
    }

    pub fn add(&mut self, other: Self) {
        self.rows += other.rows;
        self.bytes += other.bytes;
    }
}

pub(super) struct Waiting {
    pub publish: Publish,
    /// None if this process did not know the application's endpoints.
    pub routing: Option<Routing>,
    pub size: Size,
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
    pub fn new(publish: Publish, routing: Option<Routing>, reply: oneshot::Sender<Reply>) -> Self {
        // Without a routing it is only sent back for one.
        let routed = routing
            .iter()
            .flat_map(|routing| &routing.events)
            .zip(publish.events.iter());
        let size = routed.fold(Size::default(), |size, (routed, event)| Size {
            rows: size.rows + 1 + routed.recipients.len(),
            bytes: size.bytes + event.content().len(),
        });
        Self {
            publish,
            routing,
            size,
            reply,
            since: Instant::now(),
        }
    }
    pub fn answer(self, reply: Reply) {
        // Its client may have hung up.
        self.reply.send(reply).ok();
    }

    pub fn lanes(&self) -> impl Iterator<Item = LaneKey> {
        let events = self.routing.iter().flat_map(|routing| &routing.events);
        events.zip(self.publish.owners()).flat_map(|(event, app)| {
            event
                .endpoints()
                .map(move |endpoint| LaneKey { app, endpoint })
        })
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

    /// Takes the outcomes that a round should record beside this. An application's are taken all or
    /// none, and always if anything else of it is.
    pub fn take_round(&mut self, publishes: Vec<Waiting>, lanes: Vec<LaneKey>) -> Self {
        let of_publishes = publishes
            .iter()
            .flat_map(|waiting| waiting.publish.apps())
            .copied();
        let mut apps = BTreeSet::from_iter(of_publishes.chain(lanes.iter().map(|lane| lane.app)));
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
