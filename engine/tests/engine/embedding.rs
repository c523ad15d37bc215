//! What a product needs to put Hookpost behind its own name.

use hookpost_engine::{Caller, Provisioned};
use serde_json::Value;

use crate::prelude::*;

on_both_stores!(
    provisioning_is_repeatable_and_keeps_what_it_does_not_name,
    a_batch_across_applications_is_all_or_none,
    an_internal_type_is_not_listed_for_a_customer_and_keeps_its_flag,
    a_brand_is_checked_and_names_the_test_event,
);

async fn key(world: &World, scope: &str, application: &str) -> Secret {
    let new = from(json!({ "name": scope, "scope": scope, "application": application }));
    world
        .engine
        .keys()
        .create(&world.can().await, new)
        .await
        .unwrap()
        .secret
}

pub async fn caller(world: &World, scope: &str, application: &str) -> Caller {
    world
        .engine
        .keys()
        .authenticate(&key(world, scope, application).await)
        .await
        .unwrap()
}

async fn provisioning_is_repeatable_and_keeps_what_it_does_not_name(kind: Kind) {
    let world = World::new(kind).await;
    let backend = caller(&world, "provision", "*").await;
    let can = world.engine.permit(&backend, None).await.unwrap();
    let put = async |name, fields: Value| {
        world
            .engine
            .applications()
            .provision(&can, name, from(fields))
            .await
    };

    let setup = json!({ "name": "Acme", "metadata": { "plan": "free", "region": "eu" } });
    let (one, other) = tokio::join!(put("acme", setup.clone()), put("acme", setup));
    let is_new = [one, other].map(|answer| matches!(answer.unwrap(), Provisioned::Created(_)));
    assert_ne!(is_new[0], is_new[1]);
    assert_eq!(
        world
            .store
            .count("audit WHERE action LIKE 'application.%'")
            .await,
        1
    );

    let Ok(Provisioned::Updated(app)) = put("acme", json!({ "metadata": { "plan": "pro" } })).await
    else {
        panic!("it was not updated");
    };
    assert_eq!(
        (&*app.name, json!(app.metadata)),
        ("Acme", json!({ "plan": "pro" }))
    );
    for (name, fields, status) in [
        ("default", json!({ "name": "Mine" }), 403),
        ("system", json!({}), 403),
        ("acme", json!({ "trusted": true }), 403),
        ("acme", json!({ "client_id": "other" }), 422),
        (
            "acme",
            json!({ "metadata": { "n": "x".repeat(4090) } }),
            422,
        ),
        ("nameless", json!({}), 422),
    ] {
        assert_eq!(
            put(name, fields).await.err().unwrap().status,
            status,
            "{name}"
        );
    }
}

async fn a_batch_across_applications_is_all_or_none(kind: Kind) {
    let world = World::new(kind).await;
    for name in ["acme", "globex"] {
        world
            .add_customer(name, &format!("{}{name}", world.receiver.url))
            .await;
    }
    let event = |application: &str, name: &str| json!({ "type": name, "data": {}, "application": application, "idempotency_key": "k" });
    let publish = async |key: &Secret, events: Value| {
        let publisher = world.engine.events().publisher(key.clone(), None).await?;
        world
            .engine
            .events()
            .publish_batch(&publisher, from(json!({ "events": events })))
            .await
    };
    let unbound = key(&world, "publish", "*").await;
    let bound = key(&world, "publish", "acme").await;
    let stored = publish(&unbound, json!([event("globex", "a"), event("acme", "a")]))
        .await
        .unwrap();
    world.settle().await;
    assert_ne!(stored[0].application_id, stored[1].application_id);
    for request in world.receiver.requests() {
        assert_eq!(
            request.json()["client_id"],
            request.path.trim_start_matches('/')
        );
    }

    let fresh = json!({ "type": "a", "data": {}, "application": "acme" });
    for (key, second, status, field) in [
        (
            &unbound,
            event("globex", "other"),
            409,
            "events[1].idempotency_key",
        ),
        (&unbound, event("nobody", "a"), 404, "events[1].application"),
        (&unbound, event("system", "a"), 403, "events[1].application"),
        (
            &unbound,
            json!({ "type": "a", "data": {} }),
            422,
            "Hookpost-Application",
        ),
        (&bound, event("globex", "a"), 403, "events[1].application"),
    ] {
        let refusal = publish(key, json!([fresh, second])).await.unwrap_err();
        assert_eq!(
            (refusal.status, refusal.field.as_deref()),
            (status, Some(field))
        );
    }
    assert_eq!(
        (world.store.count("events").await, world.receiver.count()),
        (2, 2)
    );
}

