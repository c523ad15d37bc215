//! Looking across applications.

#[cfg(feature = "ssr")]
use hookpost_model::{AppId, EventFilter, Paging, Permission, Result, views::Thing};
use hookpost_model::{
    EndpointHealth, EventId, OutboxStatus, Page, Stats,
    views::{Found, Hit, TroubleBoard},
};

use super::prelude::*;
#[cfg(feature = "ssr")]
use crate::server::Visitor;

#[cfg(feature = "ssr")]
const TROUBLED_A_PAGE: i64 = 25;
#[cfg(feature = "ssr")]
const MATCHES_A_PAGE: i64 = 20;

#[server(prefix = "/console", endpoint = "read_home", input = Json)]
pub async fn read_home(
    scope: Scope,
    health: Option<EndpointHealth>,
    cursor: Option<String>,
) -> Outcome<TroubleBoard> {
    let visitor = visitor(scope).await?;
    let can = visitor.across()?;
    let paging = Paging {
        limit: Some(TROUBLED_A_PAGE),
        cursor,
    };
    Ok(visitor
        .engine
        .endpoints()
        .troubled(&can, health, &paging)
        .await?)
}

/// Of the last day, over all applications.
#[server(prefix = "/console", endpoint = "read_traffic", input = Json)]
pub async fn read_traffic(scope: Scope) -> Outcome<Stats> {
    let visitor = visitor(scope).await?;
    let last_day = hookpost_model::StatsFilter {
        since: Some(visitor.engine.now() - hookpost_model::DAY),
        ..Default::default()
    };
    Ok(visitor
        .engine
        .stats()
        .get(&visitor.across()?, &last_day)
        .await?)
}

#[server(prefix = "/console", endpoint = "read_outbox", input = Json)]
pub async fn read_outbox(scope: Scope) -> Outcome<Option<OutboxStatus>> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.monitoring().outbox_status(&can))
}

#[server(prefix = "/console", endpoint = "read_found", input = Json)]
pub async fn read_found(scope: Scope, text: String) -> Outcome<Found> {
    let visitor = visitor(scope).await?;
    let can = reach_of_find(&visitor).await?;
    Ok(visitor.engine.find(&can, &text).await?)
}

/// One step of a search through payloads. It may find nothing and still have a cursor.
#[server(prefix = "/console", endpoint = "read_payload_matches", input = Json)]
pub async fn read_payload_matches(
    scope: Scope,
    text: String,
    cursor: Option<String>,
) -> Outcome<Page<Hit>> {
    let visitor = visitor(scope).await?;
    let can = reach_of_find(&visitor).await?;
    visitor.caller.require_payloads()?;
    let filter = EventFilter {
        q: Some(text),
        ..EventFilter::default()
    };
    let paging = Paging {
        limit: Some(MATCHES_A_PAGE),
        cursor,
    };
    let events = visitor.engine.events().list(&can, &filter, &paging).await?;
    let mut hits = Vec::new();
    for event in events.data {
        hits.push(Hit {
            application_id: event.application_id,
            application_name: application_name(&visitor, event.application_id).await?,
            thing: Thing::Event(event),
        });
    }
    Ok(Page {
        data: hits,
        next_cursor: events.next_cursor,
    })
}

/// Which of the events that Find shows have been erased, or have expired.
#[server(prefix = "/console", endpoint = "read_removed", input = Json)]
pub async fn read_removed(scope: Scope, ids: Vec<EventId>) -> Outcome<Vec<EventId>> {
    let visitor = visitor(scope).await?;
    let can = reach_of_find(&visitor).await?;
    let kept = visitor.engine.events().among(&can, &ids).await?;
    let is_removed = |id: &EventId| kept.iter().all(|event| event.id != *id);
    Ok(ids.into_iter().filter(is_removed).collect())
}

/// Staff look in every application. `system` is not among those, so it is searched from within.
#[cfg(feature = "ssr")]
async fn reach_of_find(visitor: &Visitor) -> Result<hookpost_engine::Readable> {
    let here = visitor.can::<can::Read>().await?;
    if here.app() == AppId::SYSTEM || !visitor.caller.may(Permission::ListApplications) {
        return Ok(here.into());
    }
    visitor.across()
}

#[cfg(feature = "ssr")]
async fn application_name(visitor: &Visitor, id: AppId) -> Result<String> {
    let engine = &visitor.engine;
    let id = id.to_string();
    let can = engine.permit(&visitor.caller, Some(&id)).await?;
    Ok(engine.applications().get(&can).await?.name)
}
