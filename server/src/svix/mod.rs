//! The API of Svix's open-source server, so that its libraries work unchanged. Like `api`, it only
//! translates: its messages are events, and its uids are aliases.

mod applications;
mod attempt_id;
mod attempts;
mod call;
mod deliveries;
mod endpoint_actions;
mod endpoint_fields;
mod endpoints;
mod event_type_fields;
mod event_type_import;
mod event_types;
mod filter;
mod hosted;
mod idempotency;
mod messages;
mod paging;
mod portal;
mod refusal;
mod uid;

pub use applications::ApplicationIn;
use axum::{
    Json, Router,
    extract::State,
    middleware,
    routing::{MethodRouter, any, get},
};
pub use endpoint_fields::{EndpointFields, checked_secret};
pub use event_type_fields::EventTypeFields;
use hookpost_engine::Engine;
use hookpost_model::{Code, Problem, Result};
use refusal::{Refusal, Reply};
use serde_json::{Value, json};
use tower_http::cors::{AllowHeaders, Any, CorsLayer};

use crate::http::bound_answers;

pub const PREFIX: &str = "/api/v1";

/// Paths below [`PREFIX`], with what serves them.
type Routes = Vec<(&'static str, MethodRouter<Engine>)>;

pub fn router(engine: Engine, is_on: bool) -> Router {
    let refuse = |code, detail| move || async move { Refusal::from(Problem::new(code, detail)) };
    let anything_else = format!("{PREFIX}/{{*rest}}");
    if !is_on {
        let advice = "This API is off. Set HOOKPOST_SVIX_API=true.";
        return Router::new().route(&anything_else, any(refuse(Code::NotFound, advice)));
    }
    let mut router = Router::new();
    for (path, methods) in routes(&engine) {
        let path = if path == hosted::INGEST {
            path.into()
        } else {
            format!("{PREFIX}{path}")
        };
        if !path.contains('*') {
            router = router.route(&format!("{path}/"), methods.clone());
        }
        router = router.route(&path, methods);
    }
    // Portal tokens are used from browsers. No cookie counts here, so any origin may ask.
    let cors = CorsLayer::new()
        .allow_origin(Any)
        .allow_methods(Any)
        .allow_headers(AllowHeaders::mirror_request());
    let bounded = async |engine, request, next| {
        bound_answers(engine, request, next)
            .await
            .map_err(|refusal| Refusal::from(refusal.0))
    };
    router
        .route_layer(middleware::from_fn_with_state(engine.clone(), bounded))
        .method_not_allowed_fallback(refuse(
            Code::MethodNotAllowed,
            "This route takes other methods.",
        ))
        .route(
            &anything_else,
            any(refuse(
                Code::NotFound,
                "There is no such route. A library takes the server's URL without /api/v1.",
            )),
        )
        .layer(cors)
        .with_state(engine)
}

fn routes(engine: &Engine) -> impl Iterator<Item = (&'static str, MethodRouter<Engine>)> {
    let once = middleware::from_fn_with_state(engine.clone(), idempotency::once);
    let answered_once = [
        applications::routes(),
        endpoints::routes(),
        endpoint_actions::routes(),
        attempts::routes(),
        deliveries::routes(),
        event_types::routes(),
        portal::routes(),
    ];
    let answered_once = answered_once
        .concat()
        .into_iter()
        .map(move |(path, methods)| (path, methods.layer(once.clone())));
    let health = vec![
        ("/health", get(health)),
        ("/health/ping", get(async || Json(json!({})))),
    ];
    // A message's idempotency key is stored with it, in the same transaction.
    answered_once.chain(
        [
            messages::routes(),
            event_type_import::routes(),
            health,
            hosted::routes(),
        ]
        .concat(),
    )
}

async fn health(State(engine): State<Engine>) -> Reply<Json<Value>> {
    engine.monitoring().check_ready().await?;
    Ok(Json(json!({})))
}

/// A uid must not look like one of Svix's ids, which go on naming what was imported.
fn checked_uid(uid: Option<String>, prefix: &str) -> Result<Option<String>> {
    match uid {
        Some(uid) if uid.trim().starts_with(prefix) => Err(Problem::invalid(
            "alias",
            format!("This cannot start with {prefix}, which marks an id."),
        )),
        uid => Ok(uid),
    }
}

/// Svix writes null where a list is empty.
fn unless_empty(names: Vec<String>) -> Option<Vec<String>> {
    (!names.is_empty()).then_some(names)
}

/// None in place of a 404.
pub fn if_found<T>(found: Result<T>) -> Result<Option<T>> {
    match found {
        Err(problem) if problem.code == Code::NotFound => Ok(None),
        found => found.map(Some),
    }
}
