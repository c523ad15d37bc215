//! Which endpoints get a publish's events. This runs on the request's own task, so that whatever it
//! costs holds no lock.

use std::{cell::LazyCell, sync::Arc};

use hookpost_model::{AppId, EndpointId, NewEvent, Problem, Result, limits};
use sha2::{Digest, Sha256};

use super::snapshots::{Snapshot, Snapshots};
use crate::{
    dispatch::slots::Slot,
    shaping::{Budget, FILTER_STEPS, Offloader, ParsedEvent},
    store::interest::Sifted,
    traces::TraceParent,
};

/// What a round may spend on a publish's filters: some milliseconds.
const AMENDING_STEPS: usize = 1_000_000;

/// Events to store, all or none.
#[derive(Clone)]
pub(crate) struct Publish {
    pub events: Arc<[NewEvent]>,
    /// The application of each event.
    owners: Arc<[AppId]>,
    /// Each of those once, in order.
    apps: Arc<[AppId]>,
    pub audience: Audience,
    /// The `keys_version` under which the caller's key was accepted, if it has one.
    pub keys_version: Option<i64>,
    pub trace: Option<TraceParent>,
    /// What the request holds until its events are stored, even if its client has hung up.
    pub _admission: Option<Arc<dyn Send + Sync>>,
}

#[derive(Clone)]
pub(crate) enum Audience {
    Subscribers,
    Only(EndpointId),
    /// It is sent at once, in this slot, and the answer waits for the attempt.
    TestOf(EndpointId, Arc<Slot>),
}

impl Publish {
    pub fn new(app: AppId, events: Arc<[NewEvent]>, audience: Audience) -> Self {
        Self {
            audience,
            ..Self::across(vec![app; events.len()], events)
        }
    }

    /// To the subscribers of each event's own application.
    pub fn across(owners: Vec<AppId>, events: Arc<[NewEvent]>) -> Self {
        let mut apps = owners.clone();
        apps.sort_unstable();
        apps.dedup();
        Self {
            events,
            owners: owners.into(),
            apps: apps.into(),
            audience: Audience::Subscribers,
            keys_version: None,
            trace: None,
            _admission: None,
        }
    }

    pub(super) fn apps(&self) -> &[AppId] {
        &self.apps
    }

    /// One for each of its applications, unless one of those is gone.
    pub(super) fn snapshots_among<'a>(
        &self,
        snapshots: &'a Snapshots,
    ) -> Option<Vec<&'a Arc<Snapshot>>> {
        self.apps.iter().map(|app| snapshots.get(app)).collect()
    }

    pub(super) fn owners(&self) -> impl Iterator<Item = AppId> {
        self.owners.iter().copied()
    }

    /// Each event, with the entry for its application of a list that is in the order of [`Self::apps`].
    pub(super) fn events_with<'a, T>(
        &'a self,
        by_app: &'a [T],
    ) -> impl Iterator<Item = (&'a NewEvent, &'a T)> {
        let entries = self
            .owners()
            .map(|owner| &by_app[self.apps.partition_point(|app| *app < owner)]);
        self.events.iter().zip(entries)
    }

    pub(super) fn is_test(&self) -> bool {
        matches!(self.audience, Audience::TestOf(..))
    }
}

pub(crate) enum PublishError {
    /// This part of an application's settings cannot be read.
    Unreadable(&'static str),
    Problem(Problem),
}

impl From<Problem> for PublishError {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

impl From<PublishError> for Problem {
    fn from(refusal: PublishError) -> Self {
        match refusal {
            PublishError::Problem(problem) => problem,
            PublishError::Unreadable(part) => Self::unreadable(part),
        }
    }
}

/// Where each of a publish's events goes.
#[derive(Default)]
pub(super) struct Routing {
    pub events: Vec<RoutedEvent>,
    /// What it was made from: one for each of the publish's applications.
    pub snapshots: Vec<Arc<Snapshot>>,
    /// It has been sent back once for being out of date.
    pub is_second_try: bool,
}

impl Routing {
    pub fn is_by(&self, current: &[&Arc<Snapshot>]) -> bool {
        self.snapshots
            .iter()
            .zip(current)
            .all(|(used, now)| Arc::ptr_eq(used, now))
    }

    /// Brings it up to date within a round, so that a stream of edits cannot keep a publish out. Only
    /// the endpoints that have changed are asked. If that would take long, it stays out of date.
    pub fn amend(&mut self, publish: &Publish, current: &[&Arc<Snapshot>]) {
        let mut budget = Budget::of(AMENDING_STEPS);
        let both = Vec::from_iter(self.snapshots.iter().zip(current));
        let changes = Vec::from_iter(
            both.into_iter()
                .map(|(used, now)| (now, now.changed_since(used))),
        );
        for ((event, (now, changed)), routed) in publish.events_with(&changes).zip(&mut self.events)
        {
            if changed.is_empty() || !matches!(publish.audience, Audience::Subscribers) {
                continue;
            }
            routed
                .recipients
                .retain(|(endpoint, _)| !changed.contains(endpoint));
            let parsed = LazyCell::new(|| parsed_for_filters(event));
            for endpoint in now
                .subscribers(event)
                .into_iter()
                .filter(|endpoint| changed.contains(endpoint))
            {
                let sifted = match now.filter_of(endpoint) {
                    Some(filter) => filter.sift(&parsed, &mut budget),
                    None => Sifted::Wanted,
                };
                routed.add(endpoint, sifted);
            }
        }
        if !budget.is_spent() {
            self.snapshots = current.iter().copied().cloned().collect();
        }
    }
}

#[derive(Default)]
pub(super) struct RoutedEvent {
    /// Those that get a delivery. It is abandoned at once where the filter was undecided.
    pub recipients: Vec<(EndpointId, Sifted)>,
    /// With an idempotency key.
    pub fingerprint: Option<Vec<u8>>,
}

impl RoutedEvent {
    pub fn to(endpoints: impl IntoIterator<Item = EndpointId>) -> Self {
        Self {
            recipients: endpoints
                .into_iter()
                .map(|endpoint| (endpoint, Sifted::Wanted))
                .collect(),
            fingerprint: None,
        }
    }

