use hookpost_model::Code;
use std::fmt;

use hookpost_model::{EventId, Problem, Result, Timestamp};

/// A place in the feed. Its age counts from its issue, so a reader of a quiet application keeps a
/// good one however old the last event is.
pub(super) struct Cursor {
    /// The last event that was given or passed over.
    pub position: EventId,
    pub issued_at: Timestamp,
}

pub(super) fn expired() -> Problem {
    let detail =
        "Events after it may have expired. Leave it out to start at the oldest event, or send now.";
    Problem::new(Code::CursorExpired, detail).at("cursor")
}

impl Cursor {
    pub fn parse(text: &str) -> Result<Self> {
        let read = || {
            let (position, millis) = text.split_once('-')?;
            Some(Self {
                position: EventId(position.parse().ok()?),
                issued_at: Timestamp::from_millis(millis.parse().ok()?),
            })
        };
        read().ok_or_else(|| {
            Problem::invalid(
                "cursor",
                "Send the feed's last next_cursor unchanged, or now.",
            )
        })
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}-{}", self.position.0, self.issued_at.millis())
    }
}
