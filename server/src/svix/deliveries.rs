//! Svix has no word for a delivery. It shows one as a message or an endpoint that has a status.

use std::collections::HashMap;

use axum::{
    Json,
    http::StatusCode,
    routing::{get, post},
};
use hookpost_engine::WindowRows;
use hookpost_model::{
    Content, Delivery, DeliveryStatus, Endpoint, EndpointId, EventId, Problem, Replay, Timestamp,
};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    Refusal, Reply, Routes,
    call::Call,
    endpoint_fields::EndpointOut,
    filter::Filter,
    messages::{self, MessageOut},
    paging::{List, Order, Paging},
};

pub fn routes() -> Routes {
    vec![
        ("/app/{app}/endpoint/{endpoint}/msg", get(list_messages)),
        ("/app/{app}/msg/{msg}/endpoint", get(list_destinations)),
        (
            "/app/{app}/msg/{msg}/endpoint/{endpoint}/resend",
            post(resend),
        ),
    ]
}

#[derive(Clone, Copy, Serialize)]
pub struct Status {
    #[serde(rename = "status")]
    pub number: u8,
    #[serde(rename = "statusText")]
    text: &'static str,
}

impl Status {
    pub const SUCCESS: Self = Self {
        number: 0,
        text: "success",
    };
    const PENDING: Self = Self {
        number: 1,
        text: "pending",
    };
    pub const FAIL: Self = Self {
        number: 2,
        text: "fail",
    };
    const SENDING: Self = Self {
        number: 3,
        text: "sending",
    };

    fn of(delivery: &Delivery) -> Self {
        match delivery.status {
            DeliveryStatus::Delivered => Self::SUCCESS,
            DeliveryStatus::Pending if delivery.attempts == 0 => Self::PENDING,
            DeliveryStatus::Pending => Self::SENDING,
            DeliveryStatus::Abandoned | DeliveryStatus::Missed => Self::FAIL,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WithStatus<Out> {
    #[serde(flatten)]
    thing: Out,
    #[serde(flatten)]
    status: Status,
    next_attempt: Option<Timestamp>,
}

impl<Out> WithStatus<Out> {
    fn new((delivery, thing): (Delivery, Out)) -> Self {
        Self {
            thing,
            status: Status::of(&delivery),
            next_attempt: delivery.next_retry_at,
        }
    }
}

async fn list_messages(call: Call) -> Reply<Json<List<WithStatus<MessageOut>>>> {
    let endpoint = call.endpoint().await?;
    let filter = Filter::of(&call)?;
    let paging = Paging::<EventId>::of(&call, Order::Descending)?;
    let window = filter.within_its_times(paging.window(|id| id.0, filter.is_selective()));
    let WindowRows {
        rows: mut found,
        end,
    } = call
        .engine
        .deliveries_in(&call.can().await?, endpoint.id, window)
        .await?;

    found.retain(|(delivery, event)| {
        filter.takes_event(event) && filter.takes_status(Status::of(delivery).number)
    });
    let page = paging.page(found, |(_, event)| event.id, end);
    let (deliveries, events): (Vec<_>, Vec<_>) = page.rows.into_iter().unzip();
    let messages = messages::shown(&call, events, filter.wants_content()).await?;
    let data = deliveries.into_iter().zip(messages).map(WithStatus::new);
    Ok(Json(page.extent.list(data.collect())))
}

async fn list_destinations(call: Call) -> Reply<Json<List<WithStatus<EndpointOut>>>> {
    let can = call.can().await?;
    let paging = Paging::<EndpointId>::of(&call, Order::Descending)?;
    let deliveries = call
        .engine
        .events()
        .deliveries_of(&can, call.message().await?.id)
        .await?;
    let mut deliveries = HashMap::<_, _>::from_iter(
        deliveries
            .into_iter()
            .map(|delivery| (delivery.webhook_id, delivery)),
    );
    let with_delivery =
        |endpoint: Endpoint| Some((deliveries.remove(&endpoint.id)?, endpoint.into()));
    let destinations = call
        .engine
        .endpoints()
        .all(&can)
        .await?
        .into_iter()
        .filter_map(with_delivery);
    let page = paging.page(destinations, |(delivery, _)| delivery.webhook_id, None);
    Ok(Json(page.shown(WithStatus::new)))
}

async fn resend(call: Call) -> Reply<(StatusCode, Json<Value>)> {
    let can = call.can_once().await?;
    let endpoint = call.endpoint().await?;
    let (reader, message) = (call.can().await?, call.message().await?.id);
    if matches!(
        call.engine.events().contents(&reader, &[message]).await?[..],
        [Content::Erased]
    ) {
        let detail = "This message's payload was erased, so it cannot be sent again.";
        return Err(Refusal::coded(
            StatusCode::BAD_REQUEST,
            "missing_payload",
            detail,
        ));
    }
    let deliveries = call.engine.events().deliveries_of(&reader, message).await?;
    let delivery = deliveries
        .iter()
        .find(|delivery| delivery.webhook_id == endpoint.id);
    let delivery = delivery.ok_or_else(|| Problem::not_found("message of this endpoint"))?;
    if call.done().is_none() {
        call.engine
            .deliveries()
            .replay(&can, delivery.id, Replay { force: true })
            .await?;
    }
    Ok((StatusCode::ACCEPTED, Json(json!({}))))
}
