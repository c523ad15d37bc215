//! An application's events in the order of their commits, which is the order of their ids.

use hookpost_model::{AppId, Event, EventId, FeedEvent, Timestamp, first_id_at};

use super::events::{EVENT_COLUMNS, is_hidden};
use crate::{
    db::{Batch, Conn},
    ids::TOLERATED_SKEW,
    store::payloads::{PAYLOAD_COLUMNS, Payload, PayloadRow},
};

/// Enough of an event to choose it without loading its body.
#[derive(sqlx_macros::FromRow)]
pub(crate) struct Heading {
    pub id: EventId,
    pub event_type: String,
    pub size: i64,
    /// It is a test, or hidden from the reader.
    pub is_left_out: bool,
}

/// New ids do not follow one that a wrong clock put this far ahead. A cursor that went there would
/// skip them, so such an event joins the feed only when its time comes.
fn ceiling(now: Timestamp) -> i64 {
    first_id_at(now + TOLERATED_SKEW)
}

pub(crate) async fn headings_after(
    conn: Conn<'_>,
    app: AppId,
    position: EventId,
    most: usize,
    is_for_a_customer: bool,
    now: Timestamp,
) -> sqlx::Result<Vec<Heading>> {
    let key = conn.dialect().list_key("e.id");
    let is_hidden = if is_for_a_customer {
        is_hidden(conn.dialect())
    } else {
        "FALSE".into()
    };
    let select = format!(
        "SELECT e.id, e.event_type, e.size, (e.test OR {is_hidden}) AS is_left_out FROM events e
        WHERE e.application_id = $1 AND {key} > $2 AND {key} < $3 ORDER BY {key} LIMIT $4"
    );
    sql!(select, app, position, ceiling(now), most as i64)
        .all(conn)
        .await
}

/// Those that still exist, oldest first.
pub(crate) async fn events(conn: Conn<'_>, ids: Vec<EventId>) -> sqlx::Result<Vec<FeedEvent>> {
    let select = format!(
        "SELECT {EVENT_COLUMNS}, {PAYLOAD_COLUMNS} FROM events e WHERE {}",
        conn.dialect().in_batch("e.id")
    );
    let mut found: Vec<Whole> = Batch::of_ids(ids).all(&select, conn).await?;
    found.sort_unstable_by_key(|found| found.event.id);
    let shown = |Whole { event, payload }| FeedEvent {
        event,
        body: Payload::from(payload).text(),
    };
    Ok(found.into_iter().map(shown).collect())
}

#[derive(sqlx_macros::FromRow)]
struct Whole {
    #[sqlx(flatten)]
    event: Event,
    #[sqlx(flatten)]
    payload: PayloadRow,
}

/// The last event of each application, or zero if it has none.
pub(crate) async fn ends(
    conn: Conn<'_>,
    apps: impl IntoIterator<Item = AppId>,
    now: Timestamp,
) -> sqlx::Result<Vec<(AppId, EventId)>> {
    let key = conn.dialect().list_key("e.id");
    let select = format!(
        "SELECT app, COALESCE((SELECT e.id FROM events e WHERE e.application_id = app AND {key} < ceiling
            ORDER BY {key} DESC LIMIT 1), 0) FROM batch"
    );
    let wanted = apps.into_iter().map(|app| row![app, ceiling(now)]);
    Batch::of("app, ceiling", wanted).all(&select, conn).await
}

/// The newest event that retention has taken from the feed, or zero.
pub(crate) async fn horizon(conn: Conn<'_>, app: AppId) -> sqlx::Result<EventId> {
    let select = sql!(
        "SELECT event_id FROM feed_horizons WHERE application_id = $1",
        app
    );
    Ok(select.column(conn).await?.pop().unwrap_or(EventId(0)))
}

/// Each application may come once.
pub(crate) async fn raise_horizons(
    conn: Conn<'_>,
    taken: impl IntoIterator<Item = (AppId, EventId)>,
) -> sqlx::Result<()> {
    let upsert = "INSERT INTO feed_horizons (application_id, event_id)
        SELECT app, event FROM batch WHERE (SELECT 1 FROM applications WHERE id = app) IS NOT NULL
        ON CONFLICT (application_id) DO UPDATE SET event_id = excluded.event_id
        WHERE feed_horizons.event_id < excluded.event_id";
    let rows = Vec::from_iter(taken.into_iter().map(|(app, event)| row![app, event]));
    Batch::of("app, event", rows)
        .run(upsert, conn)
        .await
        .map(drop)
}
