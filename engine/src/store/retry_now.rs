//! Making due what was waiting when an endpoint was switched on or changed. The deliveries keep their
//! place in the schedule.

use hookpost_model::Timestamp;
use serde::{Deserialize, Serialize};

use super::{lane::Lane, ledger::Ledger, queue::Queued};
use crate::{
    db::Conn,
    store::queue_entry::{AWAITS_TEMPLATE, PARKED},
};

const ENTRIES_AT_ONCE: usize = 1000;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct RetryNow {
    /// What has failed again since then keeps its new wait.
    tried_before: Timestamp,
    /// How far it has come.
    due_from: Timestamp,
}

impl RetryNow {
    pub fn of_those_tried_before(time: Timestamp) -> Self {
        Self {
            tried_before: time,
            due_from: Timestamp::default(),
        }
    }

    /// Only those that wait for a new template.
    pub fn after_new_template(self) -> Self {
        Self {
            due_from: AWAITS_TEMPLATE,
            ..self
        }
    }

    /// Only those that wait for the month that starts then.
    pub fn after_new_limit(next_month: Timestamp) -> Self {
        Self {
            due_from: next_month,
            tried_before: Timestamp::default(),
        }
    }

    /// Also does what an earlier one has left.
    pub fn take_over(&mut self, earlier: &Self) {
        self.due_from = self.due_from.min(earlier.due_from);
        self.tried_before = self.tried_before.max(earlier.tried_before);
    }

    /// Says whether there may be more.
    pub async fn step(
        &mut self,
        mut conn: Conn<'_>,
        ledger: &mut Ledger,
        lane: &mut Lane,
        now: Timestamp,
    ) -> sqlx::Result<bool> {
        let select = "SELECT * FROM queue WHERE endpoint_id = $1 AND due_at >= $2 AND due_at > $3 AND due_at <= $4
            AND leased_at IS NULL AND (tried_at < $5 OR is_uncounted) ORDER BY due_at LIMIT $6";
        // The parked ones lie between these two, and may be millions.
        let last_scheduled = Timestamp::from_millis(PARKED.millis() - 1);
        for (from, until) in [
            (self.due_from, last_scheduled),
            (AWAITS_TEMPLATE, AWAITS_TEMPLATE),
        ] {
            let select = sql!(
                select,
                lane.endpoint_id,
                from,
                now,
                until,
                self.tried_before,
                ENTRIES_AT_ONCE as i64
            );
            let waiting: Vec<Queued> = select.all(conn.again()).await?;
            let may_be_more = waiting.len() == ENTRIES_AT_ONCE;
            for entry in waiting {
                self.due_from = entry.due_at;
                ledger.make_due(lane, entry, now);
            }
            if may_be_more {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
