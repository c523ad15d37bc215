//! Sending again what was delivered, and sending what an endpoint never had.

use crate::prelude::*;

on_both_stores!(
    a_backfill_sends_what_the_endpoint_would_get_once_and_survives_a_restart,
    delivered_events_go_again_by_type_and_start_their_schedule_anew,
    a_backfill_that_an_outage_interrupts_goes_on_after_healing,
    catching_up_keeps_a_backfill_that_a_pause_interrupted,
    one_event_is_sent_to_an_endpoint_that_never_had_it,
    a_bulk_replay_says_what_it_skipped,
);

async fn a_backfill_sends_what_the_endpoint_would_get_once_and_survives_a_restart(kind: Kind) {
    let mut world = World::new(kind).await;
    world.store_many("order.paid", 1).await;
    world.advance(SECOND).await;
    let since = world.engine.now();
    let tested = world
        .add_endpoint_with(json!({ "events": ["none"] }))
        .await
        .webhook
        .id;
    let test = from(json!({ "type": "order.paid" }));
    world
        .engine
        .endpoints()
        .send_test(&world.can().await, tested, test)
        .await
        .unwrap();
    world.store_many("user.created", 600).await;
    let wanted = world.store_many("order.paid", 25).await;
    let id = world
        .add_endpoint_with(json!({ "events": ["order.*"], "max_in_flight": 1 }))
        .await
        .webhook
        .id;

    let refusal = world
        .recover(id, json!({ "include": ["unsent"] }))
        .await
        .unwrap_err();
    assert_eq!(refusal.field.as_deref(), Some("since"));
    let backfill = json!({ "include": ["unsent"], "since": since, "rate": 10 });
    assert_eq!(world.recover(id, backfill.clone()).await.unwrap(), 25);
    assert_eq!(world.receiver.count(), 1 + 10);
    world.restart().await;
    world.advance(SECOND).await;
    world.advance(SECOND).await;

    let requests = world.receiver.requests();
    let sent = Vec::from_iter(
        requests[1..]
            .iter()
            .map(|request| request.header("webhook-id")),
    );
    assert_eq!(
        sent,
        Vec::from_iter(wanted.iter().map(|event| event.id.to_string()))
    );
    let detail = world
        .engine
        .events()
        .get(&world.reading().await, wanted[0].id)
        .await
        .unwrap();
    assert_eq!(
        (detail.event.delivery_count, detail.deliveries[0].webhook_id),
        (1, id)
    );
    assert_eq!(world.recover(id, backfill).await.unwrap(), 0);
}

async fn delivered_events_go_again_by_type_and_start_their_schedule_anew(kind: Kind) {
    let world = World::new(kind).await;
    let since = world.engine.now();
    let id = world.add_endpoint().await;
    world.store_many("user.created", 1).await;
    let paid = world.publish().await.id;
    let counts = async || {
        let stats = world
            .engine
            .stats()
            .get(&world.reading().await, &StatsFilter::default())
            .await;
        let DeliveryCounts {
            delivered, pending, ..
        } = stats.unwrap().deliveries;
        (delivered, pending)
    };
    assert_eq!(counts().await, (2, 0));

    world.receiver.answer(500);
    let again = json!({ "include": ["delivered"], "types": ["Order.*"], "since": since });
    assert_eq!(world.recover(id, again).await.unwrap(), 1);
    assert_eq!(
        world.delivery(paid).await.next_retry_at,
        Some(since + 30 * SECOND)
    );
    assert_eq!(counts().await, (1, 1));
    world.receiver.answer(200);
    world.advance(30 * SECOND).await;
    assert_eq!((counts().await, world.receiver.count()), ((2, 0), 4));
}

