use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use hookpost_model::views::RoutingVerdict;
use tracing::instrument::WithSubscriber;
use tracing_subscriber::{filter::dynamic_filter_fn, prelude::*};

use crate::prelude::*;

on_both_stores!(
    filters_find_exactly_their_deliveries,
    a_search_examines_a_bounded_part_and_goes_on_by_its_cursor,
    an_event_tells_why_each_endpoint_did_or_did_not_get_it,
    statistics_count_attempts_by_the_hour_and_leave_tests_out,
    missed_events_never_push_failures_off_a_card,
    a_backlog_never_hides_why_an_endpoint_was_switched_off,
    twenty_cards_take_as_many_queries_as_one,
);

async fn filters_find_exactly_their_deliveries(kind: Kind) {
    let world = World::new(kind).await;
    world.add_endpoint().await;
    let users = world
        .add_endpoint_with(json!({ "events": ["user.*"] }))
        .await
        .webhook
        .id;
    world.receiver.answer_by(|request| {
        if request.json()["type"] == "order.paid" {
            503
        } else {
            200
        }
    });
    let order = world
        .store_events(vec![from(
            json!({ "type": "order.paid", "subject": "o-1", "data": { "note": "100%_" } }),
        )])
        .await;
    world.settle().await;
    world.advance(SECOND).await;
    world.store_many("user.created", 3).await;
    world.settle().await;

    let cases = [
        (json!({}), 7),
        (json!({ "status": "pending" }), 1),
        (json!({ "response_code": "200" }), 6),
        (json!({ "type": " USER.created " }), 6),
        (json!({ "type": "Order.*" }), 1),
        (json!({ "webhook_id": users }), 3),
        (json!({ "webhook_id": users, "subject": "o-1" }), 0),
        (json!({ "subject": "o-1" }), 1),
        (json!({ "q": order[0].id }), 1),
        (json!({ "q": "%_" }), 1),
        (json!({ "q": "\"n\":2" }), 2),
        (json!({ "since": world.engine.now() }), 6),
        (json!({ "until": world.engine.now() }), 1),
    ];
    for (filter, count) in cases {
        assert_eq!(
            world.deliveries(filter.clone()).await.len(),
            count,
            "{filter}"
        );
    }
}

async fn a_search_examines_a_bounded_part_and_goes_on_by_its_cursor(kind: Kind) {
    let world = World::new(kind).await;
    let wanted = world
        .store_events(vec![from(
            json!({ "type": "a", "data": { "order": "A-4711" } }),
        )])
        .await;
    for _ in 0..3 {
        world.store_many("noise", 900).await;
    }
    let (can, filter, mut paging, mut pages) = (
        world.can().await,
        from(json!({ "q": "A-4711" })),
        Paging::default(),
        Vec::new(),
    );
    while pages.is_empty() || paging.cursor.is_some() {
        let page = world
            .engine
            .events()
            .list(&can, &filter, &paging)
            .await
            .unwrap();
        paging.cursor = page.next_cursor;
        pages.push(page.data);
    }
    assert_eq!(pages, [vec![], vec![], wanted]);
}

async fn an_event_tells_why_each_endpoint_did_or_did_not_get_it(kind: Kind) {
    let world = World::new(kind).await;
    let add = async |fields| world.add_endpoint_with(fields).await.webhook.id;
    let (got, was_off) = (add(json!({})).await, add(json!({ "active": false })).await);
    let (other, changed) = (
        add(json!({ "events": ["x"] })).await,
        add(json!({ "events": ["x"] })).await,
    );
    world.advance(SECOND).await;
    let event = world.publish_many(1).await[0].id;
    world.advance(SECOND).await;
    world.change(changed, json!({ "events": [] })).await;
    let later = add(json!({})).await;

    let story = world
        .engine
        .events()
        .story(&world.can().await, event)
        .await
        .unwrap();
    let verdict = |id| {
        story
            .verdicts
            .iter()
            .find(|verdict| verdict.endpoint == id)
            .unwrap()
            .verdict
            .clone()
    };
    assert!(matches!(
        verdict(got),
        RoutingVerdict::Routed(Delivery {
            status: DeliveryStatus::Delivered,
            ..
        })
    ));
    assert!(matches!(
        verdict(was_off),
        RoutingVerdict::Routed(Delivery {
            status: DeliveryStatus::Missed,
            ..
        })
    ));
    assert_eq!(
        [other, changed, later].map(verdict),
        [
            RoutingVerdict::NotSubscribed,
            RoutingVerdict::SubscriptionsChanged,
            RoutingVerdict::AddedLater
        ]
    );
}

