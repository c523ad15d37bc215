use std::time::Instant;

use axum::{
    extract::{MatchedPath, Request},
    http::{HeaderName, HeaderValue},
    middleware::Next,
    response::Response,
};
use tracing::Instrument;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

/// Gives the request an id, or keeps the one a proxy gave it. The log names the route and never the path or query,
/// which may hold a token or a subject.
pub async fn log(request: Request, next: Next) -> Response {
    let is_plain = |id: &&str| {
        id.len() <= 64
            && id
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    let given = request
        .headers()
        .get(REQUEST_ID)
        .and_then(|id| id.to_str().ok())
        .filter(is_plain);
    let id = given.map_or_else(|| hex::encode(rand::random::<[u8; 8]>()), String::from);
    let (method, route) = (
        request.method().clone(),
        request.extensions().get::<MatchedPath>().cloned(),
    );
    let (span, started) = (
        tracing::error_span!("request", request_id = id),
        Instant::now(),
    );

    let mut response = next.run(request).instrument(span.clone()).await;
    let (status, route) = (
        response.status().as_u16(),
        route.as_ref().map(MatchedPath::as_str),
    );
    let ms = started.elapsed().as_millis() as u64;
    span.in_scope(|| match status {
        ..400 => tracing::debug!(%method, route, status, ms, "answered"),
        _ => tracing::info!(%method, route, status, ms, "refused"),
    });
    response
        .headers_mut()
        .extend(HeaderValue::try_from(id).map(|id| (REQUEST_ID, id)));
    response
}
