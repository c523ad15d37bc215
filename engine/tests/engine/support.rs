//! What a support engineer looks for, across customers.

use hookpost_engine::Caller;
use hookpost_model::views::Thing;

use crate::prelude::*;

on_both_stores!(
    every_endpoint_in_trouble_is_listed_under_its_health,
    find_takes_whatever_a_ticket_holds_and_keeps_a_customer_to_its_own,
    a_search_finds_a_subject_and_text_however_json_escaped_it,
    an_event_tells_where_it_went_then,
    the_audit_log_names_what_is_gone_and_says_what_changed,
);

async fn every_endpoint_in_trouble_is_listed_under_its_health(kind: Kind) {
    let world = World::without_healing(kind).await;
    world
        .set_policy(json!({ "retry_waits": [3600], "deactivate_after": 12 }))
        .await;
    let url = |path: &str| format!("{}{path}", world.receiver.url);
    world.add_customer("well", &url("well")).await;
    let dead = world.add_customer("dead", &url("dead")).await;
    let shaky = world.add_customer("shaky", &url("shaky")).await;
    let behind = world
        .add_endpoint_with(json!({ "rate_limit": 0.01 }))
        .await
        .webhook
        .id;
    let paused = world
        .add_endpoint_with(json!({ "active": false }))
        .await
        .webhook
        .id;
    let started = world.engine.now();
    for (customer, failures, successes) in [("well", 2, 1), ("dead", 12, 0), ("shaky", 9, 1)] {
        for status in [vec![500; failures], vec![200; successes]].concat() {
            world.receiver.answer(status);
            world
                .try_to_publish(customer, json!({ "type": "a", "data": {} }))
                .await
                .unwrap();
            world.settle().await;
        }
    }
    world.publish_many(5).await;
    world.advance(6 * MINUTE).await;

    let across = world.engine.permit_across(&Caller::command()).unwrap();
    let mut listed = Vec::new();
    let mut paging = Paging::first(2);
    for _ in 0..2 {
        let board = world
            .engine
            .endpoints()
            .troubled(&across, None, &paging)
            .await
            .unwrap();
        assert_eq!(
            [board.deactivated, board.failing, board.behind, board.paused],
            [1; 4]
        );
        listed.extend(
            board
                .page
                .data
                .iter()
                .map(|row| (row.id, row.health, row.waiting, row.since)),
        );
        paging.cursor = board.page.next_cursor;
    }
    let expected = [
        (behind, EndpointHealth::Active, 3),
        (shaky, EndpointHealth::Failing, 9),
        (dead, EndpointHealth::Deactivated, 12),
    ];
    assert_eq!(
        listed,
        expected.map(|(id, health, waiting)| (id, health, waiting, Some(started)))
    );
    assert_eq!(paging.cursor, None);

    for (health, id) in [
        ("failing", shaky),
        ("deactivated", dead),
        ("paused", paused),
    ] {
        let filter = from(json!({ "health": health }));
        let page = world
            .engine
            .endpoints()
            .list(&across, &filter, &Paging::default())
            .await
            .unwrap();
        assert_eq!(
            Vec::from_iter(
                page.data
                    .iter()
                    .map(|found| (found.id, found.health.as_str()))
            ),
            [(id, health)]
        );
    }
    let overview = world
        .engine
        .stats()
        .overview(
            &world.can_in("shaky").await,
            &from(json!({ "since": started })),
        )
        .await
        .unwrap();
    assert_eq!(
        (overview.troubled_count, overview.troubled[0].id),
        (1, shaky)
    );
}

async fn find_takes_whatever_a_ticket_holds_and_keeps_a_customer_to_its_own(kind: Kind) {
    let world = World::new(kind).await;
    let endpoint = world
        .add_customer("acme", &format!("{}Warehouse", world.receiver.url))
        .await;
    let change = from(json!({ "description": "Ölhandel" }));
    world
        .engine
        .endpoints()
        .change(&world.can_in("acme").await, endpoint, change)
        .await
        .unwrap();
    let event = json!({ "type": "a", "subject": "order-7", "data": {} });
    let event = world.try_to_publish("acme", event).await.unwrap();
    let across = world.engine.permit_across(&Caller::command()).unwrap();
    let delivery = world
        .engine
        .events()
        .get(&across, event.id)
        .await
        .unwrap()
        .deliveries[0]
        .id;

    for (wanted, kind) in [
        (format!(" {} ", event.id).to_uppercase(), "event"),
        ("order-7".into(), "event"),
        (delivery.to_string(), "delivery"),
        (endpoint.to_string(), "endpoint"),
        ("wareh".into(), "endpoint"),
        ("ölh".into(), "endpoint"),
        (event.application_id.to_string(), "application"),
        ("ACM".into(), "application"),
    ] {
        let hits = world.engine.find(&across, &wanted).await.unwrap().hits;
        let kind_of = |thing: &Thing| match thing {
            Thing::Application(_) => "application",
            Thing::Endpoint(_) => "endpoint",
            Thing::Event(_) => "event",
            Thing::Delivery(_) => "delivery",
        };
        let hits = Vec::from_iter(
            hits.iter()
                .map(|hit| (&*hit.application_name, kind_of(&hit.thing))),
        );
        assert_eq!(hits, [("acme", kind)], "{wanted}");
        assert_eq!(
            world
                .engine
                .find(&world.reading().await, &wanted)
                .await
                .unwrap()
                .hits,
            [],
            "{wanted}"
        );
    }
}

