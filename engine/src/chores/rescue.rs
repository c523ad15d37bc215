//! A lease that runs out is due again, but behind its lane's backlog. This moves it to the front.

use std::{collections::BTreeMap, time::Duration};

use hookpost_model::{DeliveryId, Result, Timestamp};

use super::Chores;
use crate::{
    db::Lock,
    store::{attempts::AttemptRow, endpoints::StoredEndpoint, lane::LaneKey, queue},
};

/// How long a lane may leave an expired lease waiting. A lane without a backlog never does, and
/// costs nothing here.
pub(super) const RESCUE_AFTER: Duration = Duration::from_secs(5);

impl Chores {
    /// Looks at the leases that ended after `looked_until`, and returns how far it has looked now.
    pub(super) async fn rescue_leases(&self, looked_until: Timestamp) -> Result<Timestamp> {
        let until = self.process.now() - RESCUE_AFTER;
        let select = "SELECT l.application_id, l.endpoint_id, q.delivery_id FROM lanes l CROSS JOIN queue q
            WHERE l.next_due <= $2 AND q.endpoint_id = l.endpoint_id AND q.due_at > $1 AND q.due_at <= $2
            AND q.leased_at IS NOT NULL";
        let mut expired = BTreeMap::<LaneKey, Vec<DeliveryId>>::new();
        for (app, endpoint, delivery) in sql!(select, looked_until, until)
            .all(self.process.db.read())
            .await?
        {
            expired
                .entry(LaneKey { app, endpoint })
                .or_default()
                .push(delivery);
        }
        for (lane, deliveries) in expired {
            self.rescue(lane, deliveries, until).await?;
        }
        Ok(until)
    }

    async fn rescue(
        &self,
        key: LaneKey,
        deliveries: Vec<DeliveryId>,
        until: Timestamp,
    ) -> Result<()> {
        let mut edit = self.edit(self.process.db.write(Lock::Application(key.app)).await?);
        let StoredEndpoint { row, lane, .. } =
            StoredEndpoint::find(edit.conn(), key.app, key.endpoint).await?;
        let entries = queue::entries_for(edit.conn(), deliveries, until).await?;
        let is_still_expired =
            |entry: &queue::Queued| entry.leased_at.is_some() && entry.due_at <= until;
        for mut entry in entries.into_iter().filter(is_still_expired) {
            // A lane that is off is never served, so nothing else would end its test.
            if entry.test && !lane.is_on() {
                let trigger = entry.next_trigger;
                edit.ledger
                    .attempts
                    .extend(AttemptRow::cut_off(&mut entry, trigger, &row.url));
                edit.ledger.abandon(key.app, entry);
            } else {
                entry.due_at = lane.next_due.unwrap_or(entry.due_at);
                edit.ledger.requeue(entry);
            }
        }
        Ok(edit.commit().await?)
    }
}
