use super::extract::Listing;
use crate::http::{Reply, download};
use axum::{
    Json,
    extract::State,
    response::{IntoResponse, Response},
};
use hookpost_engine::{Engine, can};
use hookpost_model::{Export, Formatting, Page, Paging, Stats, StatsFilter, Usage, UsageFilter};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Data, One,
    extract::{Allowed, Filter, Reading},
    ok,
};

pub fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new()
        .routes(routes!(get_stats))
        .routes(routes!(list_usage))
        .routes(routes!(export))
}

/// Count deliveries by their status, and attempts by the hour
#[utoipa::path(get, path = "/stats", tag = "Reports", params(StatsFilter),
    responses((status = 200, description = "The counts", body = Data<Stats>)))]
async fn get_stats(
    State(engine): State<Engine>,
    can: Reading,
    Filter(filter): Filter<StatsFilter>,
) -> One<Stats> {
    ok(engine.stats().get(&can, &filter).await?)
}

/// List what was used, by application and by month or day
///
/// It is exact at once, and outlives retention, erasure and deletion for 400 days.
#[utoipa::path(get, path = "/usage", tag = "Reports", params(UsageFilter, Paging, Formatting),
    responses((status = 200, description = "A page", body = Page<Usage>)))]
async fn list_usage(
    State(engine): State<Engine>,
    can: Reading,
    Listing(filter, paging): Listing<UsageFilter>,
) -> Reply<Response> {
    Ok(match paging {
        Some(paging) => Json(engine.usage().list(&can, &filter, &paging).await?).into_response(),
        None => download(engine.exports().usage(&can, filter).await?),
    })
}

/// Export an application's set-up
#[utoipa::path(get, path = "/export", tag = "Reports",
    responses((status = 200, description = "Without any secret or header value", body = Data<Export>)))]
async fn export(State(engine): State<Engine>, can: Allowed<can::Read>) -> One<Export> {
    ok(engine.applications().export(&can).await?)
}