async fn a_backfill_that_an_outage_interrupts_goes_on_after_healing(kind: Kind) {
    let world = World::new(kind).await;
    world
        .set_policy(json!({ "deactivate_after": 1, "auto_recover_seconds": 5, "retry_waits": [] }))
        .await;
    let since = world.engine.now();
    world.store_many("order.paid", 20).await;
    let id = world
        .add_endpoint_with(json!({ "max_in_flight": 1 }))
        .await
        .webhook
        .id;
    world.receiver.answer(500);
    world
        .recover(id, json!({ "include": ["unsent"], "since": since }))
        .await
        .unwrap();
    assert!(!world.endpoint(id).await.active);
    world.publish_many(2).await;

    world.receiver.answer(200);
    world.advance(5 * SECOND).await;
    assert_eq!(world.count("delivered").await, 22);
    assert!(
        !world
            .engine
            .recoveries()
            .progress(&world.reading().await, id)
            .await
            .unwrap()
            .running
    );
}

async fn catching_up_keeps_a_backfill_that_a_pause_interrupted(kind: Kind) {
    let world = World::new(kind).await;
    let since = world.engine.now();
    world.store_many("order.paid", 15).await;
    let id = world.add_endpoint().await;
    let backfill = json!({ "include": ["unsent"], "since": since, "rate": 10 });
    world.recover(id, backfill).await.unwrap();
    world.switch(id, false).await;
    world.publish_many(2).await;
    assert_eq!(world.count("delivered").await, 10);

    let count = world.catch_up(id).await;
    world.advance(SECOND).await;
    assert_eq!((count, world.count("delivered").await), (2, 17));
}

async fn one_event_is_sent_to_an_endpoint_that_never_had_it(kind: Kind) {
    let world = World::new(kind).await;
    let id = world
        .add_endpoint_with(json!({ "events": ["other"], "active": false }))
        .await
        .webhook
        .id;
    let foreign = world.add_customer("acme", &world.receiver.url).await;
    let event = world.publish_many(1).await[0].id;
    let can = world.can().await;
    let send = async |webhook_id| {
        let sent = world
            .engine
            .events()
            .send_to(&can, event, SendTo { webhook_id })
            .await;
        sent.map(|delivery| delivery.event_id)
            .map_err(|problem| problem.code)
    };

    assert_eq!(send(foreign).await, Err(Code::NotFound));
    assert_eq!(send(id).await, Err(Code::EndpointInactive));
    world.switch(id, true).await;
    assert_eq!(send(id).await, Ok(event));
    assert_eq!(send(id).await, Err(Code::AlreadySent));
    world.settle().await;
    assert_eq!(
        (world.count("delivered").await, world.receiver.count()),
        (1, 1)
    );
}

async fn a_bulk_replay_says_what_it_skipped(kind: Kind) {
    let world = World::new(kind).await;
    world.set_policy(json!({ "retry_waits": [] })).await;
    world.add_endpoint().await;
    world.add_customer("acme", &world.receiver.url).await;
    world.receiver.answer(500);
    let lost = [world.publish().await.id, world.publish().await.id];
    let theirs = world
        .try_to_publish("acme", json!({ "type": "a", "data": {} }))
        .await
        .unwrap()
        .id;
    world.settle().await;
    let theirs = world
        .engine
        .events()
        .get(&world.reading_in("acme").await, theirs)
        .await
        .unwrap()
        .deliveries[0]
        .id;
    world.receiver.answer(200);
    let done = world.publish().await.id;

    let asked = BulkReplay {
        ids: vec![lost[0], lost[1], lost[0], done, theirs],
        force: false,
    };
    let answer = world
        .engine
        .deliveries()
        .replay_many(&world.can().await, asked)
        .await
        .unwrap();
    let skipped = Vec::from_iter(
        answer
            .skipped
            .iter()
            .map(|skipped| (skipped.id, skipped.code)),
    );
    assert_eq!(
        skipped,
        [(done, Code::AlreadyDelivered), (theirs, Code::NotFound)]
    );
    world.settle().await;
    assert_eq!(
        (
            answer.replayed,
            world.count("delivered").await,
            world.receiver.count()
        ),
        (2, 3, 6)
    );
}
