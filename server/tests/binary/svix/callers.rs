//! What products that run on Svix rely on.

use super::{Stage, each};
use crate::prelude::*;

on_both_stores!(
    the_names_of_built_in_applications_are_uids_like_any,
    a_repeat_after_a_crash_does_the_work_once
);

const ONE: &str = "/app/acme/endpoint/one";

async fn the_names_of_built_in_applications_are_uids_like_any(kind: Kind) {
    let stage = Stage::new(kind).await;
    for uid in ["default", "system"] {
        let app = json!({ "name": "Namespace", "uid": uid });
        let message = json!({ "eventType": "a", "payload": {}, "application": app });
        let sent = stage.ok(&format!("POST /app/{uid}/msg"), message).await;
        assert_eq!(
            stage.ok("POST /app?get_if_exists=True", app).await["uid"],
            uid
        );
        assert_eq!(
            each(
                &stage
                    .get(&format!("/app/{uid}/msg?with_content=FALSE"))
                    .await,
                "id"
            ),
            [sent["id"].clone()]
        );
        assert_eq!(
            stage
                .server
                .api
                .call_in(uid, "GET /events", json!({}))
                .await,
            json!([])
        );
    }
}

#[tokio::test]
async fn refusals_have_the_codes_that_callers_branch_on() {
    let stage = Stage::new(Kind::Sqlite).await;
    stage.add_endpoint("one").await;
    let event_type = json!({ "name": "a", "description": "" });
    stage.ok("POST /event-type", event_type.clone()).await;
    let message = format!(
        "/app/acme/msg/{}",
        text(&stage.publish(json!({})).await["id"])
    );
    stage
        .ok(&format!("DELETE {message}/content"), json!({}))
        .await;
    for (route, body, status, code) in [
        (
            "POST /event-type".into(),
            event_type,
            409,
            "event_type_exists",
        ),
        (
            format!("POST {message}/endpoint/one/resend"),
            json!({}),
            400,
            "missing_payload",
        ),
        (
            format!("GET {ONE}/stats?since=2020-01-01T00:00:00Z"),
            json!({}),
            400,
            "invalid_range",
        ),
        (
            format!("POST {ONE}/send-example"),
            json!({ "eventType": "a" }),
            400,
            "invalid_scheme",
        ),
    ] {
        let reply = stage.send(&route, body).await;
        assert_eq!(
            (reply.status, text(&reply.json()["code"])),
            (status, code.into()),
            "{route}"
        );
    }
}

#[tokio::test]
async fn lists_begin_and_go_on_where_svixs_do() {
    let stage = Stage::new(Kind::Sqlite).await;
    let mut ids = Vec::new();
    for name in ["-a", "-b", "c"] {
        stage
            .ok(
                "POST /event-type",
                json!({ "name": name, "description": "" }),
            )
            .await;
        ids.push(stage.publish(json!({})).await["id"].take());
    }
    let oldest = stage
        .get("/app/acme/msg?after=2020-01-01T00:00:00Z&limit=2")
        .await;
    assert_eq!(each(&oldest, "id"), [ids[1].clone(), ids[0].clone()]);
    let newer = stage
        .get(&format!(
            "/app/acme/msg?iterator={}",
            text(&oldest["prevIterator"])
        ))
        .await;
    assert_eq!(each(&newer, "id"), [ids[2].clone()]);

    let mut iterator = String::new();
    for name in ["-a", "-b", "c"] {
        let page = stage
            .get(&format!("/event-type?limit=1&iterator={iterator}"))
            .await;
        assert_eq!(each(&page, "name"), [name]);
        iterator = text(&page["iterator"]);
    }
}

#[tokio::test]
async fn credentials_in_a_url_are_sent_as_basic_and_stay_at_their_origin() {
    let stage = Stage::new(Kind::Sqlite).await;
    let channels = json!(["+1.:-_"]);
    let new = json!({ "url": stage.receiver.url.replace("//", "//shop:p%40ss@"), "uid": "one", "channels": channels });
    assert_eq!(
        stage.ok("POST /app/acme/endpoint", new).await["url"],
        stage.receiver.url
    );
    stage.publish(json!({ "channels": channels })).await;
    assert_eq!(
        stage.last_request().header("authorization"),
        "Basic c2hvcDpwQHNz"
    );

    let elsewhere = Receiver::start().await;
    stage
        .ok(&format!("PATCH {ONE}"), json!({ "url": elsewhere.url }))
        .await;
    stage.publish(json!({ "channels": channels })).await;
    assert_eq!(elsewhere.count(), 1);
    assert!(
        !elsewhere.requests()[0]
            .headers
            .contains_key("authorization")
    );
}

