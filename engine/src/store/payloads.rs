//! Events' bodies. The store keeps what was published, and the envelope is put around it on the way out.

use crate::providers::Kept;
use hookpost_model::SourceId;
use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use bytes::Bytes;
use hookpost_model::{AppId, EventId, Problem, Result, Timestamp};

use crate::{
    db::{Batch, Conn, Fetch, Query},
    request::{self, Envelope},
    shaping::ParsedEvent,
    store::events,
    traces::TraceParent,
};

/// The columns of a [`PayloadRow`], from `events e`.
pub(crate) const PAYLOAD_COLUMNS: &str = "e.id, e.event_type, e.subject, e.occurred_at, e.test, e.body, e.needs_envelope, e.erased, e.trace, e.source_id, e.request,
    (SELECT client_id FROM applications WHERE id = e.application_id) AS client_id";

/// What a request is made from.
#[derive(Clone)]
pub(crate) struct Payload {
    pub event_type: Arc<str>,
    pub subject: Option<Arc<str>>,
    pub occurred_at: Timestamp,
    /// As receivers get it, unless their endpoint says otherwise.
    pub body: Bytes,
    pub is_erased: bool,
    pub trace: Option<TraceParent>,
    /// The source that has verified its request, and what is kept of that.
    pub origin: Option<(SourceId, Bytes)>,
}

impl Payload {
    /// With its `data`.
    pub fn as_received(&self, id: EventId) -> Option<(SourceId, Kept, Bytes)> {
        let (source, packed) = self.origin.as_ref()?;
        Some((
            *source,
            Kept::unpack(packed)?,
            self.body
                .slice_ref(request::without_envelope(id, &self.body)),
        ))
    }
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

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }
}

table_row! {
    #[derive(sqlx_macros::FromRow)]
    struct PayloadRow in "events" {
        pub id: EventId,
        event_type: String,
        subject: Option<String>,
        occurred_at: Timestamp,
        pub test: bool,
        body: Vec<u8>,
        needs_envelope: bool,
        erased: bool,
        trace: Option<String>,
        source_id: Option<SourceId>,
        request: Option<Vec<u8>>,
        /// None while a deleted application's events wait for their purge.
        client_id: Option<String>,
    }
}

impl From<PayloadRow> for Payload {
    fn from(row: PayloadRow) -> Self {
        let envelope = Envelope {
            id: row.id,
            event_type: &row.event_type,
            timestamp: row.occurred_at,
            client_id: row.client_id.as_deref().unwrap_or_default(),
            test: row.test,
        };
        Self {
            body: if row.needs_envelope && !row.erased {
                envelope.around(&row.body)
            } else {
                row.body.into()
            },
            event_type: row.event_type.into(),
            subject: row.subject.map(Arc::from),
            occurred_at: row.occurred_at,
            is_erased: row.erased,
            origin: row.source_id.zip(row.request.map(Bytes::from)),
            trace: row.trace.and_then(|trace| trace.parse().ok()),
        }
    }
}

pub(crate) fn by_event(rows: Vec<PayloadRow>) -> HashMap<EventId, Payload> {
    rows.into_iter().map(|row| (row.id, row.into())).collect()
}

/// For a round.
pub(crate) fn fetch(events: impl IntoIterator<Item = EventId>) -> Fetch {
    static SELECT: LazyLock<String> =
        LazyLock::new(|| format!("SELECT {PAYLOAD_COLUMNS} FROM events e WHERE e.id = :id"));
    Fetch::by_id(&SELECT, events.into_iter().map(|event| event.0))
}

pub(crate) async fn of(
    conn: Conn<'_>,
    events: impl IntoIterator<Item = EventId>,
) -> sqlx::Result<HashMap<EventId, Payload>> {
    let select = format!(
        "SELECT {PAYLOAD_COLUMNS} FROM events e WHERE {}",
        conn.dialect().in_batch("e.id")
    );
    Ok(by_event(Batch::of_ids(events).all(&select, conn).await?))
}

pub(crate) async fn seen(
    conn: Conn<'_>,
    app: AppId,
    id: EventId,
    is_a_customer: bool,
) -> Result<PayloadRow> {
    let select =
        format!("SELECT {PAYLOAD_COLUMNS} FROM events e WHERE id = $1 AND application_id + 0 = $2");
    let select = sql!(select, id, app).then(&events::seen_by(is_a_customer, conn.dialect()));
    select
        .optional(conn)
        .await?
        .ok_or_else(|| Problem::not_found("event"))
}

/// Of those of the events that are the application's.
pub(crate) async fn sizes(
    conn: Conn<'_>,
    app: AppId,
    ids: &[EventId],
) -> sqlx::Result<HashMap<EventId, usize>> {
    let select = "SELECT id, (SELECT size FROM events e WHERE e.id = batch.id AND e.application_id + 0 = batch.app) FROM batch";
    let sizes: Vec<(EventId, Option<i64>)> =
        Batch::of("id, app", ids.iter().map(|id| row![*id, app]))
            .all(select, conn)
            .await?;
    Ok(sizes
        .into_iter()
        .filter_map(|(id, size)| Some((id, size? as usize)))
        .collect())
}

pub(crate) fn erase(app: AppId, id: EventId) -> Query {
    sql!(
        "UPDATE events SET body = $3, size = 0, erased = TRUE, request = NULL WHERE id = $1 AND application_id + 0 = $2",
        id,
        app,
        Vec::new()
    )
}
