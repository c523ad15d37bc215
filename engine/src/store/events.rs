use std::collections::HashMap;

use bytes::Bytes;
use hookpost_model::{AppId, Event, EventId, Timestamp};

use crate::db::{Batch, Conn};

/// The columns of an [`Event`], from `events e`.
pub(crate) const EVENT_COLUMNS: &str = "e.id, e.application_id, e.event_type, e.occurred_at AS timestamp, e.subject, e.delivery_count, e.id >> 21 AS created_at";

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
    }
}

/// What a request is made from.
#[derive(Clone)]
pub(crate) struct Payload {
    pub event_type: std::sync::Arc<str>,
    pub body: Bytes,
}

pub(crate) async fn payloads(
    conn: Conn<'_>,
    events: impl IntoIterator<Item = EventId>,
) -> sqlx::Result<HashMap<EventId, Payload>> {
    let select = format!(
        "SELECT id, event_type, body FROM events WHERE {}",
        conn.dialect().in_batch("id")
    );
    let found: Vec<(EventId, String, Vec<u8>)> = Batch::of_ids(events).all(&select, conn).await?;
    let entry = |(id, event_type, body): (EventId, String, Vec<u8>)| {
        (
            id,
            Payload {
                event_type: event_type.into(),
                body: body.into(),
            },
        )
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

/// Counts one more delivery for each, and gives those that still exist. None of them can be deleted
/// until the transaction ends.
pub(crate) async fn count_another_delivery(
    conn: Conn<'_>,
    events: Vec<EventId>,
) -> sqlx::Result<Vec<Counted>> {
    let update = format!(
        "UPDATE events SET delivery_count = delivery_count + 1 WHERE {} RETURNING id, size, test",
        conn.dialect().in_batch("id")
    );
    let mut counted: Vec<Counted> = Batch::of_ids(events).all(&update, conn).await?;
    counted.sort_unstable_by_key(|event| event.id);
    Ok(counted)
}

#[derive(sqlx::FromRow)]
pub(crate) struct Counted {
    pub id: EventId,
    pub size: i64,
    pub test: bool,
}
