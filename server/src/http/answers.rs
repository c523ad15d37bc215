//! Charging a large answer to its application until the client has read it.

use super::csv::CSV;
use axum::http::header;
use hookpost_engine::Payer;

use axum::{
    body::{Body, Bytes, to_bytes},
    extract::{Request, State},
    http::request::Parts,
    middleware::Next,
    response::Response,
};
use hookpost_engine::{Engine, HeldBytes};
use hookpost_model::{AppId, Code, Problem};

use super::Reply;

pub fn charge_answer_to(parts: &Parts, app: Option<AppId>) {
    parts
        .extensions
        .get::<Payer>()
        .inspect(|payer| payer.charge(app));
}

fn only_reads(request: &Request) -> bool {
    let path = request.uri().path();
    request.method().is_safe()
        || path.starts_with("/console/read_")
        || path.ends_with("/webhooks/preview")
}

struct Charged {
    bytes: Bytes,
    _room: Option<HeldBytes>,
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// Only a read can be refused once it is done. The answer to a change is about as large as its request.
pub async fn bound_answers(
    State(engine): State<Engine>,
    mut request: Request,
    next: Next,
) -> Reply<Response> {
    if !only_reads(&request) {
        return Ok(next.run(request).await);
    }
    let payer = Payer::default();
    request.extensions_mut().insert(payer.clone());
    let response = next.run(request).await;
    // An export is never in memory whole.
    if response
        .headers()
        .get(header::CONTENT_TYPE)
        .is_some_and(|kind| kind == CSV)
    {
        return Ok(response);
    }
    let (head, content) = response.into_parts();
    let bytes = to_bytes(content, usize::MAX).await;
    let bytes = bytes.map_err(|_| Problem::new(Code::Internal, "The answer could not be made."))?;
    let room = engine.room_for_answer(payer.application(), bytes.len())?;
    // The connection keeps these very bytes until it has written them, and drops the room with them.
    let content = Bytes::from_owner(Charged { bytes, _room: room });
    Ok(Response::from_parts(head, Body::from(content)))
}
