//! Which endpoints get a publish's events. This runs on the request's own task, so that whatever it
//! costs holds no lock.

use std::sync::Arc;

use hookpost_model::{AppId, Code, EndpointId, NewEvent, Problem, Result, limits};
use sha2::{Digest, Sha256};

use super::{Slot, routes::Snapshot};
use crate::{
    shaping::{Budget, FILTER_STEPS, Offloader, ParsedEvent},
    store::interest::{Interest, Sifted},
    traces::TraceParent,
};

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

pub(crate) enum Refusal {
    /// Keys have changed since `keys_version`.
    KeyIsInDoubt,
    /// This part of an application's settings cannot be read.
    Unreadable(&'static str),
    Problem(Problem),
}

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Problem(problem) => problem,
            Refusal::Unreadable(part) => Self::unreadable(part),
            Refusal::KeyIsInDoubt => {
                Self::new(Code::Unavailable, "Keys changed just now. Try again.")
            }
        }
    }
}

/// Where each of a publish's events goes.
pub(super) struct Routing {
    pub events: Vec<RoutedEvent>,
    /// The snapshots that it was made from, if those are older than the request and so may be stale.
    pub unchecked: Option<Vec<Arc<Snapshot>>>,
}

pub(super) struct RoutedEvent {
    pub endpoints: Vec<EndpointId>,
    /// Those among them whose filter could not be asked.
    pub unfiltered: Vec<EndpointId>,
    /// With an idempotency key.
    pub fingerprint: Option<Vec<u8>>,
}

impl RoutedEvent {
    pub fn to(endpoints: Vec<EndpointId>) -> Self {
        Self {
            endpoints,
            unfiltered: Vec::new(),
            fingerprint: None,
        }
    }
}

/// `snapshots` has one for each of the publish's applications.
pub(super) async fn route(
    snapshots: &[Arc<Snapshot>],
    publish: &Publish,
    offloader: &Offloader,
) -> Result<Vec<RoutedEvent>, Refusal> {
    let mut routed = Vec::with_capacity(publish.events.len());
    let mut deliveries = 0;
    for (event, snapshot) in Vec::from_iter(publish.events_with(snapshots)) {
        let app = snapshot
            .settings
            .as_ref()
            .map_err(|part| Refusal::Unreadable(part))?;
        let mut recipients = match publish.audience {
            Audience::Subscribers => {
                let subscribers = snapshot.subscribers(event);
                match has_filter_among(snapshot, &subscribers) {
                    false => RoutedEvent::to(subscribers),
                    true => {
                        // A long batch lets other requests run in between.
                        tokio::task::consume_budget().await;
                        offloader
                            .filter(app.id, sifting(snapshot.clone(), subscribers, event))
                            .await
                    }
                }
            }
            Audience::Only(endpoint) | Audience::TestOf(endpoint, _) => {
                snapshot
                    .route(endpoint)
                    .ok_or_else(|| Problem::not_found("endpoint"))?;
                RoutedEvent::to(vec![endpoint])
            }
        };
        deliveries += recipients.endpoints.len();
        if deliveries > limits::BATCH_DELIVERIES {
            let most = limits::BATCH_DELIVERIES;
            return Err(Problem::invalid(
                "events",
                format!("A batch may make at most {most} deliveries. Split it."),
            )
            .into());
        }
        recipients.fingerprint = event.idempotency_key.as_ref().map(|_| fingerprint(event));
        routed.push(recipients);
    }
    Ok(routed)
}

fn has_filter_among(snapshot: &Snapshot, endpoints: &[EndpointId]) -> bool {
    let mut interests = endpoints
        .iter()
        .filter_map(|endpoint| snapshot.interest(*endpoint));
    interests.any(Interest::has_filter)
}

/// Parses the event once, and gives the job of asking each subscriber's filter.
fn sifting(
    snapshot: Arc<Snapshot>,
    subscribers: Vec<EndpointId>,
    event: &NewEvent,
) -> impl Fn(&mut Budget) -> RoutedEvent + use<> {
    let event = ParsedEvent::for_filters(
        &event.event_type,
        event.subject.as_deref(),
        event.data.clone(),
    );
    move |budget| {
        let mut routed = RoutedEvent::to(Vec::new());
        for &endpoint in &subscribers {
            let interest = snapshot.interest(endpoint);
            let sifted = interest.map_or(Sifted::Wanted, |interest| interest.sift(&event, budget));
            if sifted != Sifted::Unwanted {
                routed.endpoints.push(endpoint);
            }
            if sifted == Sifted::Undecided {
                routed.unfiltered.push(endpoint);
            }
        }
        routed
    }
}

/// Routes an alert. It is raised inside a round, and its filters are the operator's own.
pub(super) fn route_alert(system: &Arc<Snapshot>, event: &NewEvent) -> RoutedEvent {
    let sift = sifting(system.clone(), system.subscribers(event), event);
    sift(&mut Budget::of(FILTER_STEPS))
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
