use crate::prelude::*;

on_both_stores!(
    a_refusal_is_a_problem_that_names_its_field_and_changes_nothing,
    a_blank_application_is_not_the_default_one,
    bodies_are_read_as_people_send_them,
    a_body_one_byte_past_its_limit_is_refused,
    a_batch_is_all_or_none,
    lists_are_paged_newest_first,
    a_revoked_key_stops_at_once_and_hears_only_that,
    a_flood_is_refused_quickly_with_retry_after,
);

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

async fn a_blank_application_is_not_the_default_one(kind: Kind) {
    let server = Server::start(kind).await;
    let api = &server.api;
    for route in [
        "POST /applications//portal-links",
        "DELETE /applications/%20/portal-links",
    ] {
        assert_eq!(Reply::to(api.request(route)).await.status, 404, "{route}");
    }
    let publish = api
        .request("POST /events")
        .header("hookpost-application", "")
        .body(r#"{"type": "a", "data": {}}"#);
    assert_eq!(Reply::to(publish).await.status, 404);
}

async fn bodies_are_read_as_people_send_them(kind: Kind) {
    let server = Server::start(kind).await;
    let api = &server.api;
    let body = "\u{feff}\r\n{\"type\": \" order.paid \", \"timestamp\": \"2026-01-02T05:04:05+02:00\", \"data\": {\"a\": 1.10}}\r\n";
    let request = api
        .bare("POST /v1/api/events")
        .header("authorization", format!("bearer  {}", api.key));
    let event = Reply::to(request.header("content-type", "text/plain").body(body))
        .await
        .json()["data"]
        .take();
    let expected = format!(
        r#"{{"id":{},"type":"order.paid","timestamp":"2026-01-02T03:04:05.000Z","client_id":"default","data":{{"a": 1.10}}}}"#,
        event["id"]
    );
    assert_eq!(
        api.get(&format!("/events/{}", text(&event["id"]))).await["body"],
        expected
    );
}

async fn a_body_one_byte_past_its_limit_is_refused(kind: Kind) {
    let server = Server::start(kind).await;
    let cases = [
        ("POST /events", r#"{"type": "a", "data": {}}"#, 1 << 20, 202),
        ("POST /events/batch", r#"{"events": []}"#, 8 << 20, 202),
        ("PATCH /policy", "{}", 256 << 10, 200),
    ];
    for (route, body, limit, accepted) in cases {
        for (size, status) in [(limit, accepted), (limit + 1, 413)] {
            let padded = body.to_owned() + &" ".repeat(size - body.len());
            assert_eq!(
                Reply::to(server.api.request(route).body(padded))
                    .await
                    .status,
                status,
                "{route} with {size}"
            );
        }
    }
}

async fn a_batch_is_all_or_none(kind: Kind) {
    let server = Server::start(kind).await;
    let event =
        |key: &str, n: i32| json!({ "type": "a", "data": { "n": n }, "idempotency_key": key });
    let publish = async |events: Value| {
        Reply::to(
            server
                .api
                .request("POST /events/batch")
                .body(json!({ "events": events }).to_string()),
        )
        .await
    };
    let first = publish(json!([event("a", 1)])).await.json();

    for (events, status) in [
        (json!([event("b", 2), event("a", 9)]), 409),
        (json!([event("b", 2), event("b", 2)]), 422),
    ] {
        let reply = publish(events).await;
        assert_eq!(
            (reply.status, text(&reply.json()["field"])),
            (status, "events[1].idempotency_key".into())
        );
    }
    assert_eq!(server.site.store.count("events").await, 1);
    assert_eq!(
        publish(json!([event("b", 2), event("a", 1)])).await.json()["data"][1],
        first["data"][0]
    );
    assert_eq!(server.site.store.count("events").await, 2);
}

async fn lists_are_paged_newest_first(kind: Kind) {
    let server = Server::start(kind).await;
    let published = server.api.publish(7).await;
    let (mut listed, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(at) = cursor {
        let page = Reply::to(
            server
                .api
                .request(&format!("GET /events?limit=3&cursor={at}")),
        )
        .await
        .json();
        listed.extend(
            page["data"]
                .as_array()
                .unwrap()
                .iter()
                .map(|event| text(&event["id"])),
        );
        cursor = page["next_cursor"].as_str().map(String::from);
        server.api.publish(1).await;
    }
    assert_eq!(listed, published.into_iter().rev().collect::<Vec<_>>());
}

async fn a_revoked_key_stops_at_once_and_hears_only_that(kind: Kind) {
    let server = Server::start(kind).await;
    for body in [r#"{"type": "a", "data": {}}"#, "{"] {
        let made = server
            .api
            .call(
                "POST /keys",
                json!({ "name": "Shop", "scope": "publish", "application": "default" }),
            )
            .await;
        let api = Api {
            key: text(&made["secret"]),
            ..server.api.clone()
        };
        assert_eq!(api.flood(1, 3).await.len(), 3);
        server
            .site
            .output(&["keys", "revoke", &text(&made["key"]["id"])])
            .await;
        assert_eq!(
            Reply::to(api.request("POST /events").body(body))
                .await
                .status,
            401
        );
    }
}

async fn a_flood_is_refused_quickly_with_retry_after(kind: Kind) {
    use tokio::{io::AsyncWriteExt, net::TcpStream};
    let server = Server::start(kind).await;
    let (api, mut unfinished) = (&server.api, Vec::new());
    let head = format!(
        "POST /v1/api/events/batch HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {}\r\ncontent-length: 8388608\r\n\r\n",
        api.key
    );
    // Two of the largest bodies take all the room for large ones. "100 Continue" says that each has its share.
    let mut answer = [0; 12];
    for _ in 0..2 {
        let mut stream = TcpStream::connect(&api.url["http://".len()..])
            .await
            .unwrap();
        stream
            .write_all(
                head.replace("\r\n\r\n", "\r\nexpect: 100-continue\r\n\r\n")
                    .as_bytes(),
            )
            .await
            .unwrap();
        tokio::io::AsyncReadExt::read_exact(&mut stream, &mut answer)
            .await
            .unwrap();
        unfinished.push(stream);
    }
    assert_eq!(&answer, b"HTTP/1.1 100");
    let large = async || {
        Reply::to(api.request("POST /events").body(format!(
            r#"{{"type": "a", "data": {{"a": "{}"}}}}"#,
            "a".repeat(70_000)
        )))
        .await
    };
    let refused = large().await;
    assert_eq!(
        (
            refused.status,
            refused.header("retry-after"),
            server.site.store.count("events").await
        ),
        (503, "1", 0)
    );

    assert_eq!(
        api.try_to_publish().await.unwrap().status,
        202,
        "small ones have room of their own"
    );

    drop(unfinished);
    eventually("there is room again", async || large().await.status == 202).await;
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

#[tokio::test]
async fn the_openapi_document_changes_only_on_purpose() {
    let server = Server::start(Kind::Sqlite).await;
    insta::assert_snapshot!(
        "openapi",
        format!(
            "{:#}",
            Reply::to(server.api.bare("GET /openapi.json")).await.json()
        )
    );
}

#[tokio::test]
async fn a_schema_never_fetches_a_reference() {
    let (server, host) = (Server::start(Kind::Sqlite).await, Receiver::start().await);
    let file = server.site.store.folder().join("schema.json");
    std::fs::write(&file, "{}").unwrap();
    host.answer(Answer {
        body: "{}".into(),
        ..200.into()
    });
    for reference in [host.url.clone(), format!("file://{}", file.display())] {
        let entry = json!({ "description": "", "schema": { "$ref": reference } });
        assert_eq!(
            Reply::to(
                server
                    .api
                    .request("PUT /event-types/a")
                    .body(entry.to_string())
            )
            .await
            .status,
            422
        );
    }
    assert_eq!(host.count(), 0);
}
