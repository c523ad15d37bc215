//! The queue: the deliveries that are owed an attempt. Whoever changes it holds the application's
//! lock.

use hookpost_model::{AppId, DeliveryId, EndpointId, Timestamp, UNFIT_ADVICE};

pub(crate) use super::queue_entry::{LeaseRow, Queued, State};
use super::{
    deliveries::{self, STATUS},
    lane::Lane,
    lines::LINE_OF_EVENT,
};
use crate::{
    db::{Batch, Conn},
    store::queue_entry::PARKED,
};

/// The entries of these deliveries, oldest event first. One that is not in the queue gets the entry
/// that would put it there now, with the status it has. None of them can be deleted until the
/// transaction ends.
pub(crate) async fn entries_for(
    conn: Conn<'_>,
    deliveries: impl IntoIterator<Item = DeliveryId>,
    now: Timestamp,
) -> sqlx::Result<Vec<Queued>> {
    let dialect = conn.dialect();
    let select = format!(
        "SELECT d.id AS delivery_id, d.endpoint_id, d.event_id, d.test, {STATUS} AS status,
            COALESCE((SELECT size FROM events WHERE id = d.event_id), 0) AS size,
            COALESCE((SELECT max(number) FROM attempts WHERE delivery_id = d.id), 0) AS attempts,
            COALESCE(q.step, 0) AS step, COALESCE(q.next_trigger, 'replay') AS next_trigger,
            COALESCE(q.due_at, (SELECT min(now) FROM batch)) AS due_at, q.resume_at, q.leased_at,
            COALESCE(q.tried_at, d.tried_at) AS tried_at, q.place,
            COALESCE(q.is_uncounted, d.is_uncounted) AS is_uncounted, q.replayed_after,
            CASE WHEN q.delivery_id IS NOT NULL THEN q.line
                WHEN NOT d.test AND (SELECT ordered FROM lanes WHERE endpoint_id = d.endpoint_id)
                THEN (SELECT {LINE_OF_EVENT} FROM events e WHERE e.id = d.event_id) END AS line
        FROM deliveries d {} WHERE {} {}",
        deliveries::with_entry(dialect),
        dialect.in_batch("d.id"),
        dialect.keeping("d")
    );
    let ids = Batch::of("id, now", deliveries.into_iter().map(|id| row![id, now]));
    let mut entries: Vec<Queued> = ids.all(&select, conn).await?;
    entries.sort_unstable_by_key(|entry| entry.event_id);
    Ok(entries)
}

/// What a probe should send, among the oldest lost deliveries and the pending ones due first. At an
/// ordered endpoint only the head of a line will do.
pub(crate) async fn least_recently_tried(
    mut conn: Conn<'_>,
    lane: &Lane,
    now: Timestamp,
) -> sqlx::Result<Option<Queued>> {
    const CONSIDERED: i64 = 500;
    let lost = deliveries::lost(conn.dialect());
    let select = |direction: &str| {
        format!(
        "SELECT id FROM (
            SELECT * FROM (
                SELECT id, tried_at FROM {lost} AND endpoint_id = $1
                ORDER BY event_id {direction} LIMIT $2
            ) AS lost
            WHERE (SELECT 1 FROM queue WHERE delivery_id = lost.id) IS NULL AND NOT COALESCE((
                SELECT error IN ('template', 'erased') OR (error = 'rejected' AND error_detail LIKE '%{UNFIT_ADVICE}')
                FROM attempts WHERE delivery_id = lost.id ORDER BY number DESC LIMIT 1
            ), FALSE)
            UNION ALL
            SELECT delivery_id, tried_at FROM (
                SELECT * FROM queue WHERE endpoint_id = $1 AND due_at < $3 ORDER BY due_at LIMIT $4
            ) AS owed
            WHERE status <> 'delivered' AND NOT test AND (leased_at IS NULL OR due_at <= $5)
        ) AS undelivered ORDER BY COALESCE(tried_at, 0), id LIMIT 1"
    )
    };
    let lost_considered = if lane.ordered { 0 } else { CONSIDERED };
    // The oldest may all have failed on a template, which says nothing of the newest.
    for direction in ["ASC", "DESC"] {
        let chosen = sql!(
            select(direction),
            lane.endpoint_id,
            lost_considered,
            PARKED,
            CONSIDERED,
            now
        )
        .column(conn.again())
        .await?;
        if !chosen.is_empty() {
            return Ok(entries_for(conn, chosen, now).await?.pop());
        }
    }
    Ok(None)
}

/// Counts a lane's entries that are due, up to `most`.
pub(crate) async fn count_due(
    conn: Conn<'_>,
    endpoint: EndpointId,
    now: Timestamp,
    most: i64,
) -> sqlx::Result<i64> {
    let due = "SELECT 1 FROM queue WHERE endpoint_id = $1 AND due_at <= $2 LIMIT $3";
    sql!(due, endpoint, now, most)
        .inside("SELECT count(*)")
        .value(conn)
        .await
}

/// Counts a lane's pending deliveries of the events before this one, tests aside.
pub(crate) async fn count_pending(
    conn: Conn<'_>,
    endpoint: EndpointId,
    before_event: i64,
) -> sqlx::Result<i64> {
    let select = "SELECT count(*) FROM queue WHERE endpoint_id = $1 AND event_id < $2 AND status = 'pending' AND NOT test";
    sql!(select, endpoint, before_event).value(conn).await
}

/// The leases that ran out within this time, and that lanes with a backlog have yet to come to.
pub(crate) async fn lapsed_leases(
    conn: Conn<'_>,
    after: Timestamp,
    until: Timestamp,
) -> sqlx::Result<Vec<(AppId, EndpointId, DeliveryId)>> {
    let select = "SELECT l.application_id, l.endpoint_id, q.delivery_id FROM lanes l CROSS JOIN queue q
        WHERE l.next_due <= $2 AND q.endpoint_id = l.endpoint_id AND q.due_at > $1 AND q.due_at <= $2
        AND q.leased_at IS NOT NULL";
    sql!(select, after, until).all(conn).await
}

/// Selects the ids of a lane's deliveries that are due last. Those are retries, if it has any.
pub(crate) fn due_last(endpoint: &str, most: usize) -> String {
    format!(
        "SELECT delivery_id FROM queue WHERE endpoint_id = {endpoint} AND due_at < {} ORDER BY due_at DESC LIMIT {most}",
        PARKED.millis()
    )
}
