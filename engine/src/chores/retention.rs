//! Deleting what has expired, in transactions small enough to go unnoticed.

use crate::store::{attempts::trail, instance::Outdated};
use std::time::{Duration, Instant};

use hookpost_model::{AppId, EventId, Result};
use metrics::counter;

use super::Chores;
use crate::{
    db::{Contention, Lock, Tx},
    store::{
        body_expiries, expiries, feed,
        removal::{EventSelection, Portion, Progress, Removal},
        retention,
        retention::ROWS_AT_ONCE,
    },
};

/// Twice the rows that a round can store, so that deleting wins even if the two take turns.
const MOST_PORTIONS: i64 = 16;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(250);
pub(super) const LONGEST_INTERVAL: Duration = Duration::from_secs(30);

impl Chores {
    /// It follows the shortest retention.
    pub(super) async fn sweep_interval(&self) -> Result<Duration> {
        let retention =
            retention::range(self.process.db.read(), self.process.config.retention).await?;
        Ok((*retention.start() / 4).clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL))
    }

    pub(super) async fn sweep(&self, contention: Contention) -> Result<()> {
        let retention =
            retention::range(self.process.db.read(), self.process.config.retention).await?;
        self.expire_oldest(contention).await?;
        if retention.start() < retention.end() {
            self.expire_by_application(contention).await?;
        }
        self.expire_bodies(contention).await?;
        self.end_deserted_trails().await?;
        // Alerts cannot be stored on a full disk, where the rest of this is needed most.
        let reported = self.report_expiries().await;
        for delete in retention::deletions(self.process.now(), *retention.end()) {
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

    /// Deletes what no application keeps. It leaves the store to deliveries half of the time, unless
    /// events then expire faster than they are deleted.
    async fn expire_oldest(&self, contention: Contention) -> sqlx::Result<()> {
        let (process, began_at) = (&self.process, self.process.now());
        let mut after = EventId(0);
        let mut portions = 1;
        let mut last_age = Duration::MAX;
        while let Some(mut tx) = process
            .db
            .write_or_skip(Lock::Retention, contention)
            .await?
        {
            let started = Instant::now();
            // Read for each step, so that a longer retention saves what a long sweep has not reached.
            let longest = *retention::range(tx.conn(), process.config.retention)
                .await?
                .end();
            let progress = self
                .expire(
                    tx,
                    retention::events_past(longest, began_at, after),
                    portions,
                )
                .await?;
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

    /// The longer it has taken, the more of the store's time it takes.
    async fn expire_by_application(&self, contention: Contention) -> Result<()> {
        let (process, began_at, began) = (&self.process, self.process.now(), Instant::now());
        let interval = self.sweep_interval().await?;
        let mut from = AppId(0);
        while let Some(tx) = process
            .db
            .write_or_skip(Lock::Retention, contention)
            .await?
        {
            let started = Instant::now();
            let portions = MOST_PORTIONS.min(1 + began.elapsed().div_duration_f64(interval) as i64);
            let expired = retention::events_past_their_own(
                process.db.dialect(),
                process.config.retention,
                began_at,
                from,
            );
            let Some(last) = self.expire(tx, expired, portions).await?.last_application else {
                break;
            };
            if portions == 1 {
                tokio::time::sleep(started.elapsed()).await;
            }
            from = last;
        }
        Ok(())
    }

    async fn expire(
        &self,
        mut tx: Tx,
        expired: EventSelection,
        portions: i64,
    ) -> sqlx::Result<Progress> {
        let process = &self.process;
        let portion = Portion::of(portions, &process.db);
        let mut progress = Removal::Events(expired)
            .step(&mut tx, portion, process.new_id(), process.now())
            .await?;
        feed::raise_horizons(tx.conn(), std::mem::take(&mut progress.newest_in_feed)).await?;
        let undelivered = expiries::add(tx.conn(), &progress.undelivered, process.now()).await?;
        tx.commit().await?;
        counter!("hookpost_deliveries_expired_total").increment(undelivered as u64);
        Ok(progress)
    }

    async fn end_deserted_trails(&self) -> sqlx::Result<()> {
        let (db, now) = (&self.process.db, self.process.now());
        for app in trail::deserted(db.read(), now).await? {
            let mut tx = db.write(Lock::Application(app)).await?;
            if trail::end(tx.conn(), app, now).await? {
                Outdated::Application(app).announce(tx.conn()).await?;
            }
            tx.commit().await?;
            self.dispatcher.note_change();
        }
        Ok(())
    }

    async fn expire_bodies(&self, contention: Contention) -> sqlx::Result<()> {
        let (db, now) = (&self.process.db, self.process.now());
        while body_expiries::has_due(db.read(), now).await?
            && let Some(mut tx) = db.write_or_skip(Lock::Retention, contention).await?
        {
            body_expiries::empty_some(tx.conn(), now).await?;
            tx.commit().await?;
        }
        Ok(())
    }
}
