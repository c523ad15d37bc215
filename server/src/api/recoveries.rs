use axum::{extract::State, http::StatusCode};
use hookpost_engine::{Engine, can};
use hookpost_model::{CatchUp, EndpointId, NewRecovery, Recovery, RecoveryCount};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Data, One, answer,
    extract::{Allowed, Id, Input, Reading},
    no_content, ok,
};
use crate::http::Reply;

pub fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new()
        .routes(routes!(recover, get_recovery, cancel_recovery))
        .routes(routes!(catch_up))
}

/// Switch a webhook on, and send all that it is owed
///
/// What waits is due at once, and what was abandoned or missed is recovered. What was given up is left out.
#[utoipa::path(post, path = "/webhooks/{id}/catch-up", tag = "Recovery", params(("id" = EndpointId, Path)),
    request_body = Option<CatchUp>, responses((status = 202, description = "How many", body = Data<RecoveryCount>)))]
async fn catch_up(
    State(engine): State<Engine>,
    can: Allowed<can::Manage>,
    Id(id): Id<EndpointId>,
    Input(asked): Input<CatchUp>,
) -> One<RecoveryCount> {
    answer(
        StatusCode::ACCEPTED,
        engine.recoveries().catch_up(&can, id, asked).await?,
    )
}

/// Replay all abandoned and missed deliveries
///
/// Each goes once, oldest first, at a pace. A second recovery runs after the first.
#[utoipa::path(post, path = "/webhooks/{id}/recover", tag = "Recovery", params(("id" = EndpointId, Path)),
    request_body = Option<NewRecovery>, responses((status = 202, description = "How many", body = Data<RecoveryCount>)))]
async fn recover(
    State(engine): State<Engine>,
    can: Allowed<can::Manage>,
    Id(id): Id<EndpointId>,
    Input(new): Input<NewRecovery>,
) -> One<RecoveryCount> {
    answer(
        StatusCode::ACCEPTED,
        engine.recoveries().start(&can, id, new).await?,
    )
}

/// Get the progress of the recoveries that were asked for since none was running
#[utoipa::path(get, path = "/webhooks/{id}/recover", tag = "Recovery", params(("id" = EndpointId, Path)),
    responses((status = 200, description = "Its progress", body = Data<Recovery>)))]
async fn get_recovery(
    State(engine): State<Engine>,
    can: Reading,
    Id(id): Id<EndpointId>,
) -> One<Recovery> {
    ok(engine.recoveries().progress(&can, id).await?)
}

/// Cancel all of a webhook's recoveries
#[utoipa::path(delete, path = "/webhooks/{id}/recover", tag = "Recovery", params(("id" = EndpointId, Path)),
    responses((status = 204, description = "Cancelled")))]
async fn cancel_recovery(
    State(engine): State<Engine>,
    can: Allowed<can::Manage>,
    Id(id): Id<EndpointId>,
) -> Reply<StatusCode> {
    no_content(engine.recoveries().cancel(&can, id).await?)
}
