use hookpost_model::{DAY, HOUR};
use std::collections::BTreeMap;

use axum::{
    Json,
    body::Body,
    extract::State,
    http::{HeaderMap, StatusCode, Uri},
    routing::{delete, get},
};
use hookpost_engine::{Engine, Publisher, WindowRows, can};
use hookpost_model::{
    BodyForm, Code, Content, Event, EventId, NewEvent, Problem, Result, Secret, Timestamp,
    json::RawJson, limits,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    ApplicationIn, Reply, Routes,
    call::{self, Call, Segments},
    checked_uid,
    filter::Filter,
    idempotency::{self, KEY_LASTS},
    paging::{List, Order, Paging},
    unless_empty,
};
use crate::api::{bearer, take_in};

pub fn routes() -> Routes {
    vec![
        ("/app/{app}/msg", get(list).post(create)),
        ("/app/{app}/msg/{msg}", get(read)),
        ("/app/{app}/msg/{msg}/content", delete(expunge)),
    ]
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct MessageIn {
    event_type: String,
    payload: RawJson,
    event_id: Option<String>,
    channels: Option<Vec<String>>,
    application: Option<ApplicationIn>,
    transformations_params: Option<Params>,
    deliver_at: Option<String>,
    /// In days.
    payload_retention_period: Option<u32>,
    payload_retention_hours: Option<u32>,
}

/// The libraries for Java and Kotlin send every body this way, beside an empty payload.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params {
    raw_payload: Option<String>,
    headers: Option<BTreeMap<String, String>>,
}

impl MessageIn {
    fn into_event(self) -> Result<NewEvent> {
        if self.deliver_at.is_some() {
            return Err(Problem::invalid(
                "deliverAt",
                "Messages cannot be scheduled. Create it when it is due.",
            ));
        }
        let Params {
            raw_payload,
            headers,
        } = self.transformations_params.unwrap_or_default();
        if !headers.iter().flatten().all(is_sent_anyway) {
            let detail = "A message cannot set headers. Its content type is application/json.";
            return Err(Problem::invalid("transformationsParams.headers", detail));
        }
        let event = match raw_payload {
            Some(text) => NewEvent::verbatim(self.event_type, text),
            None => NewEvent {
                body: BodyForm::Bare,
                ..NewEvent::new(self.event_type, self.payload)
            },
        };
        Ok(NewEvent {
            alias: checked_uid(self.event_id, "msg_")?,
            channels: self.channels,
            // The libraries send a default for the days, so the hours go first.
            body_lasts: self
                .payload_retention_hours
                .map(|hours| HOUR * hours)
                .or(self.payload_retention_period.map(|days| DAY * days)),
            ..event
        })
    }
}

