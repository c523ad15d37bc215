//! The bound on publishes that are on their way to the database, which keeps memory flat under any
//! flood. It is shared like the requests in flight, so it is the flooding application that is refused.

use std::sync::{Arc, Mutex};

use hookpost_model::{AppId, Code, Problem, Result, limits};

use crate::{shares::Shares, sync::lock};

/// Small requests have room of their own, so that a few slow uploads of large ones cannot shut them
/// out. One application gets half of each.
const SMALL: usize = 64 << 10;
const ROOM_FOR_SMALL: usize = 16 << 20;
/// Each is copied a few times on its way.
const ROOM_FOR_LARGE: usize = 32 << 20;
/// What the smallest request counts as, which bounds their number too.
const LEAST: usize = 2 << 10;

pub(super) struct Admissions {
    small: Arc<Mutex<Shares>>,
    large: Arc<Mutex<Shares>>,
}

impl Default for Admissions {
    fn default() -> Self {
        Self {
            small: Arc::new(Shares::new(ROOM_FOR_SMALL).into()),
            large: Arc::new(Shares::new(ROOM_FOR_LARGE).into()),
        }
    }
}

/// Room for one request.
pub(super) struct Admission {
    shares: Arc<Mutex<Shares>>,
    app: AppId,
    pub bytes: usize,
}

impl Admissions {
    pub fn admit(&self, app: AppId, bytes: usize) -> Result<Admission> {
        let bytes = bytes.clamp(LEAST, limits::BATCH_BYTES);
        let shares = if bytes <= SMALL {
            &self.small
        } else {
            &self.large
        };
        let mut locked = lock(shares);
        if bytes > locked.headroom(app) {
            let detail = "Nothing was stored. Send it again after the time in Retry-After.";
            return Err(Problem::new(Code::Overloaded, detail));
        }
        locked.take(app, bytes);
        Ok(Admission {
            shares: shares.clone(),
            app,
            bytes,
        })
    }
}

impl Drop for Admission {
    fn drop(&mut self) {
        lock(&self.shares).give_back(self.app, self.bytes);
    }
}
