use super::Stage;
use crate::prelude::*;

on_both_stores!(names_share_one_namespace_and_a_freed_one_leads_to_its_new_owner);

const ONE: &str = "/app/acme/endpoint/one";

async fn names_share_one_namespace_and_a_freed_one_leads_to_its_new_owner(kind: Kind) {
    let stage = Stage::new(kind).await;
    let message = json!({ "eventType": "a", "payload": {} });
    let rename = async |app: &str, uid: Value| {
        stage
            .send(&format!("PATCH /app/{app}"), json!({ "uid": uid }))
            .await
    };
    assert_eq!(
        rename("acme", "second".into()).await.json()["uid"],
        "second"
    );
    assert_eq!(
        stage.ours("GET /applications/second", json!({})).await["client_id"],
        "acme"
    );
    stage.ok("POST /app/second/msg", message.clone()).await;

    let other = text(&stage.ok("POST /app", json!({ "name": "Other" })).await["id"]);
    for taken in ["acme", "second"] {
        assert_eq!(rename(&other, taken.into()).await.status, 409, "{taken}");
        let new = json!({ "name": "New", "client_id": taken }).to_string();
        assert_eq!(
            Reply::to(stage.server.api.request("POST /applications").body(new))
                .await
                .status,
            409,
            "{taken}"
        );
    }
    assert_eq!(
        rename("second", Value::Null).await.json()["uid"],
        Value::Null
    );
    assert_eq!(rename(&other, "second".into()).await.status, 200);
    stage.ok("POST /app/second/msg", message.clone()).await;
    assert_eq!(
        stage.get(&format!("/app/{other}/msg")).await["data"]
            .as_array()
            .unwrap()
            .len(),
        1
    );

    for hidden in ["default", "%20system", "app_0000000000001", "*", "%00"] {
        assert_eq!(
            stage
                .send(&format!("GET /app/{hidden}"), json!({}))
                .await
                .status,
            404,
            "{hidden}"
        );
        assert_eq!(
            stage
                .send(&format!("POST /app/{hidden}/msg"), message.clone())
                .await
                .status,
            404,
            "{hidden}"
        );
    }

    stage.add_endpoint("one").await;
    let twin = json!({ "url": stage.receiver.url, "uid": "one" });
    assert_eq!(
        stage.send("POST /app/acme/endpoint", twin).await.status,
        409
    );
}

#[tokio::test]
async fn a_new_origin_drops_sensitive_headers_and_pauses_only_if_there_were_any() {
    let stage = Stage::new(Kind::Sqlite).await;
    stage.add_endpoint("one").await;
    let headers = json!({ "headers": { "X-Shop": "7", "x-old": "1", "X-API-Key": "hush" } });
    stage.ok(&format!("PUT {ONE}/headers"), headers).await;
    stage
        .ok(
            &format!("PATCH {ONE}/headers"),
            json!({ "headers": { "x-shop": "8", "X-Old": null } }),
        )
        .await;
    assert_eq!(
        stage.get(&format!("{ONE}/headers")).await,
        json!({ "headers": { "x-shop": "8" }, "sensitive": ["X-API-Key"] })
    );
    let forged = json!({ "headers": { "Svix-Signature": "x" } });
    assert_eq!(
        stage
            .fault_in(&format!("PATCH {ONE}/headers"), forged)
            .await,
        json!(["body", "headers"])
    );

    let is_paused_at = async |url: &str| {
        stage
            .ok(&format!("PUT {ONE}"), json!({ "url": url, "uid": "one" }))
            .await["disabled"]
            == true
    };
    assert!(!is_paused_at(&format!("{}moved", stage.receiver.url)).await);
    assert!(is_paused_at(&Receiver::start().await.url).await);
    assert_eq!(
        stage.get(&format!("{ONE}/headers")).await,
        json!({ "headers": { "x-shop": "8" }, "sensitive": [] })
    );
    assert!(!is_paused_at(&stage.receiver.url).await);
}

