use axum::{Router, extract::State, http::header, response::IntoResponse, routing::get};
use hookpost_engine::Engine;

use crate::http::Reply;

pub fn router(engine: Engine) -> Router {
    Router::new()
        .route("/docs/events/openapi.json", get(document))
        .with_state(engine)
}

/// It is public, so viewers on other sites may read it.
async fn document(State(engine): State<Engine>) -> Reply<impl IntoResponse> {
    let headers = [
        (header::CONTENT_TYPE, "application/json"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
    ];
    Ok((headers, engine.catalogue().public_document().await?))
}
