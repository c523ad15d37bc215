use crate::prelude::*;

on_both_stores!(
    replay_is_an_extra_attempt_of_a_pending_delivery_and_restarts_an_abandoned_one,
    a_delivered_one_is_sent_again_only_by_force_and_stays_delivered,
    replay_of_a_request_in_flight_changes_nothing,
    replay_never_sends_a_due_delivery_to_the_back,
    recovery_sends_exactly_its_endpoints_losses_once_at_its_rate_across_a_restart,
    recovery_keeps_to_its_range_and_can_be_cancelled,
);

async fn replay_is_an_extra_attempt_of_a_pending_delivery_and_restarts_an_abandoned_one(
    kind: Kind,
) {
    let world = World::new(kind).await;
    world.set_policy(json!({ "retry_waits": [60] })).await;
    let endpoint = world.add_endpoint().await;
    world.receiver.answer(500);
    let Delivery {
        id,
        next_retry_at: planned,
        ..
    } = world.publish().await;
    for attempts in 2..=8 {
        world.advance(SECOND).await;
        let delivery = world.replay(id, false).await.unwrap();
        assert_eq!(
            (delivery.attempts, delivery.next_retry_at),
            (attempts, planned)
        );
    }
    world.advance(53 * SECOND).await;
    assert_eq!(world.delivery(id).await.status, DeliveryStatus::Abandoned);
    assert_eq!(
        world.replay(id, false).await.unwrap().status,
        DeliveryStatus::Pending
    );
    world.advance(MINUTE).await;
    let triggers: Vec<_> = world
        .attempts(id)
        .await
        .iter()
        .map(|attempt| attempt.trigger.as_str())
        .collect();
    assert_eq!(triggers[7..], ["replay", "schedule", "replay", "schedule"]);

    world.switch(endpoint, false).await;
    assert_eq!(
        world.replay(id, false).await.unwrap_err().code,
        Code::EndpointInactive
    );
}

async fn a_delivered_one_is_sent_again_only_by_force_and_stays_delivered(kind: Kind) {
    let world = World::new(kind).await;
    world.add_endpoint().await;
    let id = world.publish().await.id;
    assert_eq!(
        world.replay(id, false).await.unwrap_err().code,
        Code::AlreadyDelivered
    );

    world.receiver.answer(500);
    assert_eq!(
        world.replay(id, true).await.unwrap().status,
        DeliveryStatus::Delivered
    );
    world.advance(DAY).await;
    assert_eq!(world.receiver.count(), 2);
}

async fn replay_of_a_request_in_flight_changes_nothing(kind: Kind) {
    let world = World::new(kind).await;
    world.add_endpoint().await;
    world.receiver.answer(Answer::held(200));
    world.store_many("order.paid", 1).await;
    world.receiver.wait_for(1).await;
    let id = world.deliveries(json!({})).await[0].id;
    world
        .engine
        .deliveries()
        .replay(&world.can().await, id, Replay::default())
        .await
        .unwrap();
    world.receiver.release();
    world.settle().await;
    assert_eq!(
        (world.receiver.count(), world.count("delivered").await),
        (1, 1)
    );
}

async fn recovery_sends_exactly_its_endpoints_losses_once_at_its_rate_across_a_restart(kind: Kind) {
    let mut world = World::new(kind).await;
    world.add_endpoint_with(json!({ "active": false })).await;
    let id = world
        .add_endpoint_with(json!({ "active": false, "max_in_flight": 1 }))
        .await
        .webhook
        .id;
    let missed = world.publish_many(250).await;
    assert_eq!(
        world.recover(id, json!({})).await.unwrap_err().code,
        Code::EndpointInactive
    );
    world.switch(id, true).await;

    assert_eq!(world.recover(id, json!({ "rate": 100 })).await, Ok(250));
    assert_eq!(world.receiver.count(), 100, "one second's worth");
    world.restart().await;
    world.advance(SECOND).await;
    let progress = world
        .engine
        .recoveries()
        .progress(&world.reading().await, id)
        .await
        .unwrap();
    assert_eq!(
        progress,
        Recovery {
            count: 250,
            replayed: 200,
            running: true
        }
    );
    world.advance(SECOND).await;

    let arrived: Vec<_> = world
        .receiver
        .requests()
        .iter()
        .map(|request| request.event_id().to_owned())
        .collect();
    assert_eq!(
        arrived,
        missed
            .iter()
            .map(|event| event.id.to_string())
            .collect::<Vec<_>>(),
        "oldest first"
    );
    assert_eq!(
        world.count("missed").await,
        250,
        "the other endpoint's are untouched"
    );
}

async fn recovery_keeps_to_its_range_and_can_be_cancelled(kind: Kind) {
    let world = World::new(kind).await;
    let (id, start) = (
        world
            .add_endpoint_with(json!({ "active": false }))
            .await
            .webhook
            .id,
        world.engine.now(),
    );
    for count in [1, 8, 4] {
        world.publish_many(count).await;
        world.advance(HOUR).await;
    }
    world.switch(id, true).await;
    let backwards = json!({ "since": start + HOUR, "until": start });
    assert_eq!(
        world
            .recover(id, backwards)
            .await
            .unwrap_err()
            .field
            .unwrap(),
        "until"
    );
    let range = |dry_run: bool| json!({ "since": start + HOUR, "until": start + 2 * HOUR, "rate": 2, "dry_run": dry_run });
    assert_eq!(
        (world.recover(id, range(true)).await, world.receiver.count()),
        (Ok(8), 0)
    );

    world.recover(id, range(false)).await.unwrap();
    assert_eq!(
        world.publish().await.status,
        DeliveryStatus::Delivered,
        "new events keep flowing"
    );
    world
        .engine
        .recoveries()
        .cancel(&world.can().await, id)
        .await
        .unwrap();
    world.advance(HOUR).await;
    let progress = world
        .engine
        .recoveries()
        .progress(&world.reading().await, id)
        .await
        .unwrap();
    assert_eq!(
        (progress, world.count("missed").await),
        (
            Recovery {
                count: 8,
                replayed: 2,
                running: false
            },
            11
        )
    );
}

async fn replay_never_sends_a_due_delivery_to_the_back(kind: Kind) {
    let world = World::new(kind).await;
    world.add_endpoint_with(json!({ "rate_limit": 0.1 })).await;
    let events = world.publish_many(4).await;
    world.advance(SECOND).await;
    world
        .replay(
            world.deliveries(json!({ "q": events[1].id })).await[0].id,
            false,
        )
        .await
        .unwrap();
    world.advance(9 * SECOND).await;
    assert_eq!(
        world.receiver.requests()[1].event_id(),
        events[1].id.to_string()
    );
}
