//! Which endpoints get a publish's events. This runs on the request's own task, so that whatever it
//! costs holds no lock.

use std::sync::Arc;

use hookpost_model::{AppId, EndpointId, NewEvent, Problem, Result, limits};
use sha2::{Digest, Sha256};

use super::{Slot, routes::Snapshot};

/// Events to store, all or none.
#[derive(Clone)]
pub(crate) struct Publish {
    pub app: AppId,
    pub events: Arc<[NewEvent]>,
    pub audience: Audience,
    /// The `keys_version` under which the caller's key was accepted, if it has one.
    pub keys_version: Option<i64>,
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
            app,
            events,
            audience,
            keys_version: None,
            _admission: None,
        }
    }

    pub(super) fn is_test(&self) -> bool {
        matches!(self.audience, Audience::TestOf(..))
    }
}

pub(crate) enum Refusal {
    /// Keys have changed since `keys_version`.
    KeyIsInDoubt,
    Problem(Problem),
}

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

/// Where each of a publish's events goes.
pub(super) struct Routing {
    pub events: Vec<RoutedEvent>,
    /// The snapshot that it was made from, if that is older than the request and so may be stale.
    pub unchecked: Option<Arc<Snapshot>>,
}

pub(super) struct RoutedEvent {
    pub endpoints: Vec<EndpointId>,
    /// With an idempotency key.
    pub fingerprint: Option<Vec<u8>>,
}

impl RoutedEvent {
    pub fn to(endpoints: Vec<EndpointId>) -> Self {
        Self {
            endpoints,
            fingerprint: None,
        }
    }
}

pub(super) fn route(snapshot: &Snapshot, publish: &Publish) -> Result<Vec<RoutedEvent>> {
    snapshot
        .settings
        .as_ref()
        .map_err(|part| Problem::unreadable(part))?;
    let mut routed = Vec::with_capacity(publish.events.len());
    let mut deliveries = 0;
    for event in publish.events.iter() {
        let endpoints = match publish.audience {
            Audience::Subscribers => snapshot.subscribers(&event.event_type),
            Audience::Only(endpoint) | Audience::TestOf(endpoint, _) => {
                snapshot
                    .route(endpoint)
                    .ok_or_else(|| Problem::not_found("endpoint"))?;
                vec![endpoint]
            }
        };
        deliveries += endpoints.len();
        if deliveries > limits::BATCH_DELIVERIES {
            let most = limits::BATCH_DELIVERIES;
            return Err(Problem::invalid(
                "events",
                format!("A batch may make at most {most} deliveries. Split it."),
            ));
        }
        let fingerprint = event.idempotency_key.as_ref().map(|_| fingerprint(event));
        routed.push(RoutedEvent {
            endpoints,
            fingerprint,
        });
    }
    Ok(routed)
}

/// What must be the same for an idempotency key to stand for the same event. No part can hold a
/// line break but the last.
fn fingerprint(event: &NewEvent) -> Vec<u8> {
    let subject = event.subject.as_deref().unwrap_or_default();
    let head = format!("{}\n{subject}\n", event.event_type);
    Sha256::new_with_prefix(head)
        .chain_update(event.data.as_str())
        .finalize()
        .to_vec()
}
