use axum::extract::State;
use hookpost_engine::{Engine, can};
use hookpost_model::{Export, Stats, StatsFilter};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Data, One,
    extract::{Allowed, Filter, Reading},
    ok,
};

pub fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new()
        .routes(routes!(get_stats))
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

/// Export an application's set-up
#[utoipa::path(get, path = "/export", tag = "Reports",
    responses((status = 200, description = "Without any secret or header value", body = Data<Export>)))]
async fn export(State(engine): State<Engine>, can: Allowed<can::Read>) -> One<Export> {
    ok(engine.applications().export(&can).await?)
}
