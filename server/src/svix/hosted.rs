//! The routes that only Svix's hosted service has. Each answers 501, and names what to use instead.

use axum::{Json, http::StatusCode, routing::any};
use serde_json::json;

use super::Routes;

/// The one path that is not below the prefix.
pub const INGEST: &str = "/ingest/api/v1/{*rest}";

const INSTEAD: &[(&[&str], &str)] = &[
    (
        &["/app/{app}/endpoint/{endpoint}/transformation"],
        "Give the endpoint a template or a filter: PATCH /v1/api/webhooks/{id}.",
    ),
    (
        &[
            "/app/{app}/endpoint/{endpoint}/replay-missing",
            "/app/{app}/endpoint/{endpoint}/bulk-replay",
        ],
        "Use POST /v1/api/webhooks/{id}/recover, and say in include what to send.",
    ),
    (
        &[
            "/app/{app}/endpoint/{endpoint}/attempt-stats",
            "/stats/{*rest}",
        ],
        "Use GET /v1/api/stats.",
    ),
    (
        &["/app/{app}/poller/{*rest}"],
        "Read the feed: GET /v1/api/feed.",
    ),
    (
        &[
            "/app/{app}/integration",
            "/app/{app}/integration/{*rest}",
            "/app/{app}/autoconfig",
            "/app/{app}/autoconfig/{*rest}",
        ],
        "Make a manage key that is bound to the application: POST /v1/api/keys.",
    ),
    (
        &[
            "/app/{app}/destination",
            "/app/{app}/destination/{*rest}",
            "/stream",
            "/stream/{*rest}",
            "/auth/stream/{*rest}",
            "/auth/stream-portal-access/{*rest}",
            "/auth/stream-logout",
        ],
        "Give an endpoint a queue or a store as its destination: POST /v1/api/webhooks.",
    ),
    (
        &["/app/{app}/msg/precheck/active"],
        "Create the message anyway, or list the application's endpoints.",
    ),
    (
        &[
            "/app/{app}/msg/bulk-expunge",
            "/app/{app}/msg/expunge-all-contents",
        ],
        "Expunge each message's content, or erase by subject: DELETE /v1/api/events.",
    ),
    (
        &["/connector", "/connector/{*rest}"],
        "Templates for chat services are among the presets of the endpoint form.",
    ),
    (
        &["/background-task", "/background-task/{*rest}"],
        "A recovery's progress is at GET /v1/api/webhooks/{id}/recover.",
    ),
    (
        &["/environment/{*rest}"],
        "`hookpost config` prints what `hookpost apply` takes.",
    ),
    (
        &["/operational-webhook/{*rest}"],
        "Alerts are the events of the application `system`. Add an endpoint to it.",
    ),
    (
        &["/auth/app/{app}/expire-all"],
        "Use DELETE /v1/api/applications/{id}/portal-links.",
    ),
    (&[INGEST], "Add a source: POST /v1/api/sources."),
];

pub fn routes() -> Routes {
    let mut routes = Routes::new();
    for (paths, advice) in INSTEAD {
        let detail = format!("Only Svix's hosted service has this. {advice}");
        let refusal = (
            StatusCode::NOT_IMPLEMENTED,
            Json(json!({ "code": "not_implemented", "detail": detail })),
        );
        routes.extend(paths.iter().map(|path| (*path, any(refusal.clone()))));
    }
    routes
}
