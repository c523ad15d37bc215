use axum::{Router, extract::State, http::header, response::IntoResponse, routing::get};
use hookpost_engine::{Engine, LOGO_PATH};

use crate::http::Reply;

pub fn router(engine: Engine) -> Router {
    Router::new().route(LOGO_PATH, get(logo)).with_state(engine)
}

/// An SVG may hold scripts. None runs in an `<img>`, and these headers keep it from being opened as a page.
async fn logo(State(engine): State<Engine>) -> Reply<impl IntoResponse> {
    let logo = engine.branding().logo().await?;
    let headers = [
        (header::CONTENT_TYPE, logo.media_type),
        (header::CONTENT_DISPOSITION, "attachment"),
        (
            header::CONTENT_SECURITY_POLICY,
            "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:",
        ),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "max-age=86400"),
    ];
    Ok((headers, logo.bytes))
}
