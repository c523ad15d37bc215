//! Deleting what has expired, in transactions small enough to go unnoticed.

use crate::store::{expiries, feed, removal::Portion};
use metrics::counter;
use std::time::{Duration, Instant};

use hookpost_model::{DAY, EventId, HOUR, Result, first_id_at};

use super::Chores;
use crate::{
    db::{Contention, Lock, Query},
    store::removal::{EventSelection, Removal},
};

/// Audit entries and statistics name no subject, so they outlive events.
const HISTORY: Duration = DAY.saturating_mul(400);
const ROWS_AT_ONCE: i64 = 1000;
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
        for delete in self.other_deletions() {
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

    fn other_deletions(&self) -> Vec<Query> {
        let now = self.process.now();
        // The counts of deliveries must outlast the deliveries.
        let counted_since = now - HISTORY.max(self.process.config.retention + DAY);
        // An attempt that was in flight may have used a template just after it was replaced.
        let used_since = now - self.process.config.retention - HOUR;
        let erased = "DELETE FROM tasks WHERE kind = 'erased' AND owner_id < $1";
        vec![
            below("audit", "id", "id", first_id_at(now - HISTORY)),
            below(
                "hourly_stats",
                "hour, owner_id, bucket",
                "hour",
                (now - HISTORY).millis(),
            ),
            below(
                "hourly_deliveries",
                "hour, owner_id",
                "hour",
                counted_since.millis(),
            ),
            below("templates", "id", "replaced_at", used_since.millis()),
            below(
                "tokens",
                "digest",
                "expires_at",
                (now - hookpost_model::limits::WAY_BACK).millis(),
            ),
            below("throttles", "digest", "expires_at", now.millis()),
            below("answers", "digest", "expires_at", now.millis()),
            below("processes", "id", "seen_at", (now - HOUR).millis()),
            sql!(erased, first_id_at(now - DAY)),
        ]
    }
}

/// Deletes some rows of `table` whose `column` is below `limit`. `key` identifies a row.
fn below(table: &str, key: &str, column: &str, limit: i64) -> Query {
    let some = format!("SELECT {key} FROM {table} WHERE {column} < $1 LIMIT {ROWS_AT_ONCE}");
    sql!(
        format!("DELETE FROM {table} WHERE ({key}) IN ({some}) AND {column} < $1"),
        limit
    )
}
