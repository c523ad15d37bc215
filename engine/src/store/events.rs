use bytes::Bytes;
use hookpost_model::{AppId, Event, EventId, Problem, Result, SourceId, Timestamp, text};

use super::deliveries;
use crate::{
    db::{Batch, Conn, Dialect, Query},
    store::reach::Reach,
};

/// The columns of an [`Event`], from `events e`.
pub(crate) const EVENT_COLUMNS: &str = "e.id, e.application_id, e.event_type, e.occurred_at AS timestamp, e.subject, e.channels, e.alias, e.source_id, e.delivery_count, e.id >> 21 AS created_at";

/// A condition: `events e` has exactly this subject.
pub(crate) fn has_subject(dialect: Dialect, subject: &str) -> String {
    format!(
        "{} AND e.subject = {subject}",
        dialect.equals_in_any_case("e.subject", subject)
    )
}

/// A condition: customers may not see `events e`. Its type is internal, and none of their endpoints
/// has a delivery of it.
pub(crate) fn is_hidden(dialect: Dialect) -> String {
    format!(
        "CASE WHEN (SELECT internal FROM event_types WHERE lower_name = lower(e.event_type))
        THEN (SELECT 1 FROM deliveries d WHERE {}
            AND (SELECT 1 FROM lanes WHERE endpoint_id = d.endpoint_id) IS NOT NULL LIMIT 1) IS NULL
        ELSE FALSE END",
        deliveries::of_event(dialect)
    )
}

/// An id above that of every event that is stored.
pub(crate) async fn after_newest(conn: Conn<'_>) -> sqlx::Result<i64> {
    sql!("SELECT COALESCE(max(id), 0) + 1 FROM events")
        .value(conn)
        .await
}

table_row! {
    struct EventRow in "events" {
        pub id: EventId,
        pub application_id: AppId,
        pub event_type: String,
        pub occurred_at: Timestamp,
        pub subject: Option<String>,
        pub idempotency_key: Option<String>,
        pub fingerprint: Option<Vec<u8>>,
        pub delivery_count: i64,
        /// With the envelope.
        pub size: i64,
        pub body: Bytes,
        pub needs_envelope: bool,
        pub test: bool,
        pub channels: String,
        pub alias: Option<String>,
        pub trace: Option<String>,
        pub source_id: Option<SourceId>,
        /// What is kept of the request that a source took in.
        pub request: Option<Bytes>,
    }
}

/// The event that an idempotency key stands for.
#[derive(sqlx_macros::FromRow)]
pub(crate) struct Keyed {
    pub idempotency_key: String,
    pub fingerprint: Vec<u8>,
    #[sqlx(flatten)]
    pub event: Event,
}

pub(crate) async fn with_keys(
    conn: Conn<'_>,
    keys: Vec<(AppId, &String)>,
) -> sqlx::Result<Vec<Keyed>> {
    let keys = Batch::of(
        "app, wanted",
        keys.into_iter().map(|(app, key)| row![app, key]),
    );
    let keyed = "SELECT (SELECT id FROM events WHERE idempotency_key = wanted AND application_id = app) FROM batch";
    let select = format!(
        "SELECT {EVENT_COLUMNS}, idempotency_key, fingerprint FROM events e WHERE {}",
        conn.dialect().among("e.id", keyed)
    );
    keys.all(&select, conn).await
}

pub(crate) async fn taken_aliases(
    conn: Conn<'_>,
    aliases: Vec<(AppId, &String)>,
) -> sqlx::Result<Vec<(AppId, String)>> {
    let aliases = Batch::of(
        "app, wanted",
        aliases.into_iter().map(|(app, alias)| row![app, alias]),
    );
    let select = "SELECT app, wanted FROM batch
        WHERE (SELECT id FROM events WHERE alias = wanted AND application_id = app) IS NOT NULL";
    aliases.all(select, conn).await
}

/// Counts one more delivery for each, and gives those that still exist. None of them can be deleted
/// until the transaction ends.
pub(crate) async fn count_another_delivery(
    conn: Conn<'_>,
    events: Vec<EventId>,
) -> sqlx::Result<Vec<Counted>> {
    let update = format!(
        "UPDATE events SET delivery_count = delivery_count + 1 WHERE {} RETURNING id, size, test, subject",
        conn.dialect().in_batch("id")
    );
    Batch::of_ids(events).all(&update, conn).await
}

#[derive(sqlx_macros::FromRow)]
pub(crate) struct Counted {
    pub id: EventId,
    pub size: i64,
    pub test: bool,
    pub subject: Option<String>,
}

/// A further condition on `events e`, which keeps what is hidden from a customer.
pub(super) fn seen_by(is_a_customer: bool, dialect: Dialect) -> String {
    if is_a_customer {
        format!("AND NOT {}", is_hidden(dialect))
    } else {
        String::new()
    }
}

pub(crate) async fn find(
    conn: Conn<'_>,
    app: AppId,
    id: EventId,
    is_a_customer: bool,
) -> Result<Event> {
    let found = among(conn, &Reach::One(app), &[id], is_a_customer)
        .await?
        .pop();
    found.ok_or_else(|| Problem::not_found("event"))
}

pub(crate) async fn among(
    conn: Conn<'_>,
    reach: &Reach,
    ids: &[EventId],
    is_a_customer: bool,
) -> sqlx::Result<Vec<Event>> {
    let select = format!(
        "SELECT {EVENT_COLUMNS} FROM batch CROSS JOIN events e WHERE e.id = batch.id AND {} {}",
        reach.condition("e.application_id + 0"),
        seen_by(is_a_customer, conn.dialect())
    );
    Batch::of_ids(ids.iter().copied()).all(&select, conn).await
}

/// By its id or its alias.
pub(crate) async fn named(conn: Conn<'_>, app: AppId, name: &str) -> sqlx::Result<Option<EventId>> {
    let select = "SELECT COALESCE(
        (SELECT id FROM events WHERE id = $2 AND application_id + 0 = $1),
        (SELECT id FROM events WHERE alias = $3 AND application_id = $1))";
    sql!(
        select,
        app,
        name.parse::<EventId>().ok(),
        text::alias(name).ok()
    )
    .value(conn)
    .await
}

pub(crate) async fn with_alias(
    conn: Conn<'_>,
    reach: &Reach,
    alias: &str,
    is_a_customer: bool,
    most: i64,
) -> sqlx::Result<Vec<Event>> {
    let select = sql!(
        format!("SELECT {EVENT_COLUMNS} FROM events e WHERE e.alias = $1"),
        alias
    );
    let select = reach
        .confine(select, "e.application_id + 0")
        .then(&seen_by(is_a_customer, conn.dialect()));
    select.with("LIMIT ?", most).all(conn).await
}

pub(crate) fn release_key_of(id: EventId) -> Query {
    sql!("UPDATE events SET idempotency_key = NULL WHERE id = $1", id)
}
