//! One attempt, from its lease to its outcome.

use std::{sync::Arc, time::Duration};

use hookpost_model::{AppId, AttemptError, Timestamp, Trigger, limits};
use opentelemetry::KeyValue;

use super::{Prepared, Route, Slot};
use crate::{
    egress::{Exchange, Failure},
    process::Process,
    request::{Facts, Stamp},
    store::{
        events::Payload,
        queue::{LeaseToken, Queued},
    },
    traces::{Span, TraceParent},
};

/// How long past the timeout a lease lasts: time to commit the claim, to prepare the request, and
/// to record the outcome.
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
    /// How many requests its endpoint takes at once. None for a test, which waits for no delivery.
    pub most_open: Option<usize>,
}

/// The slot goes back to the dispatcher, which says whose turn is next.
pub(super) struct Finished {
    pub outcome: Outcome,
    _slot: Arc<Slot>,
}

pub(super) struct Outcome {
    pub lease: Lease,
    pub stamp: Option<Stamp>,
    pub exchange: Exchange,
    pub started_at: Timestamp,
    pub finished_at: Timestamp,
    /// False for a lease that was taken ahead and given back.
    pub is_attempt: bool,
}

impl Outcome {
    pub fn app(&self) -> AppId {
        self.lease.route.app.id
    }
}

impl Job {
    pub fn give_back(self) -> Finished {
        let outcome = Outcome {
            stamp: None,
            exchange: Exchange::unsent(interrupted("")),
            started_at: self.lease.granted_at,
            finished_at: self.lease.granted_at,
            is_attempt: false,
            lease: self.lease,
        };
        Finished {
            outcome,
            _slot: self.slot,
        }
    }

    pub async fn send(self, process: &Process) -> Finished {
        let started_at = process.now();
        let span = process.config.traces.of_attempt(self.payload.trace);
        let (stamp, exchange) = match self.attempt(process, span.onward()).await {
            Ok((stamp, exchange)) => (Some(stamp), exchange),
            Err(failure) => (None, Exchange::unsent(failure)),
        };
        self.end_span(span, &exchange);
        let delivery = self.lease.entry.delivery_id;
        tracing::debug!(%delivery, code = exchange.code(), error = ?exchange.error(), "attempted");
        let outcome = Outcome {
            lease: self.lease,
            stamp,
            exchange,
            started_at,
            finished_at: process.now(),
            is_attempt: true,
        };
        Finished {
            outcome,
            _slot: self.slot,
        }
    }

    /// It names the receiver's host, and never the path, which may hold a token.
    fn end_span(&self, mut span: Span, exchange: &Exchange) {
        let Lease { route, entry, .. } = &self.lease;
        span.describe(|| {
            [
                KeyValue::new("hookpost.application.id", route.app.id.to_string()),
                KeyValue::new("hookpost.webhook.id", route.id.to_string()),
                KeyValue::new("hookpost.event.id", entry.event_id.to_string()),
                KeyValue::new("hookpost.delivery.id", entry.delivery_id.to_string()),
                KeyValue::new("hookpost.attempt", self.lease.attempt()),
                KeyValue::new(
                    "server.address",
                    route.url.host_str().unwrap_or_default().to_owned(),
                ),
            ]
        });
        if let Some(code) = exchange.code() {
            span.describe(|| [KeyValue::new("http.response.status_code", i64::from(code))]);
        }
        if let Some(error) = exchange.error() {
            span.fail(error.as_str());
        }
    }

    async fn attempt(
        &self,
        process: &Process,
        trace: Option<TraceParent>,
    ) -> Result<(Stamp, Exchange), Failure> {
        let Self {
            lease,
            payload,
            slot,
            ..
        } = self;
        let Lease { route, entry, .. } = lease;
        let mut prepared = Prepared::new(route, process, payload.body.clone());
        // A customer has no business with the ids of the product's traces.
        prepared.trace = trace.filter(|_| route.app.trusted);
        prepared.render(entry.event_id, payload, entry.test).await?;
        // The slot was taken for the usual body, and a template may make far more of it.
        let growth = prepared
            .body
            .len()
            .saturating_sub(payload.body.len() + limits::TEMPLATE_BYTES);
        let _room = slot.more_bytes(growth).ok_or_else(|| {
            interrupted("Too many large bodies were on their way, so nothing was sent yet.")
        })?;
        prepared.authorize().await?;

        let now = process.now();
        if now + route.app.policy.timeout() > lease.expires_at() {
            // The process was paused after the claim, and another may be about to take over.
            return Err(interrupted("The sender was held up, and sent nothing."));
        }
        let facts = Facts {
            event: entry.event_id,
            event_type: &payload.event_type,
            delivery: entry.delivery_id,
            attempt: lease.attempt(),
            test: entry.test,
        };
        Ok(prepared
            .post(&facts, &route.signing_secrets(now), now)
            .await)
    }
}

fn interrupted(detail: &str) -> Failure {
    Failure::new(AttemptError::Interrupted, detail)
}
