//! Deleting what has expired, in transactions small enough to go unnoticed.

use std::time::{Duration, Instant};

use hookpost_model::{EventId, Result, first_id_at};
use metrics::counter;

use super::Chores;
use crate::{
    db::{Contention, Lock},
    store::{
        expiries, feed,
        removal::{EventSelection, Portion, Removal},
        retention,
        retention::ROWS_AT_ONCE,
    },
};

/// Twice the rows that a round can store, so that deleting wins even if the two take turns.
const MOST_PORTIONS: i64 = 16;

impl Chores {
    pub(super) fn sweep_interval(&self) -> Duration {
        (self.process.config.retention / 4)
            .clamp(Duration::from_millis(250), Duration::from_secs(30))
    }

    pub(super) async fn sweep(&self, contention: Contention) -> Result<()> {
        self.expire_events(contention).await?;
        // Alerts cannot be stored on a full disk, where the rest of this is needed most.
        let reported = self.report_expiries().await;
        for delete in retention::deletions(self.process.now(), self.process.config.retention) {
            while let Some(mut tx) = self
                .process
                .db
                .write_or_skip(Lock::Retention, contention)
                .await?
            {
                let deleted = delete.clone().run(tx.conn()).await?;
                tx.commit().await?;
                if deleted < ROWS_AT_ONCE {
                    break;
                }
            }
        }
        while self.process.db.shrink().await? {}
        reported
    }

    /// It leaves the store to deliveries half of the time, unless events then expire faster than
    /// they are deleted.
    async fn expire_events(&self, contention: Contention) -> sqlx::Result<()> {
        let process = &self.process;
        let first_kept =
            first_id_at(process.now() - process.config.retention + Duration::from_millis(1));
        let mut after = EventId(0);
        let mut portions = 1;
        let mut last_age = Duration::MAX;
        while let Some(mut tx) = process
            .db
            .write_or_skip(Lock::Retention, contention)
            .await?
        {
            let started = Instant::now();
            let expired = EventSelection::start()
                .with("e.id < ?", first_kept)
                .with("AND e.id > ? ORDER BY e.id", after);
            let progress = Removal::Events(EventSelection(expired))
                .step(
                    &mut tx,
                    Portion::of(portions, &process.db),
                    process.new_id(),
                    process.now(),
                )
                .await?;
            feed::raise_horizons(tx.conn(), progress.newest_in_feed).await?;
            let undelivered =
                expiries::add(tx.conn(), &progress.undelivered, process.now()).await?;
            tx.commit().await?;
            counter!("hookpost_deliveries_expired_total").increment(undelivered as u64);
            let Some(newest) = progress.newest_event else {
                break;
            };
            let age = process.now().since(newest.created_at());
            portions = if age > last_age {
                portions * 2
            } else {
                portions - 1
            }
            .clamp(1, MOST_PORTIONS);
            if portions == 1 {
                tokio::time::sleep(started.elapsed()).await;
            }
            after = newest;
            last_age = age;
        }
        Ok(())
    }
}
