//! Events, deliveries and what became of them.

use std::ops::Range;

use hookpost_model::{
    BulkReplay, DeliveryId, EndpointId, EventId, NewEvent, Replayed, Timestamp,
    views::{DeliveryStory, EventStory, Overview},
};
#[cfg(feature = "ssr")]
use hookpost_model::{Problem, Replay, SendTo, StatsFilter, views::RoutingVerdict};

use super::prelude::*;

/// The one server function that takes a large body.
pub const SEND_EVENT_PATH: &str = <SendEvent as leptos::server_fn::ServerFn>::PATH;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Publication {
    /// Nothing was published. This says how the data breaks its type's schema.
    BreaksSchema(String),
    Published(Published),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Published {
    pub id: EventId,
    pub subscribed: i64,
    /// How many of those were off.
    pub off: i64,
}

/// Any published event fits. One from a source may be many times larger.
pub const SHOWN_CHARS: usize = 2_000_000;

#[cfg(feature = "ssr")]
pub(super) fn for_a_screen(body: &str) -> String {
    hookpost_model::text::excerpt(body, SHOWN_CHARS)
}

/// The body never changes and may be a megabyte, so a screen asks for it once.
#[server(prefix = "/console", endpoint = "read_event", input = Json)]
pub async fn read_event(
    scope: Scope,
    id: EventId,
    with_body: bool,
) -> Outcome<(EventStory, String)> {
    let (engine, can) = allowed(scope).await?;
    let body = if with_body && can.caller().sees_payloads() {
        for_a_screen(&engine.events().body(&can, id).await?)
    } else {
        String::new()
    };
    Ok((engine.events().story(&can, id).await?, body))
}

#[server(prefix = "/console", endpoint = "read_delivery", input = Json)]
pub async fn read_delivery(
    scope: Scope,
    id: DeliveryId,
    with_body: bool,
) -> Outcome<(DeliveryStory, String)> {
    let (engine, can) = allowed(scope).await?;
    let story = engine.deliveries().story(&can, id).await?;
    let body = if with_body && can.caller().sees_payloads() {
        engine
            .deliveries()
            .body(&can, &story.logged.delivery)
            .await?
    } else {
        String::new()
    };
    Ok((story, for_a_screen(&body)))
}

#[server(prefix = "/console", endpoint = "read_sent_body", input = Json)]
pub async fn read_sent_body(scope: Scope, id: DeliveryId, number: i64) -> Outcome<String> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.deliveries().sent_body(&can, id, number).await?)
}

/// Why a replay makes no new attempt at once.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Delay {
    AttemptUnderWay,
    HeldUntil(Timestamp),
}

#[cfg(feature = "ssr")]
async fn delays(
    visitor: &crate::server::Visitor,
    ids: &[DeliveryId],
) -> Outcome<Vec<(DeliveryId, Delay)>> {
    let now = visitor.engine.now();
    let deliveries = visitor
        .engine
        .deliveries()
        .among(&visitor.can().await?, ids)
        .await?;
    let delayed = deliveries.into_iter().filter_map(|logged| {
        let delay = match logged.is_in_flight {
            true => Delay::AttemptUnderWay,
            false => Delay::HeldUntil(logged.held_until.filter(|end| *end > now)?),
        };
        Some((logged.delivery.id, delay))
    });
    Ok(delayed.collect())
}

#[server(prefix = "/console", endpoint = "replay_delivery", input = Json)]
pub async fn replay_delivery(scope: Scope, id: DeliveryId, force: bool) -> Outcome<Option<Delay>> {
    let visitor = visitor(scope).await?;
    let can = visitor.can().await?;
    let delay = delays(&visitor, &[id]).await?.pop();
    visitor
        .engine
        .deliveries()
        .replay(&can, id, Replay { force })
        .await?;
    Ok(delay.map(|(_, delay)| delay))
}

#[server(prefix = "/console", endpoint = "abandon_delivery", input = Json)]
pub async fn abandon_delivery(scope: Scope, id: DeliveryId) -> Outcome<()> {
    let (engine, can) = allowed(scope).await?;
    engine.deliveries().abandon(&can, id).await?;
    Ok(())
}

#[server(prefix = "/console", endpoint = "replay_deliveries", input = Json)]
pub async fn replay_deliveries(
    scope: Scope,
    replay: BulkReplay,
) -> Outcome<(Replayed, Vec<Delay>)> {
    let visitor = visitor(scope).await?;
    let can = visitor.can().await?;
    let mut delays = delays(&visitor, &replay.ids).await?;
    let outcome = visitor
        .engine
        .deliveries()
        .replay_many(&can, replay)
        .await?;
    delays.retain(|(id, _)| outcome.skipped.iter().all(|skipped| skipped.id != *id));
    Ok((
        outcome,
        delays.into_iter().map(|(_, delay)| delay).collect(),
    ))
}

#[server(prefix = "/console", endpoint = "deliver_event", input = Json)]
pub async fn deliver_event(scope: Scope, id: EventId, webhook_id: EndpointId) -> Outcome<()> {
    let (engine, can) = allowed(scope).await?;
    engine
        .events()
        .send_to(&can, id, SendTo { webhook_id })
        .await?;
    Ok(())
}

#[server(prefix = "/console", endpoint = "send_event", input = Json)]
pub async fn send_event(
    scope: Scope,
    event: NewEvent,
    #[server(default)] despite_schema: bool,
) -> Outcome<Publication> {
    let visitor = visitor(scope).await?;
    let engine = &visitor.engine;
    let publisher = visitor.can::<can::Publish>().await?.into();
    let event = event.checked()?;
    if !despite_schema
        && let Some(breach) = engine
            .catalogue()
            .schema_breach(&visitor.can().await?, &event)
            .await?
    {
        return Ok(Publication::BreaksSchema(breach));
    }
    let event = engine.events().publish(&publisher, event).await?;
    let story = engine
        .events()
        .story(&visitor.can().await?, event.id)
        .await?;
    let unsent = story
        .verdicts
        .iter()
        .filter(|judged| !judged.active && matches!(judged.verdict, RoutingVerdict::Routed(_)));
    Ok(Publication::Published(Published {
        id: event.id,
        subscribed: event.delivery_count,
        off: unsent.count() as i64,
    }))
}

/// Gives the whole hours that it covers: the last days, or that many before `until`, unless `since` is given.
#[server(prefix = "/console", endpoint = "read_overview", input = Json)]
pub async fn read_overview(
    scope: Scope,
    days: u8,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
) -> Outcome<(Range<Timestamp>, Overview)> {
    let (engine, can) = allowed(scope).await?;
    let last_moment = until.map_or(engine.now(), |until| {
        engine
            .now()
            .min(until - std::time::Duration::from_millis(1))
    });
    let mut range = crate::components::last_days(days, last_moment);
    range.start = since.map_or(range.start, Timestamp::start_of_hour);
    if range.is_empty() {
        return Err(Problem::invalid(
            "since",
            "The range must start before it ends, and not in the future.",
        )
        .into());
    }
    let filter = StatsFilter {
        webhook_id: None,
        since: Some(range.start),
        until: Some(range.end),
    };
    Ok((range, engine.stats().overview(&can, &filter).await?))
}
