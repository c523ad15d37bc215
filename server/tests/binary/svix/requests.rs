//! What holds for every route: idempotency, errors, and who may ask.

use super::{Stage, each};
use crate::prelude::*;

on_both_stores!(each_post_is_done_once_for_its_key_whatever_the_body);

async fn each_post_is_done_once_for_its_key_whatever_the_body(kind: Kind) {
    let stage = Stage::new(kind).await;
    let store = &stage.server.site.store;
    stage.add_endpoint("one").await;
    let sent = stage.publish(json!({ "eventId": "m" })).await;
    let post = async |token: &str, path: &str, body: &Value| {
        let request = stage
            .request(&format!("POST {path}"), body)
            .bearer_auth(token);
        let reply = Reply::to(request.header("idempotency-key", "k")).await;
        (reply.status, reply.text)
    };
    let work_done =
        async || store.count("audit").await + store.count("events WHERE NOT test").await;
    let key = &stage.server.api.key;
    let other_body = json!({ "name": "other", "eventType": "other", "payload": { "other": 1 } });
    for (path, body, status) in [
        ("/app", json!({ "name": "New" }), 201),
        ("/app?get_if_exists=true", json!({ "name": "No uid" }), 201),
        (
            "/app/acme/endpoint",
            json!({ "url": stage.receiver.url }),
            201,
        ),
        ("/app/acme/endpoint/one/secret/rotate", json!({}), 204),
        (
            "/app/acme/endpoint/one/recover",
            json!({ "since": sent["timestamp"] }),
            202,
        ),
        (
            "/app/acme/endpoint/one/send-example",
            json!({ "eventType": "svix.ping" }),
            200,
        ),
        (
            "/app/acme/msg",
            json!({ "eventType": "a", "payload": { "n": 1 }, "eventId": "n" }),
            202,
        ),
        ("/app/acme/msg/m/endpoint/one/resend", json!({}), 202),
        (
            "/event-type",
            json!({ "name": "a", "description": "" }),
            201,
        ),
        ("/auth/app-portal-access/acme", json!({}), 200),
    ] {
        let before = work_done().await;
        let (first, at_once) = tokio::join!(post(key, path, &body), post(key, path, &body));
        assert_eq!(first.0, status, "{path}: {}", first.1);
        assert_eq!(
            [&at_once, &post(key, path, &other_body).await],
            [&first; 2],
            "{path}"
        );
        assert_eq!(work_done().await, before + 1, "{path}");
    }
    let (_, access) = post(key, "/auth/app-portal-access/acme", &json!({})).await;
    assert!(
        !store
            .holds(&text(
                &serde_json::from_str::<Value>(&access).unwrap()["token"]
            ))
            .await
    );

    // A refusal is not kept, and another token's key is another key.
    let another = text(
        &stage
            .ours("POST /keys", json!({ "name": "Another", "scope": "admin" }))
            .await["secret"],
    );
    assert_eq!(post(&another, "/app", &json!({})).await.0, 422);
    assert_eq!(post(&another, "/app", &other_body).await.0, 201);
    assert_eq!(post(&another, "/app/acme/msg", &other_body).await.0, 202);
    assert_eq!(
        each(&stage.get("/app").await, "name"),
        ["Acme", "New", "No uid", "other"]
    );
    assert_eq!(
        stage.get("/app/acme/msg").await["data"][0]["eventType"],
        "other"
    );
}

#[tokio::test]
async fn a_422_says_where_its_fault_is_in_their_words() {
    let stage = Stage::new(Kind::Sqlite).await;
    stage.add_endpoint("one").await;
    let message = |field: &str, value: Value| {
        (
            "POST /app/acme/msg",
            json!({ "eventType": "a", "payload": {}, field: value }),
        )
    };
    let endpoint = |field: &str, value: Value| {
        (
            "POST /app/acme/endpoint",
            json!({ "url": stage.receiver.url, field: value }),
        )
    };
    for ((route, body), place) in [
        (message("payload", json!([])), "body.payload"),
        (message("eventType", json!("a b")), "body.eventType"),
        (message("eventId", json!("msg_1")), "body.eventId"),
        (
            message("deliverAt", json!("2030-01-01T00:00:00Z")),
            "body.deliverAt",
        ),
        (
            message(
                "transformationsParams",
                json!({ "headers": { "content-type": "text/xml" } }),
            ),
            "body.transformationsParams.headers",
        ),
        (endpoint("url", json!("ftp://example.com")), "body.url"),
        (endpoint("filterTypes", json!([])), "body.eventTypes"),
        (
            endpoint("eventTypes", json!(["unlisted"])),
            "body.eventTypes",
        ),
        (endpoint("secret", json!("whsk_AAAA")), "body.secret"),
        (endpoint("uid", json!("ep_1")), "body.uid"),
        (
            ("POST /app", json!({ "name": "A", "uid": "app_1" })),
            "body.uid",
        ),
        (("POST /app", json!([])), "body"),
        (
            (
                "POST /app/acme/endpoint/one/recover",
                json!({ "since": "2020-01-01T00:00:00Z" }),
            ),
            "body.since",
        ),
        (
            (
                "POST /auth/app-portal-access/acme",
                json!({ "capabilities": ["ViewBase", "ManageEndpoint"] }),
            ),
            "body.capabilities",
        ),
        (("GET /app?limit=0", json!({})), "query.limit"),
        (
            ("GET /app/acme/msg?iterator=-", json!({})),
            "query.iterator",
        ),
        (("GET /app/acme/msg?tag=a", json!({})), "query.tag"),
    ] {
        assert_eq!(
            stage.fault_in(route, body).await,
            json!(Vec::from_iter(place.split('.')))
        );
    }
    // The address rules hold: only a trusted application reaches loopback.
    stage
        .ok("POST /app", json!({ "name": "B", "uid": "b" }))
        .await;
    assert_eq!(
        stage
            .fault_in("POST /app/b/endpoint", json!({ "url": stage.receiver.url }))
            .await,
        json!(["body", "url"])
    );
    let broken = stage
        .server
        .api
        .bare("POST /api/v1/app")
        .bearer_auth(&stage.server.api.key)
        .body("{");
    assert_eq!(
        Reply::to(broken).await.json()["detail"][0]["loc"],
        json!(["body"])
    );
}

