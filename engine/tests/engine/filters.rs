//! Channels and filters at a publish. The filter's language has its own tests.

use hookpost_model::views::RoutingVerdict;

use crate::prelude::*;

on_both_stores!(
    an_endpoint_gets_what_shares_a_channel_and_passes_its_filter,
    channels_are_part_of_what_an_idempotency_key_stands_for,
    a_filter_past_its_own_budget_sends_nothing_and_spares_its_siblings,
    a_filter_too_large_to_keep_parsed_still_decides,
    a_backfill_keeps_to_channels_and_filter,
    alerts_pass_through_filters_too,
);

async fn an_endpoint_gets_what_shares_a_channel_and_passes_its_filter(kind: Kind) {
    let world = World::new(kind).await;
    let fields = json!({ "channels": ["shop_1", "shop_2"], "filter": { "data": { "amount": { "$gte": 100 } } } });
    let endpoint = world.add_endpoint_with(fields).await.webhook.id;
    let verdict = async |channels: &[&str], amount: i64| {
        let event =
            json!({ "type": "order.paid", "channels": channels, "data": { "amount": amount } });
        let event = world.try_to_publish("default", event).await.unwrap();
        assert_eq!(*event.channels, *channels);
        let mut story = world
            .engine
            .events()
            .story(&world.can().await, event.id)
            .await
            .unwrap();
        story.verdicts.remove(0).verdict
    };

    assert!(matches!(
        verdict(&["eu", "shop_2"], 100).await,
        RoutingVerdict::Routed(_)
    ));
    assert_eq!(verdict(&["shop_2"], 99).await, RoutingVerdict::FilteredOut);
    assert_eq!(
        verdict(&["SHOP_2"], 100).await,
        RoutingVerdict::OtherChannel
    );
    assert_eq!(verdict(&[], 100).await, RoutingVerdict::OtherChannel);
    world
        .change(endpoint, json!({ "channels": null, "filter": null }))
        .await;
    assert!(matches!(verdict(&[], 1).await, RoutingVerdict::Routed(_)));
}

async fn channels_are_part_of_what_an_idempotency_key_stands_for(kind: Kind) {
    let world = World::new(kind).await;
    let publish = async |channels: &[&str]| {
        let event =
            json!({ "type": "a", "channels": channels, "idempotency_key": "once", "data": {} });
        world.try_to_publish("default", event).await
    };
    let first = publish(&["a", "b"]).await.unwrap();
    assert_eq!(publish(&["b", "a"]).await, Ok(first));
    assert_eq!(
        publish(&["a"]).await.unwrap_err().code,
        Code::IdempotencyConflict
    );
    assert_eq!(
        publish(&[]).await.unwrap_err().code,
        Code::IdempotencyConflict
    );
}

async fn a_filter_past_its_own_budget_sends_nothing_and_spares_its_siblings(kind: Kind) {
    let world = World::new(kind).await;
    let add = async |filter| {
        world
            .add_endpoint_with(json!({ "filter": { "data": filter } }))
            .await
            .webhook
            .id
    };
    let mine = add(json!({ "shop": "mine" })).await;
    let greedy = add(json!({ "list": { "$or": Vec::from_iter(1..900) } })).await;
    add(json!({ "shop": "other" })).await;
    let event =
        |length: usize| json!({ "type": "a", "data": { "shop": "mine", "list": vec![0; length] } });

    assert_eq!(world.publish_event(event(1000)).await.len(), 1);
    let deliveries = world.publish_event(event(100_000)).await;
    let outcomes = Vec::from_iter(
        deliveries
            .iter()
            .map(|it| (it.webhook_id, it.status, it.error)),
    );
    assert_eq!(
        outcomes,
        [
            (mine, DeliveryStatus::Delivered, None),
            (
                greedy,
                DeliveryStatus::Abandoned,
                Some(AttemptError::Filter)
            )
        ]
    );
    assert_eq!(
        (world.catch_up(greedy).await, world.receiver.count()),
        (0, 2)
    );
    let replayed = world.replay(deliveries[1].id, false).await.unwrap();
    assert_eq!(replayed.status, DeliveryStatus::Delivered);
}

async fn a_filter_too_large_to_keep_parsed_still_decides(kind: Kind) {
    let world = World::new(kind).await;
    let filter = json!({ "data": { "n": { "$or": Vec::from_iter(1..900) } } });
    world.add_endpoint_with(json!({ "filter": filter })).await;
    for (n, deliveries) in [(899, 1), (900, 0), (1, 1)] {
        let event = json!({ "type": "a", "data": { "n": n } });
        assert_eq!(world.publish_event(event).await.len(), deliveries);
    }
}

async fn a_backfill_keeps_to_channels_and_filter(kind: Kind) {
    let world = World::new(kind).await;
    let since = world.engine.now();
    // Large enough to be sifted in several windows.
    let padding = "x".repeat(500 << 10);
    for n in 0..24 {
        let channel = if n % 2 == 0 { "even" } else { "odd" };
        let event =
            json!({ "type": "a", "channels": [channel], "data": { "n": n, "padding": padding } });
        world.try_to_publish("default", event).await.unwrap();
    }
    let fields = json!({ "channels": ["even"], "filter": { "data": { "n": { "$nin": [2, 16] } } }, "ordered": true });
    let endpoint = world.add_endpoint_with(fields).await.webhook.id;

    let backfill = json!({ "include": ["unsent"], "since": since, "rate": 100_000 });
    assert_eq!(world.recover(endpoint, backfill).await, Ok(10));
    let sent = Vec::from_iter(
        world
            .receiver
            .requests()
            .iter()
            .map(|request| request.json()["data"]["n"].clone()),
    );
    assert_eq!(sent, [0, 4, 6, 8, 10, 12, 14, 18, 20, 22]);
}

async fn alerts_pass_through_filters_too(kind: Kind) {
    let world = World::new(kind).await;
    world
        .set_policy(json!({ "retry_waits": [], "deactivate_after": 1 }))
        .await;
    let pager = Receiver::start().await;
    let new =
        from(json!({ "url": pager.url, "filter": { "type": { "$endsWith": ".deactivated" } } }));
    world
        .engine
        .endpoints()
        .create(&world.can_in("system").await, new)
        .await
        .unwrap();
    world.add_endpoint().await;
    world.receiver.answer(500);
    world.publish().await;

    assert_eq!(world.alerts().await.len(), 2);
    let types = Vec::from_iter(
        pager
            .requests()
            .iter()
            .map(|request| request.json()["type"].clone()),
    );
    assert_eq!(types, ["endpoint.deactivated"]);
}