    fn of(sifted: impl IntoIterator<Item = (EndpointId, Sifted)>) -> Self {
        let mut routed = Self::default();
        sifted
            .into_iter()
            .for_each(|(endpoint, sifted)| routed.add(endpoint, sifted));
        routed
    }

    fn add(&mut self, endpoint: EndpointId, sifted: Sifted) {
        if sifted != Sifted::Unwanted {
            self.recipients.push((endpoint, sifted));
        }
    }

    pub fn endpoints(&self) -> impl Iterator<Item = EndpointId> {
        self.recipients.iter().map(|(endpoint, _)| *endpoint)
    }
}

/// `snapshots` has one for each of the publish's applications.
pub(super) async fn route(
    snapshots: &[Arc<Snapshot>],
    publish: &Publish,
    offloader: &Offloader,
) -> Result<Vec<RoutedEvent>, PublishError> {
    let mut routed = Vec::with_capacity(publish.events.len());
    let mut deliveries = 0;
    for (event, snapshot) in Vec::from_iter(publish.events_with(snapshots)) {
        let app = snapshot
            .settings
            .as_ref()
            .map_err(|part| PublishError::Unreadable(part))?;
        let mut one = match publish.audience {
            Audience::Subscribers => {
                let subscribers = snapshot.subscribers(event);
                match subscribers
                    .iter()
                    .any(|endpoint| snapshot.filter_of(*endpoint).is_some())
                {
                    false => RoutedEvent::to(subscribers),
                    true => {
                        // A long batch lets other requests run in between.
                        tokio::task::consume_budget().await;
                        let sifted = offloader
                            .filter_each(app.id, &subscribers, sifting(snapshot.clone(), event))
                            .await;
                        RoutedEvent::of(subscribers.into_iter().zip(sifted))
                    }
                }
            }
            Audience::Only(endpoint) | Audience::TestOf(endpoint, _) => {
                snapshot
                    .route(endpoint)
                    .ok_or_else(|| Problem::not_found("endpoint"))?;
                RoutedEvent::to([endpoint])
            }
        };
        deliveries += one.recipients.len();
        // A provider cannot be asked to split what it sends.
        let most = if event.origin.is_some() {
            limits::INBOUND_DELIVERIES
        } else {
            limits::BATCH_DELIVERIES
        };
        if deliveries > most {
            return Err(Problem::invalid(
                "events",
                format!("A batch may make at most {most} deliveries. Split it."),
            )
            .into());
        }
        one.fingerprint = event.idempotency_key.as_ref().map(|_| fingerprint(event));
        routed.push(one);
    }
    Ok(routed)
}

fn parsed_for_filters(event: &NewEvent) -> ParsedEvent {
    ParsedEvent::for_filters(
        &event.event_type,
        event.subject.as_deref(),
        event.data.clone(),
    )
}

/// Parses the event once, and gives the job of asking a subscriber's filter.
fn sifting(
    snapshot: Arc<Snapshot>,
    event: &NewEvent,
) -> impl Fn(EndpointId, &mut Budget) -> Sifted + use<> {
    let event = parsed_for_filters(event);
    move |endpoint, budget| {
        snapshot
            .filter_of(endpoint)
            .map_or(Sifted::Wanted, |filter| filter.sift(&event, budget))
    }
}

/// Routes an alert. It is raised inside a round, and its filters are the operator's own.
pub(super) fn route_alert(system: &Arc<Snapshot>, event: &NewEvent) -> RoutedEvent {
    let sift = sifting(system.clone(), event);
    let subscribers = system.subscribers(event).into_iter();
    RoutedEvent::of(
        subscribers.map(|endpoint| (endpoint, sift(endpoint, &mut Budget::of(FILTER_STEPS)))),
    )
}

/// What must be the same for an idempotency key to stand for the same event. No part can hold a
/// line break but the data, and no channel the brace that ends it.
fn fingerprint(event: &NewEvent) -> Vec<u8> {
    let subject = event.subject.as_deref().unwrap_or_default();
    let alias = event
        .alias
        .as_ref()
        .map(|alias| format!(" {alias}"))
        .unwrap_or_default();
    let head = format!("{}{alias}\n{subject}\n", event.event_type);
    let mut channels = event.channels().to_vec();
    channels.sort_unstable();
    Sha256::new_with_prefix(head)
        .chain_update(event.content())
        .chain_update(channels.join("\n"))
        .finalize()
        .to_vec()
}
