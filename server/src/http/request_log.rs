//! An id and a log line for each request.

use std::time::Instant;

use axum::{
    Router,
    extract::{MatchedPath, Request},
    http::{HeaderName, HeaderValue},
    middleware::{self, Next},
    response::Response,
};
use tracing::Instrument;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const LONGEST_ID: usize = 64;

/// A request keeps the id that a proxy gave it, and its answer carries that id.
pub fn around(router: Router) -> Router {
    router.layer(middleware::from_fn(log))
}

/// Anybody can send an id, and it goes into the log.
fn id_of(request: &Request) -> HeaderValue {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'-';
    let is_fit = |id: &&HeaderValue| id.len() <= LONGEST_ID && id.as_bytes().iter().all(is_plain);
    // Unlike a UUID, it costs no system call.
    let random = || {
        HeaderValue::try_from(format!("{:016x}", rand::random::<u64>())).expect("digits are ASCII")
    };
    request
        .headers()
        .get(REQUEST_ID)
        .filter(is_fit)
        .cloned()
        .unwrap_or_else(random)
}

/// It names the route and never the path or query, which may hold a token or a subject.
async fn log(request: Request, next: Next) -> Response {
    let id = id_of(&request);
    let request_id = id.to_str().ok();
    let span = tracing::error_span!("request", request_id);
    let method = request.method().clone();
    let route = request.extensions().get::<MatchedPath>().cloned();
    let started = Instant::now();

    let mut response = next.run(request).instrument(span.clone()).await;
    response.headers_mut().insert(REQUEST_ID, id);
    let status = response.status().as_u16();
    let route = route.as_ref().map(MatchedPath::as_str);
    let ms = started.elapsed().as_millis() as u64;
    span.in_scope(|| match status {
        ..400 => tracing::debug!(%method, route, status, ms, "answered"),
        _ => tracing::info!(%method, route, status, ms, "refused"),
    });
    response
}
