//! What `hookpost apply` sets: the instance's policy and its event types.

use super::{APPLICATION_HEADER, header_text};
use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode},
};
use hookpost_engine::{Engine, can};
use hookpost_model::{
    AppId, EventType, EventTypeEntry, InstanceOverrides, Overrides, Page, Paging, Policy,
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Data, One,
    extract::{Allowed, Filter, Id, Input},
    no_content, ok,
};
use crate::http::Reply;

pub fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new()
        .routes(routes!(get_policy, change_policy))
        .routes(routes!(get_policy_overrides))
        .routes(routes!(list_event_types))
        .routes(routes!(put_event_type, delete_event_type))
}

/// Get the instance's policy
#[utoipa::path(get, path = "/policy", tag = "Policy", responses((status = 200, description = "The policy", body = Data<Policy>)))]
async fn get_policy(State(engine): State<Engine>, can: Allowed<can::ReadPolicy>) -> One<Policy> {
    ok(engine.policy().of_instance(&can).await?)
}

/// Get the fields of the instance's policy that have been set
#[utoipa::path(get, path = "/policy/overrides", tag = "Policy",
    responses((status = 200, description = "The fields", body = Data<InstanceOverrides>)))]
async fn get_policy_overrides(
    State(engine): State<Engine>,
    can: Allowed<can::ReadPolicy>,
) -> One<InstanceOverrides> {
    let policy = engine.policy();
    ok(InstanceOverrides {
        overrides: policy.instance_overrides(&can).await?,
        set_by_file: policy.fields_set_by_file(&can),
    })
}

/// Change the instance's policy
#[utoipa::path(patch, path = "/policy", tag = "Policy", request_body = Option<Overrides>,
    responses((status = 200, description = "The policy", body = Data<Policy>)))]
async fn change_policy(
    State(engine): State<Engine>,
    can: Allowed<can::Administer>,
    Input(fields): Input<Overrides>,
) -> One<Policy> {
    ok(engine.policy().change(&can, &fields).await?)
}

/// List the catalogue
///
/// With `Hookpost-Application: system`, it describes the alerts.
#[utoipa::path(get, path = "/event-types", tag = "Event types", params(Paging),
    responses((status = 200, description = "A page", body = Page<EventType>)))]
async fn list_event_types(
    State(engine): State<Engine>,
    can: Allowed<can::ReadCatalogue>,
    headers: HeaderMap,
    Filter(paging): Filter<Paging>,
) -> Reply<Json<Page<EventType>>> {
    let named = engine
        .permit::<can::Read>(can.caller(), header_text(&headers, APPLICATION_HEADER)?)
        .await;
    if let Some(app) = named.ok().filter(|app| app.app() == AppId::SYSTEM) {
        return Ok(Json(Page {
            data: engine.catalogue().of_application(&app).await?,
            next_cursor: None,
        }));
    }
    Ok(Json(engine.catalogue().list(&can, &paging).await?))
}

/// Add or replace an event type
#[utoipa::path(put, path = "/event-types/{name}", tag = "Event types",
    params(("name" = String, Path, example = "user.created")), request_body = EventTypeEntry,
    responses((status = 200, description = "The entry", body = Data<EventType>)))]
async fn put_event_type(
    State(engine): State<Engine>,
    can: Allowed<can::Administer>,
    Id(name): Id<String>,
    Input(entry): Input<EventTypeEntry>,
) -> One<EventType> {
    ok(engine.catalogue().put(&can, &name, entry).await?)
}

/// Remove an event type from the catalogue
#[utoipa::path(delete, path = "/event-types/{name}", tag = "Event types",
    params(("name" = String, Path, example = "user.created")), responses((status = 204, description = "Removed")))]
async fn delete_event_type(
    State(engine): State<Engine>,
    can: Allowed<can::Administer>,
    Id(name): Id<String>,
) -> Reply<StatusCode> {
    no_content(engine.catalogue().delete(&can, &name).await?)
}
