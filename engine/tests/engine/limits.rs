//! What an operator allows one application, and one key.

use crate::prelude::*;

on_both_stores!(
    endpoints_past_the_limit_are_refused_and_those_that_exist_stay,
    the_pace_holds_over_all_endpoints_and_starves_none,
    past_the_month_deliveries_are_missed_and_go_when_there_is_room,
    an_ordered_endpoint_waits_for_each_month_in_order,
    new_room_goes_to_what_has_waited_longest_in_each_line,
    a_limit_counts_what_the_month_has_used_before_it,
    neither_healing_nor_giving_up_gets_past_the_month,
    each_application_keeps_its_events_for_its_own_time,
    a_provision_key_sets_limits_but_shortens_no_retention,
    a_body_that_is_to_go_sooner_waits_for_its_deliveries,
    a_key_keeps_to_its_rate,
    a_filter_that_cannot_decide_gets_nothing_past_the_month,
);

async fn endpoints_past_the_limit_are_refused_and_those_that_exist_stay(kind: Kind) {
    let world = World::new(kind).await;
    world.add_endpoint().await;
    world.add_endpoint().await;
    world.set_limits(json!({ "endpoints": 1 })).await;
    let added = world
        .engine
        .endpoints()
        .create(
            &world.can().await,
            from(json!({ "url": world.receiver.url })),
        )
        .await;
    assert_eq!(added.unwrap_err().code, Code::LimitReached);
    world.publish().await;
    assert_eq!(world.receiver.count(), 2);
}

async fn the_pace_holds_over_all_endpoints_and_starves_none(kind: Kind) {
    let mut world = World::new(kind).await;
    for path in ["a", "b", "c"] {
        world
            .add_endpoint_with(json!({ "url": format!("{}{path}", world.receiver.url) }))
            .await;
    }
    world
        .set_limits(json!({ "deliveries_per_second": 1 }))
        .await;
    for _ in 0..5 {
        world.publish().await;
        world.advance(MILLISECOND).await;
    }
    world.restart().await;
    for second in 1..9 {
        assert_eq!(world.receiver.count(), second);
        world.advance(SECOND).await;
    }
    let share_of = |path| {
        world
            .receiver
            .requests()
            .iter()
            .filter(|request| request.path == path)
            .count()
    };
    assert_eq!(["/a", "/b", "/c"].map(share_of), [3; 3]);

    world
        .set_limits(json!({ "deliveries_per_second": null }))
        .await;
    assert_eq!(world.used().await, [5, 15, 15]);
}

#[tokio::test]
async fn two_processes_share_one_pace_and_one_month() {
    let world = World::new(Kind::Postgres).await;
    let twin = world.twin().await;
    world.add_endpoint().await;
    world
        .set_limits(json!({ "deliveries_per_second": 4, "deliveries_per_month": 30 }))
        .await;
    for _ in 0..4 {
        tokio::join!(world.publish_many(5), twin.publish_many(5));
    }
    assert_eq!(
        (
            world.receiver.count(),
            world.count("missed").await,
            world.used().await[1]
        ),
        (4, 10, 30)
    );
}

async fn past_the_month_deliveries_are_missed_and_go_when_there_is_room(kind: Kind) {
    let world = World::configured(kind, |config| config.retention = 90 * DAY).await;
    let id = world.add_endpoint().await;
    let other = world
        .add_endpoint_with(json!({ "events": ["other"] }))
        .await
        .webhook
        .id;
    world
        .set_limits(json!({ "deliveries_per_month": 10 }))
        .await;
    world.publish_many(7).await;
    assert!(world.alerts().await.is_empty());
    world.publish_many(1).await;
    assert_eq!(world.alerts().await, ["application.quota_near"]);
    world.publish_many(7).await;
    let missed = world.publish().await;
    assert_eq!(
        world.alerts().await,
        ["application.quota_near", "application.quota_reached"]
    );
    assert_eq!(
        (world.receiver.count(), world.count("missed").await),
        (10, 6)
    );

    let (engine, can) = (&world.engine, world.can().await);
    let sent = engine
        .events()
        .send_to(&can, missed.event_id, SendTo { webhook_id: other })
        .await;
    assert_eq!(
        [
            sent.unwrap_err().code,
            world.replay(missed.id, false).await.unwrap_err().code
        ],
        [Code::LimitReached; 2]
    );
    assert_eq!(
        engine
            .endpoints()
            .send_test(&can, id, TestRequest::default())
            .await
            .unwrap()
            .status,
        DeliveryStatus::Delivered
    );
    assert_eq!(world.recover(id, json!({})).await.unwrap(), 6);
    assert_eq!(world.count("missed").await, 6);

    world
        .set_limits(json!({ "deliveries_per_month": 12 }))
        .await;
    assert_eq!(
        (world.count("missed").await, world.used().await),
        (4, [16, 12, 12])
    );
    world.advance(27 * DAY).await;
    assert_eq!(
        (world.count("missed").await, world.used().await),
        (0, [0, 4, 4])
    );
}

