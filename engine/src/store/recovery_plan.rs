//! What one recovery covers.

use hookpost_model::{DEFAULT_RECOVERY_RATE, Inclusion, Names, Number, Timestamp, limits};
use serde::{Deserialize, Serialize};

/// Healing leaves the pace to the endpoint's own limits.
const UNPACED: Number = Number(*limits::RATE.end());
const LOST: [Inclusion; 2] = [Inclusion::Abandoned, Inclusion::Missed];

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct RecoveryPlan {
    /// The events that are left to look at.
    pub from_event: i64,
    pub before_event: i64,
    pub include: Vec<Inclusion>,
    /// Names and patterns. None means all.
    pub types: Names,
    /// For healing: only what was last tried, or made, no earlier than this.
    pub tried_since_millis: Option<i64>,
    /// A customer asked for it, so it sends no event that is hidden from them.
    pub hides_internal: bool,
    pub rate: Number,
    /// What anything else has sent since then is left alone.
    pub asked_at: Option<Timestamp>,
    /// How many it has yet to send, once that has been counted.
    pub left: Option<i64>,
}

impl RecoveryPlan {
    pub fn of_all_lost(before_event: i64, now: Timestamp) -> Self {
        Self {
            from_event: 0,
            before_event,
            include: LOST.into(),
            types: Names::default(),
            tried_since_millis: None,
            hides_internal: false,
            rate: DEFAULT_RECOVERY_RATE,
            asked_at: Some(now),
            left: None,
        }
    }

    pub fn of_outage(since_millis: i64, before_event: i64, now: Timestamp) -> Self {
        Self {
            tried_since_millis: Some(since_millis),
            rate: UNPACED,
            ..Self::of_all_lost(before_event, now)
        }
    }

    pub fn includes(&self, inclusion: Inclusion) -> bool {
        self.include.contains(&inclusion)
    }

    pub fn follows_healing(&self) -> bool {
        self.tried_since_millis.is_some()
    }

    /// Whether it covers lost deliveries of every kind and type, and nothing else.
    pub fn is_plain(&self) -> bool {
        self.include == LOST && self.types.is_empty()
    }

    pub fn includes_lost(&self) -> bool {
        LOST.into_iter().any(|lost| self.includes(lost))
    }
}
