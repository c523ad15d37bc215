use axum::{Json, extract::State};
use hookpost_engine::{Engine, can};
use hookpost_model::{FeedPage, FeedQuery};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::{Allowed, Filter};
use crate::http::Reply;

pub fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new().routes(routes!(read_feed))
}

/// Follow an application's events, oldest first
///
/// Following `next_cursor` gives every event once. Tests are left out.
#[utoipa::path(get, path = "/feed", tag = "Events", params(FeedQuery),
    responses((status = 200, description = "A page, which may be empty", body = FeedPage)))]
async fn read_feed(
    State(engine): State<Engine>,
    can: Allowed<can::Read>,
    Filter(query): Filter<FeedQuery>,
) -> Reply<Json<FeedPage>> {
    Ok(Json(engine.feed().read(&can, &query).await?))
}
