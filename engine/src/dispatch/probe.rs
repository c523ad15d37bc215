//! Healing: trying an endpoint that failures switched off.

use hookpost_model::{EndpointId, Trigger};

use super::{
    claim::{CANDIDATE, Candidate},
    job::lease_expiry,
    round::Round,
};
use crate::{deliveries, endpoints};

/// How many of the oldest lost deliveries, and of the pending ones due first, a probe chooses among.
const CONSIDERED: i64 = 500;

impl Round<'_> {
    pub(super) async fn probe(&mut self) -> sqlx::Result<()> {
        let is_time = |time| time <= self.now;
        let due = self.lanes.values().filter(|held| {
            held.lane
                .next_probe(&held.route.app.policy)
                .is_some_and(is_time)
        });
        for route in due.map(|held| held.route.clone()).collect::<Vec<_>>() {
            if !self.slots.has_room(&self.lanes[&route.id], 0) {
                continue;
            }
            match self.least_recently_tried(route.id).await? {
                Some(candidate) => {
                    let first_job = self.jobs.len();
                    self.lease(candidate, true);
                    self.store_leases(first_job).await?;
                }
                None => {
                    _ = self.enqueue(
                        &route.app,
                        &endpoints::plain_test(),
                        &[route.id],
                        Some(Trigger::Probe),
                    )
                }
            }
            if let Some(held) = self.lanes.get_mut(&route.id) {
                held.lane.probes += 1;
                // The outcome corrects this. If it never comes, the next probe waits out the lease.
                held.lane.probed_at = Some(lease_expiry(&route, self.now));
            }
        }
        Ok(())
    }

    async fn least_recently_tried(
        &mut self,
        endpoint: EndpointId,
    ) -> sqlx::Result<Option<Candidate>> {
        let lost = deliveries::lost(&self.engine.db);
        let select = format!(
            "{CANDIDATE} FROM (
                SELECT * FROM (SELECT id FROM {lost} AND endpoint_id = $1 ORDER BY event_id LIMIT $2) AS lost
                UNION ALL
                SELECT * FROM (
                    SELECT id FROM deliveries WHERE endpoint_id = $1 AND due_at IS NOT NULL ORDER BY due_at LIMIT $2
                ) AS owed
            ) AS undelivered CROSS JOIN deliveries d
            WHERE d.id = undelivered.id AND d.status <> 'delivered' AND NOT d.test AND (d.leased_at IS NULL OR d.due_at <= $3)
            ORDER BY COALESCE(d.last_attempt_at, 0), d.id LIMIT 1"
        );
        sql!(select, endpoint, CONSIDERED, self.now)
            .optional(self.tx.conn())
            .await
    }
}
