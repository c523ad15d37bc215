use std::collections::BTreeMap;

use hookpost_model::{Histogram, HourStats, Result, Stats, StatsFilter};

use crate::{
    operations::{Readable, nouns::Statistics},
    store::{
        stats,
        stats::Hours,
        tally::{self},
    },
};

impl Statistics<'_> {
    pub async fn get(self, can: &Readable, filter: &StatsFilter) -> Result<Stats> {
        let owners = &match (filter.webhook_id, can.reach().listed()) {
            (Some(id), _) => vec![self.endpoints().get(can, id).await?.id.0],
            (None, Some(apps)) => apps.iter().map(|app| app.0).collect(),
            (None, None) => vec![tally::ALL_APPLICATIONS],
        };
        let mut hours = BTreeMap::new();
        let mut histogram = Histogram::default();
        for (hour, bucket, succeeded, failed) in
            stats::attempt_counts(&self.db, owners, Hours::of(filter)).await?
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
            deliveries: stats::delivery_counts(&self.db, owners, Hours::of(filter)).await?,
        })
    }
}
