//! An id and a log line for each request.

use std::time::Instant;

use axum::{
    Router,
    extract::{MatchedPath, Request},
    http::{HeaderName, HeaderValue},
    middleware::{self, Next},
    response::Response,
};
use tower::util::MapRequestLayer;
use tower_http::request_id::{
    MakeRequestId, PropagateRequestIdLayer, RequestId, SetRequestIdLayer,
};
use tracing::Instrument;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const LONGEST_ID: usize = 64;

/// A request keeps the id that a proxy gave it, and its answer carries that id.
pub fn around(router: Router) -> Router {
    router.layer((
        MapRequestLayer::new(drop_unfit_id),
        SetRequestIdLayer::new(REQUEST_ID, RandomId),
        PropagateRequestIdLayer::new(REQUEST_ID),
        middleware::from_fn(log),
    ))
}

/// Unlike a UUID, it costs no system call.
#[derive(Clone)]
struct RandomId;

impl MakeRequestId for RandomId {
    fn make_request_id<B>(&mut self, _: &Request<B>) -> Option<RequestId> {
        let id = hex::encode(rand::random::<[u8; 8]>());
        HeaderValue::try_from(id).ok().map(RequestId::new)
    }
}

/// Anybody can send an id, and it goes into the log.
fn drop_unfit_id(mut request: Request) -> Request {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'-';
    let is_unfit = |id: &HeaderValue| id.len() > LONGEST_ID || !id.as_bytes().iter().all(is_plain);
    if request.headers().get(REQUEST_ID).is_some_and(is_unfit) {
        request.headers_mut().remove(REQUEST_ID);
    }
    request
}

/// It names the route and never the path or query, which may hold a token or a subject.
async fn log(request: Request, next: Next) -> Response {
    let id = request.headers().get(REQUEST_ID);
    let request_id = id.and_then(|id| id.to_str().ok());
    let span = tracing::error_span!("request", request_id);
    let method = request.method().clone();
    let route = request.extensions().get::<MatchedPath>().cloned();
    let started = Instant::now();

    let response = next.run(request).instrument(span.clone()).await;
    let status = response.status().as_u16();
    let route = route.as_ref().map(MatchedPath::as_str);
    let ms = started.elapsed().as_millis() as u64;
    span.in_scope(|| match status {
        ..400 => tracing::debug!(%method, route, status, ms, "answered"),
        _ => tracing::info!(%method, route, status, ms, "refused"),
    });
    response
}
