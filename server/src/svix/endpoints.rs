//! Endpoints, with their secrets and headers.

use std::collections::BTreeMap;

use axum::{
    Json,
    http::{HeaderMap, StatusCode, header::USER_AGENT},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use hookpost_engine::{Can, ChangeEndpoint, DuringOverlap, can};
use hookpost_model::{
    CustomHeaders, Endpoint, EndpointChange, EndpointId, Number, Result, Rotation, Secret,
};
use serde::{Deserialize, Serialize};

use super::{
    Reply, Routes,
    call::{Call, Input},
    endpoint_fields::{EndpointFields, EndpointOut, checked_secret},
    event_types, if_found,
    paging::{List, Order, Paging},
};

pub fn routes() -> Routes {
    vec![
        ("/app/{app}/endpoint", get(list).post(create)),
        (
            "/app/{app}/endpoint/{endpoint}",
            get(read).put(upsert).patch(patch).delete(delete),
        ),
        ("/app/{app}/endpoint/{endpoint}/secret", get(read_secret)),
        (
            "/app/{app}/endpoint/{endpoint}/secret/rotate",
            post(rotate_secret),
        ),
        (
            "/app/{app}/endpoint/{endpoint}/headers",
            get(read_headers).put(set_headers).patch(patch_headers),
        ),
    ]
}

async fn list(call: Call) -> Reply<Json<List<EndpointOut>>> {
    let endpoints = call.engine.endpoints().all(&call.can().await?).await?;
    let paging = Paging::<EndpointId>::of(&call, Order::Descending)?;
    Ok(Json(
        paging
            .page(endpoints, |endpoint| endpoint.id, None)
            .shown(EndpointOut::from),
    ))
}

async fn create(
    call: Call,
    Input(fields): Input<EndpointFields>,
) -> Reply<(StatusCode, Json<EndpointOut>)> {
    if let Some(id) = call.done() {
        let made = call
            .engine
            .endpoints()
            .named(&call.can().await?, id)
            .await?;
        return Ok((StatusCode::CREATED, Json(made.into())));
    }
    let can = call.can_once().await?;
    let new = fields.into_new()?;
    event_types::check_are_listed(&call, new.fields.events.as_deref().unwrap_or_default()).await?;
    let made = call.engine.endpoints().create_as(&can, new).await?;
    Ok((StatusCode::CREATED, Json(made.webhook.into())))
}

async fn read(call: Call) -> Reply<Json<EndpointOut>> {
    Ok(Json(call.endpoint().await?.into()))
}

async fn upsert(
    call: Call,
    Input(fields): Input<EndpointFields>,
) -> Reply<(StatusCode, Json<EndpointOut>)> {
    let can = call.can().await?;
    let Some(endpoint) = if_found(call.endpoint().await)? else {
        return create(call, Input(fields)).await;
    };
    let mut replacement = fields.into_replacement()?;
    // Writing back what was read must not turn an endpoint that would heal into a paused one.
    replacement
        .fields
        .active
        .take_if(|active| *active == endpoint.active);
    Ok((
        StatusCode::OK,
        change(&call, &can, endpoint, replacement).await?,
    ))
}

async fn patch(call: Call, Input(fields): Input<EndpointFields>) -> Reply<Json<EndpointOut>> {
    let can = call.can().await?;
    Ok(change(&call, &can, call.endpoint().await?, fields.into_patch()?).await?)
}

async fn change(
    call: &Call,
    can: &Can<can::Manage>,
    endpoint: Endpoint,
    change: ChangeEndpoint,
) -> Result<Json<EndpointOut>> {
    let mut added_types = change.fields.events.clone().unwrap_or_default();
    added_types.retain(|name| !endpoint.events.contains(name));
    event_types::check_are_listed(call, &added_types).await?;

    Ok(Json(
        call.engine
            .endpoints()
            .change_as(can, endpoint.id, change)
            .await?
            .into(),
    ))
}

async fn delete(call: Call) -> Reply<StatusCode> {
    let can = call.can().await?;
    call.engine
        .endpoints()
        .delete(&can, call.endpoint().await?.id)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Serialize)]
