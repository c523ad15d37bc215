use std::{sync::Mutex, time::Duration};

use hookpost_model::{ID_STEP, MINUTE, Timestamp, first_id_at};

use crate::sync::lock;

/// Ids follow another process's only if its clock is less than this far ahead. A clock that was
/// badly wrong once would otherwise put the time of every later event off.
pub(crate) const TOLERATED_SKEW: Duration = MINUTE;

/// Makes ids that rise, and that differ from other processes' in their lowest bits.
pub(crate) struct Ids {
    process: i64,
    next: Mutex<i64>,
}

impl Ids {
    /// `start` counts the processes that have opened the store.
    pub fn new(start: i64) -> Self {
        Self {
            process: start % ID_STEP,
            next: Mutex::new(0),
        }
    }

    /// A millisecond that runs out borrows from the next.
    pub fn make(&self, now: Timestamp) -> i64 {
        let mut next = lock(&self.next);
        let id = (*next).max(first_id_at(now) + self.process);
        *next = id + ID_STEP;
        id
    }

    /// Makes every later id greater than this one.
    pub fn follow(&self, id: i64) {
        let mut next = lock(&self.next);
        *next = (*next).max((id / ID_STEP + 1) * ID_STEP + self.process);
    }
}
