use super::deliveries;
use crate::db::Dialect;
use std::{collections::HashMap, sync::Arc};

use bytes::Bytes;
use hookpost_model::{AppId, Event, EventId, Timestamp};

use crate::{
    db::{Batch, Conn},
    request::{self, Envelope},
    shaping::ParsedEvent,
    traces::TraceParent,
};

/// The columns of an [`Event`], from `events e`.
pub(crate) const EVENT_COLUMNS: &str = "e.id, e.application_id, e.event_type, e.occurred_at AS timestamp, e.subject, e.channels, e.alias, e.delivery_count, e.id >> 21 AS created_at";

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
        id: EventId,
        application_id: AppId,
        event_type: String,
        occurred_at: Timestamp,
        subject: Option<String>,
        idempotency_key: Option<String>,
        fingerprint: Option<Vec<u8>>,
        delivery_count: i64,
        size: i64,
        body: Bytes,
        test: bool,
        channels: String,
        alias: Option<String>,
        trace: Option<String>,
    }
}

/// What a request is made from.
#[derive(Clone)]
pub(crate) struct Payload {
    pub event_type: Arc<str>,
    pub subject: Option<Arc<str>>,
    pub occurred_at: Timestamp,
    pub body: Bytes,
    pub is_erased: bool,
    pub trace: Option<TraceParent>,
}

impl Payload {
    pub fn for_filters(&self, id: EventId) -> ParsedEvent {
        ParsedEvent::for_filters(
            &self.event_type,
            self.subject.as_deref(),
            request::data_in(id, &self.body),
        )
    }

    /// Gives the job of parsing it.
    pub fn for_templates(
        &self,
        id: EventId,
        client_id: &str,
        test: bool,
    ) -> impl Fn() -> ParsedEvent + use<> {
        let payload = self.clone();
        let client_id = client_id.to_owned();
        move || {
            let envelope = Envelope {
                id,
                event_type: &payload.event_type,
                timestamp: payload.occurred_at,
                client_id: &client_id,
                test,
            };
            let data = request::data_in(id, &payload.body);
            ParsedEvent::for_templates(&envelope, payload.subject.as_deref(), data)
        }
    }
}

#[derive(sqlx::FromRow)]
struct PayloadRow {
    id: EventId,
    event_type: String,
    subject: Option<String>,
    occurred_at: Timestamp,
    body: Vec<u8>,
    erased: bool,
    trace: Option<String>,
}

pub(crate) async fn payloads(
    conn: Conn<'_>,
    events: impl IntoIterator<Item = EventId>,
) -> sqlx::Result<HashMap<EventId, Payload>> {
    let select = format!(
        "SELECT id, event_type, subject, occurred_at, body, erased, trace FROM events WHERE {}",
        conn.dialect().in_batch("id")
    );
    let found: Vec<PayloadRow> = Batch::of_ids(events).all(&select, conn).await?;
    let entry = |row: PayloadRow| {
        let payload = Payload {
            event_type: row.event_type.into(),
            subject: row.subject.map(Arc::from),
            occurred_at: row.occurred_at,
            body: row.body.into(),
            is_erased: row.erased,
            trace: row.trace.and_then(|trace| trace.parse().ok()),
        };
        (row.id, payload)
    };
    Ok(found.into_iter().map(entry).collect())
}

/// The event that an idempotency key stands for.
#[derive(sqlx::FromRow)]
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

#[derive(sqlx::FromRow)]
pub(crate) struct Counted {
    pub id: EventId,
    pub size: i64,
    pub test: bool,
    pub subject: Option<String>,
}