#[tokio::test]
async fn a_second_rotation_ends_the_oldest_secret_and_only_such_secrets_can_be_read() {
    let stage = Stage::new(Kind::Sqlite).await;
    let id = stage.add_endpoint("one").await;
    let mut secrets = Vec::new();
    for rotation in [
        json!({}),
        json!({ "key": "A".repeat(32) }),
        json!({ "gracePeriodSeconds": 60 }),
    ] {
        stage
            .ok(&format!("POST {ONE}/secret/rotate"), rotation)
            .await;
        secrets.push(text(&stage.get(&format!("{ONE}/secret")).await["key"]));
    }
    stage.publish(json!({})).await;
    let signs = Vec::from_iter(
        secrets
            .iter()
            .map(|secret| stage.last_request().is_standard_webhook_of(secret)),
    );
    assert_eq!(signs, [false, true, true]);
    assert_eq!(
        stage
            .server
            .site
            .store
            .count("audit WHERE action = 'webhook.secret_read'")
            .await,
        3
    );

    let rotate = stage
        .server
        .api
        .request(&format!("POST /webhooks/{id}/rotate"))
        .header("hookpost-application", "acme");
    let unfit = json!({ "secret": "no svix-signature could be made", "overlap_seconds": 0 });
    assert_eq!(Reply::to(rotate.body(unfit.to_string())).await.status, 422);

    let ours = text(
        &stage
            .ours("POST /webhooks", json!({ "url": stage.receiver.url }))
            .await["webhook"]["id"],
    );
    for part in ["secret", "headers"] {
        assert_eq!(
            stage
                .send(&format!("GET /app/acme/endpoint/{ours}/{part}"), json!({}))
                .await
                .status,
            403
        );
    }
}

#[tokio::test]
async fn a_patch_keeps_what_it_leaves_out_and_a_put_clears_it() {
    let stage = Stage::new(Kind::Sqlite).await;
    stage
        .ok(
            "POST /event-type",
            json!({ "name": "a", "description": "" }),
        )
        .await;
    let url = &stage.receiver.url;
    let full = json!({ "url": url, "uid": "one", "filterTypes": ["a"], "channels": ["eu"], "rateLimit": 5, "metadata": { "k": "v" } });
    assert_eq!(
        stage
            .send("PUT /app/acme/endpoint/unused", full)
            .await
            .status,
        201
    );
    let set_in = |endpoint: Value| {
        [
            "uid",
            "eventTypes",
            "filterTypes",
            "channels",
            "throttleRate",
            "metadata",
        ]
        .map(|field| endpoint[field].clone())
    };
    let patched = stage
        .ok(&format!("PATCH {ONE}"), json!({ "channels": null }))
        .await;
    assert_eq!(
        json!(set_in(patched)),
        json!(["one", ["a"], ["a"], null, 5, { "k": "v" }])
    );
    let replaced = stage.ok(&format!("PUT {ONE}"), json!({ "url": url })).await;
    assert_eq!(
        json!(set_in(replaced)),
        json!([null, null, null, null, null, {}])
    );
}

#[tokio::test]
async fn one_that_failures_switched_off_is_paused_by_a_patch_and_not_by_writing_it_back() {
    let stage = Stage::new(Kind::Sqlite).await;
    let id = stage.add_endpoint("one").await;
    stage
        .server
        .api
        .call("PATCH /policy", json!({ "deactivate_after": 1 }))
        .await;
    stage.receiver.answer(500);
    stage.publish(json!({})).await;
    let health =
        async || stage.ours(&format!("GET /webhooks/{id}"), json!({})).await["health"].take();
    stage.ok(&format!("PUT {ONE}"), stage.get(ONE).await).await;
    assert_eq!(health().await, "deactivated");
    stage
        .ok(&format!("PATCH {ONE}"), json!({ "disabled": true }))
        .await;
    assert_eq!(health().await, "paused");
}

#[tokio::test]
async fn a_recovery_waits_behind_one_that_runs() {
    let stage = Stage::new(Kind::Sqlite).await;
    let id = stage.add_endpoint("one").await;
    let since = stage.publish(json!({})).await["timestamp"].take();
    stage.publish(json!({})).await;
    stage.publish(json!({})).await;
    let slow = json!({ "include": ["delivered"], "since": since, "rate": 0.01 });
    stage
        .ours(&format!("POST /webhooks/{id}/recover"), slow)
        .await;
    assert_eq!(
        stage
            .send(&format!("POST {ONE}/recover"), json!({ "since": since }))
            .await
            .status,
        202
    );
    let progress = stage
        .ours(&format!("GET /webhooks/{id}/recover"), json!({}))
        .await;
    assert_eq!(
        (&progress["running"], &progress["count"]),
        (&json!(true), &json!(3))
    );
}

#[tokio::test]
async fn archiving_hides_a_type_from_customers_and_its_return_shows_no_internal_one() {
    let stage = Stage::new(Kind::Sqlite).await;
    for internal in [false, true] {
        stage
            .ours(
                "PUT /event-types/a",
                json!({ "description": "", "internal": internal }),
            )
            .await;
        for archived in [true, false] {
            stage
                .ok("PATCH /event-type/a", json!({ "archived": archived }))
                .await;
            assert_eq!(
                stage.ours("GET /event-types", json!({})).await[0]["internal"],
                internal || archived
            );
        }
    }
}
