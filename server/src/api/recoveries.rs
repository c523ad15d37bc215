use axum::{extract::State, http::StatusCode};
use hookpost_engine::{Engine, can};
use hookpost_model::{EndpointId, NewRecovery, Recovery, RecoveryCount};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Data, One, answer,
    extract::{Allowed, Id, Input, Reading},
    no_content, ok,
};
use crate::http::Reply;

pub fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new().routes(routes!(recover, get_recovery, cancel_recovery))
}

/// Replay all abandoned and missed deliveries
///
/// Each goes once, oldest first, at a pace. A new recovery replaces one that is running.
#[utoipa::path(post, path = "/webhooks/{id}/recover", tag = "Recovery", params(("id" = EndpointId, Path)),
    request_body = Option<NewRecovery>, responses((status = 202, description = "How many", body = Data<RecoveryCount>)))]
async fn recover(
    State(engine): State<Engine>,
    can: Allowed<can::Manage>,
    Id(id): Id<EndpointId>,
    Input(new): Input<NewRecovery>,
) -> One<RecoveryCount> {
    answer(StatusCode::ACCEPTED, engine.recover(&can, id, new).await?)
}

/// Get the latest recovery's progress
#[utoipa::path(get, path = "/webhooks/{id}/recover", tag = "Recovery", params(("id" = EndpointId, Path)),
    responses((status = 200, description = "Its progress", body = Data<Recovery>)))]
async fn get_recovery(
    State(engine): State<Engine>,
    can: Reading,
    Id(id): Id<EndpointId>,
) -> One<Recovery> {
    ok(engine.recovery(&can, id).await?)
}

/// Cancel a recovery
#[utoipa::path(delete, path = "/webhooks/{id}/recover", tag = "Recovery", params(("id" = EndpointId, Path)),
    responses((status = 204, description = "Cancelled")))]
async fn cancel_recovery(
    State(engine): State<Engine>,
    can: Allowed<can::Manage>,
    Id(id): Id<EndpointId>,
) -> Reply<StatusCode> {
    no_content(engine.cancel_recovery(&can, id).await?)
}
