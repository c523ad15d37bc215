//! Templates in deliveries, tests, checks and previews. Their language has its own tests.

use DeliveryStatus::*;

use crate::prelude::*;

on_both_stores!(
    the_output_is_signed_and_sent_whatever_the_envelope,
    a_failed_render_costs_the_endpoint_nothing_and_a_mended_template_serves_the_replay,
    an_attempt_shows_its_body_by_the_version_that_it_used,
    tests_and_checks_use_the_template,
    a_probe_skips_what_cannot_be_rendered,
    a_probe_looks_past_hundreds_that_could_not_be_rendered,
    a_preview_stores_nothing_and_is_limited,
);

/// It gives JSON only where `n` is a number.
const BARE_NUMBER: &str = r#"{"n": {{ data.n }}}"#;

async fn add_templated(world: &World, body: &str) -> EndpointId {
    world
        .add_endpoint_with(json!({ "template": { "body": body } }))
        .await
        .webhook
        .id
}

async fn publish_n(world: &World, n: serde_json::Value) -> Delivery {
    world
        .publish_event(json!({ "type": "a", "data": { "n": n } }))
        .await
        .remove(0)
}

async fn the_output_is_signed_and_sent_whatever_the_envelope(kind: Kind) {
    let world = World::new(kind).await;
    let body = "{{ id }} {{ type }} {{ timestamp }} {{ subject }} {{ client_id }} {{ test }} {{ data.data }}";
    let template = json!({ "body": body, "content_type": "text/plain" });
    let made = world
        .add_endpoint_with(json!({ "template": template }))
        .await;
    for envelope in [true, false] {
        world.set_policy(json!({ "envelope": envelope })).await;
        let data = json!({ "id": "evt_1", "data": "Zoë" });
        let event = json!({ "type": "a", "subject": "s", "timestamp": "2020-01-01T00:00:00Z", "data": data });
        let id = world.publish_event(event).await[0].event_id;

        let request = world.receiver.requests().pop().unwrap();
        assert_eq!(
            request.body,
            format!("{id} a 2020-01-01T00:00:00.000Z s default false Zoë")
        );
        assert_eq!(request.header("content-type"), "text/plain; charset=utf-8");
        assert!(request.is_standard_webhook_of(made.secret.expose()));
    }
}

