//! An endpoint's counts, its recovery, and sending it an example.

use std::time::Duration;

use axum::{
    Json,
    http::StatusCode,
    routing::{get, post},
};
use hookpost_engine::can;
use hookpost_model::{
    BodyForm, DAY, NewEvent, NewRecovery, Permission, Problem, Result, StatsFilter, TestRequest,
    Timestamp, json::RawJson,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Refusal, Reply, Routes,
    call::{Call, Input},
    event_types,
    messages::{self, MessageOut},
};

const PING: &str = "svix.ping";
const STATS_DAYS: u32 = 28;
const RECOVERY_DAYS: u32 = 14;
/// A caller's "14 days ago" is a little older by the time it arrives.
const GRACE: Duration = hookpost_model::MINUTE.saturating_mul(5);

pub fn routes() -> Routes {
    vec![
        ("/app/{app}/endpoint/{endpoint}/stats", get(stats)),
        ("/app/{app}/endpoint/{endpoint}/recover", post(recover)),
        (
            "/app/{app}/endpoint/{endpoint}/send-example",
            post(send_example),
        ),
    ]
}

#[derive(Deserialize)]
struct Range {
    since: Option<Timestamp>,
    until: Option<Timestamp>,
}

impl Range {
    fn check_is_within(&self, days: u32, now: Timestamp) -> Result<Timestamp> {
        let since = self
            .since
            .ok_or_else(|| Problem::invalid("since", "This is required."))?;
        if self.until.unwrap_or(now).since(since) > DAY * days + GRACE {
            return Err(Problem::invalid(
                "since",
                format!("The range may be at most {days} days."),
            ));
        }
        Ok(since)
    }
}

async fn stats(call: Call) -> Reply<Json<Value>> {
    let endpoint = call.endpoint().await?;
    let now = call.engine.now();
    let mut range: Range = call.query()?;
    range
        .since
        .get_or_insert(range.until.unwrap_or(now) - DAY * STATS_DAYS);
    let since = range.check_is_within(STATS_DAYS, now).map_err(|problem| {
        Refusal::coded(StatusCode::BAD_REQUEST, "invalid_range", problem.detail)
    })?;
    let filter = StatsFilter {
        webhook_id: Some(endpoint.id),
        since: Some(since),
        until: range.until,
    };
    let counts = call
        .engine
        .stats()
        .get(&call.can::<can::Read>().await?.into(), &filter)
        .await?
        .deliveries;
    Ok(Json(json!({
        "success": counts.delivered,
        "pending": counts.pending,
        "fail": counts.abandoned + counts.missed,
        "sending": 0,
        "canceled": 0,
    })))
}

async fn recover(call: Call, Input(range): Input<Range>) -> Reply<(StatusCode, Json<Value>)> {
    let can = call.can_once().await?;
    let id = call.endpoint().await?.id;
    let now = call.engine.now();
    let recovery = NewRecovery {
        since: Some(range.check_is_within(RECOVERY_DAYS, now)?),
        until: range.until,
        ..NewRecovery::default()
    };
    if call.done().is_none() {
        call.engine.recoveries().start(&can, id, recovery).await?;
    }
    let task = json!({
        "id": format!("qtask_{id}_{}", now.millis()),
        "status": "running",
        "task": "endpoint.recover",
        "updatedAt": now,
    });
    Ok((StatusCode::ACCEPTED, Json(task)))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExampleIn {
    event_type: String,
    example_index: Option<usize>,
    payload: Option<RawJson>,
}

async fn send_example(call: Call, Input(asked): Input<ExampleIn>) -> Reply<Json<MessageOut>> {
    let can = call.can().await?;
    let id = call.endpoint().await?.id;
    let is_ping = asked.event_type == PING;
    let delivery = if is_ping && !call.caller.may(Permission::Publish) {
        call.engine
            .endpoints()
            .send_test(&can, id, TestRequest::default())
            .await?
    } else {
        let data = match asked.payload {
            Some(payload) => payload,
            None if is_ping => json!({ "success": true }).into(),
            None => {
                event_types::example_of(&call, &asked.event_type, asked.example_index.unwrap_or(0))
                    .await?
            }
        };
        let event = NewEvent {
            body: BodyForm::Bare,
            ..NewEvent::new(asked.event_type, data)
        };
        call.engine
            .endpoints()
            .send_example(&can, id, event)
            .await?
    };
    let event = call
        .engine
        .events()
        .named(&call.can().await?, &delivery.event_id.to_string())
        .await?;
    Ok(Json(messages::shown_alone(&call, event, true).await?))
}
