//! One attempt, from its claim to its outcome.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use hookpost_model::{DeliveryId, DeliveryStatus, EventId, Timestamp, Trigger};

use super::Route;
use crate::{
    Engine,
    egress::{Exchange, Outgoing},
    request::{Facts, Stamp},
};

/// How long past the timeout a lease lasts: time to commit the claim, and to record the outcome.
const LEASE_MARGIN: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub(super) struct Payload {
    pub id: EventId,
    pub size: usize,
    pub event_type: Arc<str>,
    pub body: Bytes,
}

/// The right to make one attempt of a delivery, and the delivery's state when it was granted.
pub(super) struct Lease {
    pub delivery: DeliveryId,
    pub granted_at: Timestamp,
    pub attempt: i64,
    pub trigger: Trigger,
    pub test: bool,
    pub status: DeliveryStatus,
    pub step: i64,
    /// When it was due. A failed probe puts this back.
    pub due_at: Timestamp,
    /// Set for an extra attempt: when the schedule goes on, should it fail.
    pub resume_at: Option<Timestamp>,
    pub lane_epoch: i64,
}

pub(super) struct Job {
    pub route: Arc<Route>,
    pub event: Payload,
    pub lease: Lease,
}

pub(super) struct Outcome {
    pub job: Job,
    pub stamp: Option<Stamp>,
    pub exchange: Exchange,
    pub started_at: Timestamp,
    pub finished_at: Timestamp,
}

pub(super) fn lease_expiry(route: &Route, now: Timestamp) -> Timestamp {
    now + route.app.policy.timeout() + LEASE_MARGIN
}

impl Job {
    pub async fn send(self, engine: Engine) -> Outcome {
        let started_at = engine.now();
        let (stamp, exchange) = self.attempt(&engine, started_at).await;
        tracing::debug!(delivery = %self.lease.delivery, code = exchange.code(), error = ?exchange.error(), "attempted");
        Outcome {
            job: self,
            stamp,
            exchange,
            started_at,
            finished_at: engine.now(),
        }
    }

    async fn attempt(&self, engine: &Engine, now: Timestamp) -> (Option<Stamp>, Exchange) {
        let Self {
            route,
            event,
            lease,
        } = self;
        let policy = &route.app.policy;
        let Some(credentials) = &route.credentials else {
            tracing::error!(endpoint = %route.id, "this process lacks the master key that seals the endpoint's secret");
            return (
                None,
                Exchange::interrupted("Hookpost could not decrypt the secret, and sent nothing."),
            );
        };
        if now + policy.timeout() > lease_expiry(route, lease.granted_at) {
            // The process was paused after the claim, and another may be about to take over.
            return (
                None,
                Exchange::interrupted("Hookpost was held up, and sent nothing."),
            );
        }
        let facts = Facts {
            event: event.id,
            event_type: &event.event_type,
            delivery: lease.delivery,
            attempt: lease.attempt,
            test: lease.test,
        };
        let mut stamp = Stamp::sign(policy, &route.secrets(now), event.id, &event.body, now);
        let request = Outgoing {
            url: &route.url,
            is_trusted: route.app.trusted,
            headers: stamp.headers(&facts, &credentials.headers),
            body: event.body.clone(),
            timeout: policy.timeout(),
        };
        (Some(stamp), engine.egress.exchange(request).await)
    }
}
