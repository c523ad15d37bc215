//! What a receiver gets: the bytes, the headers and the signatures.

use hookpost_engine::can;
use hookpost_model::json::RawJson;
use proptest::{prelude::*, strategy::ValueTree, test_runner::TestRunner};

use crate::prelude::*;

on_both_stores!(
    the_envelope_is_not_stored_and_yet_is_the_same_on_every_way_out,
    data_arrives_byte_for_byte_and_signed_on_every_try,
    both_secrets_sign_during_an_overlap_and_only_the_new_one_after_it,
    custom_headers_are_sent_and_never_stored_or_shown,
    without_the_envelope_the_body_is_the_data_alone,
    those_who_only_read_see_no_signature,
    bad_custom_headers_are_refused_on_save,
    a_change_applies_to_the_very_next_publish,
    an_idempotency_key_gives_the_first_event_again,
    an_event_over_the_limit_is_refused_alone_and_in_a_batch,
);

const SIGNATURE: &str = "hookpost-signature";

/// JSON objects as no serializer would write them.
fn odd_objects() -> impl Strategy<Value = String> {
    let string = r#""([a-z Grüße Привет🧪}\]]|\\u00e9|\\u0000|\\/|\\n|\\"|\\\\){0,8}""#;
    let leaf = prop_oneof![
        string,
        r"-?[1-9][0-9]{0,30}(\.[0-9]{0,3}0)?([eE][+-]?[0-9])?",
        "true|false|null"
    ];
    let object = move |values: BoxedStrategy<String>| {
        let member = (string, "[ \t\r\n]{0,2}", values)
            .prop_map(|(key, space, value)| format!("{space}{key}{space}:{value}{space}"));
        prop::collection::vec(member, 0..4).prop_map(|members| format!("{{{}}}", members.join(",")))
    };
    object(
        leaf.prop_recursive(3, 16, 3, move |inner| {
            prop_oneof![
                object(inner.clone()),
                inner.prop_map(|item| format!("[ {item}]"))
            ]
        })
        .boxed(),
    )
}

async fn data_arrives_byte_for_byte_and_signed_on_every_try(kind: Kind) {
    let world = World::new(kind).await;
    world
        .set_policy(json!({ "retry_waits": [1], "deactivate_after": 0 }))
        .await;
    let made = world.add_endpoint_with(json!({})).await;
    let mut runner = TestRunner::new(seeded(0));
    let payloads: Vec<String> = (0..100)
        .map(|_| odd_objects().new_tree(&mut runner).unwrap().current())
        .collect();
    let events = payloads
        .iter()
        .map(|data| NewEvent::new("a.b", RawJson::parse("data", data).unwrap()));

    world.receiver.answer(500);
    let events = world.store_events(events.collect()).await;
    world.settle().await;
    world.advance(SECOND).await;
    world.receiver.answer(200);
    world.recover(made.webhook.id, json!({})).await.unwrap();

    let requests = world.receiver.requests();
    for (Event { id, timestamp, .. }, data) in events.iter().zip(&payloads) {
        let expected = format!(
            r#"{{"id":"{id}","type":"a.b","timestamp":"{timestamp}","client_id":"default","data":{data}}}"#
        );
        let tries: Vec<_> = requests
            .iter()
            .filter(|request| request.header("hookpost-event-id") == id.to_string())
            .collect();
        assert_eq!(tries.len(), 3);
        for request in tries {
            assert_eq!(request.body, expected);
            assert_eq!(request.signed_by(SIGNATURE, made.secret.expose()), [true]);
            assert!(request.is_standard_webhook_of(made.secret.expose()));
        }
    }
    assert!(!world.store.holds(made.secret.expose()).await);
}

