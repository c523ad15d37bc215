use DeliveryStatus::*;

use crate::prelude::*;

on_both_stores!(
    a_stuck_subject_holds_only_its_own_line_until_it_is_given_up,
    a_delivery_in_flight_cannot_be_given_up,
    events_without_a_subject_form_a_line_that_tests_bypass,
    nothing_is_missed_while_off_and_a_probe_takes_only_a_head,
    a_replay_of_a_finished_delivery_joins_the_end_of_its_line,
    healing_resends_nothing_that_was_passed_or_given_up,
    switching_order_on_lines_up_a_long_backlog_in_the_order_of_publishing,
    switching_order_on_waits_for_requests_in_flight,
    switching_order_off_lets_everything_go,
    erasing_or_expiring_a_head_moves_its_line,
);

async fn ordered_world(kind: Kind, policy: serde_json::Value) -> (World, EndpointId) {
    let world = World::new(kind).await;
    world.set_policy(policy).await;
    let endpoint = world
        .add_endpoint_with(json!({ "ordered": true }))
        .await
        .webhook
        .id;
    world.receiver.answer_by(|request| {
        if request.json()["type"] == "poison" {
            500
        } else {
            200
        }
    });
    (world, endpoint)
}

async fn publish(world: &World, name: &str, subject: &str) -> Delivery {
    let event = json!({ "type": name, "subject": subject, "data": {} });
    world.publish_event(event).await.remove(0)
}

async fn give_up(world: &World, id: DeliveryId) -> Result<Delivery> {
    let abandoned = world
        .engine
        .deliveries()
        .abandon(&world.can().await, id)
        .await?;
    world.settle().await;
    Ok(abandoned)
}

fn arrivals(world: &World) -> Vec<EventId> {
    world
        .receiver
        .requests()
        .iter()
        .map(|request| request.event_id().parse().unwrap())
        .collect()
}

async fn a_stuck_subject_holds_only_its_own_line_until_it_is_given_up(kind: Kind) {
    let (world, _) = ordered_world(kind, json!({ "retry_waits": [3600] })).await;
    let stuck = publish(&world, "poison", "a").await;
    let second = publish(&world, "moved", "a").await;
    let third = publish(&world, "moved", "a").await;
    assert_eq!(publish(&world, "moved", "b").await.status, Delivered);
    for waiting in [&second, &third] {
        assert_eq!((waiting.status, waiting.attempts), (Pending, 0));
        assert_eq!(
            (waiting.waiting_for, waiting.next_retry_at),
            (Some(stuck.id), None)
        );
    }
    assert_eq!(
        world.replay(second.id, false).await.unwrap_err().code,
        Code::Waiting
    );

    assert_eq!(give_up(&world, second.id).await.unwrap().status, Abandoned);
    assert_eq!(world.delivery(third.id).await.waiting_for, Some(stuck.id));
    give_up(&world, stuck.id).await.unwrap();
    let third = world.delivery(third.id).await;
    assert_eq!((third.status, third.waiting_for), (Delivered, None));
    assert_eq!(
        give_up(&world, stuck.id).await.unwrap_err().code,
        Code::NotPending
    );
    assert!(world.alerts().await.is_empty());
    assert_eq!(
        world
            .engine
            .monitoring()
            .gauges(&world.can().await)
            .await
            .unwrap()
            .backlog,
        0
    );
}

async fn a_delivery_in_flight_cannot_be_given_up(kind: Kind) {
    let world = World::new(kind).await;
    world.add_endpoint().await;
    world.receiver.answer(Answer::held(200));
    world.store_many("moved", 1).await;
    world.receiver.wait_for(1).await;
    let id = world.deliveries(json!({})).await[0].id;
    assert_eq!(give_up(&world, id).await.unwrap_err().code, Code::InFlight);
}

async fn events_without_a_subject_form_a_line_that_tests_bypass(kind: Kind) {
    let (world, endpoint) = ordered_world(kind, json!({ "retry_waits": [60] })).await;
    let stuck = world
        .publish_event(json!({ "type": "poison", "data": {} }))
        .await
        .remove(0);
    let waiting = world.publish().await;
    assert_eq!(waiting.waiting_for, Some(stuck.id));
    let test = world
        .engine
        .endpoints()
        .send_test(&world.can().await, endpoint, from(json!({})))
        .await;
    assert_eq!(test.unwrap().status, Delivered);

    world.advance(MINUTE).await;
    assert_eq!(world.delivery(stuck.id).await.status, Abandoned);
    assert_eq!(world.delivery(waiting.id).await.status, Delivered);
}

async fn nothing_is_missed_while_off_and_a_probe_takes_only_a_head(kind: Kind) {
    let policy =
        json!({ "auto_recover_seconds": 10, "deactivate_after": 1, "retry_waits": [3600] });
    let (world, endpoint) = ordered_world(kind, policy).await;
    world.receiver.answer(500);
    let head = world.publish().await.event_id;
    assert!(!world.endpoint(endpoint).await.active);
    let later = world.publish_many(20).await;
    assert_eq!(world.count("pending").await, 21);
    world.advance(10 * SECOND).await;
    world.receiver.answer(200);
    world.advance(20 * SECOND).await;

    let expected = [head; 3]
        .into_iter()
        .chain(later.iter().map(|event| event.id));
    assert_eq!(arrivals(&world), Vec::from_iter(expected));
}

