use axum::{Json, extract::State, http::StatusCode};
use hookpost_engine::{Engine, can};
use hookpost_model::{
    EventId, NewSource, Page, Paging, ReceivedRequest, Source, SourceChange, SourceId,
    SourceRefusal,
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Data, One, answer,
    extract::{Allowed, Filter, Id, Input},
    no_content, ok,
};
use crate::http::Reply;

pub fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new()
        .routes(routes!(create_source, list_sources))
        .routes(routes!(get_source, change_source, delete_source))
        .routes(routes!(list_refusals))
        .routes(routes!(get_request))
}

/// Add a source: a URL that a provider posts its webhooks to
#[utoipa::path(post, path = "/sources", tag = "Sources", request_body = NewSource,
    responses((status = 201, description = "The source", body = Data<Source>)))]
async fn create_source(
    State(engine): State<Engine>,
    can: Allowed<can::ManageSources>,
    Input(new): Input<NewSource>,
) -> One<Source> {
    answer(
        StatusCode::CREATED,
        engine.sources().create(&can, new).await?,
    )
}

/// List sources
#[utoipa::path(get, path = "/sources", tag = "Sources", params(Paging),
    responses((status = 200, description = "A page", body = Page<Source>)))]
async fn list_sources(
    State(engine): State<Engine>,
    can: Allowed<can::ManageSources>,
    Filter(paging): Filter<Paging>,
) -> Reply<Json<Page<Source>>> {
    Ok(Json(engine.sources().list(&can, &paging).await?))
}

/// Get a source
#[utoipa::path(get, path = "/sources/{id}", tag = "Sources", params(("id" = SourceId, Path)),
    responses((status = 200, description = "The source", body = Data<Source>)))]
async fn get_source(
    State(engine): State<Engine>,
    can: Allowed<can::ManageSources>,
    Id(id): Id<SourceId>,
) -> One<Source> {
    ok(engine.sources().get(&can, id).await?)
}

/// Change or pause a source, or give it a new secret
#[utoipa::path(patch, path = "/sources/{id}", tag = "Sources", params(("id" = SourceId, Path)), request_body = Option<SourceChange>,
    responses((status = 200, description = "The source", body = Data<Source>)))]
async fn change_source(
    State(engine): State<Engine>,
    can: Allowed<can::ManageSources>,
    Id(id): Id<SourceId>,
    Input(change): Input<SourceChange>,
) -> One<Source> {
    ok(engine.sources().change(&can, id, change).await?)
}

/// Delete a source, and keep its events
#[utoipa::path(delete, path = "/sources/{id}", tag = "Sources", params(("id" = SourceId, Path)),
    responses((status = 204, description = "Deleted")))]
async fn delete_source(
    State(engine): State<Engine>,
    can: Allowed<can::ManageSources>,
    Id(id): Id<SourceId>,
) -> Reply<StatusCode> {
    no_content(engine.sources().delete(&can, id).await?)
}

/// List the latest 50 requests that a source has turned away
#[utoipa::path(get, path = "/sources/{id}/refusals", tag = "Sources", params(("id" = SourceId, Path), Paging),
    responses((status = 200, description = "The only page", body = Page<SourceRefusal>)))]
async fn list_refusals(
    State(engine): State<Engine>,
    can: Allowed<can::ManageSources>,
    Id(id): Id<SourceId>,
    Filter(paging): Filter<Paging>,
) -> Reply<Json<Page<SourceRefusal>>> {
    let mut data = engine.sources().refusals(&can, id).await?;
    data.truncate(paging.limit()? as usize);
    Ok(Json(Page {
        data,
        next_cursor: None,
    }))
}

/// Get the request that an event came in
#[utoipa::path(get, path = "/events/{id}/request", tag = "Sources", params(("id" = EventId, Path)),
    responses((status = 200, description = "The request", body = Data<ReceivedRequest>)))]
async fn get_request(
    State(engine): State<Engine>,
    can: Allowed<can::Read>,
    Id(id): Id<EventId>,
) -> One<ReceivedRequest> {
    ok(engine.events().request(&can, id).await?)
}
