//! The queue: the deliveries that are owed an attempt. Whoever changes it holds the application's
//! lock.

use std::collections::{BTreeMap, HashMap};

use hookpost_model::{DeliveryId, DeliveryStatus, EndpointId, EventId, Timestamp, Trigger};

use super::{
    deliveries::{self, STATUS},
    lane::Lane,
    lines::{LINE_OF_EVENT, PARKED},
};
use crate::db::{Batch, Conn, Dialect, Fetch, Records, Row};

table_row! {
    #[derive(Clone, sqlx::FromRow)]
    struct Queued in "queue" {
        delivery_id: DeliveryId,
        endpoint_id: EndpointId,
        event_id: EventId,
        size: i64,
        test: bool,
        status: DeliveryStatus,
        attempts: i64,
        step: i64,
        next_trigger: Trigger,
        due_at: Timestamp,
        resume_at: Option<Timestamp>,
        leased_at: Option<Timestamp>,
        tried_at: Option<Timestamp>,
        line: Option<String>,
        /// None beside a line means that it has yet to join that line.
        place: Option<i64>,
    }
}

impl Queued {
    /// A pending delivery that has never been tried.
    pub fn new(
        id: DeliveryId,
        endpoint: EndpointId,
        event: EventId,
        size: i64,
        trigger: Trigger,
        due_at: Timestamp,
    ) -> Self {
        Self {
            delivery_id: id,
            endpoint_id: endpoint,
            event_id: event,
            size,
            test: false,
            status: DeliveryStatus::Pending,
            attempts: 0,
            step: 0,
            next_trigger: trigger,
            due_at,
            resume_at: None,
            leased_at: None,
            tried_at: None,
            line: None,
            place: None,
        }
    }

    pub fn is_parked(&self) -> bool {
        self.due_at == PARKED
    }

    pub fn is_in_flight(&self, now: Timestamp) -> bool {
        self.leased_at.is_some() && self.due_at > now
    }
}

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

/// The right to record one attempt. It lapses when somebody else takes the delivery over.
#[derive(Clone, Copy)]
pub(crate) struct LeaseToken {
    pub delivery: DeliveryId,
    pub leased_at: Timestamp,
    pub attempts: i64,
}

/// The entries that were taken out of the queue, since their leases still stood.
pub(crate) struct Taken(HashMap<(DeliveryId, i64), DeliveryStatus>);

impl Taken {
    pub fn fetch(dialect: Dialect, leases: impl Iterator<Item = LeaseToken>) -> Fetch {
        // `IS TRUE` keeps PostgreSQL from making a join of the second condition.
        let delete = format!(
"DELETE FROM queue WHERE {}
                AND ((delivery_id, leased_at, attempts) IN (SELECT id, granted_at, made FROM batch)) IS TRUE
            RETURNING delivery_id, attempts, status",
dialect.in_batch("delivery_id"));
        let row = |lease: LeaseToken| [lease.delivery.0, lease.leased_at.millis(), lease.attempts];
        Fetch::new("id, granted_at, made", leases.flat_map(row), delete)
    }

    pub fn of(records: &Records) -> sqlx::Result<Self> {
        let entry = |(delivery, attempts, status)| ((delivery, attempts), status);
        Ok(Self(records.decode()?.into_iter().map(entry).collect()))
    }

    /// The status that the delivery has now: a probe's may have been replayed meanwhile.
    pub fn status_under(&self, lease: LeaseToken) -> Option<DeliveryStatus> {
        self.0.get(&(lease.delivery, lease.attempts)).copied()
    }
}

/// Which entries of a lane to read.
pub(crate) struct QueueRange {
    pub endpoint: EndpointId,
    /// Nothing is due earlier. Starting here skips the dead rows that PostgreSQL keeps.
    pub from: Timestamp,
    pub at_least: usize,
}

/// Each lane's next entries in order, due or not, but none that is parked.
pub(crate) async fn fronts(
    mut conn: Conn<'_>,
    fronts: Vec<QueueRange>,
) -> sqlx::Result<HashMap<EndpointId, Vec<Queued>>> {
    let front_of_lane = format!(
        "FROM queue WHERE endpoint_id = batch.lane AND due_at >= batch.due AND due_at < {}
        ORDER BY due_at, {} LIMIT",
        PARKED.millis(),
        conn.dialect().list_key("delivery_id")
    );
    let columns = Queued::COLUMNS.join(", ");
    let mut statements = BTreeMap::new();
    for front in fronts {
        let select = match conn.dialect() {
            Dialect::Postgres => {
                format!(
                    "SELECT q.* FROM batch, LATERAL (SELECT {columns} {front_of_lane} batch.most) q"
                )
            }
            // It takes no `LIMIT` from the outer row, so lanes that want about as many share one.
            Dialect::Sqlite => format!(
                "SELECT {columns} FROM batch CROSS JOIN queue WHERE delivery_id IN (SELECT delivery_id {front_of_lane} {})",
                (front.at_least - 1).next_power_of_two() + 1
            ),
        };
        let lanes = statements
            .entry(select)
            .or_insert_with(|| Batch::new("lane, due, most"));
        lanes.push(row![front.endpoint, front.from, front.at_least as i64]);
    }
    let mut queues = HashMap::<_, Vec<Queued>>::new();
    for (select, lanes) in statements {
        for entry in lanes.all::<Queued>(&select, conn.again()).await? {
            queues.entry(entry.endpoint_id).or_default().push(entry);
        }
    }
    for queue in queues.values_mut() {
        queue.sort_unstable_by_key(|entry| (entry.due_at, entry.delivery_id));
    }
    Ok(queues)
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
            WHERE (SELECT 1 FROM queue WHERE delivery_id = lost.id) IS NULL AND COALESCE(
                (SELECT error FROM attempts WHERE delivery_id = lost.id ORDER BY number DESC LIMIT 1), ''
            ) NOT IN ('template', 'erased')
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
