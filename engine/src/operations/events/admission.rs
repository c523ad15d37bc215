//! The bound on publishes that are on their way to the database, which keeps memory flat under any
//! flood. It is shared like the requests in flight, so it is the flooding application that is refused.

use hookpost_model::{AppId, Code, Problem, Result, limits};

use crate::shares::{HeldBytes, SharedBytes};

/// Small requests have room of their own, so that a few slow uploads of large ones cannot shut them
/// out. One application gets half of each.
const SMALL: usize = 64 << 10;
const ROOM_FOR_SMALL: usize = 16 << 20;
/// Each is copied a few times on its way.
const ROOM_FOR_LARGE: usize = 32 << 20;
/// What the smallest request counts as, which bounds their number too.
const LEAST: usize = 2 << 10;

pub(super) struct Admissions {
    small: SharedBytes,
    large: SharedBytes,
}

impl Default for Admissions {
    fn default() -> Self {
        Self {
            small: SharedBytes::new(ROOM_FOR_SMALL),
            large: SharedBytes::new(ROOM_FOR_LARGE),
        }
    }
}

impl Admissions {
    /// Room for one request.
    pub fn admit(&self, app: AppId, bytes: usize) -> Result<HeldBytes> {
        let bytes = bytes.clamp(LEAST, limits::BATCH_BYTES);
        let room = if bytes <= SMALL {
            &self.small
        } else {
            &self.large
        };
        let detail = "Nothing was stored. Send it again after the time in Retry-After.";
        room.take(app, bytes)
            .ok_or_else(|| Problem::new(Code::Overloaded, detail))
    }
}