async fn an_ordered_endpoint_waits_for_each_month_in_order(kind: Kind) {
    let world = World::configured(kind, |config| config.retention = 90 * DAY).await;
    world.add_endpoint_with(json!({ "ordered": true })).await;
    world.set_limits(json!({ "deliveries_per_month": 3 })).await;
    let events = world.publish_many(10).await;
    assert_eq!(
        (world.receiver.count(), world.count("pending").await),
        (3, 7)
    );
    let head = world
        .deliveries(json!({ "status": "pending" }))
        .await
        .pop()
        .unwrap();
    assert_eq!(
        (head.attempts, head.next_retry_at),
        (0, "2026-02-01T00:00:00Z".parse().ok())
    );

    world.advance(27 * DAY).await;
    assert_eq!((world.receiver.count(), world.used().await[1]), (6, 3));
    world.set_limits(json!(null)).await;
    let arrived = Vec::from_iter(
        world
            .receiver
            .requests()
            .iter()
            .map(|request| request.event_id().to_owned()),
    );
    assert_eq!(
        arrived,
        Vec::from_iter(events.iter().map(|event| event.id.to_string()))
    );
    assert_eq!(world.used().await[1], 7);
}

async fn new_room_goes_to_what_has_waited_longest_in_each_line(kind: Kind) {
    let world = World::new(kind).await;
    let id = world
        .add_endpoint_with(json!({ "ordered": true }))
        .await
        .webhook
        .id;
    world.set_limits(json!({ "deliveries_per_month": 1 })).await;
    world.publish_many(4).await;
    world.switch(id, false).await;
    world.set_limits(json!({ "deliveries_per_month": 4 })).await;
    world.publish_many(3).await;
    world.switch(id, true).await;
    assert_eq!((world.receiver.count(), world.used().await[1]), (4, 4));

    // Once nothing waits, a delivery again counts when it is made.
    world.set_limits(json!({ "deliveries_per_month": 9 })).await;
    world.switch(id, false).await;
    world.publish().await;
    assert_eq!((world.receiver.count(), world.used().await[1]), (7, 8));
}

async fn a_limit_counts_what_the_month_has_used_before_it(kind: Kind) {
    let world = World::new(kind).await;
    world.add_endpoint().await;
    world.publish_many(3).await;
    world.store_many("a", 3).await;
    world.set_limits(json!({ "deliveries_per_month": 8 })).await;
    world.publish_many(5).await;
    assert_eq!(world.receiver.count(), 8);
}

async fn neither_healing_nor_giving_up_gets_past_the_month(kind: Kind) {
    let world = World::new(kind).await;
    world
        .set_policy(json!({ "deactivate_after": 1, "retry_waits": [] }))
        .await;
    world.set_limits(json!({ "deliveries_per_month": 1 })).await;
    let id = world.add_endpoint().await;
    world.receiver.answer(500);
    world.publish_many(4).await;
    world.receiver.answer(200);
    for _ in 0..3 {
        world.advance(MINUTE).await;
    }
    assert!(world.endpoint(id).await.active);
    assert_eq!((world.count("missed").await, world.used().await[1]), (3, 1));

    world.change(id, json!({ "ordered": true })).await;
    let waiting = world.publish().await.id;
    world
        .engine
        .deliveries()
        .abandon(&world.can().await, waiting)
        .await
        .unwrap();
    assert_eq!(
        world.replay(waiting, false).await.unwrap_err().code,
        Code::LimitReached
    );
    assert_eq!(world.used().await[1], 1);
    world.set_limits(json!({ "deliveries_per_month": 9 })).await;
    world.advance(MINUTE).await;
    let before = world.used().await[1];
    for _ in 0..2 {
        world.replay(waiting, true).await.unwrap();
        world.settle().await;
        assert_eq!(world.used().await[1], before + 1);
    }
}

async fn each_application_keeps_its_events_for_its_own_time(kind: Kind) {
    let world = World::new(kind).await;
    let names = ["brief", "usual", "long"];
    for name in names {
        world.add_customer(name, &world.receiver.url).await;
    }
    for number in 0..30 {
        world
            .try_to_publish(names[number % 3], json!({ "type": "a", "data": {} }))
            .await
            .unwrap();
    }
    let (long, engine) = (world.can_in("long").await, &world.engine);
    let cursor = engine
        .feed()
        .read(&long, &from(json!({ "limit": 1 })))
        .await
        .unwrap()
        .next_cursor;
    for (name, days) in [("brief", 7), ("long", 90)] {
        world
            .change_application(
                name,
                json!({ "limits": { "retention_seconds": days * 86_400 } }),
            )
            .await;
    }
    for (wait, left) in [(7 * DAY - SECOND, 30), (2 * SECOND, 20), (23 * DAY, 10)] {
        world.advance(wait).await;
        assert_eq!(
            (
                world.store.count("events").await,
                world.store.count("attempts").await
            ),
            (left, left)
        );
    }
    assert_eq!(
        engine
            .feed()
            .read(&long, &from(json!({ "cursor": cursor })))
            .await
            .unwrap()
            .data
            .len(),
        9
    );
    world
        .change_application("long", json!({ "limits": { "retention_seconds": null } }))
        .await;
    assert_eq!(world.store.count("events").await, 0);
}

