//! The deliveries that retention has taken undelivered, counted by endpoint until it has taken none
//! for a day.

use hookpost_model::DAY;
use std::collections::BTreeMap;

use hookpost_model::{AppId, EndpointId, Timestamp};

use crate::db::{Batch, Conn};

/// How many the endpoint `l.endpoint_id` has lost.
pub(crate) const TOTAL: &str =
    "COALESCE((SELECT total FROM expiries WHERE endpoint_id = l.endpoint_id), 0)";

/// An alert that is being raised.
#[derive(sqlx_macros::FromRow)]
pub(crate) struct Expiry {
    pub endpoint_id: EndpointId,
    pub application_id: AppId,
    pub count: i64,
    /// When the next may be, which tells this one from the endpoint's others.
    pub due_at: Timestamp,
}

/// Returns how many of them belong to endpoints that still exist.
pub(crate) async fn add(
    mut conn: Conn<'_>,
    counts: &BTreeMap<EndpointId, i64>,
    now: Timestamp,
) -> sqlx::Result<i64> {
    let upsert = "INSERT INTO expiries (endpoint_id, total, last_at, untold, telling, due_at)
        SELECT lane, expired, due, expired, 0, due FROM batch WHERE (SELECT 1 FROM endpoints WHERE id = lane) IS NOT NULL
        ON CONFLICT (endpoint_id) DO UPDATE SET untold = expiries.untold + excluded.untold,
            total = expiries.total + excluded.total, last_at = excluded.last_at
        RETURNING endpoint_id";
    let rows = Vec::from_iter(
        counts
            .iter()
            .map(|(endpoint, count)| row![*endpoint, *count, now]),
    );
    let existing: Vec<(EndpointId,)> = Batch::of("lane, expired, due", rows)
        .all(upsert, conn.again())
        .await?;
    Ok(existing.iter().map(|(endpoint,)| counts[endpoint]).sum())
}

pub(crate) async fn has_due(conn: Conn<'_>, now: Timestamp) -> sqlx::Result<bool> {
    sql!(
        "SELECT 1 FROM expiries WHERE telling > 0 OR (untold > 0 AND due_at <= $1) OR last_at <= $2", now, now - DAY
    )
    .finds_a_row(conn)
    .await
}

/// Fixes the count of each alert that is due, and gives those that have yet to be raised. One whose
/// process dies is given again, unchanged.
pub(crate) async fn begin_telling(
    mut conn: Conn<'_>,
    now: Timestamp,
    next_due_at: Timestamp,
) -> sqlx::Result<Vec<Expiry>> {
    let quiet = "DELETE FROM expiries WHERE telling = 0 AND untold = 0 AND last_at <= $1";
    sql!(quiet, now - DAY).run(conn.again()).await?;
    let fix = "UPDATE expiries SET telling = untold, untold = 0, due_at = $2 WHERE telling = 0 AND untold > 0 AND due_at <= $1";
    sql!(fix, now, next_due_at).run(conn.again()).await?;
    let select = "SELECT endpoint_id, application_id, telling AS count, due_at
        FROM expiries CROSS JOIN endpoints WHERE telling > 0 AND id = endpoint_id";
    sql!(select).all(conn).await
}

/// Says whether no other process has done so first.
pub(crate) async fn end_telling(conn: Conn<'_>, told: &Expiry) -> sqlx::Result<bool> {
    let update =
        "UPDATE expiries SET telling = 0 WHERE endpoint_id = $1 AND due_at = $2 AND telling > 0";
    Ok(sql!(update, told.endpoint_id, told.due_at)
        .run(conn)
        .await?
        > 0)
}
