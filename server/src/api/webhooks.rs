use axum::{Json, extract::State, http::StatusCode};
use hookpost_engine::{Engine, can};
use hookpost_model::{
    CheckReport, Delivery, Endpoint, EndpointChange, EndpointFilter, EndpointId,
    EndpointWithSecret, NewEndpoint, NewPreview, Page, Paging, Preview, Rotation, TestRequest,
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Data, One, answer,
    extract::{Allowed, Id, Input, Reading, Search},
    no_content, ok,
};
use crate::http::Reply;

pub fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new()
        .routes(routes!(create_webhook, list_webhooks))
        .routes(routes!(get_webhook, change_webhook, delete_webhook))
        .routes(routes!(rotate_secret))
        .routes(routes!(end_overlap))
        .routes(routes!(send_test))
        .routes(routes!(check_receiver))
        .routes(routes!(preview))
}

/// Add a webhook
#[utoipa::path(post, path = "/webhooks", tag = "Webhooks", request_body = NewEndpoint,
    responses((status = 201, description = "The webhook, and its secret for the only time", body = Data<EndpointWithSecret>)))]
async fn create_webhook(
    State(engine): State<Engine>,
    can: Allowed<can::Manage>,
    Input(new): Input<NewEndpoint>,
) -> One<EndpointWithSecret> {
    answer(
        StatusCode::CREATED,
        engine.endpoints().create(&can, new).await?,
    )
}

/// List webhooks
#[utoipa::path(get, path = "/webhooks", tag = "Webhooks", params(EndpointFilter, Paging),
    responses((status = 200, description = "A page", body = Page<Endpoint>)))]
async fn list_webhooks(
    State(engine): State<Engine>,
    can: Reading,
    Search(filter, paging): Search<EndpointFilter>,
) -> Reply<Json<Page<Endpoint>>> {
    Ok(Json(engine.endpoints().list(&can, &filter, &paging).await?))
}

/// Get a webhook
#[utoipa::path(get, path = "/webhooks/{id}", tag = "Webhooks", params(("id" = EndpointId, Path)),
    responses((status = 200, description = "The webhook", body = Data<Endpoint>)))]
async fn get_webhook(
    State(engine): State<Engine>,
    can: Reading,
    Id(id): Id<EndpointId>,
) -> One<Endpoint> {
    ok(engine.endpoints().get(&can, id).await?)
}

/// Change, pause or reactivate a webhook
#[utoipa::path(patch, path = "/webhooks/{id}", tag = "Webhooks", params(("id" = EndpointId, Path)),
    request_body = Option<EndpointChange>, responses((status = 200, description = "The webhook", body = Data<Endpoint>)))]
async fn change_webhook(
    State(engine): State<Engine>,
    can: Allowed<can::Manage>,
    Id(id): Id<EndpointId>,
    Input(change): Input<EndpointChange>,
) -> One<Endpoint> {
    ok(engine.endpoints().change(&can, id, change).await?)
}

/// Delete a webhook with its deliveries
#[utoipa::path(delete, path = "/webhooks/{id}", tag = "Webhooks", params(("id" = EndpointId, Path)),
    responses((status = 204, description = "Deleted")))]
async fn delete_webhook(
    State(engine): State<Engine>,
    can: Allowed<can::Manage>,
    Id(id): Id<EndpointId>,
) -> Reply<StatusCode> {
    no_content(engine.endpoints().delete(&can, id).await?)
}

/// Rotate the secret
///
/// During the overlap both secrets sign, the old one last.
#[utoipa::path(post, path = "/webhooks/{id}/rotate", tag = "Webhooks", params(("id" = EndpointId, Path)),
    request_body = Option<Rotation>,
    responses((status = 200, description = "The webhook, and its new secret", body = Data<EndpointWithSecret>)))]
async fn rotate_secret(
    State(engine): State<Engine>,
    can: Allowed<can::Manage>,
    Id(id): Id<EndpointId>,
    Input(rotation): Input<Rotation>,
) -> One<EndpointWithSecret> {
    ok(engine.endpoints().rotate_secret(&can, id, rotation).await?)
}

/// End a rotation's overlap now
#[utoipa::path(delete, path = "/webhooks/{id}/previous-secret", tag = "Webhooks", params(("id" = EndpointId, Path)),
    responses((status = 204, description = "Only the new secret signs")))]
async fn end_overlap(
    State(engine): State<Engine>,
    can: Allowed<can::Manage>,
    Id(id): Id<EndpointId>,
) -> Reply<StatusCode> {
    no_content(engine.endpoints().end_overlap(&can, id).await?)
}

/// Send a test delivery
#[utoipa::path(post, path = "/webhooks/{id}/test", tag = "Webhooks", params(("id" = EndpointId, Path)),
    request_body = Option<TestRequest>,
    responses((status = 200, description = "The delivery, after its one attempt", body = Data<Delivery>)))]
async fn send_test(
    State(engine): State<Engine>,
    can: Allowed<can::Manage>,
    Id(id): Id<EndpointId>,
    Input(test): Input<TestRequest>,
) -> One<Delivery> {
    ok(engine.endpoints().send_test(&can, id, test).await?)
}

/// Check the receiver
///
/// Sends a few requests, signed or missigned on purpose, and says what the receiver gets wrong.
#[utoipa::path(post, path = "/webhooks/{id}/check", tag = "Webhooks", params(("id" = EndpointId, Path)),
    responses((status = 200, description = "The checklist", body = Data<CheckReport>)))]
async fn check_receiver(
    State(engine): State<Engine>,
    can: Allowed<can::Manage>,
    Id(id): Id<EndpointId>,
) -> One<CheckReport> {
    ok(engine.endpoints().check_receiver(&can, id).await?)
}

/// Try a filter and a template
///
/// On a stored event, or on a type and data. Nothing is stored or sent.
#[utoipa::path(post, path = "/webhooks/preview", tag = "Webhooks", request_body = NewPreview,
    responses((status = 200, description = "Whether the event matches, and its body", body = Data<Preview>)))]
async fn preview(
    State(engine): State<Engine>,
    can: Allowed<can::Manage>,
    Input(new): Input<NewPreview>,
) -> One<Preview> {
    ok(engine.endpoints().preview(&can, new).await?)
}
