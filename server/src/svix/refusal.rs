//! Svix's two shapes of error.

use axum::{
    Json,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use hookpost_model::{Code, Problem};
use serde_json::json;

use crate::http;

pub struct Refusal {
    problem: Problem,
    /// One of Svix's own, on which callers branch.
    code: Option<&'static str>,
}

impl Refusal {
    pub fn coded(status: StatusCode, code: &'static str, detail: impl Into<String>) -> Self {
        Self {
            problem: Problem {
                status: status.as_u16(),
                ..Problem::new(Code::Invalid, detail)
            },
            code: Some(code),
        }
    }
}

pub type Reply<T> = Result<T, Refusal>;

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self {
            problem,
            code: None,
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self { problem, code } = self;
        if problem.status == StatusCode::UNPROCESSABLE_ENTITY || problem.code == Code::MalformedJson
        {
            let fault =
                json!({ "loc": place_of(&problem), "msg": problem.detail, "type": "value_error" });
            return (
                StatusCode::UNPROCESSABLE_ENTITY,
                Json(json!({ "detail": [fault] })),
            )
                .into_response();
        }
        let body =
            Json(json!({ "code": code.unwrap_or(code_of(&problem)), "detail": problem.detail }));
        // The status and headers are those of our own API.
        let (mut head, _) = http::Refusal(problem).into_response().into_parts();
        head.headers.remove(header::CONTENT_TYPE);
        (head, body).into_response()
    }
}

fn code_of(problem: &Problem) -> &'static str {
    match problem.status {
        401 => "authentication_failed",
        403 => "insufficient_access",
        409 => "conflict",
        500.. => "server_error",
        _ => problem.code.as_str(),
    }
}

fn place_of(problem: &Problem) -> Vec<&str> {
    let field = problem.field.as_deref().unwrap_or_default();
    let (part, field) = field
        .strip_prefix("query.")
        .map_or(("body", field), |name| ("query", name));
    let steps = field.split_terminator('.').map(their_name_for);
    std::iter::once(part).chain(steps).collect()
}

fn their_name_for(field: &str) -> &str {
    match field {
        "alias" | "client_id" => "uid",
        "auth" => "url",
        "data" => "payload",
        "events" => "eventTypes",
        "overlap_seconds" => "gracePeriodSeconds",
        "rate_limit" | "deliveries_per_second" => "throttleRate",
        "schema" | "example" => "schemas",
        "type" => "eventType",
        same => same,
    }
}
