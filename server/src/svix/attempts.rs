use axum::{
    Json,
    http::StatusCode,
    routing::{delete, get},
};
use hookpost_engine::{AttemptHeading, Window};
use hookpost_model::{Delivery, EndpointId, EventId, Problem, Result, Timestamp, Trigger};
use serde::Serialize;

use super::{
    Reply, Routes,
    attempt_id::AttemptId,
    call::Call,
    deliveries::Status,
    filter::Filter,
    paging::{List, Order, Paging},
};

pub fn routes() -> Routes {
    vec![
        (
            "/app/{app}/attempt/endpoint/{endpoint}",
            get(list_by_endpoint),
        ),
        ("/app/{app}/attempt/msg/{msg}", get(list_by_message)),
        ("/app/{app}/msg/{msg}/attempt/{attempt}", get(read)),
        (
            "/app/{app}/msg/{msg}/attempt/{attempt}/content",
            delete(expunge),
        ),
    ]
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AttemptOut {
    id: String,
    msg_id: EventId,
    endpoint_id: EndpointId,
    url: String,
    response: String,
    response_status_code: i64,
    response_duration_ms: i64,
    #[serde(flatten)]
    status: Status,
    /// 1 if somebody asked for it.
    trigger_type: u8,
    timestamp: Timestamp,
}

fn status_of(attempt: &AttemptHeading) -> Status {
    if attempt.error.is_none() {
        Status::SUCCESS
    } else {
        Status::FAIL
    }
}

async fn shown(
    call: &Call,
    attempts: Vec<AttemptHeading>,
    with_content: bool,
) -> Result<Vec<AttemptOut>> {
    let wanted = Vec::from_iter(
        attempts
            .iter()
            .map(|attempt| (attempt.delivery_id, attempt.number)),
    );
    let responses = match with_content {
        true => {
            call.engine
                .deliveries()
                .responses(&call.can().await?, &wanted)
                .await?
        }
        false => vec![String::new(); wanted.len()],
    };
    let show = |(attempt, response): (AttemptHeading, String)| AttemptOut {
        id: AttemptId::of(&attempt).to_string(),
        msg_id: attempt.event_id,
        endpoint_id: attempt.endpoint_id,
        response,
        response_status_code: attempt.response_code.unwrap_or(0),
        response_duration_ms: attempt.duration_ms,
        status: status_of(&attempt),
        trigger_type: matches!(attempt.triggered_by, Trigger::Replay | Trigger::Test).into(),
        timestamp: attempt.started_at,
        url: attempt.url,
    };
    Ok(attempts.into_iter().zip(responses).map(show).collect())
}

async fn attempts_of(call: &Call, deliveries: &[Delivery]) -> Result<Vec<AttemptHeading>> {
    let ids = Vec::from_iter(deliveries.iter().map(|delivery| delivery.id));
    call.engine
        .deliveries()
        .attempt_headings(&call.can().await?, &ids)
        .await
}

async fn list(
    call: &Call,
    filter: &Filter,
    paging: Paging<AttemptId>,
    deliveries: &[Delivery],
    examined_to: Option<AttemptId>,
) -> Reply<Json<List<AttemptOut>>> {
    let mut attempts = attempts_of(call, deliveries).await?;
    attempts.retain(|attempt| {
        filter.takes_time(attempt.started_at)
            && filter.takes_status(status_of(attempt).number)
            && filter.takes_response(attempt.response_code.unwrap_or(0))
    });
    let page = paging.page(attempts, AttemptId::of, examined_to);
    Ok(Json(page.extent.list(
        shown(call, page.rows, filter.wants_content()).await?,
    )))
}

async fn list_by_endpoint(call: Call) -> Reply<Json<List<AttemptOut>>> {
    let endpoint = call.endpoint().await?;
    let filter = Filter::of(&call)?;
    let paging = Paging::<AttemptId>::of(&call, Order::Descending)?;
    // Any delivery may have no attempt yet. An old one may have a late attempt, so `after` bounds nothing.
    let window = paging.window(|start| start.short_of_its_event(paging.is_ascending), true);
    let window = Window {
        until: filter.before,
        ..window
    };
    let found = call
        .engine
        .deliveries_in(&call.can().await?, endpoint.id, window)
        .await?;
    let examined_to = found
        .end
        .map(|event| AttemptId::past(event, paging.is_ascending));
    let wanted = found
        .rows
        .into_iter()
        .filter(|(_, event)| filter.takes_event(event));
    let deliveries = Vec::from_iter(wanted.map(|(delivery, _)| delivery));
    list(&call, &filter, paging, &deliveries, examined_to).await
}

async fn list_by_message(call: Call) -> Reply<Json<List<AttemptOut>>> {
    let can = call.can().await?;
    let event = call.message().await?;
    let filter = Filter::of(&call)?;
    let paging = Paging::of(&call, Order::Descending)?;
    let only = match &filter.endpoint_id {
        Some(name) => Some(call.engine.endpoints().named(&can, name).await?.id),
        None => None,
    };
    let mut deliveries = call.engine.events().deliveries_of(&can, event.id).await?;
    deliveries.retain(|delivery| {
        filter.takes_event(&event) && only.is_none_or(|only| only == delivery.webhook_id)
    });
    list(&call, &filter, paging, &deliveries, None).await
}

async fn named_in_path(call: &Call) -> Result<AttemptHeading> {
    let deliveries = call
        .engine
        .events()
        .deliveries_of(&call.can().await?, call.message().await?.id)
        .await?;
    let id = call.segment("attempt").parse().ok();
    let mut attempts = attempts_of(call, &deliveries).await?.into_iter();
    attempts
        .find(|attempt| Some(AttemptId::of(attempt)) == id)
        .ok_or_else(|| Problem::not_found("attempt"))
}

async fn read(call: Call) -> Reply<Json<AttemptOut>> {
    let shown = shown(&call, vec![named_in_path(&call).await?], true)
        .await?
        .pop();
    Ok(Json(shown.ok_or_else(|| Problem::not_found("attempt"))?))
}

async fn expunge(call: Call) -> Reply<StatusCode> {
    let can = call.can().await?;
    let attempt = named_in_path(&call).await?;
    call.engine
        .deliveries()
        .erase_response(&can, attempt.delivery_id, attempt.number)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}
