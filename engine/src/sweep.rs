//! The sweep: deleting what has expired or lost its owner, in transactions small enough to go unnoticed.

use std::time::{Duration, Instant};

use hookpost_model::{DAY, Result, first_id_at};

use crate::{
    Engine,
    db::{Conn, Query},
    events::{self, Doomed},
};

/// Audit entries and statistics name no subject, so they outlive events.
const HISTORY: Duration = DAY.saturating_mul(400);
const ROWS_AT_ONCE: i64 = 1000;

enum Chore {
    Events(Doomed),
    DeliveriesOf(i64),
    /// A `DELETE` of a bounded number of rows.
    Rows(Query),
}

impl Chore {
    /// Rows of `table` whose `column` is below `limit`. `key` identifies a row.
    fn below(table: &str, key: &str, column: &str, limit: i64) -> Self {
        let some = format!("SELECT {key} FROM {table} WHERE {column} < $1 LIMIT {ROWS_AT_ONCE}");
        Self::Rows(sql!(
            format!("DELETE FROM {table} WHERE ({key}) IN ({some})"),
            limit
        ))
    }

    async fn delete_some(&self, mut conn: Conn<'_>) -> sqlx::Result<i64> {
        match self {
            Self::Events(doomed) => events::delete_some(conn, doomed).await,
            Self::Rows(delete) => delete.clone().run(conn).await,
            Self::DeliveriesOf(endpoint) => {
                let select = sql!(
                    "SELECT id FROM deliveries WHERE endpoint_id = $1 LIMIT $2",
                    *endpoint,
                    ROWS_AT_ONCE
                );
                let deliveries = select.all(conn.again()).await?;
                events::delete_deliveries(conn, &deliveries).await?;
                Ok(deliveries.len() as i64)
            }
        }
    }
}

impl Engine {
    pub(crate) fn sweep_interval(&self) -> Duration {
        (self.config.retention / 4).clamp(Duration::from_millis(250), Duration::from_secs(30))
    }

    pub(crate) async fn sweep(&self) -> Result<()> {
        let now = self.now();
        let purges: Vec<(i64, bool)> = sql!("SELECT owner_id, is_application FROM purges")
            .all(self.db.read())
            .await?;
        let mut chores = Vec::new();
        for (owner, is_application) in purges {
            let its_events = Chore::Events(Doomed::with("e.application_id = ?", owner));
            chores.push(if is_application {
                its_events
            } else {
                Chore::DeliveriesOf(owner)
            });
            chores.push(Chore::Rows(sql!(
                "DELETE FROM purges WHERE owner_id = $1",
                owner
            )));
        }
        let first_kept = first_id_at(now - self.config.retention + Duration::from_millis(1));
        chores.extend([
            Chore::Events(Doomed::with("e.id < ?", first_kept)),
            Chore::below("audit", "id", "id", first_id_at(now - HISTORY)),
            Chore::below(
                "hourly_stats",
                "hour, owner_id, bucket",
                "hour",
                (now - HISTORY).millis(),
            ),
            Chore::below("tokens", "digest", "expires_at", now.millis()),
            Chore::below("throttles", "digest", "expires_at", now.millis()),
        ]);
        for chore in chores {
            while self.sweep_some(&chore).await? {}
        }
        Ok(())
    }

    async fn sweep_some(&self, chore: &Chore) -> sqlx::Result<bool> {
        let mut tx = self.db.write().await?;
        let started = Instant::now();
        let deleted = chore.delete_some(tx.conn()).await?;
        tx.commit().await?;
        if deleted > 1 {
            // Leaves the store to deliveries at least half of the time.
            tokio::time::sleep(started.elapsed()).await;
        }
        Ok(deleted > 0)
    }
}
