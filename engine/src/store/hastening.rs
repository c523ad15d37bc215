//! Making due what was waiting when an endpoint was switched on. The deliveries keep their place in
//! the schedule.

use hookpost_model::Timestamp;
use serde::{Deserialize, Serialize};

use super::{lane::Lane, ledger::Ledger, lines::PARKED, queue::Queued};
use crate::db::Conn;

const ENTRIES_AT_ONCE: usize = 1000;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hastening {
    /// What has failed again since then keeps its new wait.
    tried_before: Timestamp,
    /// How far it has come.
    due_from: Timestamp,
}

impl Hastening {
    pub fn of_those_tried_before(time: Timestamp) -> Self {
        Self {
            tried_before: time,
            due_from: Timestamp::default(),
        }
    }

    /// Says whether there may be more.
    pub async fn step(
        &mut self,
        conn: Conn<'_>,
        ledger: &mut Ledger,
        lane: &mut Lane,
        now: Timestamp,
    ) -> sqlx::Result<bool> {
        let select = "SELECT * FROM queue WHERE endpoint_id = $1 AND due_at >= $2 AND due_at > $3 AND due_at < $6
            AND leased_at IS NULL AND tried_at < $4 ORDER BY due_at LIMIT $5";
        let select = sql!(
            select,
            lane.endpoint_id,
            self.due_from,
            now,
            self.tried_before,
            ENTRIES_AT_ONCE as i64,
            PARKED
        );
        let waiting: Vec<Queued> = select.all(conn).await?;
        let may_be_more = waiting.len() == ENTRIES_AT_ONCE;
        for entry in waiting {
            self.due_from = entry.due_at;
            lane.note_due(now);
            ledger.requeue(Queued {
                due_at: now,
                resume_at: None,
                ..entry
            });
        }
        Ok(may_be_more)
    }
}
