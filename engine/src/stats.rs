//! Hourly counts of attempts, written with the attempts so that charts never read those.

use std::{collections::BTreeMap, time::Duration};

use hookpost_model::*;

use crate::{
    Can, Engine, can,
    db::{Batch, Conn},
};

/// What one round adds. It is kept in key order, so that two processes' rounds cannot deadlock on these rows.
#[derive(Default)]
pub(crate) struct Tally(BTreeMap<(Timestamp, i64, i64), (i64, i64)>);

impl Tally {
    pub fn count(
        &mut self,
        app: AppId,
        endpoint: EndpointId,
        at: Timestamp,
        took: Duration,
        succeeded: bool,
    ) {
        for owner in [app.0, endpoint.0] {
            let key = (
                at.start_of_hour(),
                owner,
                Histogram::bucket_of(took.as_millis() as i64),
            );
            let (good, bad) = self.0.entry(key).or_default();
            *if succeeded { good } else { bad } += 1;
        }
    }

    pub async fn save(self, conn: Conn<'_>) -> sqlx::Result<()> {
        let rows = self
            .0
            .into_iter()
            .map(|((hour, owner, bucket), (good, bad))| row![hour, owner, bucket, good, bad]);
        let upsert = "INSERT INTO hourly_stats (hour, owner_id, bucket, succeeded, failed) SELECT * FROM batch WHERE TRUE
            ON CONFLICT (hour, owner_id, bucket) DO UPDATE
            SET succeeded = hourly_stats.succeeded + excluded.succeeded, failed = hourly_stats.failed + excluded.failed";
        Batch::of("hour, owner_id, bucket, succeeded, failed", rows)
            .run(upsert, conn)
            .await
            .map(drop)
    }
}

impl Engine {
    pub async fn stats(&self, can: &Can<can::Read>, filter: &StatsFilter) -> Result<Stats> {
        let owner = match filter.webhook_id {
            Some(id) => self.endpoint(can, id).await?.id.0,
            None => can.app().0,
        };
        // Steps from one hour that has rows to the next, and looks the owner up in each.
        let select = "WITH RECURSIVE hours (hour) AS (
                SELECT min(hour) FROM hourly_stats WHERE hour >= $2
                UNION ALL
                SELECT (SELECT min(hour) FROM hourly_stats WHERE hour > hours.hour) FROM hours WHERE hour < $3
            )
            SELECT s.hour, bucket, succeeded, failed FROM hours CROSS JOIN hourly_stats s
            WHERE s.hour = hours.hour AND s.owner_id = $1 AND hours.hour < $3";
        let since = filter.since.unwrap_or_default().start_of_hour();
        let until = filter.until.unwrap_or(Timestamp::from_millis(i64::MAX));
        let rows: Vec<(Timestamp, i64, i64, i64)> = sql!(select, owner, since, until)
            .all(self.db.read())
            .await?;

        let (mut hours, mut histogram) = (BTreeMap::new(), Histogram::default());
        for (hour, bucket, succeeded, failed) in rows {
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
        let (succeeded, failed) = hours.iter().fold((0, 0), |sum, hour| {
            (sum.0 + hour.succeeded, sum.1 + hour.failed)
        });
        let success_rate =
            (succeeded + failed > 0).then(|| succeeded as f64 / (succeeded + failed) as f64);
        Ok(Stats {
            succeeded,
            failed,
            success_rate,
            hours,
            latency_ms: histogram.latency(),
        })
    }
}
