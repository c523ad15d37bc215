//! What waits for a round, and how much of it one round takes.

use std::{collections::HashSet, time::Instant};

use hookpost_model::{AppId, EndpointId, Event, Problem};
use tokio::sync::oneshot;

use super::{Publish, routing::Routing};
use crate::dispatch::{lease::Outcome, routing::RoutedEvent, scheduler::Turn};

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
    pub routing: Routing,
    pub size: Size,
    pub reply: oneshot::Sender<Reply>,
    pub since: Instant,
}

pub(super) enum Reply {
    Stored(Vec<Event>),
    Refused(Problem),
    /// Its key or its routing is out of date.
    Stale,
}

impl Waiting {
    pub fn new(publish: Publish, routing: Routing, reply: oneshot::Sender<Reply>) -> Self {
        let routed = routing.events.iter().zip(publish.events.iter());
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

    pub fn endpoints(&self) -> impl Iterator<Item = EndpointId> {
        self.routing.events.iter().flat_map(RoutedEvent::endpoints)
    }
}

#[derive(Default)]
pub(super) struct Work {
    pub outcomes: Vec<Outcome>,
    pub publishes: Vec<Waiting>,
    /// In order.
    pub turns: Vec<Turn>,
}

impl Work {
    pub fn len(&self) -> usize {
        self.outcomes.len() + self.publishes.len() + self.turns.len()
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
        let of_turns = self.turns.iter().map(|turn| turn.lane.app);
        let mut apps = Vec::from_iter(of_outcomes.chain(of_publishes).chain(of_turns));
        apps.sort_unstable();
        apps.dedup();
        apps
    }

    /// Some may come more than once.
    pub fn endpoints(&self) -> Vec<EndpointId> {
        let of_outcomes = self.outcomes.iter().map(|outcome| outcome.lease.route.id);
        let of_publishes = self.publishes.iter().flat_map(Waiting::endpoints);
        of_outcomes
            .chain(of_publishes)
            .chain(self.turns.iter().map(|turn| turn.lane.endpoint))
            .collect()
    }

    /// Takes the outcomes that a round should record beside this. An application's are taken all or
    /// none, and always if anything else of it is.
    pub fn take_round(&mut self, publishes: Vec<Waiting>, turns: Vec<Turn>) -> Self {
        let mut round = Self {
            outcomes: Vec::new(),
            publishes,
            turns,
        };
        let mut apps = HashSet::<_>::from_iter(round.applications());
        let most_applications = apps.len() + APPLICATIONS_PER_ROUND;
        let mut fits =
            |app| apps.contains(&app) || (apps.len() < most_applications && apps.insert(app));
        round.outcomes = std::mem::take(&mut self.outcomes);
        self.outcomes.extend(
            round
                .outcomes
                .extract_if(.., |outcome| !fits(outcome.app())),
        );
        round
    }

    /// Takes all that concerns any of some applications.
    pub fn take_of(&mut self, is_one: impl Fn(AppId) -> bool) -> Self {
        Self {
            outcomes: self
                .outcomes
                .extract_if(.., |outcome| is_one(outcome.app()))
                .collect(),
            publishes: self
                .publishes
                .extract_if(.., |waiting| {
                    waiting.publish.apps().iter().any(|app| is_one(*app))
                })
                .collect(),
            turns: self
                .turns
                .extract_if(.., |turn| is_one(turn.lane.app))
                .collect(),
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
            turns: tail(&mut self.turns, &mut left_to_take),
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
