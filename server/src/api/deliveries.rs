use axum::{
    Json,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use hookpost_engine::{Engine, can};
use hookpost_model::{
    Attempt, BulkReplay, Delivery, DeliveryFilter, DeliveryId, EndedAttempts, EndpointId,
    Following, Formatting, Page, Paging, Replay, Replayed,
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
        .routes(routes!(list_deliveries))
        .routes(routes!(list_deliveries_of_webhook))
        .routes(routes!(get_delivery))
        .routes(routes!(list_attempts))
        .routes(routes!(follow_attempts))
        .routes(routes!(replay))
        .routes(routes!(replay_many))
        .routes(routes!(abandon))
}

/// List deliveries
#[utoipa::path(get, path = "/deliveries", tag = "Deliveries", params(DeliveryFilter, Paging, Formatting),
    responses((status = 200, description = "A page", body = Page<Delivery>)))]
async fn list_deliveries(
    State(engine): State<Engine>,
    can: Reading,
    Listing(filter, paging): Listing<DeliveryFilter>,
) -> Reply<Response> {
    let Some(paging) = paging else {
        return Ok(download(engine.exports().deliveries(&can, filter).await?));
    };
    let page = engine.deliveries().list(&can, &filter, &paging).await?;
    Ok(Json(page.map(|logged| logged.delivery)).into_response())
}

/// List one webhook's deliveries
#[utoipa::path(get, path = "/webhooks/{id}/deliveries", tag = "Deliveries",
    params(("id" = EndpointId, Path), DeliveryFilter, Paging, Formatting),
    responses((status = 200, description = "A page", body = Page<Delivery>)))]
async fn list_deliveries_of_webhook(
    engine: State<Engine>,
    can: Reading,
    Id(id): Id<EndpointId>,
    Listing(filter, paging): Listing<DeliveryFilter>,
) -> Reply<Response> {
    list_deliveries(
        engine,
        can,
        Listing(
            DeliveryFilter {
                webhook_id: Some(id),
                ..filter
            },
            paging,
        ),
    )
    .await
}

/// Get a delivery
#[utoipa::path(get, path = "/deliveries/{id}", tag = "Deliveries", params(("id" = DeliveryId, Path)),
    responses((status = 200, description = "The delivery", body = Data<Delivery>)))]
async fn get_delivery(
    State(engine): State<Engine>,
    can: Reading,
    Id(id): Id<DeliveryId>,
) -> One<Delivery> {
    ok(engine.deliveries().get(&can, id).await?)
}

/// List a delivery's attempts
#[utoipa::path(get, path = "/deliveries/{id}/attempts", tag = "Deliveries", params(("id" = DeliveryId, Path), Paging),
    responses((status = 200, description = "A page", body = Page<Attempt>)))]
async fn list_attempts(
    State(engine): State<Engine>,
    can: Reading,
    Id(id): Id<DeliveryId>,
    Filter(paging): Filter<Paging>,
) -> Reply<Json<Page<Attempt>>> {
    Ok(Json(engine.deliveries().attempts(&can, id, &paging).await?))
}

/// Follow an application's attempts as they end
///
/// Following `next_cursor` gives each once. A reader that has been away for a minute, or has fallen far behind, may get `cursor_expired`.
#[utoipa::path(get, path = "/attempts", tag = "Deliveries", params(Following),
    responses((status = 200, description = "Those that have ended since the cursor", body = EndedAttempts)))]
async fn follow_attempts(
    State(engine): State<Engine>,
    can: Allowed<can::Read>,
    Filter(following): Filter<Following>,
) -> Reply<Json<EndedAttempts>> {
    Ok(Json(engine.deliveries().follow(&can, &following).await?))
}

/// Send a delivery again
///
/// A pending one gets an extra attempt now, and keeps its schedule. An abandoned or missed one starts its schedule again.
#[utoipa::path(post, path = "/deliveries/{id}/replay", tag = "Deliveries", params(("id" = DeliveryId, Path)),
    request_body = Option<Replay>, responses((status = 202, description = "The delivery", body = Data<Delivery>)))]
async fn replay(
    State(engine): State<Engine>,
    can: Allowed<can::Manage>,
    Id(id): Id<DeliveryId>,
    Input(replay): Input<Replay>,
) -> One<Delivery> {
    answer(
        StatusCode::ACCEPTED,
        engine.deliveries().replay(&can, id, replay).await?,
    )
}

/// Send up to 250 deliveries again
///
/// Each is treated as by a replay of its own. Those that would be refused are skipped.
#[utoipa::path(post, path = "/deliveries/replay", tag = "Deliveries", request_body = BulkReplay,
    responses((status = 202, description = "What was replayed, and what was not", body = Data<Replayed>)))]
async fn replay_many(
    State(engine): State<Engine>,
    can: Allowed<can::Manage>,
    Input(replay): Input<BulkReplay>,
) -> One<Replayed> {
    answer(
        StatusCode::ACCEPTED,
        engine.deliveries().replay_many(&can, replay).await?,
    )
}

/// Give up a pending delivery
///
/// At an ordered webhook, the next of its subject then goes. It raises no alert, and healing leaves it alone.
#[utoipa::path(post, path = "/deliveries/{id}/abandon", tag = "Deliveries", params(("id" = DeliveryId, Path)),
    responses((status = 200, description = "The delivery", body = Data<Delivery>)))]
async fn abandon(
    State(engine): State<Engine>,
    can: Allowed<can::Manage>,
    Id(id): Id<DeliveryId>,
) -> One<Delivery> {
    ok(engine.deliveries().abandon(&can, id).await?)
}
