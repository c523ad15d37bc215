//! One attempt, from its lease to its outcome.

use std::{sync::Arc, time::Duration};

use hookpost_model::{AppId, Timestamp, Trigger};

use super::{Route, Slot};
use crate::{
    egress::{Exchange, Outgoing},
    process::Process,
    request::{Facts, Stamp},
    store::{
        events::Payload,
        queue::{LeaseToken, Queued},
    },
};

/// How long past the timeout a lease lasts: time to commit the claim, and to record the outcome.
const LEASE_MARGIN: Duration = Duration::from_secs(15);

pub(super) fn lease_end(route: &Route, granted_at: Timestamp) -> Timestamp {
    granted_at + route.app.policy.timeout() + LEASE_MARGIN
}

/// The right to make one attempt of a delivery.
pub(super) struct Lease {
    pub route: Arc<Route>,
    /// As it was before the lease.
    pub entry: Queued,
    pub granted_at: Timestamp,
    pub trigger: Trigger,
    pub lane_epoch: i64,
}

impl Lease {
    pub fn attempt(&self) -> i64 {
        self.entry.attempts + 1
    }

    pub fn expires_at(&self) -> Timestamp {
        lease_end(&self.route, self.granted_at)
    }

    /// The entry as the queue holds it meanwhile. After a crash it is simply due again.
    pub fn leased_entry(&self) -> Queued {
        Queued {
            due_at: self.expires_at(),
            leased_at: Some(self.granted_at),
            ..self.entry.clone()
        }
    }

    pub fn token(&self) -> LeaseToken {
        LeaseToken {
            delivery: self.entry.delivery_id,
            leased_at: self.granted_at,
            attempts: self.entry.attempts,
        }
    }
}

/// It is sent if its round commits. If not, dropping it gives the slot back.
pub(super) struct Job {
    pub lease: Lease,
    pub payload: Payload,
    pub slot: Arc<Slot>,
}

pub(super) struct Outcome {
    pub lease: Lease,
    pub stamp: Option<Stamp>,
    pub exchange: Exchange,
    pub started_at: Timestamp,
    pub finished_at: Timestamp,
}

impl Outcome {
    pub fn app(&self) -> AppId {
        self.lease.route.app.id
    }
}

impl Job {
    /// The slot goes back to the dispatcher, which says whose turn is next.
    pub async fn send(self, process: Arc<Process>) -> (Outcome, Arc<Slot>) {
        let started_at = process.now();
        let (stamp, exchange) = self.attempt(&process, started_at).await;
        let delivery = self.lease.entry.delivery_id;
        tracing::debug!(%delivery, code = exchange.code(), error = ?exchange.error(), "attempted");
        let outcome = Outcome {
            lease: self.lease,
            stamp,
            exchange,
            started_at,
            finished_at: process.now(),
        };
        (outcome, self.slot)
    }

    async fn attempt(&self, process: &Process, now: Timestamp) -> (Option<Stamp>, Exchange) {
        let Self { lease, payload, .. } = self;
        let Lease { route, entry, .. } = lease;
        let policy = &route.app.policy;
        if now + policy.timeout() > lease.expires_at() {
            // The process was paused after the claim, and another may be about to take over.
            return (
                None,
                Exchange::interrupted("Hookpost was held up, and sent nothing."),
            );
        }
        let facts = Facts {
            event: entry.event_id,
            event_type: &payload.event_type,
            delivery: entry.delivery_id,
            attempt: lease.attempt(),
            test: entry.test,
        };
        let mut stamp = Stamp::sign(
            policy,
            &route.signing_secrets(now),
            entry.event_id,
            &payload.body,
            now,
        );
        let request = Outgoing {
            url: &route.url,
            is_trusted: route.app.trusted,
            headers: stamp.headers(&facts, &route.secrets.headers),
            body: payload.body.clone(),
            timeout: policy.timeout(),
        };
        (Some(stamp), process.egress.exchange(request).await)
    }
}