#[tokio::test]
async fn any_other_refusal_has_a_code_and_a_detail() {
    let stage = Stage::new(Kind::Sqlite).await;
    let large = json!({ "eventType": "a", "payload": { "text": "x".repeat(1 << 20) } });
    let off = Server::start(Kind::Sqlite).await;
    for (reply, status, code, words) in [
        (
            stage.send_as("testsk_old.eu", "GET /app", json!({})).await,
            401,
            "authentication_failed",
            "no API key",
        ),
        (
            stage.send("GET /nothing", json!({})).await,
            404,
            "not_found",
            "no such route",
        ),
        (
            stage.send("DELETE /app", json!({})).await,
            405,
            "method_not_allowed",
            "other methods",
        ),
        (
            stage.send("POST /app/acme/msg", large).await,
            413,
            "too_large",
            "at most",
        ),
        (
            stage
                .send("GET /app/acme/poller/a/consumer/b", json!({}))
                .await,
            501,
            "not_implemented",
            "/v1/api/feed",
        ),
        (
            stage
                .send("POST /app/acme/msg/bulk-expunge", json!({}))
                .await,
            501,
            "not_implemented",
            "/v1/api/events",
        ),
        (
            Reply::to(off.api.bare("POST /api/v1/app")).await,
            404,
            "not_found",
            "HOOKPOST_SVIX_API",
        ),
    ] {
        assert_eq!(
            (
                reply.status,
                &reply.json()["code"],
                reply.header("content-type")
            ),
            (status, &json!(code), "application/json")
        );
        assert!(text(&reply.json()["detail"]).contains(words), "{reply:?}");
    }
    for route in ["GET /health", "HEAD /health/", "GET /health/ping"] {
        assert_eq!(
            stage.send_as("", route, json!({})).await.status,
            200,
            "{route}"
        );
    }
}

#[tokio::test]
async fn a_portal_token_works_from_a_browser_hides_what_it_should_and_ends() {
    let stage = Stage::new(Kind::Sqlite).await;
    stage.add_endpoint("one").await;
    stage
        .ok(
            "PUT /app/acme/endpoint/one/headers",
            json!({ "headers": { "x-token": "hush" } }),
        )
        .await;
    let access = async |asked| stage.ok("POST /auth/app-portal-access/acme", asked).await;
    let reader = text(&access(json!({ "capabilities": ["ViewBase"] })).await["token"]);
    let headers = stage
        .send_as(&reader, "GET /app/acme/endpoint/one/headers", json!({}))
        .await;
    assert_eq!(
        headers.json(),
        json!({ "headers": {}, "sensitive": ["x-token"] })
    );

    let asking = stage
        .request("OPTIONS /app/acme/endpoint", &json!({}))
        .header("origin", "https://shop.example");
    let allowed = Reply::to(asking.header("access-control-request-headers", "authorization")).await;
    assert_eq!(
        ["origin", "headers"].map(|part| allowed.header(&format!("access-control-allow-{part}"))),
        ["*", "authorization"]
    );

    let access = access(json!({})).await;
    let link = text(&access["url"]).rsplit('/').next().unwrap().to_owned();
    let visit = Reply::to(
        stage
            .server
            .api
            .server_function("enter_portal", &json!({ "token": link })),
    )
    .await
    .cookie();
    let manager = text(&access["token"]);
    let status = async |token: &str| {
        stage
            .send_as(token, "GET /app/acme", json!({}))
            .await
            .status
    };
    assert_eq!(status(visit.split_once('=').unwrap().1).await, 401);

    assert_eq!(
        stage
            .send_as(&reader, "POST /auth/logout", json!({}))
            .await
            .status,
        204
    );
    assert_eq!((status(&reader).await, status(&manager).await), (401, 200));
    stage
        .ours("DELETE /applications/acme/portal-links", json!({}))
        .await;
    assert_eq!(status(&manager).await, 401);
}
