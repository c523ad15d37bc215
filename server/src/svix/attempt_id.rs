use std::{fmt, str::FromStr};

use hookpost_engine::AttemptHeading;
use hookpost_model::EventId;

const PREFIX: &str = "atmpt_";

/// Our attempts have no id, so this spells out an attempt's place in every list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct AttemptId {
    event: i64,
    started_at: i64,
    delivery: i64,
    number: i64,
}

impl AttemptId {
    pub fn of(attempt: &AttemptHeading) -> Self {
        Self {
            event: attempt.event_id.0,
            started_at: attempt.started_at.millis(),
            delivery: attempt.delivery_id.0,
            number: attempt.number,
        }
    }

    /// The place that a walk has reached once it has seen all of an event's attempts.
    pub fn past(event: EventId, is_ascending: bool) -> Self {
        Self {
            event: event.0,
            started_at: if is_ascending { i64::MAX } else { 0 },
            delivery: 0,
            number: 0,
        }
    }

    /// Where a window must begin to hold the rest of its event's attempts.
    pub fn short_of_its_event(self, is_ascending: bool) -> i64 {
        self.event.saturating_add(if is_ascending { -1 } else { 1 })
    }
}

impl fmt::Display for AttemptId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            event,
            started_at,
            delivery,
            number,
        } = self;
        write!(
            formatter,
            "{PREFIX}{event:x}x{started_at:x}x{delivery:x}x{number:x}"
        )
    }
}

impl FromStr for AttemptId {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let parts = text.strip_prefix(PREFIX).ok_or(())?.split('x');
        let parts: Option<Vec<_>> = parts
            .map(|part| i64::from_str_radix(part, 16).ok())
            .collect();
        match parts.as_deref() {
            Some(&[event, started_at, delivery, number]) => Ok(Self {
                event,
                started_at,
                delivery,
                number,
            }),
            _ => Err(()),
        }
    }
}