async fn a_search_finds_a_subject_and_text_however_json_escaped_it(kind: Kind) {
    let world = World::new(kind).await;
    let publish = async |data: &str, subject: &str| {
        let event = NewEvent::new("a", json::RawJson::parse("data", data).unwrap());
        world
            .store_events(vec![NewEvent {
                subject: Some(subject.into()),
                ..event
            }])
            .await;
    };
    publish(
        r#"{"a": "M\u00fcller", "b": "shop\/cart", "c": "R\u0026D", "d": "\ud83e\uddea"}"#,
        "one",
    )
    .await;
    publish(
        r#"{"a": "M\u00FCller", "b": "shop/cart", "c": "order-47"}"#,
        "two",
    )
    .await;
    publish(r#"{"a": "Müller"}"#, "order-4711").await;

    for (q, count) in [
        ("Müller", 3),
        ("shop/cart", 2),
        ("R&D", 1),
        ("🧪", 1),
        ("order-47", 2),
        ("\0", 0),
    ] {
        let found = world
            .engine
            .events()
            .list(
                &world.reading().await,
                &from(json!({ "q": q })),
                &Paging::default(),
            )
            .await;
        assert_eq!(found.unwrap().data.len(), count, "{q}");
    }
}

async fn an_event_tells_where_it_went_then(kind: Kind) {
    let world = World::new(kind).await;
    let moved = world.add_endpoint().await;
    let deleted = world.add_endpoint().await;
    let event = world.publish().await.event_id;
    world
        .change(
            moved,
            json!({ "url": format!("{}new", world.receiver.url) }),
        )
        .await;
    world
        .engine
        .endpoints()
        .delete(&world.can().await, deleted)
        .await
        .unwrap();
    world.receiver.answer(500);
    world.settle().await;
    let delivery = world.deliveries(json!({})).await[0].id;
    assert_eq!(world.replay(delivery, true).await.unwrap().attempts, 2);
    let story = world
        .engine
        .events()
        .story(&world.can().await, event)
        .await
        .unwrap();
    assert_eq!(
        story.verdicts[0].sent_to.as_ref(),
        Some(&world.receiver.url)
    );
    assert_eq!(story.deleted_endpoints, 1);
}

async fn the_audit_log_names_what_is_gone_and_says_what_changed(kind: Kind) {
    let world = World::new(kind).await;
    let engine = &world.engine;
    let id = world
        .add_endpoint_with(json!({ "description": "before" }))
        .await
        .webhook
        .id;
    let link = engine
        .portal()
        .create_link(&world.can().await, from(json!({})))
        .await
        .unwrap();
    let token = link.url.expose().rsplit('/').next().unwrap().into();
    let visit = engine.portal().enter(&token).await.unwrap();
    let visitor = engine.portal().authenticate(&visit.token).await.unwrap();
    assert!(engine.permit_across(&visitor).is_err());
    let change = from(json!({ "description": "after", "headers": { "x-token": "token-90210" } }));
    engine
        .endpoints()
        .change(&engine.permit(&visitor, None).await.unwrap(), id, change)
        .await
        .unwrap();
    engine
        .endpoints()
        .delete(&world.can().await, id)
        .await
        .unwrap();

    let entries = async |filter| {
        engine
            .audit()
            .list(&world.can().await, &from(filter), &Paging::default())
            .await
            .unwrap()
            .data
    };
    let own = entries(json!({ "actor": "command", "portal": false })).await;
    let names = Vec::from_iter(
        own.iter()
            .map(|entry| entry.target_name.as_deref().unwrap()),
    );
    assert_eq!(names, ["after", "Default", "before"]);
    let visitors = entries(json!({ "portal": true })).await;
    let changes = json!({
        "description": { "from": "before", "to": "after" },
        "header_names": { "from": [], "to": ["x-token"] },
        "headers": { "from": "[hidden]", "to": "[hidden]" },
    });
    assert_eq!((visitors.len(), json!(visitors[0].changes)), (2, changes));
    assert!(!world.store.holds("token-90210").await);

    world.add_customer("acme", &world.receiver.url).await;
    engine
        .applications()
        .delete(&world.can().await, "acme")
        .await
        .unwrap();
    for entry in &entries(json!({})).await[..3] {
        assert_eq!(entry.application_name.as_deref(), Some("acme"));
    }
}
