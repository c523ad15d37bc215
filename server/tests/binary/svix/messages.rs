use super::{Stage, each};
use crate::prelude::*;

on_both_stores!(
    each_endpoint_gets_the_body_and_the_headers_that_it_was_made_for,
    an_event_id_is_taken_once_even_in_a_race,
    an_expunged_message_is_neither_shown_nor_sent
);

async fn each_endpoint_gets_the_body_and_the_headers_that_it_was_made_for(kind: Kind) {
    const ODD: &str = r#"{"z": 1.10, "data":"Grüße 🧪" }"#;
    let stage = Stage::new(kind).await;
    stage.add_endpoint("theirs").await;
    stage
        .ours(
            "POST /webhooks",
            json!({ "url": format!("{}ours", stage.receiver.url) }),
        )
        .await;
    let api = &stage.server.api;
    let arrivals = async |route: &str, body: String| {
        let request = api
            .bare(route)
            .bearer_auth(&api.key)
            .header("hookpost-application", "acme");
        assert_eq!(Reply::to(request.body(body)).await.status, 202);
        stage.server.wait_until_nothing_is_owed().await;
        let requests = stage.receiver.requests();
        ["/theirs", "/ours"].map(|path| {
            requests
                .iter()
                .rfind(|request| request.path == path)
                .unwrap()
                .clone()
        })
    };

    let [theirs, ours] = arrivals(
        "POST /api/v1/app/acme/msg/",
        format!(r#"{{"eventType": "a", "payload": {ODD}}}"#),
    )
    .await;
    assert_eq!([&theirs.body, &ours.body], [ODD; 2]);
    assert!(theirs.is_standard_webhook_of(&text(
        &stage.get("/app/acme/endpoint/theirs/secret").await["key"]
    )));
    for name in ["id", "timestamp", "signature"] {
        assert_eq!(
            theirs.header(&format!("svix-{name}")),
            theirs.header(&format!("webhook-{name}"))
        );
        assert_eq!(ours.header(&format!("svix-{name}")), "");
    }

    let [theirs, ours] = arrivals(
        "POST /v1/api/events",
        format!(r#"{{"type": "a", "data": {ODD}}}"#),
    )
    .await;
    assert_eq!(
        (&*theirs.body, &ours.json()["type"]),
        (ODD.as_bytes(), &json!("a"))
    );
    let shown = stage
        .send(
            &format!("GET /app/acme/msg/{}", theirs.event_id()),
            json!({}),
        )
        .await;
    assert!(
        shown.text.contains(&format!(r#""payload":{ODD}"#)),
        "{shown:?}"
    );
}

#[tokio::test]
async fn a_raw_payload_goes_verbatim_and_is_null_to_templates_unless_it_is_an_object() {
    let stage = Stage::new(Kind::Sqlite).await;
    let id = stage.add_endpoint("one").await;
    let deep = format!("{{\"n\":{}{}}}", "[".repeat(5000), "]".repeat(5000));
    let raws = [
        (" {\"n\": 1.10}\n", r#"{"n":1.10}"#),
        ("a=\0&b", "null"),
        ("[1]", "null"),
        ("", "null"),
        (&deep, "null"),
    ];
    let publish = async |raw: &str| {
        stage
            .publish(json!({ "transformationsParams": { "rawPayload": raw } }))
            .await
    };
    for (raw, _) in raws {
        assert!(publish(raw).await["payload"].is_object());
        assert_eq!(stage.last_request().body, raw);
    }
    stage
        .ours(
            &format!("PATCH /webhooks/{id}"),
            json!({ "template": { "body": "{{ data | tojson }}" } }),
        )
        .await;
    for (raw, seen) in raws {
        publish(raw).await;
        assert_eq!(
            stage.last_request().json(),
            serde_json::from_str::<Value>(seen).unwrap()
        );
    }
}

async fn an_event_id_is_taken_once_even_in_a_race(kind: Kind) {
    let stage = Stage::new(kind).await;
    let message = json!({ "eventType": "a", "payload": { "n": 1 }, "eventId": "evt_1Nx.a" });
    let racing = (0..8).map(|_| stage.send("POST /app/acme/msg", message.clone()));
    let mut statuses = Vec::from_iter(
        futures_util::future::join_all(racing)
            .await
            .iter()
            .map(|reply| reply.status),
    );
    statuses.sort_unstable();
    assert_eq!(statuses, [202, 409, 409, 409, 409, 409, 409, 409]);
    assert_eq!(
        stage.get("/app/acme/msg/evt_1Nx.a").await["payload"],
        json!({ "n": 1 })
    );

    let mut elsewhere = message;
    elsewhere["application"] = json!({ "name": "New", "uid": "new" });
    assert_eq!(
        stage
            .fault_in("POST /app/other/msg", elsewhere.clone())
            .await,
        json!(["body", "application", "uid"])
    );
    stage.ok("POST /app/new/msg", elsewhere.clone()).await;
    // Where the path's application exists, the one in the body is not looked at.
    elsewhere["eventId"] = Value::Null;
    stage.ok("POST /app/acme/msg", elsewhere).await;
    assert_eq!(each(&stage.get("/app").await, "uid"), ["acme", "new"]);
}

async fn an_expunged_message_is_neither_shown_nor_sent(kind: Kind) {
    let stage = Stage::new(kind).await;
    let id = stage.add_endpoint("one").await;
    stage
        .server
        .api
        .call("PATCH /policy", json!({ "retry_waits": [] }))
        .await;
    stage.receiver.answer(Answer {
        body: "hush too".into(),
        ..500.into()
    });
    stage
        .publish(json!({ "eventId": "m", "payload": { "card": "hush" } }))
        .await;
    let attempt = format!(
        "/app/acme/msg/m/attempt/{}",
        text(&each(&stage.get("/app/acme/attempt/msg/m").await, "id")[0])
    );
    assert_eq!(stage.get(&attempt).await["response"], "hush too");

    stage.ok("DELETE /app/acme/msg/m/content", json!({})).await;
    stage
        .ok(&format!("DELETE {attempt}/content"), json!({}))
        .await;
    assert!(!stage.server.site.store.holds("hush").await);
    assert_eq!(
        stage.get("/app/acme/msg/m").await["payload"],
        json!({ "expired": true })
    );
    assert_eq!(stage.get(&attempt).await["responseStatusCode"], 500);

    let delivery = text(&stage.ours("GET /deliveries", json!({})).await[0]["id"]);
    stage
        .ours(&format!("POST /deliveries/{delivery}/replay"), json!({}))
        .await;
    stage.server.wait_until_nothing_is_owed().await;
    assert_eq!(
        (
            stage.receiver.count(),
            &stage.ours("GET /deliveries", json!({})).await[0]["error"]
        ),
        (1, &json!("erased"))
    );
    assert_eq!(
        stage.ours(&format!("GET /webhooks/{id}"), json!({})).await["consecutive_failures"],
        1
    );
}
