//! A delivery's history. Its row changes only when it is lost or sent again: whether it is pending
//! is in the queue, and how its last attempt went is in that attempt.

use hookpost_model::{
    AppId, Delivery, DeliveryId, DeliveryStatus, EndpointId, EventId, Problem, Result, Timestamp,
    views::LoggedDelivery,
};

use super::lines::{self};
use crate::{
    db::{Batch, Conn, Dialect, Query},
    store::queue_entry::PARKED,
};

/// A delivery's status, from `deliveries d` and `queue q`.
pub(crate) const STATUS: &str = "COALESCE(q.status, d.loss, 'delivered')";

/// Of a row of `deliveries`: its endpoint's filter could not decide. Nothing else is abandoned
/// before a try, unless somebody gives it up.
pub(crate) fn is_undecided(table: &str) -> String {
    format!(
        "(COALESCE({table}.loss, '') = 'abandoned' AND {table}.tried_at IS NULL AND NOT {table}.given_up)"
    )
}

table_row! {
    struct DeliveryRow in "deliveries" {
        pub id: DeliveryId,
        pub application_id: AppId,
        pub endpoint_id: EndpointId,
        pub event_id: EventId,
        pub test: bool,
        pub loss: Option<DeliveryStatus>,
        pub tried_at: Option<Timestamp>,
        pub given_up: bool,
        /// It was given up before usage had counted it.
        pub is_uncounted: bool,
    }
}

/// The text of a `SELECT` of [`hookpost_model::views::LoggedDelivery`], up to where further
/// conditions go. `tables` joins `deliveries d` and `events e`, in the order to read them.
///
/// The deliveries of a deleted endpoint drop out of the join.
pub(crate) fn logged_from(dialect: Dialect, tables: &str) -> String {
    let queue = with_entry(dialect);
    let parked = PARKED.millis();
    let head = lines::head_of("q.endpoint_id", "q.line");
    format!(
        "SELECT d.id, d.application_id, d.event_id, e.event_type, d.endpoint_id AS webhook_id, {STATUS} AS status,
            COALESCE(a.number, 0) AS attempts, a.response_code, a.error, d.test, d.given_up,
            CASE WHEN q.status = 'pending' AND q.due_at < {parked} THEN COALESCE(q.leased_at, q.due_at) END AS next_retry_at,
            CASE WHEN q.due_at = {parked} THEN {head} END AS waiting_for,
            a.started_at AS last_attempt_at, d.id >> 21 AS created_at,
            CASE WHEN a.error IS NOT NULL AND {STATUS} = 'delivered'
                THEN (SELECT url FROM attempts WHERE delivery_id = d.id AND error IS NULL ORDER BY number DESC LIMIT 1)
                ELSE a.url END AS sent_to,
            w.url, w.description, l.off_reason IS NULL AS endpoint_active, l.held_until, e.subject,
            l.ordered AS endpoint_ordered, q.leased_at IS NOT NULL AS is_in_flight
        FROM {tables}
            {queue}
            LEFT JOIN attempts a ON a.delivery_id = d.id
                AND a.number = (SELECT max(number) FROM attempts WHERE delivery_id = d.id)
            CROSS JOIN endpoints w CROSS JOIN lanes l
        WHERE e.id = d.event_id AND w.id = d.endpoint_id AND l.endpoint_id = w.id"
    )
}

/// Selects deliveries by conditions on `deliveries d`.
pub(crate) fn logged(dialect: Dialect) -> Query {
    sql!(logged_from(dialect, "deliveries d CROSS JOIN events e"))
}

/// Joins `queue q` to `deliveries d`. A queue that has just drained looks empty to the planner, and
/// yet is slow to read whole.
pub(crate) fn with_entry(dialect: Dialect) -> String {
    let condition = "q.delivery_id = d.id";
    format!(
        "LEFT JOIN {} ON {condition}",
        dialect.looked_up("queue", "q", condition)
    )
}

/// A condition: `deliveries d` belongs to `events e`.
pub(crate) fn of_event(dialect: Dialect) -> String {
    format!(
        "d.application_id = e.application_id AND {} = e.id",
        dialect.list_key("d.event_id")
    )
}

/// `deliveries d`, to join after `events e` under the condition [`of_event`].
pub(crate) fn of_each_event(dialect: Dialect) -> String {
    dialect.looked_up("deliveries", "d", &of_event(dialect))
}

/// What follows `FROM` to select what is lost, up to where further conditions go. What was given up
/// is not, and neither is what the endpoint may not have wanted.
pub(crate) fn lost(dialect: Dialect) -> String {
    format!(
        "{} AND NOT given_up AND NOT {}",
        undelivered(dialect),
        is_undecided("deliveries")
    )
}

/// The same, for all that was abandoned or missed.
pub(crate) fn undelivered(dialect: Dialect) -> String {
    format!(
        "deliveries {} WHERE loss IS NOT NULL AND NOT test",
        dialect.through("deliveries_lost")
    )
}

pub(crate) async fn find(conn: Conn<'_>, app: AppId, id: DeliveryId) -> Result<LoggedDelivery> {
    let select = logged(conn.dialect())
        .with("AND d.id = ?", id)
        .with("AND d.application_id + 0 = ?", app);
    select
        .optional(conn)
        .await?
        .ok_or_else(|| Problem::not_found("delivery"))
}

pub(crate) async fn among(
    conn: Conn<'_>,
    app: AppId,
    ids: &[DeliveryId],
) -> sqlx::Result<Vec<LoggedDelivery>> {
    let select = logged_from(
        conn.dialect(),
        "batch CROSS JOIN deliveries d CROSS JOIN events e",
    );
    let select = format!("{select} AND d.id = batch.id AND d.application_id + 0 = batch.app");
    Batch::of("id, app", ids.iter().map(|id| row![*id, app]))
        .all(&select, conn)
        .await
}

pub(crate) async fn of_one_event(
    conn: Conn<'_>,
    event: EventId,
) -> sqlx::Result<Vec<LoggedDelivery>> {
    let dialect = conn.dialect();
    let select = sql!(logged_from(
        dialect,
        &format!("events e CROSS JOIN {}", of_each_event(dialect))
    ));
    select
        .then("AND")
        .then(&of_event(dialect))
        .with("AND e.id = ? ORDER BY d.id", event)
        .all(conn)
        .await
}

pub(crate) async fn of_event_to(
    conn: Conn<'_>,
    endpoint: EndpointId,
    event: Option<EventId>,
) -> sqlx::Result<Option<Delivery>> {
    logged(conn.dialect())
        .with("AND d.endpoint_id = ?", endpoint)
        .with("AND d.event_id = ?", event)
        .optional(conn)
        .await
}