async fn a_provision_key_sets_limits_but_shortens_no_retention(kind: Kind) {
    let world = World::new(kind).await;
    let (applications, key) = (
        world.engine.applications(),
        world.key_holder("provision", "*").await,
    );
    let can = world.engine.permit(&key, None).await.unwrap();
    let plan = json!({ "name": "Acme", "limits": { "retention_seconds": 60, "endpoints": 2 } });
    applications
        .provision(&can, "acme", from(plan))
        .await
        .unwrap();
    let refusal = async |name, fields| {
        applications
            .change_or_limit(&can, name, from(fields))
            .await
            .err()
            .map(|problem| problem.status)
    };
    let retention = |seconds: Option<i64>| json!({ "limits": { "retention_seconds": seconds } });
    for (name, fields, status) in [
        ("acme", json!({ "suspended": true }), None),
        ("acme", retention(Some(59)), Some(403)),
        ("acme", retention(Some(9_000_000)), None),
        ("acme", retention(None), Some(403)),
        ("acme", json!({ "limits": { "endpoints": -1 } }), Some(422)),
        (
            "acme",
            json!({ "suspended": false, "trusted": true }),
            Some(403),
        ),
        ("default", json!({ "suspended": true }), Some(403)),
    ] {
        assert_eq!(refusal(name, fields.clone()).await, status, "{fields}");
    }
    let app = applications.get(&world.can_in("acme").await).await.unwrap();
    assert_eq!(
        (app.suspended, json!(app.limits)),
        (
            true,
            json!({ "endpoints": 2, "retention_seconds": 9_000_000 })
        )
    );
    let changes = &world
        .audited(json!({ "action": "application.changed" }))
        .await[0]
        .changes;
    assert_eq!(
        json!(changes),
        json!({ "limits.retention_seconds": { "from": 60, "to": 9_000_000 } })
    );
}

async fn a_body_that_is_to_go_sooner_waits_for_its_deliveries(kind: Kind) {
    let world = World::new(kind).await;
    let id = world
        .add_endpoint_with(json!({ "ordered": true, "active": false }))
        .await
        .webhook
        .id;
    let lasting = |lasts| NewEvent {
        body_lasts: Some(lasts),
        ..NewEvent::new("a", json!({ "card": "4242" }).into())
    };
    let events = world
        .store_events(vec![lasting(HOUR), lasting(90 * DAY)])
        .await;
    world.advance(2 * HOUR).await;
    world.switch(id, true).await;
    assert!(
        world
            .receiver
            .requests()
            .iter()
            .map(|request| request.json()["data"]["card"].clone())
            .eq(["4242"; 2])
    );
    world.advance(2 * MINUTE).await;
    let can = world.reading().await;
    let is_emptied = async |place: usize| {
        world
            .engine
            .events()
            .body(&can, events[place].id)
            .await
            .unwrap()
            .is_empty()
    };
    assert_eq!(
        (
            is_emptied(0).await,
            is_emptied(1).await,
            world.store.count("body_expiries").await
        ),
        (true, false, 0)
    );
}

async fn a_key_keeps_to_its_rate(kind: Kind) {
    let world = World::new(kind).await;
    let new = from(json!({ "name": "Slow", "scope": "admin", "rate_limit": 0.25 }));
    let key = world
        .engine
        .keys()
        .create(&world.can().await, new)
        .await
        .unwrap()
        .secret;
    let publisher = async || {
        world
            .engine
            .events()
            .publisher(key.clone(), None)
            .await
            .err()
    };
    assert_eq!(publisher().await, None);
    world.advance(SECOND).await;
    for refusal in [
        publisher().await,
        world.engine.keys().admit(&key).await.err(),
    ]
    .map(Option::unwrap)
    {
        assert_eq!(
            (refusal.code, refusal.retry_after),
            (Code::RateLimited, Some(3))
        );
    }
    world.advance(3 * SECOND).await;
    assert!(world.engine.keys().admit(&key).await.is_ok());
}

async fn a_filter_that_cannot_decide_gets_nothing_past_the_month(kind: Kind) {
    let world = World::new(kind).await;
    let event = json!({ "type": "a", "data": { "list": vec![0; 100_000] } });
    for _ in 0..2 {
        world.publish_event(event.clone()).await;
    }
    let filter = json!({ "data": { "list": { "$or": Vec::from_iter(1..900) } } });
    let id = world
        .add_endpoint_with(json!({ "filter": filter }))
        .await
        .webhook
        .id;
    world.set_limits(json!({ "deliveries_per_month": 1 })).await;
    world
        .recover(
            id,
            json!({ "include": ["unsent"], "since": "2020-01-01T00:00:00Z" }),
        )
        .await
        .unwrap();
    world.settle().await;
    let late = world.publish_event(event).await[0].id;
    assert_eq!(
        world.replay(late, false).await.unwrap_err().code,
        Code::LimitReached
    );
    // The rest of the backfill waits for the next month.
    assert_eq!((world.count("missed").await, world.used().await[1]), (1, 1));
}
