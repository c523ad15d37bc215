//! Reading the hourly counts, so that no chart or gauge reads attempts or deliveries.

use std::collections::BTreeMap;

use hookpost_model::{DeliveryCounts, Histogram, HourStats, Result, Stats, StatsFilter, Timestamp};

use super::{Can, Engine, can};
use crate::store::tally::{self, Sums};

/// The hours that start in a range of time.
#[derive(Clone, Copy)]
pub(super) struct Hours {
    since: Timestamp,
    until: Timestamp,
}

impl Hours {
    pub const ALL: Self = Self {
        since: Timestamp::from_millis(0),
        until: Timestamp::from_millis(i64::MAX),
    };

    fn of(filter: &StatsFilter) -> Self {
        Self {
            since: filter
                .since
                .map_or(Self::ALL.since, Timestamp::start_of_hour),
            until: filter.until.unwrap_or(Self::ALL.until),
        }
    }

    fn contains(self, hour: Timestamp) -> bool {
        (self.since..self.until).contains(&hour)
    }
}

impl Engine {
    pub async fn stats(&self, can: &Can<can::Read>, filter: &StatsFilter) -> Result<Stats> {
        let owner = match filter.webhook_id {
            Some(id) => self.endpoint(can, id).await?.id.0,
            None => can.only().map_or(tally::ALL_APPLICATIONS, |app| app.0),
        };
        let mut hours = BTreeMap::new();
        let mut histogram = Histogram::default();
        for (hour, bucket, succeeded, failed) in
            self.attempt_counts(owner, Hours::of(filter)).await?
        {
            let counts = hours.entry(hour).or_insert(HourStats {
                hour,
                succeeded: 0,
                failed: 0,
            });
            counts.succeeded += succeeded;
            counts.failed += failed;
            histogram.add(bucket, succeeded + failed);
        }
        let hours: Vec<HourStats> = hours.into_values().collect();
        let succeeded: i64 = hours.iter().map(|hour| hour.succeeded).sum();
        let failed: i64 = hours.iter().map(|hour| hour.failed).sum();
        let attempts = succeeded + failed;
        Ok(Stats {
            succeeded,
            failed,
            success_rate: (attempts > 0).then(|| succeeded as f64 / attempts as f64),
            hours,
            latency_ms: histogram.latency(),
            deliveries: self.delivery_counts(owner, Hours::of(filter)).await?,
        })
    }

    /// Rows of an hour, a bucket, its successes and its failures. Two may be about the same ones.
    async fn attempt_counts(
        &self,
        owner: i64,
        hours: Hours,
    ) -> sqlx::Result<Vec<(Timestamp, i64, i64, i64)>> {
        let select = tally::hourly("hourly_stats", "s.hour, bucket, succeeded, failed");
        let mut snapshot = self.db.snapshot().await?;
        let mut rows = sql!(select, owner, hours.since, hours.until)
            .all(snapshot.conn())
            .await?;
        let unfolded = Sums::unfolded(snapshot.conn(), |counted| counted == owner).await?;
        snapshot.commit().await?;
        for ((hour, _, bucket), [succeeded, failed]) in unfolded.attempts {
            rows.extend(
                hours
                    .contains(hour)
                    .then_some((hour, bucket, succeeded, failed)),
            );
        }
        Ok(rows)
    }

    pub(super) async fn delivery_counts(
        &self,
        owner: i64,
        hours: Hours,
    ) -> sqlx::Result<DeliveryCounts> {
        let select = tally::hourly("hourly_deliveries", "pending, delivered, abandoned, missed");
        let mut snapshot = self.db.snapshot().await?;
        let folded: Vec<(i64, i64, i64, i64)> = sql!(select, owner, hours.since, hours.until)
            .all(snapshot.conn())
            .await?;
        let unfolded = Sums::unfolded(snapshot.conn(), |counted| counted == owner).await?;
        snapshot.commit().await?;
        let unfolded = unfolded
            .deliveries
            .into_iter()
            .filter(|((hour, _), _)| hours.contains(*hour));
        let mut counts = DeliveryCounts::default();
        for (pending, delivered, abandoned, missed) in folded
            .into_iter()
            .chain(unfolded.map(|(_, row)| row.into()))
        {
            counts.pending += pending;
            counts.delivered += delivered;
            counts.abandoned += abandoned;
            counts.missed += missed;
        }
        Ok(counts)
    }
}