#[tokio::test]
async fn a_url_may_hold_only_a_user_name_or_only_a_password() {
    let stage = Stage::new(Kind::Sqlite).await;
    stage.add_endpoint("one").await;
    for (credentials, sent) in [("//key@", "Basic a2V5Og=="), ("//:key@", "Basic OmtleQ==")] {
        let url = stage.receiver.url.replace("//", credentials);
        stage
            .ok(&format!("PATCH {ONE}"), json!({ "url": url }))
            .await;
        stage.publish(json!({})).await;
        assert_eq!(stage.last_request().header("authorization"), sent);
    }
}

#[tokio::test]
async fn setting_headers_ends_only_the_pause_that_a_move_began() {
    let stage = Stage::new(Kind::Sqlite).await;
    stage.add_endpoint("one").await;
    let elsewhere = Receiver::start().await;
    let is_paused_after = async |changes: &[Value]| {
        for change in changes {
            stage.ok(&format!("PATCH {ONE}"), change.clone()).await;
        }
        let headers = json!({ "headers": { "x-api-key": "hush" } });
        stage.ok(&format!("PUT {ONE}/headers"), headers).await;
        stage.get(ONE).await["disabled"] == true
    };
    let (away, home) = (
        json!({ "url": elsewhere.url }),
        json!({ "url": stage.receiver.url }),
    );
    assert!(!is_paused_after(&[]).await);
    stage.ok(&format!("PATCH {ONE}"), away.clone()).await;
    stage.publish(json!({})).await;
    stage
        .ok(
            &format!("PATCH {ONE}/headers"),
            json!({ "headers": { "x-trace": "1" } }),
        )
        .await;
    assert_eq!(stage.get(ONE).await["disabled"], true);
    assert!(!is_paused_after(&[]).await);
    elsewhere.wait_for(1).await;
    assert_eq!(elsewhere.requests()[0].header("x-api-key"), "hush");
    assert!(is_paused_after(&[home, json!({ "disabled": true })]).await);
    assert!(is_paused_after(&[away]).await);
}

#[tokio::test]
async fn only_libraries_from_2_7_on_get_a_rotations_secret() {
    let stage = Stage::new(Kind::Sqlite).await;
    stage.add_endpoint("one").await;
    for (version, status) in [
        ("1.99.1", 204),
        ("2.0.0", 204),
        ("2.6.9", 204),
        ("2.7.0", 200),
        ("2.10.0", 200),
        ("3.0.0", 200),
    ] {
        let request = stage.request(&format!("POST {ONE}/secret/rotate"), &json!({}));
        let request = request
            .bearer_auth(&stage.server.api.key)
            .header("user-agent", format!("svix-libs/{version}/java"));
        assert_eq!(Reply::to(request).await.status, status, "{version}");
    }
}

async fn a_repeat_after_a_crash_does_the_work_once(kind: Kind) {
    let stage = Stage::new(kind).await;
    stage.add_endpoint("one").await;
    let store = &stage.server.site.store;
    for (route, body) in [
        ("POST /app".into(), json!({ "name": "Globex" })),
        (
            "POST /app/acme/endpoint".into(),
            json!({ "url": stage.receiver.url }),
        ),
        (
            "POST /event-type".into(),
            json!({ "name": "a", "description": "" }),
        ),
        (format!("POST {ONE}/secret/rotate"), json!({})),
    ] {
        let send = async || {
            let request = stage
                .request(&route, &body)
                .bearer_auth(&stage.server.api.key);
            let reply = Reply::to(
                request
                    .header("idempotency-key", "k")
                    .header("user-agent", "svix-libs/2.9.1/go"),
            )
            .await;
            (
                reply.status,
                reply.text,
                store
                    .count("audit WHERE action <> 'webhook.secret_read'")
                    .await,
            )
        };
        let first = send().await;
        assert!(first.0 < 300, "{first:?}");
        // As if the process had died between the work's commit and the keeping of its answer.
        store.sql("UPDATE answers SET sealed = NULL").await;
        assert_eq!(send().await, first, "{route}");
    }
}
