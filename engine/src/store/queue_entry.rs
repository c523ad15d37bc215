//! One row of the queue. Only the ledger changes it, so its state is read here and set nowhere else.

use hookpost_model::{DeliveryId, DeliveryStatus, EndpointId, EventId, Timestamp, Trigger};

/// How [`State::Parked`] is stored: a `due_at` at the end of the year 9999, which no claim reaches.
pub(super) const PARKED: Timestamp = Timestamp::from_millis(253_402_300_799_000);
pub(super) const AWAITS_TEMPLATE: Timestamp = Timestamp::from_millis(PARKED.millis() + 1);

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum State {
    Waiting {
        due_at: Timestamp,
    },
    /// After that time it is due again, and its attempt counts as interrupted.
    Leased {
        until: Timestamp,
    },
    /// It waits for an earlier delivery of its line.
    Parked,
    /// It heads a line, and its template has failed. No time brings it back, only a change.
    AwaitingTemplate,
}

table_row! {
    #[derive(Debug, Clone, PartialEq, sqlx_macros::FromRow)]
    struct Queued in "queue" {
        pub delivery_id: DeliveryId,
        pub endpoint_id: EndpointId,
        pub event_id: EventId,
        pub size: i64,
        pub test: bool,
        pub(super) status: DeliveryStatus,
        pub(super) attempts: i64,
        pub(super) step: i64,
        pub(super) next_trigger: Trigger,
        pub(super) due_at: Timestamp,
        pub(super) resume_at: Option<Timestamp>,
        pub(super) leased_at: Option<Timestamp>,
        pub(super) tried_at: Option<Timestamp>,
        pub(super) line: Option<String>,
        /// None beside a line means that it has yet to join that line.
        pub(super) place: Option<i64>,
        /// It came past the monthly limit, or behind one that did, so usage has yet to count it.
        pub(super) is_uncounted: bool,
        /// How many attempts it had when it was last replayed.
        pub replayed_after: Option<i64>,
    }
}

table_row! {
    /// What the queue says of a delivery whose attempt has ended.
    #[derive(sqlx_macros::FromRow)]
    struct LeaseRow in "queue" {
        pub delivery_id: DeliveryId,
        pub(super) leased_at: Option<Timestamp>,
        pub(super) attempts: i64,
        pub(super) status: DeliveryStatus,
    }
}

impl Queued {
    /// A pending delivery that has never been tried.
    pub fn new(
        id: DeliveryId,
        endpoint: EndpointId,
        event: EventId,
        size: i64,
        trigger: Trigger,
        due_at: Timestamp,
    ) -> Self {
        Self {
            delivery_id: id,
            endpoint_id: endpoint,
            event_id: event,
            size,
            test: matches!(trigger, Trigger::Test | Trigger::Probe),
            status: DeliveryStatus::Pending,
            attempts: 0,
            step: 0,
            next_trigger: trigger,
            due_at,
            resume_at: None,
            leased_at: None,
            tried_at: None,
            line: None,
            place: None,
            is_uncounted: false,
            replayed_after: None,
        }
    }

    pub fn state(&self) -> State {
        match (self.due_at, self.leased_at) {
            (PARKED, _) => State::Parked,
            (AWAITS_TEMPLATE, _) => State::AwaitingTemplate,
            (until, Some(_)) => State::Leased { until },
            (due_at, None) => State::Waiting { due_at },
        }
    }

    /// When a claim may take it.
    pub fn due_at(&self) -> Option<Timestamp> {
        Some(self.due_at).filter(|due_at| *due_at < PARKED)
    }

    pub fn is_in_flight(&self, now: Timestamp) -> bool {
        matches!(self.state(), State::Leased { until } if until > now)
    }

    /// A probe or a forced replay queues a delivery that is not pending.
    pub fn status(&self) -> DeliveryStatus {
        self.status
    }

    /// Whether sending it would take from the month's limit.
    pub fn needs_quota(&self) -> bool {
        !self.test && (self.is_uncounted || self.status == DeliveryStatus::Missed)
    }

    pub fn waits_for_quota(&self) -> bool {
        self.is_uncounted
    }

    #[must_use]
    pub fn past_the_limit(self) -> Self {
        Self {
            is_uncounted: true,
            ..self
        }
    }

    pub fn next_attempt(&self) -> i64 {
        self.attempts + 1
    }

    /// What its next attempt counts as. Only a probe leases a delivery that is lost.
    pub fn trigger(&self) -> Trigger {
        if self.status.is_lost() {
            Trigger::Probe
        } else {
            self.next_trigger
        }
    }

    /// How many waits of the schedule it has used.
    pub fn retries_used(&self) -> usize {
        self.step as usize
    }

    /// The retry that an extra attempt has come before.
    pub fn planned_retry(&self) -> Option<Timestamp> {
        self.resume_at
    }

    pub fn line(&self) -> Option<(EndpointId, &str)> {
        Some((self.endpoint_id, self.line.as_deref()?))
    }

    /// For the holder of the lease that began then: this entry with the status that it has now, since
    /// a probe's may have been replayed meanwhile. None if somebody else has taken it over.
    pub fn still_leased(&self, since: Timestamp, stored: &LeaseRow) -> Option<Self> {
        let stands = stored.leased_at == Some(since) && stored.attempts == self.attempts;
        stands.then(|| Self {
            status: stored.status,
            ..self.clone()
        })
    }
}