async fn both_secrets_sign_during_an_overlap_and_only_the_new_one_after_it(kind: Kind) {
    let world = World::new(kind).await;
    let old = world.add_endpoint_with(json!({})).await;
    let rotate = async |fields| {
        world
            .engine
            .endpoints()
            .rotate_secret(&world.can().await, old.webhook.id, from(fields))
            .await
    };
    world.receiver.answer(500);
    world.publish().await;
    let new = rotate(json!({ "overlap_seconds": 100 })).await.unwrap();
    assert_eq!(
        rotate(json!({})).await.unwrap_err().code,
        Code::RotationInProgress
    );
    world.advance(30 * SECOND).await;
    world.advance(120 * SECOND).await;

    let signed_by = |secret: &Secret| {
        world
            .receiver
            .requests()
            .iter()
            .map(|it| it.signed_by(SIGNATURE, secret.expose()))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        signed_by(&old.secret),
        [vec![true], vec![false, true], vec![false]]
    );
    assert_eq!(
        signed_by(&new.secret),
        [vec![false], vec![true, false], vec![true]]
    );
    assert_eq!(
        world
            .endpoint(old.webhook.id)
            .await
            .previous_secret_expires_at,
        None
    );
    assert_eq!(
        world
            .engine
            .applications()
            .export(&world.can().await)
            .await
            .unwrap()
            .webhooks[0]
            .previous_secret_expires_at,
        None
    );
}

async fn custom_headers_are_sent_and_never_stored_or_shown(kind: Kind) {
    let world = World::new(kind).await;
    let id = world
        .add_endpoint_with(json!({ "headers": { "Authorization": "Bearer hush-hush" } }))
        .await
        .webhook
        .id;
    let delivery = world.publish().await;

    assert_eq!(
        world.receiver.requests()[0].header("authorization"),
        "Bearer hush-hush"
    );
    assert_eq!(
        world.attempts(delivery.id).await[0].request_headers["authorization"],
        HIDDEN
    );
    assert!(!world.store.holds("hush-hush").await);
    let export = json!(
        world
            .engine
            .applications()
            .export(&world.can().await)
            .await
            .unwrap()
    )
    .to_string();
    assert!(
        export.contains("uthorization")
            && !export.contains("hush-hush")
            && !export.contains("whsec_"),
        "{export}"
    );
    let moved = world
        .engine
        .endpoints()
        .change(
            &world.can().await,
            id,
            from(json!({ "url": "https://example.com/" })),
        )
        .await;
    assert_eq!(moved.unwrap_err().field.as_deref(), Some("headers"));
}

