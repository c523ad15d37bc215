//! Events, deliveries and what became of them.

#[cfg(feature = "ssr")]
use hookpost_model::{DAY, EventFilter, HOUR, Paging, Replay};
use hookpost_model::{
    DeliveryFilter, DeliveryId, EndpointId, Event, EventId, NewEvent, Page,
    views::{DeliveryStory, EventStory, LoggedDelivery, Overview},
};

use super::prelude::*;

/// The one server function that takes a large body.
pub const SEND_EVENT_PATH: &str = <SendEvent as leptos::server_fn::ServerFn>::PATH;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum LogRow {
    Event(Event),
    Delivery(LoggedDelivery),
}

impl LogRow {
    pub fn id(&self) -> i64 {
        match self {
            Self::Event(event) => event.id.0,
            Self::Delivery(logged) => logged.delivery.id.0,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LogSearch {
    pub of_events: bool,
    pub filter: DeliveryFilter,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LogReading {
    pub search: LogSearch,
    pub page: Page<LogRow>,
    /// Deliveries further down the screen, as they are now.
    pub watched: Vec<LoggedDelivery>,
}

#[server(prefix = "/console", endpoint = "read_log", input = Json)]
pub async fn read_log(
    scope: Scope,
    search: LogSearch,
    cursor: Option<String>,
    watched: Vec<DeliveryId>,
) -> Outcome<LogReading> {
    let (engine, can) = allowed(scope).await?;
    let paging = Paging {
        limit: None,
        cursor,
    };
    let page = if search.of_events {
        let DeliveryFilter {
            event_type,
            subject,
            since,
            until,
            q,
            ..
        } = search.filter.clone();
        engine
            .events(
                &can,
                &EventFilter {
                    event_type,
                    subject,
                    since,
                    until,
                    q,
                },
                &paging,
            )
            .await?
            .map(LogRow::Event)
    } else {
        engine
            .deliveries(&can, &search.filter, &paging)
            .await?
            .map(LogRow::Delivery)
    };
    Ok(LogReading {
        search,
        page,
        watched: engine.deliveries_among(&can, &watched).await?,
    })
}

#[server(prefix = "/console", endpoint = "read_endpoint_urls", input = Json)]
pub async fn read_endpoint_urls(scope: Scope) -> Outcome<Vec<(EndpointId, String)>> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.endpoint_urls(&can).await?)
}

/// The body never changes and may be a megabyte, so a screen asks for it once.
#[server(prefix = "/console", endpoint = "read_event", input = Json)]
pub async fn read_event(
    scope: Scope,
    id: EventId,
    with_body: bool,
) -> Outcome<(EventStory, String)> {
    let (engine, can) = allowed(scope).await?;
    let body = if with_body {
        engine.event_body(&can, id).await?
    } else {
        String::new()
    };
    Ok((engine.event_story(&can, id).await?, body))
}

#[server(prefix = "/console", endpoint = "read_delivery", input = Json)]
pub async fn read_delivery(
    scope: Scope,
    id: DeliveryId,
    with_body: bool,
) -> Outcome<(DeliveryStory, String)> {
    let (engine, can) = allowed(scope).await?;
    let story = engine.delivery_story(&can, id).await?;
    let body = if with_body {
        engine
            .event_body(&can, story.logged.delivery.event_id)
            .await?
    } else {
        String::new()
    };
    Ok((story, body))
}

#[server(prefix = "/console", endpoint = "replay_delivery", input = Json)]
pub async fn replay_delivery(scope: Scope, id: DeliveryId, force: bool) -> Outcome<()> {
    let (engine, can) = allowed(scope).await?;
    engine.replay(&can, id, Replay { force }).await?;
    Ok(())
}

#[server(prefix = "/console", endpoint = "send_event", input = Json)]
pub async fn send_event(scope: Scope, event: NewEvent) -> Outcome<Event> {
    let (engine, can) = allowed::<can::Publish>(scope).await?;
    Ok(engine.publish(&can.into(), event).await?)
}

#[server(prefix = "/console", endpoint = "read_overview", input = Json)]
pub async fn read_overview(scope: Scope, days: u8) -> Outcome<(u8, Overview)> {
    let (engine, can) = allowed(scope).await?;
    Ok((
        days,
        engine
            .overview(&can, engine.now() - DAY * days.into() + HOUR)
            .await?,
    ))
}