struct SecretOut {
    key: Secret,
}

async fn read_secret(call: Call) -> Reply<Json<SecretOut>> {
    let can = call.can().await?;
    let key = call
        .engine
        .endpoints()
        .read_secret(&can, call.endpoint().await?.id)
        .await?;
    Ok(Json(SecretOut { key }))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RotationIn {
    key: Option<Secret>,
    grace_period_seconds: Option<Number>,
}

async fn rotate_secret(
    call: Call,
    headers: HeaderMap,
    Input(asked): Input<RotationIn>,
) -> Reply<Response> {
    let can = call.can_once().await?;
    let id = call.endpoint().await?.id;
    let secret = asked.key.map(checked_secret).transpose();
    let rotation = Rotation {
        replace_newest: false,
        secret: secret.map_err(|problem| problem.at("key"))?,
        overlap_seconds: asked.grace_period_seconds,
    };
    let endpoints = call.engine.endpoints();
    let key = match call.done() {
        None => Some(
            endpoints
                .rotate_secret_as(&can, id, rotation, DuringOverlap::EndOldest)
                .await?
                .secret,
        ),
        Some(_) => None,
    };
    if !expects_the_new_secret(&headers) {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let key = match key {
        Some(key) => key,
        None => endpoints.read_secret(&can, id).await?,
    };
    Ok(Json(SecretOut { key }).into_response())
}

/// Libraries from 2.7 on fail on a 204. Earlier ones for Java, Kotlin and C# fail on a body.
fn expects_the_new_secret(headers: &HeaderMap) -> bool {
    let version = || {
        let agent = headers.get(USER_AGENT)?.to_str().ok()?;
        let mut numbers = agent
            .strip_prefix("svix-libs/")?
            .split(['.', '/'])
            .map(str::parse::<u32>);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    };
    version() >= Some((2, 7))
}

#[derive(Default, Serialize)]
struct HeadersOut {
    headers: CustomHeaders,
    sensitive: Vec<String>,
}

async fn read_headers(call: Call) -> Reply<Json<HeadersOut>> {
    let id = call.endpoint().await?.id;
    let mut out = HeadersOut::default();
    for (name, value) in call
        .engine
        .endpoints()
        .read_headers(&call.can().await?, id)
        .await?
    {
        match value {
            Some(value) => out.headers.extend([(name, value)]),
            None => out.sensitive.push(name),
        }
    }
    Ok(Json(out))
}

#[derive(Deserialize)]
struct HeadersIn {
    headers: CustomHeaders,
}

async fn set_headers(
    call: Call,
    Input(HeadersIn { headers }): Input<HeadersIn>,
) -> Reply<StatusCode> {
    change_headers(
        call,
        EndpointChange {
            headers: Some(headers),
            ..EndpointChange::default()
        }
        .into(),
    )
    .await
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HeadersPatch {
    #[serde(default)]
    headers: BTreeMap<String, Option<Secret>>,
    delete_headers: Option<Vec<String>>,
}

async fn patch_headers(call: Call, Input(patch): Input<HeadersPatch>) -> Reply<StatusCode> {
    let deleted = patch
        .delete_headers
        .into_iter()
        .flatten()
        .map(|name| (name, None));
    let header_edits = deleted.chain(patch.headers).collect();
    change_headers(
        call,
        ChangeEndpoint {
            header_edits,
            ..ChangeEndpoint::default()
        },
    )
    .await
}

async fn change_headers(call: Call, change: ChangeEndpoint) -> Reply<StatusCode> {
    let can = call.can().await?;
    call.engine
        .endpoints()
        .change_as(&can, call.endpoint().await?.id, change)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}
