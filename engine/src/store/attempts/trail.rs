//! The attempts of applications that somebody follows. An index of all attempts by time would slow every delivery.
//!
//! Commits do not come in the order of any clock, so readers number what has been committed, batch by batch.

use hookpost_model::{AppId, DeliveryId, EndedAttempt, Timestamp};

use super::AttemptRow;
use crate::db::Conn;

const BATCH_ROWS: i64 = 1000;
const BATCHES_KEPT: i64 = 2000;

table_row! {
    struct TrailRow in "attempt_trail" {
        application_id: AppId,
        batch: i64,
        delivery_id: DeliveryId,
        number: i64,
    }
}

impl TrailRow {
    pub fn of(application_id: AppId, attempt: &AttemptRow) -> Self {
        Self {
            application_id,
            batch: 0,
            delivery_id: attempt.delivery_id,
            number: attempt.number,
        }
    }
}

#[derive(sqlx_macros::FromRow)]
pub(crate) struct Trail {
    app: AppId,
    pub followed_until: Option<Timestamp>,
    pub last_batch: i64,
    pub has_news: bool,
}

impl Trail {
    pub async fn of(conn: Conn<'_>, app: AppId) -> sqlx::Result<Option<Self>> {
        let select = "SELECT id AS app, followed_until, last_trail_batch AS last_batch,
            EXISTS (SELECT 1 FROM attempt_trail WHERE application_id = $1 AND batch = 0) AS has_news FROM applications WHERE id = $1";
        sql!(select, app).optional(conn).await
    }

    pub fn has_all_after(&self, batch: i64) -> bool {
        (self.last_batch - BATCHES_KEPT..=self.last_batch).contains(&batch)
    }

    /// Keeps it followed, and makes a batch of what is new. Hold the application's lock.
    pub async fn advance(&mut self, mut conn: Conn<'_>, until: Timestamp) -> sqlx::Result<()> {
        if self.followed_until.replace(until).is_none() {
            // No cursor from before the gap goes on.
            self.last_batch += BATCHES_KEPT + 1;
        } else if self.has_news {
            self.last_batch += 1;
            let take = "UPDATE attempt_trail SET batch = $2 WHERE application_id = $1 AND batch = 0 AND (delivery_id, number) IN
                (SELECT delivery_id, number FROM attempt_trail WHERE application_id = $1 AND batch = 0 ORDER BY delivery_id, number LIMIT $3)";
            sql!(take, self.app, self.last_batch, BATCH_ROWS)
                .run(conn.again())
                .await?;
            let forget =
                "DELETE FROM attempt_trail WHERE application_id = $1 AND batch BETWEEN 1 AND $2";
            sql!(forget, self.app, self.last_batch - BATCHES_KEPT)
                .run(conn.again())
                .await?;
        }
        let keep =
            "UPDATE applications SET followed_until = $2, last_trail_batch = $3 WHERE id = $1";
        sql!(keep, self.app, until, self.last_batch)
            .run(conn)
            .await
            .map(drop)
    }

    /// Some whole batches after this one, and the last of those. What has been erased since is left out.
    pub async fn after(
        &self,
        mut conn: Conn<'_>,
        batch: i64,
    ) -> sqlx::Result<(Vec<EndedAttempt>, i64)> {
        let reach = "SELECT COALESCE(max(batch), $3) FROM
            (SELECT batch FROM attempt_trail WHERE application_id = $1 AND batch > $2 AND batch <= $3 ORDER BY batch LIMIT $4) AS next";
        let last: i64 = sql!(reach, self.app, batch, self.last_batch, BATCH_ROWS)
            .value(conn.again())
            .await?;
        let (of_attempt, of_delivery, of_event) = (
            "a.delivery_id = t.delivery_id AND a.number = t.number",
            "d.id = t.delivery_id",
            "e.id = d.event_id",
        );
        let [attempts, deliveries, events] = [
            ("attempts", "a", of_attempt),
            ("deliveries", "d", of_delivery),
            ("events", "e", of_event),
        ]
        .map(|(table, name, key)| conn.dialect().looked_up(table, name, key));
        let select = format!(
            "SELECT a.delivery_id, d.event_id, e.event_type, d.endpoint_id AS webhook_id, a.number, a.triggered_by AS trigger,
                a.started_at, a.duration_ms, a.url, a.response_code, a.error, a.error_detail
            FROM attempt_trail t CROSS JOIN {attempts} CROSS JOIN {deliveries} CROSS JOIN {events}
            WHERE t.application_id = $1 AND t.batch > $2 AND t.batch <= $3 AND {of_attempt} AND {of_delivery} AND {of_event}
            ORDER BY a.started_at + a.duration_ms, a.delivery_id, a.number"
        );
        Ok((sql!(select, self.app, batch, last).all(conn).await?, last))
    }
}

pub(crate) async fn deserted(conn: Conn<'_>, now: Timestamp) -> sqlx::Result<Vec<AppId>> {
    sql!("SELECT id FROM applications WHERE followed_until < $1", now)
        .column(conn)
        .await
}

/// Says whether it was still deserted.
pub(crate) async fn end(mut conn: Conn<'_>, app: AppId, now: Timestamp) -> sqlx::Result<bool> {
    let ended = sql!(
        "UPDATE applications SET followed_until = NULL WHERE id = $1 AND followed_until < $2",
        app,
        now
    )
    .run(conn.again())
    .await?;
    if ended > 0 {
        sql!("DELETE FROM attempt_trail WHERE application_id = $1", app)
            .run(conn)
            .await?;
    }
    Ok(ended > 0)
}
