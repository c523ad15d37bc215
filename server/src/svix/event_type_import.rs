//! Event types from an OpenAPI document. Doing it again changes nothing, so it needs no idempotency key.

use std::collections::HashSet;

use axum::{Json, body::Body, routing::post};
use hookpost_engine::{OpenApiType, can};
use hookpost_model::{Problem, json::RawJson, limits};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Routes,
    call::Call,
    event_types,
    refusal::{Refusal, Reply},
    unless_empty,
};
use crate::{api::parse, http::body};

pub fn routes() -> Routes {
    vec![("/event-type/import/openapi", post(import))]
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Import {
    spec: Option<RawJson>,
    spec_raw: Option<String>,
    dry_run: Option<bool>,
    /// Archives the types that the document lacks.
    replace_all: Option<bool>,
}

async fn import(call: Call, content: Body) -> Reply<Json<Value>> {
    let can = call.can::<can::Administer>().await?;
    let asked: Import = parse::json(&body::read(content, limits::DOCUMENT_BYTES * 3 / 2).await?)?;
    let document = match (asked.spec, asked.spec_raw) {
        (Some(spec), None) => spec.as_str().into(),
        (None, Some(text)) => text,
        _ => {
            return Err(Refusal::coded(
                axum::http::StatusCode::BAD_REQUEST,
                "invalid_input",
                "Give either spec or specRaw.",
            ));
        }
    };
    let read = call.engine.catalogue().read_document(&can, document).await;
    let types = read.map_err(|problem: Problem| problem.at("spec"))?.types;
    if asked.dry_run == Some(true) {
        return Ok(Json(
            json!({ "data": { "modified": [], "to_modify": Vec::from_iter(types.into_iter().map(shown)) } }),
        ));
    }
    let modified = Vec::from_iter(types.iter().map(|read| read.name.clone()));
    for read in types {
        event_types::save_imported(&call, read).await?;
    }
    if asked.replace_all == Some(true) {
        event_types::archive_all_but(
            &call,
            &HashSet::from_iter(modified.iter().map(|name| name.to_ascii_lowercase())),
        )
        .await?;
    }
    Ok(Json(json!({ "data": { "modified": modified } })))
}

fn shown(
    OpenApiType {
        name,
        entry,
        feature_flags,
        group_name,
    }: OpenApiType,
) -> Value {
    json!({
        "name": name, "description": entry.description, "deprecated": entry.deprecated, "schemas": entry.schema.map(|schema| json!({ "1": schema })),
        "groupName": group_name, "featureFlag": feature_flags.first(), "featureFlags": unless_empty(feature_flags),
    })
}
