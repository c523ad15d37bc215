use axum::{
    Json,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use hookpost_engine::{Engine, can};
use hookpost_model::{
    Delivery, Erased, Erasure, Event, EventDetail, EventFilter, EventId, Formatting, Page, Paging,
    SendTo,
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Data, One, answer,
    extract::{Allowed, Filter, Id, Input, Listing, Reading},
    ok,
};
use crate::http::{Reply, download};

pub fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new()
        .routes(routes!(list_events, erase_subject))
        .routes(routes!(get_event))
        .routes(routes!(send_event))
}

/// List events
#[utoipa::path(get, path = "/events", tag = "Events", params(EventFilter, Paging, Formatting),
    responses((status = 200, description = "A page", body = Page<Event>)))]
async fn list_events(
    State(engine): State<Engine>,
    can: Reading,
    Listing(filter, paging): Listing<EventFilter>,
) -> Reply<Response> {
    Ok(match paging {
        Some(paging) => Json(engine.events().list(&can, &filter, &paging).await?).into_response(),
        None => download(engine.exports().events(&can, filter).await?),
    })
}

/// Get an event, with its body and deliveries
#[utoipa::path(get, path = "/events/{id}", tag = "Events", params(("id" = EventId, Path)),
    responses((status = 200, description = "The event", body = Data<EventDetail>)))]
async fn get_event(
    State(engine): State<Engine>,
    can: Reading,
    Id(id): Id<EventId>,
) -> One<EventDetail> {
    ok(engine.events().get(&can, id).await?)
}

/// Erase a subject's events, deliveries and attempts
#[utoipa::path(delete, path = "/events", tag = "Events", params(Erasure),
    responses((status = 200, description = "Erased", body = Data<Erased>)))]
async fn erase_subject(
    State(engine): State<Engine>,
    can: Allowed<can::Erase>,
    Filter(erasure): Filter<Erasure>,
) -> One<Erased> {
    ok(engine.events().erase(&can, &erasure).await?)
}

/// Send an event to a webhook that has no delivery of it
///
/// The webhook need not be subscribed to its type.
#[utoipa::path(post, path = "/events/{id}/send", tag = "Events", params(("id" = EventId, Path)), request_body = SendTo,
    responses((status = 202, description = "The new delivery", body = Data<Delivery>)))]
async fn send_event(
    State(engine): State<Engine>,
    can: Allowed<can::Manage>,
    Id(id): Id<EventId>,
    Input(to): Input<SendTo>,
) -> One<Delivery> {
    answer(
        StatusCode::ACCEPTED,
        engine.events().send_to(&can, id, to).await?,
    )
}
