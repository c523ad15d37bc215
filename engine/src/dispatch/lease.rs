//! A lease, from its grant to its outcome.

use std::{ops::Range, sync::Arc, time::Duration};

use hookpost_model::{AppId, Timestamp, Trigger};

use super::{destination::Report, slots::Slot, snapshots::Route};
use crate::store::{payloads::Payload, queue::Queued};

/// How long past the timeout a lease lasts: time to commit the claim, to prepare the request, and
/// to record the outcome.
const LEASE_MARGIN: Duration = Duration::from_secs(15);

pub(super) fn term(route: &Route, granted_at: Timestamp) -> Range<Timestamp> {
    granted_at..granted_at + route.app.policy.timeout() + LEASE_MARGIN
}

/// The right to make one attempt of a delivery.
pub(super) struct Lease {
    pub route: Arc<Route>,
    /// As it is without the lease.
    pub entry: Queued,
    pub granted_at: Timestamp,
    pub trigger: Trigger,
    pub lane_epoch: i64,
}

/// It is sent if its round commits. If not, dropping it gives the slot back.
pub(super) struct Job<Body = Payload> {
    pub lease: Lease,
    pub payload: Body,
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
    /// None for a lease that was taken ahead and given back.
    pub attempt: Option<Attempt>,
}

pub(super) struct Attempt {
    pub report: Report,
    pub started_at: Timestamp,
    pub finished_at: Timestamp,
    /// A random number from 0 to 1, for the jitter of a retry.
    pub chance: f64,
}

impl Outcome {
    pub fn app(&self) -> AppId {
        self.lease.route.app.id
    }
}

impl<Body> Job<Body> {
    pub fn carrying<Other>(self, payload: Other) -> Job<Other> {
        Job {
            lease: self.lease,
            payload,
            slot: self.slot,
            most_open: self.most_open,
        }
    }

    pub fn finish(self, attempt: Option<Attempt>) -> Finished {
        Finished {
            outcome: Outcome {
                lease: self.lease,
                attempt,
            },
            _slot: self.slot,
        }
    }

    pub fn give_back(self) -> Finished {
        self.finish(None)
    }
}
