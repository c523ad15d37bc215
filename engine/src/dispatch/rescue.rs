//! A lease that runs out is due again, but behind its lane's backlog. This moves it to the front.

use std::time::Duration;

use hookpost_model::{DeliveryId, Result, Timestamp};

use crate::{Engine, db::Batch};

/// How long a lane may leave an expired lease waiting. A lane without a backlog never does, and costs nothing here.
pub(crate) const RESCUE_AFTER: Duration = Duration::from_secs(5);

impl Engine {
    /// Looks at the leases that ended after `looked_until`, and returns how far it has looked now.
    pub(crate) async fn rescue_leases(&self, looked_until: Timestamp) -> Result<Timestamp> {
        let until = self.now() - RESCUE_AFTER;
        let select = "SELECT d.id, d.leased_at FROM lanes l CROSS JOIN deliveries d
            WHERE l.wake_at IS NOT NULL AND l.next_due <= $2
            AND d.endpoint_id = l.endpoint_id AND d.due_at > $1 AND d.due_at <= $2 AND d.leased_at IS NOT NULL";
        let expired: Vec<(DeliveryId, Timestamp)> = sql!(select, looked_until, until)
            .all(self.db.read())
            .await?;
        if !expired.is_empty() {
            let update = "UPDATE deliveries
                SET due_at = COALESCE((SELECT next_due FROM lanes WHERE endpoint_id = deliveries.endpoint_id), due_at)
                FROM batch WHERE deliveries.id = batch.id AND leased_at = batch.granted_at";
            let leases = Batch::of(
                "id, granted_at",
                expired
                    .into_iter()
                    .map(|(id, granted_at)| row![id, granted_at]),
            );
            let mut tx = self.db.write().await?;
            leases.run(update, tx.conn()).await?;
            tx.commit().await?;
        }
        self.abandon_cut_off_tests(looked_until, until).await?;
        Ok(until)
    }

    /// A lane that is off is never served, so nothing else would end these.
    async fn abandon_cut_off_tests(&self, after: Timestamp, until: Timestamp) -> Result<()> {
        let select = "SELECT d.id FROM lanes l CROSS JOIN deliveries d
            WHERE l.off_reason IS NOT NULL AND l.next_due <= $2 AND d.endpoint_id = l.endpoint_id
            AND d.due_at > $1 AND d.due_at <= $2 AND d.leased_at IS NOT NULL AND d.test";
        let select = sql!(select, after, until);
        if !select.clone().finds_a_row(self.db.read()).await? {
            return Ok(());
        }
        let mut tx = self.db.write().await?;
        let tests: Vec<(DeliveryId,)> = select.all(tx.conn()).await?;
        let ids = || Batch::of_ids(tests.iter().map(|(id,)| *id));
        let record = "INSERT INTO attempts (delivery_id, number, triggered_by, started_at, duration_ms, url, error)
            SELECT d.id, d.attempts + 1, d.next_trigger, d.leased_at, 0, w.url, 'interrupted'
            FROM batch CROSS JOIN deliveries d CROSS JOIN endpoints w
            WHERE d.id = batch.id AND w.id = d.endpoint_id";
        ids().run(record, tx.conn()).await?;
        let abandon = "UPDATE deliveries SET status = 'abandoned', error = 'interrupted', attempts = attempts + 1,
                last_attempt_at = leased_at, leased_at = NULL, due_at = NULL
            FROM batch WHERE deliveries.id = batch.id";
        ids().run(abandon, tx.conn()).await?;
        Ok(tx.commit().await?)
    }
}