async fn an_internal_type_is_not_listed_for_a_customer_and_keeps_its_flag(kind: Kind) {
    let world = World::new(kind).await;
    let engine = &world.engine;
    let admin = world.can().await;
    for entry in [
        json!({ "description": "", "internal": true, "deprecated": true }),
        json!({ "description": "Ours", "example": { "margin": 40 }, "deprecated": false }),
    ] {
        engine
            .catalogue()
            .put(&admin, "ledger.closed", from(entry))
            .await
            .unwrap();
    }
    let entry = engine
        .catalogue()
        .all(&world.can().await)
        .await
        .unwrap()
        .remove(0);
    assert_eq!((entry.internal, entry.deprecated), (true, false));

    let customer = caller(&world, "manage", "default").await;
    let listed = engine
        .catalogue()
        .all(&engine.permit(&customer, None).await.unwrap())
        .await;
    assert_eq!(listed.unwrap(), []);
    let can = engine.permit(&customer, None).await.unwrap();
    let asked = json!({ "type": "ledger.closed", "template": { "body": "{{ data | tojson }}" } });
    assert_eq!(
        engine
            .endpoints()
            .preview(&can, from(asked))
            .await
            .unwrap()
            .body
            .unwrap(),
        "{}"
    );
    let endpoint = world.add_endpoint().await;
    engine
        .endpoints()
        .send_test(&can, endpoint, from(json!({ "type": "ledger.closed" })))
        .await
        .unwrap();
    assert_eq!(world.receiver.requests()[0].json()["data"], json!({}));
}

async fn a_brand_is_checked_and_names_the_test_event(kind: Kind) {
    let world = World::new(kind).await;
    let can = world.can().await;
    let change = async |fields: Value| world.engine.branding().change(&can, from(fields)).await;
    for (field, value) in [
        ("logo", "https://example.com/logo.png".into()),
        ("logo", "data:image/png,<html>".into()),
        (
            "logo",
            format!("data:image/svg+xml,<svg>{}", " x".repeat(60_000)),
        ),
        ("logo", "data:image/svg+xml,<svg>no image".into()),
        ("support_url", "javascript:alert(1)".into()),
        ("name", "two\nlines".into()),
    ] {
        assert_eq!(
            change(json!({ field: value }))
                .await
                .unwrap_err()
                .field
                .as_deref(),
            Some(field)
        );
    }
    change(json!({ "name": " Shopwright ", "logo": " DATA:image/gif;base64,PHN2\r\nZyB4bWxucz0iaHR0cDovL3d3dy53My5vcmcvMjAwMC9zdmciLz4=\n" }))
        .await
        .unwrap();
    let kept = change(json!({ "color": "#0A7D55" })).await.unwrap();
    assert_eq!(
        kept.logo.unwrap(),
        "data:image/svg+xml;base64,PHN2ZyB4bWxucz0iaHR0cDovL3d3dy53My5vcmcvMjAwMC9zdmciLz4="
    );

    let endpoint = world.add_endpoint().await;
    world
        .engine
        .endpoints()
        .send_test(&world.can().await, endpoint, TestRequest::default())
        .await
        .unwrap();
    assert_eq!(
        world.receiver.requests()[0].json()["data"]["message"],
        "This is a test from Shopwright."
    );
}