async fn without_the_envelope_the_body_is_the_data_alone(kind: Kind) {
    let world = World::new(kind).await;
    world.set_policy(json!({ "envelope": false })).await;
    let made = world.add_endpoint_with(json!({})).await;
    world.publish().await;
    let request = world.receiver.requests().remove(0);
    assert_eq!(request.body, r#"{"n":0}"#);
    assert_eq!(request.signed_by(SIGNATURE, made.secret.expose()), [true]);

    let test = world
        .engine
        .endpoints()
        .send_test(
            &world.can().await,
            made.webhook.id,
            from(json!({ "type": "order.paid" })),
        )
        .await;
    assert_eq!(
        test.unwrap_err().field.as_deref(),
        Some("type"),
        "nothing signed would mark it as a test"
    );
}

async fn those_who_only_read_see_no_signature(kind: Kind) {
    let world = World::new(kind).await;
    let engine = &world.engine;
    world.add_endpoint().await;
    let delivery = world.publish().await.id;
    let sent = world.receiver.requests().remove(0);
    for scope in ["read", "manage"] {
        let new = from(json!({ "name": scope, "scope": scope, "application": "default" }));
        let key = engine
            .keys()
            .create(&world.can().await, new)
            .await
            .unwrap()
            .secret;
        let can = engine
            .permit(&engine.keys().authenticate(&key).await.unwrap(), None)
            .await
            .unwrap();
        let shown = engine
            .deliveries()
            .attempts(&can, delivery, &Paging::default())
            .await
            .unwrap()
            .data
            .remove(0)
            .request_headers;
        for name in [SIGNATURE, "webhook-signature"] {
            assert_eq!(
                shown[name],
                if scope == "read" {
                    HIDDEN
                } else {
                    sent.header(name)
                }
            );
        }
    }
}

async fn bad_custom_headers_are_refused_on_save(kind: Kind) {
    let world = World::new(kind).await;
    let bad = json!([{"A": "x\r\nB: y"}, {"A B": "x"}, {"HOST": "x"}, {"Hookpost-Event": "x"}, {"webhook-id": "x"}, {"A": "1", "a": "2"}]);
    for headers in bad.as_array().unwrap() {
        let new = from(json!({ "url": world.receiver.url, "headers": headers }));
        let refusal = world
            .engine
            .endpoints()
            .create(&world.can().await, new)
            .await
            .unwrap_err();
        assert_eq!(refusal.field.as_deref(), Some("headers"), "{headers}");
    }
    assert_eq!(world.store.count("endpoints").await, 0);
}

async fn a_change_applies_to_the_very_next_publish(kind: Kind) {
    let editor = World::new(kind).await;
    let publisher = editor.twin().await;
    let deliveries_of_next = async || publisher.store_many("Order.Paid", 1).await[0].delivery_count;
    assert_eq!(deliveries_of_next().await, 0);
    let id = editor
        .add_endpoint_with(json!({ "events": ["order.*"] }))
        .await
        .webhook
        .id;
    assert_eq!(deliveries_of_next().await, 1);
    editor.change(id, json!({ "events": ["order"] })).await;
    assert_eq!(deliveries_of_next().await, 0);
}

async fn an_idempotency_key_gives_the_first_event_again(kind: Kind) {
    let one = World::new(kind).await;
    let other = one.twin().await;
    one.add_endpoint().await;
    let event = |n: i32| {
        from::<NewEvent>(json!({ "type": "a", "data": { "n": n }, "idempotency_key": "k" }))
    };
    let (first, second) = tokio::join!(
        one.store_events(vec![event(1)]),
        other.store_events(vec![event(1)])
    );
    assert_eq!((first, one.store.count("deliveries").await), (second, 1));

    let conflict = one
        .engine
        .events()
        .publish(&one.can().await.into(), event(2))
        .await
        .unwrap_err();
    assert_eq!(conflict.code, Code::IdempotencyConflict);
}

async fn an_event_over_the_limit_is_refused_alone_and_in_a_batch(kind: Kind) {
    let world = World::new(kind).await;
    let publisher = world.can::<can::Publish>().await.into();
    let large = || {
        NewEvent::new(
            "order.paid",
            json!({ "text": "x".repeat(limits::EVENT_BYTES) }).into(),
        )
    };

    let alone = world
        .engine
        .events()
        .publish(&publisher, large())
        .await
        .unwrap_err();
    let in_a_batch = world
        .engine
        .events()
        .publish_batch(
            &publisher,
            NewEvents {
                events: vec![large()],
            },
        )
        .await
        .unwrap_err();

    assert_eq!(
        (alone.code, in_a_batch.code),
        (Code::TooLarge, Code::TooLarge)
    );
    assert_eq!(world.store.count("events").await, 0);
}

async fn the_envelope_is_not_stored_and_yet_is_the_same_on_every_way_out(kind: Kind) {
    let world = World::new(kind).await;
    world.add_endpoint().await;
    let delivery = world.publish().await;
    assert!(!world.store.holds(r#""client_id":"default""#).await);

    world.set_policy(json!({ "envelope": false })).await;
    world.replay(delivery.id, true).await.unwrap();
    let shown = world
        .engine
        .events()
        .body(&world.reading().await, delivery.event_id)
        .await
        .unwrap();
    let feed = world
        .engine
        .feed()
        .read(&world.can().await, &from(json!({})))
        .await
        .unwrap();
    let requests = world.receiver.requests();
    assert_eq!(requests[0].json()["client_id"], "default");
    assert_eq!(
        [
            &requests[1].body[..],
            shown.as_bytes(),
            feed.data[0].body.as_bytes()
        ],
        [&requests[0].body[..]; 3]
    );
}
