use axum::{
    body::Body,
    extract::State,
    http::{HeaderMap, StatusCode},
};
use hookpost_engine::{Engine, Publisher, TraceParent};
use hookpost_model::{Code, Event, NewEvent, NewEvents, Problem, Result, limits};
use metrics::{Counter, counter};
use serde::de::DeserializeOwned;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    APPLICATION_HEADER, Data, One, answer,
    extract::{bearer, header_text},
    parse,
};
use crate::http::body;

pub fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new()
        .routes(routes!(publish_event))
        .routes(routes!(publish_batch))
}

/// Publish an event
///
/// The answer comes once the event and its deliveries are committed. The body may be 1 MiB.
#[utoipa::path(post, path = "/events", tag = "Events", request_body = NewEvent,
    params(("Idempotency-Key" = Option<String>, Header, description = "The same key gives the first event again.")),
    responses((status = 202, description = "Stored", body = Data<Event>)))]
async fn publish_event(
    State(engine): State<Engine>,
    headers: HeaderMap,
    content: Body,
) -> One<Event> {
    let publish = async |publisher: &Publisher, mut event: NewEvent| {
        if let Some(key) = header_text(&headers, "Idempotency-Key")?
            && event
                .idempotency_key
                .replace(key.into())
                .is_some_and(|in_body| in_body != key)
        {
            return Err(Problem::invalid(
                "idempotency_key",
                "The header and the body name different keys. Send one.",
            ));
        }
        engine.events().publish(publisher, event).await
    };
    let publisher = publisher_of(&engine, &headers).await;
    let event = take_in(
        &engine,
        publisher,
        &headers,
        content,
        limits::EVENT_BYTES,
        publish,
    )
    .await?;
    answer(StatusCode::ACCEPTED, event)
}

/// Publish up to 1,000 events, all or none
///
/// The body may be 8 MiB, and may make 10,000 deliveries. Each event may name its own `application`.
#[utoipa::path(post, path = "/events/batch", tag = "Events", request_body = NewEvents,
    responses((status = 202, description = "Stored. The events are in the order given.", body = inline(Data<Vec<Event>>))))]
async fn publish_batch(
    State(engine): State<Engine>,
    headers: HeaderMap,
    content: Body,
) -> One<Vec<Event>> {
    let publish = async |publisher: &Publisher, events| {
        if headers.contains_key("Idempotency-Key") {
            return Err(Problem::invalid(
                "Idempotency-Key",
                "In a batch, give each event its own idempotency_key.",
            ));
        }
        engine.events().publish_batch(publisher, events).await
    };
    let publisher = publisher_of(&engine, &headers).await;
    let events = take_in(
        &engine,
        publisher,
        &headers,
        content,
        limits::BATCH_BYTES,
        publish,
    )
    .await?;
    answer(StatusCode::ACCEPTED, events)
}

fn count_refusal(problem: &Problem) {
    if problem.status == StatusCode::SERVICE_UNAVAILABLE {
        refusals(problem.code).increment(1);
    }
}

/// Of publishes that were answered with 503.
pub fn refusals(reason: Code) -> Counter {
    counter!("hookpost_publishes_refused_total", "reason" => reason.as_str())
}

async fn publisher_of(engine: &Engine, headers: &HeaderMap) -> Result<Publisher> {
    engine
        .events()
        .publisher(bearer(headers)?, header_text(headers, APPLICATION_HEADER)?)
        .await
}

/// Finds room before it reads the body, and holds that room until the events are stored.
pub async fn take_in<In: DeserializeOwned, Out>(
    engine: &Engine,
    publisher: Result<Publisher>,
    headers: &HeaderMap,
    content: Body,
    limit: usize,
    publish: impl AsyncFnOnce(&Publisher, In) -> Result<Out>,
) -> Result<Out> {
    let taking = async {
        let mut publisher = publisher?;
        publisher.trace = trace_in(headers);
        engine
            .events()
            .admit(&mut publisher, body::announced(&content, limit))?;
        let bytes = body::read_asking(content, limit, |size| {
            engine.events().admit(&mut publisher, size)
        })
        .await;
        let published = match bytes.and_then(|bytes| parse::json(&bytes)) {
            Ok(input) => publish(&publisher, input).await,
            Err(problem) => Err(problem),
        };
        if published
            .as_ref()
            .is_err_and(|problem| problem.status < 500)
        {
            engine.events().confirm(&publisher).await?;
        }
        published
    };
    taking.await.inspect_err(count_refusal)
}

fn trace_in(headers: &HeaderMap) -> Option<TraceParent> {
    headers
        .get(TraceParent::HEADER)?
        .to_str()
        .ok()?
        .parse()
        .ok()
}