fn is_sent_anyway((name, value): (&String, &String)) -> bool {
    name.eq_ignore_ascii_case("content-type")
        && value.trim().eq_ignore_ascii_case("application/json")
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MessageOut {
    id: EventId,
    event_id: Option<String>,
    event_type: String,
    channels: Option<Vec<String>>,
    timestamp: Timestamp,
    payload: RawJson,
}

impl MessageOut {
    /// A payload must be an object, even where it was not asked for.
    fn new(event: Event, content: Option<Content>) -> Self {
        let payload = match content {
            Some(Content::Data(data)) => data,
            Some(Content::Text(text)) => json!({ "raw": text }).into(),
            Some(Content::Erased) => json!({ "expired": true }).into(),
            None => json!({}).into(),
        };
        Self {
            id: event.id,
            event_id: event.alias,
            event_type: event.event_type,
            channels: unless_empty(event.channels.0),
            timestamp: event.created_at,
            payload,
        }
    }
}

/// With their payloads, only the first few may fit.
pub async fn shown(call: &Call, events: Vec<Event>, with_content: bool) -> Result<Vec<MessageOut>> {
    if !with_content {
        return Ok(events
            .into_iter()
            .map(|event| MessageOut::new(event, None))
            .collect());
    }
    let ids = Vec::from_iter(events.iter().map(|event| event.id));
    let contents = call
        .engine
        .events()
        .contents(&call.can().await?, &ids)
        .await?;
    let both = events.into_iter().zip(contents);
    Ok(both
        .map(|(event, content)| MessageOut::new(event, Some(content)))
        .collect())
}

pub async fn shown_alone(call: &Call, event: Event, with_content: bool) -> Result<MessageOut> {
    let shown = shown(call, vec![event], with_content).await?.pop();
    shown.ok_or_else(|| Problem::not_found("message"))
}

#[derive(Deserialize)]
struct Detail {
    with_content: Option<bool>,
}

fn wants_content(uri: &Uri) -> Result<bool> {
    Ok(call::query::<Detail>(uri)?.with_content.unwrap_or(true))
}

async fn create(
    State(engine): State<Engine>,
    path: Segments,
    uri: Uri,
    headers: HeaderMap,
    body: Body,
) -> Reply<(StatusCode, Json<MessageOut>)> {
    let token = bearer(&headers)?;
    let application = path.application();
    let publish = async |publisher: &Publisher, mut message: MessageIn| {
        let with_content = wants_content(&uri)?;
        let brought = message.application.take();
        let mut event = message.into_event()?;
        event.application = Some(application.into());
        event.idempotency_key = idempotency::message_key_in(&headers)?;
        let sent = with_content.then(|| content_of(&event));
        let fallback = brought.map(|brought| (brought, event.clone()));
        let (stored, earlier) = match (
            engine
                .events()
                .publish_with_expiring_key(publisher, event, KEY_LASTS)
                .await,
            fallback,
        ) {
            (Err(problem), Some((brought, event))) if problem.code == Code::NotFound => {
                let caller = engine.keys().authenticate(&token).await?;
                Box::pin(brought.create_as(application, &engine, &caller)).await?;
                Box::pin(
                    engine
                        .events()
                        .publish_with_expiring_key(publisher, event, KEY_LASTS),
                )
                .await?
            }
            (published, _) => published?,
        };
        Ok(MessageOut::new(
            stored,
            sent.map(|sent| earlier.unwrap_or(sent)),
        ))
    };
    let publisher = publisher_to(&engine, &token, application).await;
    let published = take_in(
        &engine,
        publisher,
        &headers,
        body,
        limits::EVENT_BYTES,
        publish,
    )
    .await;
    Ok((
        StatusCode::ACCEPTED,
        Json(published.map_err(in_their_words)?),
    ))
}

async fn publisher_to(engine: &Engine, token: &Secret, application: &str) -> Result<Publisher> {
    if !call::is_key(token) {
        let caller = engine.portal().authenticate_token(token).await?;
        return Ok(engine
            .permit::<can::Publish>(&caller, Some(application))
            .await?
            .into());
    }
    match engine
        .events()
        .publisher(token.clone(), Some(application))
        .await
    {
        // The body may bring the application along.
        Err(problem) if problem.code == Code::NotFound => {
            engine.events().publisher(token.clone(), None).await
        }
        publisher => publisher,
    }
}

fn content_of(event: &NewEvent) -> Content {
    match event.data.check_object("data") {
        Ok(()) => Content::Data(event.data.clone()),
        Err(_) => Content::Text(event.content().into()),
    }
}

fn in_their_words(problem: Problem) -> Problem {
    match (problem.field.as_deref(), problem.code) {
        (Some("alias"), Code::AlreadyExists) => {
            Problem::new(problem.code, "An earlier message has this eventId.")
        }
        (Some("alias"), _) => problem.at("eventId"),
        _ => problem,
    }
}

async fn list(call: Call) -> Reply<Json<List<MessageOut>>> {
    let can = call.can().await?;
    let filter = Filter::of(&call)?;
    let paging = Paging::<EventId>::of(&call, Order::Descending)?;
    let window = filter.within_its_times(paging.window(|id| id.0, filter.is_selective()));
    let WindowRows {
        rows: mut events,
        end,
    } = call.engine.events_in(&can, window).await?;
    events.retain(|event| filter.takes_event(event));
    let page = paging.page(events, |event| event.id, end);
    Ok(Json(page.extent.list(
        shown(&call, page.rows, filter.wants_content()).await?,
    )))
}

async fn read(call: Call) -> Reply<Json<MessageOut>> {
    Ok(Json(
        shown_alone(&call, call.message().await?, wants_content(&call.uri)?).await?,
    ))
}

async fn expunge(call: Call) -> Reply<StatusCode> {
    let can = call.can().await?;
    call.engine
        .events()
        .erase_content(&can, call.message().await?.id)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}
