//! Events: publishing, finding and removing them.

mod admission;
mod erase;
mod publish;
mod publisher;
mod story;

use hookpost_model::*;
pub(super) use publisher::Intake;
pub use publisher::Publisher;

use crate::{
    db::{Dialect, Query},
    operations::{
        Can, Engine, can,
        paging::{Cursor, Span},
    },
    store::{deliveries, events::EVENT_COLUMNS},
};

/// The filters that events and deliveries share, checked. They apply to `events e`.
pub(crate) struct EventSearch {
    event_type: Option<String>,
    pub subject: Option<String>,
    /// The event that `q` named, by its own id or by a delivery's.
    pub event: Option<EventId>,
    pub delivery: Option<DeliveryId>,
    pub text: Option<Vec<u8>>,
}

impl EventSearch {
    pub fn is_empty(&self) -> bool {
        self.event_type.is_none()
            && self.subject.is_none()
            && self.event.is_none()
            && self.text.is_none()
    }

    /// `events e`, by way of the index that serves this search.
    pub fn table(&self, dialect: Dialect) -> String {
        let is_by_subject = self.subject.is_some() && self.event.is_none();
        format!(
            "events e {}",
            if is_by_subject {
                dialect.through("events_by_subject")
            } else {
                String::new()
            }
        )
    }

    pub fn apply(&self, dialect: Dialect, query: Query) -> Query {
        let query = match self
            .event_type
            .as_deref()
            .and_then(|pattern| pattern.strip_suffix('*'))
        {
            Some(start) => query.with(
                &format!("AND substr(lower(e.event_type), 1, {}) = ?", start.len()),
                start,
            ),
            None => query.and("lower(e.event_type) = ?", self.event_type.as_ref()),
        };
        query
            .and("e.id = ?", self.event)
            .and("e.subject = ?", self.subject.as_ref())
            .and(&dialect.contains("e.body"), self.text.clone())
    }
}

impl Engine {
    pub(crate) async fn event_search(
        &self,
        app: AppId,
        filter: &EventFilter,
    ) -> Result<EventSearch> {
        let q = filter.q.as_deref().map(str::trim).filter(|q| !q.is_empty());
        let delivery = q.and_then(|q| q.parse::<DeliveryId>().ok());
        let named = match (delivery, q.and_then(|q| q.parse::<EventId>().ok())) {
            (Some(id), _) => Some(sql!(
                "SELECT event_id FROM deliveries WHERE id = $1 AND application_id = $2",
                id,
                app
            )),
            (_, Some(id)) => Some(sql!(
                "SELECT id FROM events WHERE id = $1 AND application_id = $2",
                id,
                app
            )),
            _ => None,
        };
        let event = match named {
            Some(select) => select.optional(self.db.read()).await?.map(|(id,)| id),
            None => None,
        };
        Ok(EventSearch {
            event_type: text::optional_line("type", filter.event_type.as_deref())?
                .map(|name| name.to_lowercase()),
            subject: text::optional_line("subject", filter.subject.as_deref())?,
            event,
            delivery: delivery.filter(|_| event.is_some()),
            text: q.filter(|_| event.is_none()).map(Vec::from),
        })
    }

    pub async fn events(
        &self,
        can: &Can<can::Read>,
        filter: &EventFilter,
        paging: &Paging,
    ) -> Result<Page<Event>> {
        let mut span = Span::of(paging)?.between(filter.since, filter.until);
        let search = self.event_search(can.app(), filter).await?;
        let dialect = self.db.dialect();
        let events = search.table(dialect);
        let key = dialect.list_key("e.id");
        let of_app = |columns: &str| {
            sql!(
                format!("SELECT {columns} FROM {events} WHERE e.application_id = $1"),
                can.app()
            )
        };
        if search.event.is_none() && (search.text.is_some() || search.event_type.is_some()) {
            let weight = if search.text.is_some() { "e.size" } else { "0" };
            let rows = of_app(&format!("e.id AS key, {weight} AS weight"))
                .and("e.subject = ?", search.subject.as_ref());
            span.narrow(&self.db, rows, &key).await?;
        }
        let events = span
            .select(search.apply(dialect, of_app(EVENT_COLUMNS)), &key)
            .all(self.db.read())
            .await?;
        Ok(span.page(events, |event: &Event| Cursor::below(event.id.0)))
    }

    pub async fn event(&self, can: &Can<can::Read>, id: EventId) -> Result<EventDetail> {
        let event = self.find_event(can.app(), id).await?;
        Ok(EventDetail {
            body: self.event_body(can, id).await?,
            deliveries: self.deliveries_of(&event).await?,
            event,
        })
    }

    /// The exact bytes that receivers get.
    pub async fn event_body(&self, can: &Can<can::Read>, id: EventId) -> Result<String> {
        let select = sql!(
            "SELECT body FROM events WHERE id = $1 AND application_id = $2",
            id,
            can.app()
        );
        let (body,): (Vec<u8>,) = select
            .optional(self.db.read())
            .await?
            .ok_or_else(|| Problem::not_found("event"))?;
        Ok(String::from_utf8_lossy(&body).into_owned())
    }

    async fn find_event(&self, app: AppId, id: EventId) -> Result<Event> {
        let select = sql!(
            format!("SELECT {EVENT_COLUMNS} FROM events e WHERE id = $1 AND application_id = $2"),
            id,
            app
        );
        select
            .optional(self.db.read())
            .await?
            .ok_or_else(|| Problem::not_found("event"))
    }

    async fn deliveries_of(&self, event: &Event) -> sqlx::Result<Vec<Delivery>> {
        let select = sql!(deliveries::logged_from("events e CROSS JOIN deliveries d"));
        let select = select
            .then("AND")
            .then(&deliveries::of_event(self.db.dialect()));
        select
            .with("AND e.id = ? ORDER BY d.id", event.id)
            .all(self.db.read())
            .await
    }
}
