//! The HTTP API. A handler only translates: one engine operation validates, authorises and audits.

mod applications;
mod branding;
mod catalogue;
mod deliveries;
mod events;
mod extract;
mod feed;
mod keys;
mod openapi;
pub mod parse;
mod publishing;
mod recoveries;
mod reports;
mod sources;
mod users;
mod webhooks;

use crate::http::bound_answers;
use axum::{Json, Router, http::StatusCode, middleware, routing::any};
pub use extract::{APPLICATION_HEADER, Allowed, bearer, header_text};
use hookpost_engine::Engine;
use hookpost_model::{Code, Problem};
pub use publishing::{refusals as refused_publishes, take_in};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;

use crate::http::{Refusal, Reply};

pub const PREFIX: &str = "/v1/api";

/// One thing.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Data<T> {
    pub data: T,
}

type One<T> = Reply<(StatusCode, Json<Data<T>>)>;

fn answer<T>(status: StatusCode, data: T) -> One<T> {
    Ok((status, Json(Data { data })))
}

fn ok<T>(data: T) -> One<T> {
    answer(StatusCode::OK, data)
}

fn no_content((): ()) -> Reply<StatusCode> {
    Ok(StatusCode::NO_CONTENT)
}

pub fn router(engine: Engine) -> Router {
    let about_an_application = [
        events::routes(),
        feed::routes(),
        webhooks::routes(),
        recoveries::routes(),
        deliveries::routes(),
        reports::routes(),
        sources::routes(),
    ];
    let mut routes = about_an_application
        .into_iter()
        .fold(OpenApiRouter::new(), OpenApiRouter::merge);
    openapi::add_application_header(routes.get_openapi_mut());
    let bounding = middleware::from_fn_with_state(engine.clone(), bound_answers);
    let mut publishing = publishing::routes();
    openapi::add_application_header(publishing.get_openapi_mut());
    let routes = routes
        .merge(applications::routes())
        .merge(branding::routes())
        .merge(catalogue::routes())
        .merge(keys::routes())
        .merge(users::routes())
        .route_layer(bounding)
        .merge(publishing);
    let (router, paths) = OpenApiRouter::new().nest(PREFIX, routes).split_for_parts();

    let refuse = |code, detail| move || async move { Refusal(Problem::new(code, detail)) };
    let reference = openapi::reference(paths);
    router
        .method_not_allowed_fallback(refuse(
            Code::MethodNotAllowed,
            "This route takes other methods. See /docs.",
        ))
        .route(
            "/v1/{*rest}",
            any(refuse(Code::NotFound, "There is no such route. See /docs.")),
        )
        .merge(reference)
        .with_state(engine)
}
