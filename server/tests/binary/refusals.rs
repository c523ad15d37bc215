//! What the API says to a request that it cannot take.

use crate::prelude::*;

on_both_stores!(a_refusal_is_a_problem_that_names_its_field_and_changes_nothing);

async fn a_refusal_is_a_problem_that_names_its_field_and_changes_nothing(kind: Kind) {
    let server = Server::start(kind).await;
    let deep = format!(
        r#"{{"type": "a", "data": {}1{}}}"#,
        r#"{"a":"#.repeat(101),
        "}".repeat(101)
    );
    let cases = [
        ("POST /events", r#"{"type": "a", "dat"#, 400, ""),
        ("POST /events", r#"{"colour": 1, "#, 400, ""),
        ("POST /events", r#"["a", {}]"#, 422, ""),
        ("POST /events", "", 422, "type"),
        (
            "POST /events",
            r#"{"type": "a b", "data": {}}"#,
            422,
            "type",
        ),
        ("POST /events", r#"{"type": "a", "data": []}"#, 422, "data"),
        (
            "POST /events",
            r#"{"type": "a", "data": {}, "colour": 1}"#,
            422,
            "colour",
        ),
        (
            "POST /events",
            r#"{"type": "a", "data": {}, "subject": "a\u0000"}"#,
            422,
            "subject",
        ),
        (
            "POST /events",
            r#"{"type": "a", "data": {}, "timestamp": "2026-01-02"}"#,
            422,
            "timestamp",
        ),
        ("POST /events", &deep, 422, "data"),
        (
            "POST /events/batch",
            r#"{"events": [{"type": "a", "data": {}}, {"data": {}}]}"#,
            422,
            "events[1].type",
        ),
        (
            "POST /webhooks",
            r#"{"url": "ftp://example.com/"}"#,
            422,
            "url",
        ),
        (
            "POST /webhooks",
            r#"{"url": "https://example.com/", "max_in_flight": 257}"#,
            422,
            "max_in_flight",
        ),
        (
            "PATCH /policy",
            r#"{"jitter": 0.5, "header_prefix": "webhook"}"#,
            422,
            "header_prefix",
        ),
        (
            "POST /applications",
            r#"{"name": "A", "policy": {"jitter": 2}}"#,
            422,
            "policy.jitter",
        ),
        (
            "POST /applications",
            r#"{"name": "A", "client_id": "default"}"#,
            409,
            "client_id",
        ),
        (
            "PUT /event-types/a",
            r#"{"description": "", "schema": {"type": 7}}"#,
            422,
            "schema",
        ),
        ("DELETE /applications/system", "", 409, ""),
        ("DELETE /events", "", 422, "subject"),
        ("GET /events?limit=251", "", 422, "limit"),
        ("GET /events?cursor=next", "", 422, "cursor"),
        ("GET /deliveries?staus=missed", "", 422, "staus"),
        ("GET /events/nonsense", "", 404, ""),
        ("GET /applications/%00%ff", "", 404, ""),
        ("GET /nowhere", "", 404, ""),
        ("PUT /events", "", 405, ""),
    ];
    for (route, body, status, field) in cases {
        let reply = Reply::to(server.api.request(route).body(body.to_owned())).await;
        let problem = reply.json();
        assert_eq!(
            (reply.status, problem["field"].as_str().unwrap_or_default()),
            (status, field),
            "{route} {body}: {problem}"
        );
        assert_eq!(
            (reply.header("content-type"), &problem["status"]),
            ("application/problem+json", &json!(status))
        );
    }
    assert_eq!(
        (
            server.site.store.count("events").await,
            server.site.store.count("audit").await
        ),
        (0, 1)
    );
}

/// A request, and what its refusal says.
#[rustfmt::skip]
const ADVICE: &[(&str, &str, &str)] = &[
    ("POST /events", r#"{"type": "a", "dat"#, "The body is not JSON. It ends too early. Look for a missing quote or bracket."),
    ("POST /events", "{'a': 1}", "The body is not JSON. Check the quotes, commas and brackets near line 1, column 2."),
    ("POST /events", "{}", "This field is required."),
    ("POST /events", r#"{"type": "a", "type": "b"}"#, "Give this field only once."),
    ("POST /events", r#"{"type": 7}"#, "Use text in double quotes."),
    ("POST /events", r#"{"type": "\ud83e"}"#, r"A \u escape holds half of a character. Send both halves, or the character itself."),
    ("POST /events/batch", r#"{"events": {}}"#, "Use a list in square brackets."),
    ("POST /events/batch", r#"{"events": [7]}"#, "Use an object in curly brackets."),
    ("POST /events/batch", r#"{"a, expected b": 1}"#, "There is no such field. Use events."),
    ("POST /webhooks", r#"{"url": "example.com/hooks"}"#, "Start the URL with https://, as in https://example.com/hooks."),
    ("POST /webhooks", r#"{"url": "https://example.com:99999/"}"#, "The URL's port must be a number up to 65535."),
    ("POST /webhooks", r#"{"max_in_flight": 1.5}"#, "Use a whole number, such as 10."),
    ("POST /webhooks", r#"{"rate_limit": "5"}"#, "Use a number, without quotes."),
    ("POST /webhooks", r#"{"rate_limit": 1e999}"#, "This number has too many digits."),
    ("POST /webhooks", r#"{"active": "yes"}"#, "Use true or false."),
    ("POST /webhooks", r#"{"headers": []}"#, "Use an object in curly brackets."),
    ("POST /applications", r#"{"name": "A", "limits": [5]}"#, "Use an object in curly brackets."),
    ("POST /sources", r#"{"name": "A", "provider": "stripe", "options": ["body:id"]}"#, "Use an object in curly brackets."),
    ("POST /webhooks", r#"{"secret": 7}"#, "Use text in double quotes."),
    ("PATCH /policy", r#"{"deactivate_after": 1.5}"#, "Use a whole number from 0 to 4294967295."),
    ("PATCH /policy", r#"{"signature": "none"}"#, "Use one of: timestamped, body."),
    ("PATCH /policy", r#"{"retry_waits": ["1m"]}"#, "Use a number, without quotes."),
    ("PATCH /policy", r#"{"retry_waits": [691200]}"#, "Use a length of time from 0 to 7 days."),
    ("PATCH /policy", r#"{"alert_delay_seconds": 86401}"#, "Use a length of time from 0 to 24 hours."),
    ("PUT /event-types/a", r#"{"description": "", "schema": {"type": 7}}"#, "JSON Schema does not allow the value at /type."),
    ("PUT /event-types/a", r##"{"description": "", "schema": {"$ref": "#/none"}}"##, "A $ref must point to a part of this schema, and $schema to a published draft. Nothing is fetched."),
    ("GET /events?limit=many", "", "Use a whole number, such as 10."),
    ("GET /events?limit=99999999999999999999", "", "This number has too many digits."),
    ("DELETE /events?subject=a&keep_pending=1", "", "Use true or false."),
];

#[tokio::test]
async fn a_refusal_says_what_to_send_and_never_repeats_a_parser() {
    let server = Server::start(Kind::Sqlite).await;
    for (route, body, advice) in ADVICE {
        let problem = Reply::to(server.api.request(route).body(*body))
            .await
            .json();
        assert_eq!(problem["detail"], *advice, "{route} {body}");
    }
}

#[tokio::test]
async fn a_refusal_that_comes_before_the_body_keeps_the_connection() {
    let server = Server::start(Kind::Sqlite).await;
    for route in [
        "POST /v1/api/webhooks",
        "POST /v1/api/events",
        "POST /console/sign_in",
        "PUT /v1/api/events",
    ] {
        let reply = Reply::to(server.api.bare(route).body(vec![b' '; 6 << 20])).await;
        assert_eq!(
            (reply.status / 100, reply.header("connection")),
            (4, ""),
            "{route}"
        );
    }
}