async fn statistics_count_attempts_by_the_hour_and_leave_tests_out(kind: Kind) {
    let world = World::new(kind).await;
    let (id, start) = (world.add_endpoint().await, world.engine.now());
    world.publish_many(3).await;
    world.advance(2 * HOUR).await;
    world.receiver.answer(500);
    world.publish().await;
    world
        .engine
        .endpoints()
        .send_test(&world.can().await, id, TestRequest::default())
        .await
        .unwrap();

    let stats = async |filter| {
        world
            .engine
            .stats()
            .get(&world.reading().await, &from(filter))
            .await
            .unwrap()
    };
    let all = stats(json!({})).await;
    let hours = [
        HourStats {
            hour: start,
            succeeded: 3,
            failed: 0,
        },
        HourStats {
            hour: start + 2 * HOUR,
            succeeded: 0,
            failed: 1,
        },
    ];
    assert_eq!((all.success_rate, &all.hours[..]), (Some(0.75), &hours[..]));
    assert!(all.latency_ms.p50.is_some() && all.latency_ms.p50 <= all.latency_ms.p99);
    assert_eq!(stats(json!({ "webhook_id": id })).await, all);
    assert_eq!(
        stats(json!({ "since": start + HOUR })).await.hours,
        hours[1..]
    );
}

async fn missed_events_never_push_failures_off_a_card(kind: Kind) {
    let world = World::new(kind).await;
    let (troubled, healthy) = (
        world.add_endpoint().await,
        world.add_endpoint_with(json!({ "events": ["x"] })).await,
    );
    world.receiver.answer(500);
    world.publish_many(25).await;
    world.advance(SECOND).await;
    world.publish_many(500).await;
    world.advance(SECOND).await;
    world.switch(troubled, true).await;
    world.advance(30 * SECOND).await;
    assert!(
        !world.endpoint(troubled).await.active,
        "its retries switched it off again"
    );

    let cards = world
        .engine
        .endpoints()
        .board(&world.can().await, 1)
        .await
        .unwrap()
        .cards;
    assert_eq!(
        cards
            .iter()
            .map(|card| card.endpoint.id)
            .collect::<Vec<_>>(),
        [troubled, healthy.webhook.id]
    );
    assert_eq!((cards[0].waiting, cards[0].missed), (25, 500));
    assert_eq!(
        cards[0]
            .recent
            .iter()
            .map(|delivery| delivery.response_code)
            .collect::<Vec<_>>(),
        [Some(500); 8]
    );
}

async fn a_backlog_never_hides_why_an_endpoint_was_switched_off(kind: Kind) {
    let world = World::new(kind).await;
    let id = world.add_endpoint().await;
    world.receiver.answer(503);
    world.publish_many(500).await;

    let can = world.can().await;
    let card = world.engine.endpoints().card(&can, id).await.unwrap();
    assert!(card.recent.iter().all(|delivery| delivery.attempts == 0));
    assert_eq!(card.last_failure.unwrap().response_code, Some(503));
}

async fn twenty_cards_take_as_many_queries_as_one(kind: Kind) {
    let world = World::new(kind).await;
    let (can, mut counts) = (world.can().await, Vec::new());
    for (added, cards) in [(1, 1), (19, 20)] {
        for _ in 0..added {
            world.add_endpoint().await;
        }
        world.publish_many(2).await;
        let queries = Arc::new(AtomicUsize::new(0));
        let counter = queries.clone();
        let count = dynamic_filter_fn(move |event, _| {
            counter.fetch_add(event.target().ends_with("db::query").into(), Relaxed);
            false
        });
        let board = world
            .engine
            .endpoints()
            .board(&can, 1)
            .with_subscriber(tracing_subscriber::registry().with(count))
            .await;
        assert_eq!(board.unwrap().cards.len(), cards);
        counts.push(queries.load(Relaxed));
    }
    assert_eq!(counts, [5, 5]);
}
