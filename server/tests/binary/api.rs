use crate::prelude::*;

on_both_stores!(
    a_blank_application_is_not_the_default_one,
    bodies_are_read_as_people_send_them,
    a_body_one_byte_past_its_limit_is_refused,
    a_batch_is_all_or_none,
    lists_are_paged_newest_first,
    a_revoked_key_stops_at_once_and_hears_only_that,
    a_flood_is_refused_quickly_with_retry_after,
);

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
    let mut listed = Vec::new();
    let mut cursor = Some(String::new());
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
    let api = &server.api;
    let mut unfinished = Vec::new();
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
    let server = Server::start(Kind::Sqlite).await;
    let host = Receiver::start().await;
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