async fn a_failed_render_costs_the_endpoint_nothing_and_a_mended_template_serves_the_replay(
    kind: Kind,
) {
    let world = World::new(kind).await;
    let endpoint = add_templated(&world, BARE_NUMBER).await;
    let delivery = publish_n(&world, json!("seven")).await;
    assert_eq!(
        (delivery.status, delivery.error),
        (Abandoned, Some(AttemptError::Template))
    );
    assert!(
        world.attempts(delivery.id).await[0]
            .error_detail
            .as_ref()
            .unwrap()
            .contains("not JSON")
    );
    assert_eq!(world.receiver.count(), 0);
    assert_eq!(world.endpoint(endpoint).await.consecutive_failures, 0);

    world
        .change(
            endpoint,
            json!({ "template": { "body": r#"{"n": "{{ data.n }}"}"# } }),
        )
        .await;
    assert_eq!(
        world.replay(delivery.id, false).await.unwrap().status,
        Delivered
    );
    assert_eq!(world.receiver.requests()[0].json(), json!({ "n": "seven" }));
}

async fn an_attempt_shows_its_body_by_the_version_that_it_used(kind: Kind) {
    let world = World::new(kind).await;
    let endpoint = add_templated(&world, BARE_NUMBER).await;
    let id = publish_n(&world, json!(7)).await.id;
    for template in [json!({ "body": "[{{ data.n }}]" }), json!(null)] {
        world
            .change(endpoint, json!({ "template": template }))
            .await;
        world.replay(id, true).await.unwrap();
    }

    let can = world.can().await;
    assert_eq!(
        world
            .engine
            .deliveries()
            .story(&can, id)
            .await
            .unwrap()
            .templated,
        [1, 2]
    );
    for (number, request) in (1..=2).zip(world.receiver.requests()) {
        assert_eq!(
            world
                .engine
                .deliveries()
                .sent_body(&can, id, number)
                .await
                .unwrap(),
            request.body
        );
    }
    assert_eq!(
        world
            .engine
            .deliveries()
            .sent_body(&can, id, 3)
            .await
            .unwrap_err()
            .code,
        Code::NotFound
    );
    world.advance(world.engine.config().retention + DAY).await;
    assert_eq!(world.store.count("templates").await, 0);
}

async fn tests_and_checks_use_the_template(kind: Kind) {
    let world = World::new(kind).await;
    let endpoint = add_templated(&world, r#"{"text": "{{ type }} {{ test }}"}"#).await;
    let can = world.can().await;
    let other_type = world
        .engine
        .endpoints()
        .send_test(&can, endpoint, from(json!({ "type": "order.paid" })))
        .await;
    assert_eq!(other_type.unwrap_err().field.as_deref(), Some("type"));
    world
        .engine
        .endpoints()
        .send_test(&can, endpoint, from(json!({})))
        .await
        .unwrap();
    world
        .engine
        .endpoints()
        .check_receiver(&can, endpoint)
        .await
        .unwrap();
    assert!(world.receiver.count() > 2);
    for request in world.receiver.requests() {
        assert_eq!(request.json(), json!({ "text": "webhook.test true" }));
    }

    world
        .change(endpoint, json!({ "template": { "body": BARE_NUMBER } }))
        .await;
    world
        .engine
        .endpoints()
        .check_receiver(&can, endpoint)
        .await
        .unwrap();
    assert_eq!(
        world.receiver.requests().pop().unwrap().json()["type"],
        "webhook.test"
    );
}

async fn a_probe_skips_what_cannot_be_rendered(kind: Kind) {
    let world = World::new(kind).await;
    world
        .set_policy(json!({ "auto_recover_seconds": 10, "deactivate_after": 1 }))
        .await;
    let endpoint = add_templated(&world, BARE_NUMBER).await;
    world.receiver.answer(500);
    publish_n(&world, json!(1)).await;
    publish_n(&world, json!("two")).await;
    publish_n(&world, json!("three")).await;
    world.receiver.answer(200);
    world.advance(10 * SECOND).await;

    assert!(world.endpoint(endpoint).await.active);
    assert_eq!(
        (
            world.count("delivered").await,
            world.count("abandoned").await
        ),
        (1, 2)
    );
}

async fn a_probe_looks_past_hundreds_that_could_not_be_rendered(kind: Kind) {
    let world = World::new(kind).await;
    world
        .set_policy(json!({ "auto_recover_seconds": 10, "deactivate_after": 1, "retry_waits": [] }))
        .await;
    let endpoint = add_templated(&world, BARE_NUMBER).await;
    world
        .store_events(vec![NewEvent::new("a", json!({}).into()); 500])
        .await;
    world.settle().await;
    world.receiver.answer(500);
    publish_n(&world, json!(1)).await;
    assert!(!world.endpoint(endpoint).await.active);

    world.receiver.answer(200);
    world.advance(10 * SECOND).await;
    assert!(world.endpoint(endpoint).await.active);
}

async fn a_preview_stores_nothing_and_is_limited(kind: Kind) {
    let world = World::new(kind).await;
    let event = world.publish_many(1).await[0].id;
    let can = world.can().await;
    let preview = async |fields| world.engine.endpoints().preview(&can, from(fields)).await;

    let of_stored = json!({ "event_id": event, "filter": { "data": { "n": 1 } }, "template": { "body": BARE_NUMBER } });
    let expected = Preview {
        matches: false,
        body: Some(r#"{"n": 0}"#.into()),
        error: None,
    };
    assert_eq!(preview(of_stored).await, Ok(expected));
    let failed = preview(json!({ "type": "a", "data": {}, "template": { "body": BARE_NUMBER } }))
        .await
        .unwrap();
    assert!(failed.matches && failed.body.is_none() && failed.error.is_some());
    assert_eq!(
        preview(json!({})).await.unwrap_err().field.as_deref(),
        Some("type")
    );
    assert_eq!(world.store.count("events").await, 1);

    for _ in 3..limits::PREVIEWS_A_MINUTE {
        preview(json!({ "type": "a" })).await.unwrap();
    }
    assert_eq!(
        preview(json!({ "type": "a" })).await.unwrap_err().code,
        Code::RateLimited
    );
}
