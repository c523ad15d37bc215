use std::sync::Mutex;

use hookpost_model::{ID_STEP, Timestamp, first_id_at};

use crate::{db::Db, lock};

/// Makes ids that rise, and that differ from other processes' in their lowest bits.
pub(crate) struct Ids {
    process: i64,
    next: Mutex<i64>,
}

impl Ids {
    pub async fn for_new_process(db: &Db) -> sqlx::Result<Self> {
        let mut tx = db.write().await?;
        let count = sql!(
            "UPDATE instance SET processes_started = processes_started + 1 RETURNING processes_started"
        );
        let started: i64 = count.value(tx.conn()).await?;
        tx.commit().await?;
        Ok(Self {
            process: started % ID_STEP,
            next: Mutex::new(0),
        })
    }

    pub fn process(&self) -> i64 {
        self.process
    }

    /// The first of `count` ids that are [`ID_STEP`] apart. A millisecond that runs out borrows from the next.
    pub fn reserve(&self, now: Timestamp, count: usize) -> i64 {
        let mut next = lock(&self.next);
        let first = (*next).max(first_id_at(now) + self.process);
        *next = first + count as i64 * ID_STEP;
        first
    }
}
