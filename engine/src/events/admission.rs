//! The bound on publishes that are on their way to the database, which keeps memory flat under any flood.

use std::sync::Arc;

use hookpost_model::{Code, Problem, Result, limits};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::Engine;

/// Small requests have room of their own, so that a few slow uploads of large ones cannot shut them out.
const SMALL: usize = 64 << 10;
const ROOM_FOR_SMALL: usize = 8 << 20;
/// Each is copied a few times on its way.
const ROOM_FOR_LARGE: usize = 16 << 20;
/// What the smallest request counts as, which bounds their number too.
const LEAST: usize = 2 << 10;

pub(super) struct Room {
    small: Arc<Semaphore>,
    large: Arc<Semaphore>,
}

impl Default for Room {
    fn default() -> Self {
        Self {
            small: Semaphore::new(ROOM_FOR_SMALL).into(),
            large: Semaphore::new(ROOM_FOR_LARGE).into(),
        }
    }
}

/// Room for one request. Its events hold a share until they are stored, even if the client has hung up.
#[derive(Clone)]
pub struct Admission(Arc<OwnedSemaphorePermit>);

impl Engine {
    /// Ask before reading a request's body.
    pub fn admit(&self, bytes: usize) -> Result<Admission> {
        let room = if bytes <= SMALL {
            &self.intake.room.small
        } else {
            &self.intake.room.large
        };
        let taken = room
            .clone()
            .try_acquire_many_owned(bytes.clamp(LEAST, limits::BATCH_BYTES) as u32);
        let detail = "Nothing was stored. Send it again after the time in Retry-After.";
        taken
            .map(|permit| Admission(permit.into()))
            .map_err(|_| Problem::new(Code::Overloaded, detail))
    }

    /// For a body that did not announce its size, and has grown to `bytes`.
    pub fn widen(&self, admission: &mut Admission, bytes: usize) -> Result<()> {
        if bytes > admission.0.num_permits() {
            *admission = self.admit(bytes.next_power_of_two())?;
        }
        Ok(())
    }
}
