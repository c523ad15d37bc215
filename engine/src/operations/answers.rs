//! The bound on answers that are being built or sent, which keeps memory flat however many read and
//! however slowly. It is shared like requests' bodies, so it is the greedy application that waits.

use hookpost_model::{AppId, Code, Problem, Result};
use std::sync::{Arc, OnceLock};

use super::Engine;
use crate::shares::{HeldBytes, SharedBytes};

/// One application gets half.
const ROOM: usize = 64 << 20;
/// A connection's own buffers hold as much, so an answer this small needs no room.
pub(super) const FREE_BYTES: usize = 64 << 10;
/// What the largest answer counts as, so that any can go when its application has no other.
const MOST: usize = ROOM / 4;

pub(super) fn room_for_answers() -> SharedBytes {
    SharedBytes::new(ROOM)
}

pub(super) fn no_room() -> Problem {
    let detail = "Too many large answers are on their way. Read those to their end, or ask for a shorter page.";
    Problem {
        retry_after: Some(1),
        ..Problem::new(Code::RateLimited, detail)
    }
}

/// Whose room a request's answer takes. The first application that the request is let into pays.
#[derive(Clone, Default)]
pub struct Payer(Arc<OnceLock<AppId>>);

impl Payer {
    pub fn charge(&self, app: Option<AppId>) {
        app.map(|app| self.0.get_or_init(|| app));
    }

    pub fn application(&self) -> Option<AppId> {
        self.0.get().copied()
    }
}

impl Engine {
    /// Room for an answer of this size, to be held until it has been sent. Those that are about no
    /// one application share the room of `system`.
    pub fn room_for_answer(&self, app: Option<AppId>, bytes: usize) -> Result<Option<HeldBytes>> {
        if bytes <= FREE_BYTES {
            return Ok(None);
        }
        let held = self
            .answers
            .take(app.unwrap_or(AppId::SYSTEM), bytes.min(MOST));
        held.map(Some).ok_or_else(no_room)
    }
}