async fn a_replay_of_a_finished_delivery_joins_the_end_of_its_line(kind: Kind) {
    let (world, _) = ordered_world(kind, json!({ "retry_waits": [3600] })).await;
    let finished = publish(&world, "moved", "a").await;
    let stuck = publish(&world, "poison", "a").await;
    let before = publish(&world, "moved", "a").await;
    assert_eq!(
        world.replay(finished.id, true).await.unwrap().waiting_for,
        Some(stuck.id)
    );
    let after = publish(&world, "moved", "a").await;
    give_up(&world, stuck.id).await.unwrap();

    let expected =
        [&finished, &stuck, &before, &finished, &after].map(|delivery| delivery.event_id);
    assert_eq!(arrivals(&world), expected);
}

async fn healing_resends_nothing_that_was_passed_or_given_up(kind: Kind) {
    let policy = json!({ "auto_recover_seconds": 10, "deactivate_after": 3, "retry_waits": [] });
    let (world, endpoint) = ordered_world(kind, policy).await;
    world.receiver.answer(500);
    let passed = publish(&world, "moved", "a").await;
    let passed_without_subject = world.publish().await;
    let last_of_its_subject = publish(&world, "moved", "b").await;
    publish(&world, "moved", "a").await;
    world.publish().await;
    let given_up = publish(&world, "moved", "c").await;
    give_up(&world, given_up.id).await.unwrap();
    world.receiver.answer(200);
    world.advance(10 * SECOND).await;

    assert!(world.endpoint(endpoint).await.active);
    assert_eq!(
        world.delivery(last_of_its_subject.id).await.status,
        Delivered
    );
    for left in [passed, passed_without_subject, given_up] {
        assert_eq!(world.delivery(left.id).await.status, Abandoned);
    }
    assert_eq!(
        world.recover(endpoint, json!({})).await,
        Ok(2),
        "a person may still ask for those that were passed"
    );
}

async fn switching_order_on_lines_up_a_long_backlog_in_the_order_of_publishing(kind: Kind) {
    let world = World::new(kind).await;
    world
        .set_policy(json!({ "retry_waits": [3600], "deactivate_after": 0 }))
        .await;
    let endpoint = world.add_endpoint().await;
    let store = async |numbers: std::ops::Range<i64>| {
        let event = |n| {
            from(json!({ "type": "moved", "subject": format!("s{}", n % 50), "data": { "n": n } }))
        };
        world.store_events(numbers.map(event).collect()).await;
        world.settle().await;
    };
    // The first are due last, so that the second step finds entries that go before the first step's.
    world.receiver.answer(500);
    store(0..100).await;
    world.change(endpoint, json!({ "rate_limit": 0.01 })).await;
    store(100..600).await;
    store(600..1150).await;

    let failed = world.receiver.count();
    world.receiver.answer(200);
    world
        .change(endpoint, json!({ "ordered": true, "rate_limit": null }))
        .await;
    store(1150..1200).await;

    let arrived = world.receiver.requests().split_off(failed);
    let mut numbers = Vec::from_iter(
        arrived
            .iter()
            .map(|request| request.json()["data"]["n"].as_i64().unwrap()),
    );
    numbers.sort_by_key(|n| n % 50);
    let expected = (0..50).flat_map(|subject| (subject..1200).step_by(50));
    assert_eq!(numbers, Vec::from_iter(expected));
}

async fn switching_order_on_waits_for_requests_in_flight(kind: Kind) {
    let world = World::new(kind).await;
    let endpoint = world.add_endpoint().await;
    world.receiver.answer(Answer::held(500));
    let mut events = world.store_many("moved", 2).await;
    world.receiver.wait_for(2).await;
    world.change(endpoint, json!({ "ordered": true })).await;
    events.extend(world.store_many("moved", 1).await);
    assert_eq!(world.in_flight().await, 2);

    world.receiver.answer(200);
    world.receiver.release();
    world.settle().await;
    assert_eq!(
        arrivals(&world)[2..],
        Vec::from_iter(events.iter().map(|event| event.id))
    );
}

async fn switching_order_off_lets_everything_go(kind: Kind) {
    let (world, endpoint) = ordered_world(kind, json!({ "retry_waits": [3600] })).await;
    world.store_many("poison", 1).await;
    world.publish_many(600).await;
    world.publish_many(600).await;
    assert_eq!(world.count("delivered").await, 0);
    world.change(endpoint, json!({ "ordered": null })).await;
    world.settle().await;
    assert_eq!(world.count("delivered").await, 1200);
}

async fn erasing_or_expiring_a_head_moves_its_line(kind: Kind) {
    let world = World::configured(kind, |config| config.retention = HOUR).await;
    world.set_policy(json!({ "retry_waits": [7200] })).await;
    world.add_endpoint_with(json!({ "ordered": true })).await;
    world.receiver.answer(500);
    publish(&world, "moved", "erased").await;
    publish(&world, "moved", "expired").await;
    world.receiver.answer(200);
    world
        .engine
        .events()
        .erase(&world.can().await, &from(json!({ "subject": "erased" })))
        .await
        .unwrap();
    assert_eq!(publish(&world, "moved", "erased").await.status, Delivered);

    world.advance(30 * MINUTE).await;
    let waiting = publish(&world, "moved", "expired").await;
    world.advance(31 * MINUTE).await;
    world.settle().await;
    assert_eq!(world.delivery(waiting.id).await.status, Delivered);
}
