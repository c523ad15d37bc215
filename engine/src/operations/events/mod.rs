//! Events: publishing, finding and removing them.

mod content;
mod erase;
mod publish;
mod publisher;
mod send;
mod story;

use crate::store::sources;
use hookpost_model::{
    AppId, Delivery, Event, EventDetail, EventFilter, EventId, Page, Paging, Problem,
    ReceivedRequest, Result, SourceOptions, Standing, limits, text, views::LoggedDelivery,
};
pub(super) use publisher::Intake;
pub use publisher::Publisher;

use super::{Caller, Can, can};
use crate::{
    db::Conn,
    operations::{Readable, nouns::Events},
    store::{deliveries, events, log, payloads, payloads::Payload},
};

impl Events<'_> {
    pub async fn list(
        self,
        can: &Readable,
        filter: &EventFilter,
        paging: &Paging,
    ) -> Result<Page<Event>> {
        log::events(&self.db, &can.sight(), filter, paging).await
    }

    /// Those of the events that still exist.
    pub async fn among(self, can: &Readable, ids: &[EventId]) -> Result<Vec<Event>> {
        text::count_at_most("ids", ids.len(), *limits::PAGE.end() as usize)?;
        self.own_events(can, ids).await
    }

    pub(super) async fn own_events(self, can: &Readable, ids: &[EventId]) -> Result<Vec<Event>> {
        Ok(events::among(
            self.db.read(),
            can.reach(),
            ids,
            can.caller().is_a_customer(),
        )
        .await?)
    }

    pub async fn get(self, can: &Readable, id: EventId) -> Result<EventDetail> {
        let event = find(
            self.db.read(),
            can.caller(),
            self.owner_of(can, id).await?,
            id,
        )
        .await?;
        let deliveries = self.logged_deliveries(&event).await?;
        Ok(EventDetail {
            body: self.body(can, id).await?,
            deliveries: deliveries
                .into_iter()
                .map(|logged| logged.delivery)
                .collect(),
            event,
        })
    }

    /// By its id or its alias.
    pub async fn named(self, can: &Can<can::Read>, name: &str) -> Result<Event> {
        let id = events::named(self.db.read(), can.app(), name).await?;
        find(
            self.db.read(),
            can.caller(),
            can.app(),
            id.ok_or_else(|| Problem::not_found("event"))?,
        )
        .await
    }

    pub async fn deliveries_of(self, can: &Can<can::Read>, id: EventId) -> Result<Vec<Delivery>> {
        let deliveries = self
            .logged_deliveries(&find(self.db.read(), can.caller(), can.app(), id).await?)
            .await?;
        Ok(deliveries
            .into_iter()
            .map(|logged| logged.delivery)
            .collect())
    }

    /// The exact bytes that receivers get.
    pub async fn body(self, can: &Readable, id: EventId) -> Result<String> {
        let app = self.owner_of(can, id).await?;
        let row = payloads::seen(self.db.read(), app, id, can.caller().is_a_customer()).await?;
        self.note_reading(can.caller(), app, id).await?;
        Ok(Payload::from(row).text())
    }

    /// Only an event that a source took in has one, until its body is erased.
    pub async fn request(self, can: &Can<can::Read>, id: EventId) -> Result<ReceivedRequest> {
        if matches!(can.caller().standing(), Standing::Portal { .. }) {
            return Err(Problem::forbidden("This portal link does not allow that."));
        }
        let payload = Payload::from(
            payloads::seen(self.db.read(), can.app(), id, can.caller().is_a_customer()).await?,
        );
        self.note_reading(can.caller(), can.app(), id).await?;
        let (source, kept, data) = payload
            .as_received(id)
            .ok_or_else(|| Problem::not_found("request"))?;
        let mut request = kept.shown(source, &data);
        if let Some(row) = sources::of_applications(self.db.read(), &[can.app()])
            .await?
            .into_iter()
            .find(|row| row.id == source)
        {
            request.options = SourceOptions {
                verify_token: None,
                ..row.options()
            };
            request.provider = Some(row.provider);
        }
        Ok(request)
    }

    async fn logged_deliveries(self, event: &Event) -> sqlx::Result<Vec<LoggedDelivery>> {
        deliveries::of_one_event(self.db.read(), event.id).await
    }
}

async fn find(conn: Conn<'_>, caller: &Caller, app: AppId, id: EventId) -> Result<Event> {
    events::find(conn, app, id, caller.is_a_customer()).await
}
