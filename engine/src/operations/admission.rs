//! The bound on bodies that are on their way to the database, which keeps memory flat under any
//! flood. It is shared like the requests in flight, so it is the one who floods that is refused.

use std::sync::Arc;

use hookpost_model::{Code, Problem, Result};

use crate::shares::{HeldBytes, Owner, SharedBytes};

/// Small requests have room of their own, so that a few slow uploads of large ones cannot shut them
/// out. One owner gets half of each.
const SMALL: usize = 64 << 10;
const ROOM_FOR_SMALL: usize = 16 << 20;
/// Of the largest bodies. Each is copied a few times on its way.
const ROOM_FOR_LARGE: usize = 4;
/// What the smallest request counts as, which bounds their number too.
const LEAST: usize = 2 << 10;

pub(super) struct Admissions<O> {
    small: SharedBytes<O>,
    large: SharedBytes<O>,
    largest: usize,
}

impl<O: Owner> Admissions<O> {
    pub fn of_bodies_up_to(largest: usize) -> Self {
        Self {
            small: SharedBytes::new(ROOM_FOR_SMALL),
            large: SharedBytes::new(ROOM_FOR_LARGE * largest),
            largest,
        }
    }

    /// Finds room for a body of this size. Ask before reading it, and again as one grows that did
    /// not announce its size.
    pub fn admit(
        &self,
        owner: O,
        held: &mut Option<Arc<HeldBytes<O>>>,
        bytes: usize,
    ) -> Result<()> {
        let bytes = match held {
            Some(held) if bytes <= held.bytes() => return Ok(()),
            Some(_) => bytes.next_power_of_two(),
            None => bytes,
        };
        *held = None;
        let bytes = bytes.clamp(LEAST, self.largest);
        let room = if bytes <= SMALL {
            &self.small
        } else {
            &self.large
        };
        let detail = "Nothing was stored. Send it again after the time in Retry-After.";
        *held = Some(
            room.take(owner, bytes)
                .ok_or_else(|| Problem::new(Code::Overloaded, detail))?
                .into(),
        );
        Ok(())
    }
}
