//! Events: publishing, finding and removing them.

mod admission;
mod content;
mod erase;
mod publish;
mod publisher;
mod search;
mod send;
mod story;

use super::Caller;
use crate::{db::Dialect, store::events};
use hookpost_model::{
    AppId, Delivery, Event, EventDetail, EventFilter, EventId, Page, Paging, Problem, Result,
    limits, text, views::LoggedDelivery,
};
pub(super) use publisher::Intake;
pub use publisher::Publisher;
pub(super) use search::EventSearch;

use super::{
    Can, Engine, can,
    paging::{Cursor, Span},
};
use crate::{
    db::{Batch, Conn},
    store::{deliveries, events::EVENT_COLUMNS},
};

impl Engine {
    pub async fn events(
        &self,
        can: &Can<can::Read>,
        filter: &EventFilter,
        paging: &Paging,
    ) -> Result<Page<Event>> {
        let mut span = Span::of(paging)?.between(filter.since, filter.until);
        let search = self.event_search(can, filter).await?;
        let key = search.key();
        if search.event.is_none() && (search.is_partial() || can.caller().is_a_customer()) {
            let weight = if search.text.is_some() { "e.size" } else { "0" };
            let rows = search.indexed(&format!("e.id AS key, {weight} AS weight"));
            span.narrow(&self.db, rows, &key).await?;
        }
        let select = search
            .apply(search.indexed(EVENT_COLUMNS))
            .then(&seen_by(can.caller(), self.db.dialect()));
        let events = span.select(select, &key).all(self.db.read()).await?;
        Ok(span.page(events, |event: &Event| Cursor::below(event.id.0)))
    }

    /// Those of the events that still exist.
    pub async fn events_among(&self, can: &Can<can::Read>, ids: &[EventId]) -> Result<Vec<Event>> {
        text::count_at_most("ids", ids.len(), *limits::PAGE.end() as usize)?;
        self.own_events(can, ids).await
    }

    pub(super) async fn own_events(
        &self,
        can: &Can<can::Read>,
        ids: &[EventId],
    ) -> Result<Vec<Event>> {
        let (comparison, app) = match can.only() {
            Some(app) => ("=", app),
            None => ("<>", AppId::SYSTEM),
        };
        let select = format!(
            "SELECT {EVENT_COLUMNS} FROM batch CROSS JOIN events e
            WHERE e.id = batch.id AND e.application_id + 0 {comparison} batch.app {}",
            seen_by(can.caller(), self.db.dialect())
        );
        let wanted = Batch::of("id, app", ids.iter().map(|id| row![*id, app]));
        Ok(wanted.all(&select, self.db.read()).await?)
    }

    pub async fn event(&self, can: &Can<can::Read>, id: EventId) -> Result<EventDetail> {
        let event = find(
            self.db.read(),
            can.caller(),
            self.owner_of(can, id).await?,
            id,
        )
        .await?;
        let deliveries = self.deliveries_of(&event).await?;
        Ok(EventDetail {
            body: self.event_body(can, id).await?,
            deliveries: deliveries
                .into_iter()
                .map(|logged| logged.delivery)
                .collect(),
            event,
        })
    }

    /// By its id or its alias.
    pub async fn event_named(&self, can: &Can<can::Read>, name: &str) -> Result<Event> {
        let select = "SELECT COALESCE(
        (SELECT id FROM events WHERE id = $2 AND application_id + 0 = $1),
        (SELECT id FROM events WHERE alias = $3 AND application_id = $1))";
        let select = sql!(
            select,
            can.app(),
            name.parse::<EventId>().ok(),
            text::alias(name).ok()
        );
        let id: Option<EventId> = select.value(self.db.read()).await?;
        find(
            self.db.read(),
            can.caller(),
            can.app(),
            id.ok_or_else(|| Problem::not_found("event"))?,
        )
        .await
    }

    pub async fn deliveries_of_event(
        &self,
        can: &Can<can::Read>,
        id: EventId,
    ) -> Result<Vec<Delivery>> {
        let deliveries = self
            .deliveries_of(&find(self.db.read(), can.caller(), can.app(), id).await?)
            .await?;
        Ok(deliveries
            .into_iter()
            .map(|logged| logged.delivery)
            .collect())
    }

    /// The exact bytes that receivers get.
    pub async fn event_body(&self, can: &Can<can::Read>, id: EventId) -> Result<String> {
        let select = "SELECT body FROM events e WHERE id = $1 AND application_id + 0 = $2";
        let select = sql!(select, id, self.owner_of(can, id).await?)
            .then(&seen_by(can.caller(), self.db.dialect()));
        let body: Option<Vec<u8>> = select.column(self.db.read()).await?.pop();
        let body = body.ok_or_else(|| Problem::not_found("event"))?;
        Ok(String::from_utf8_lossy(&body).into_owned())
    }

    async fn deliveries_of(&self, event: &Event) -> sqlx::Result<Vec<LoggedDelivery>> {
        let theirs = deliveries::of_each_event(self.db.dialect());
        let select = sql!(deliveries::logged_from(
            self.db.dialect(),
            &format!("events e CROSS JOIN {theirs}")
        ));
        let select = select
            .then("AND")
            .then(&deliveries::of_event(self.db.dialect()));
        select
            .with("AND e.id = ? ORDER BY d.id", event.id)
            .all(self.db.read())
            .await
    }
}

/// A further condition on `events e`, which keeps what is hidden from a customer.
pub(super) fn seen_by(caller: &Caller, dialect: Dialect) -> String {
    match caller.is_a_customer() {
        true => format!("AND NOT {}", events::is_hidden(dialect)),
        false => String::new(),
    }
}

async fn find(conn: Conn<'_>, caller: &Caller, app: AppId, id: EventId) -> Result<Event> {
    let select =
        format!("SELECT {EVENT_COLUMNS} FROM events e WHERE id = $1 AND application_id + 0 = $2");
    sql!(select, id, app)
        .then(&seen_by(caller, conn.dialect()))
        .optional(conn)
        .await?
        .ok_or_else(|| Problem::not_found("event"))
}
