use axum::{Json, extract::State};
use hookpost_engine::{Engine, can};
use hookpost_model::{Erased, Erasure, Event, EventDetail, EventFilter, EventId, Page, Paging};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Data, One,
    extract::{Allowed, Filter, Id, Search},
    ok,
};
use crate::http::Reply;

pub fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new()
        .routes(routes!(list_events, erase_subject))
        .routes(routes!(get_event))
}

/// List events
#[utoipa::path(get, path = "/events", tag = "Events", params(EventFilter, Paging),
    responses((status = 200, description = "A page", body = Page<Event>)))]
async fn list_events(
    State(engine): State<Engine>,
    can: Allowed<can::Read>,
    Search(filter, paging): Search<EventFilter>,
) -> Reply<Json<Page<Event>>> {
    Ok(Json(engine.events(&can, &filter, &paging).await?))
}

/// Get an event, with its body and deliveries
#[utoipa::path(get, path = "/events/{id}", tag = "Events", params(("id" = EventId, Path)),
    responses((status = 200, description = "The event", body = Data<EventDetail>)))]
async fn get_event(
    State(engine): State<Engine>,
    can: Allowed<can::Read>,
    Id(id): Id<EventId>,
) -> One<EventDetail> {
    ok(engine.event(&can, id).await?)
}

/// Erase a subject's events, deliveries and attempts
#[utoipa::path(delete, path = "/events", tag = "Events", params(Erasure),
    responses((status = 200, description = "Erased", body = Data<Erased>)))]
async fn erase_subject(
    State(engine): State<Engine>,
    can: Allowed<can::Erase>,
    Filter(erasure): Filter<Erasure>,
) -> One<Erased> {
    ok(engine.erase(&can, &erasure).await?)
}
