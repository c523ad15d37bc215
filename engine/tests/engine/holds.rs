//! A 429 means "slow down".

use crate::prelude::*;

on_both_stores!(
    a_burst_of_429s_is_one_hold_and_one_failure,
    holds_double_up_to_a_minute_until_a_success,
    after_a_hold_requests_start_one_at_a_time_and_double,
    probes_wait_for_a_hold,
    switching_on_by_hand_or_a_new_url_ends_a_hold,
    a_burst_at_a_receiver_that_takes_thirty_a_second_all_arrives,
);

async fn hold_of(world: &World, id: EndpointId) -> Option<Duration> {
    let held_until = world.endpoint(id).await.held_until?;
    Some(held_until.since(world.engine.now()))
}

async fn a_burst_of_429s_is_one_hold_and_one_failure(kind: Kind) {
    let world = World::new(kind).await;
    let id = world.add_endpoint().await;
    world
        .receiver
        .answer(Answer::with_header(429, "retry-after", "3.5"));
    world.publish_many(30).await;

    assert_eq!(world.endpoint(id).await.consecutive_failures, 1);
    assert_eq!(hold_of(&world, id).await, Some(3500 * MILLISECOND));
    let first_wait = Some(world.engine.now() + 30 * SECOND);
    let deliveries = world.deliveries(json!({})).await;
    assert!(deliveries.iter().all(|it| it.next_retry_at == first_wait));
    world.advance(3500 * MILLISECOND).await;
    assert_eq!(hold_of(&world, id).await, None);
}

async fn holds_double_up_to_a_minute_until_a_success(kind: Kind) {
    let world = World::new(kind).await;
    world.set_policy(json!({ "retry_waits": [] })).await;
    let id = world.add_endpoint().await;
    for holds in [&[1, 2, 4, 8, 16, 32, 60, 60][..], &[1, 2]] {
        world.receiver.answer(429);
        for &seconds in holds {
            world.publish().await;
            assert_eq!(hold_of(&world, id).await, Some(seconds * SECOND));
            world.advance(seconds * SECOND).await;
        }
        world.receiver.answer(200);
        world.publish().await;
    }
}

async fn after_a_hold_requests_start_one_at_a_time_and_double(kind: Kind) {
    for (successes, at_once) in [(0, 1), (1, 2), (2, 2), (3, 4), (7, 8), (31, 32)] {
        let world = World::new(kind).await;
        world.add_endpoint().await;
        world.receiver.answer(429);
        world.publish().await;
        world.receiver.answer(200);
        world.advance(SECOND).await;
        world.publish_many(successes).await;

        world.receiver.answer(Answer::held(200));
        world.store_many("order.paid", 40).await;
        world.receiver.wait_for(1 + successes + at_once).await;
        assert_eq!(world.in_flight().await, at_once, "after {successes}");
    }
}

async fn probes_wait_for_a_hold(kind: Kind) {
    let world = World::new(kind).await;
    world
        .set_policy(json!({ "auto_recover_seconds": 5, "deactivate_after": 1 }))
        .await;
    world.add_endpoint().await;
    world
        .receiver
        .answer(Answer::with_header(429, "retry-after", "100"));
    world.publish().await;
    for made in [1, 2] {
        world.advance(99 * SECOND).await;
        assert_eq!(world.receiver.count(), made);
        world.advance(SECOND).await;
        assert_eq!(world.receiver.count(), made + 1);
    }
}

async fn switching_on_by_hand_or_a_new_url_ends_a_hold(kind: Kind) {
    let world = World::new(kind).await;
    let id = world.add_endpoint().await;
    let moved = json!({ "url": format!("{}moved", world.receiver.url) });
    for changes in [
        vec![moved],
        vec![json!({ "active": false }), json!({ "active": true })],
    ] {
        world
            .receiver
            .answer(Answer::with_header(429, "retry-after", "600"));
        world.publish().await;
        world.receiver.answer(200);
        for change in changes {
            world.change(id, change).await;
        }
        assert_eq!(hold_of(&world, id).await, None);
        assert_eq!(world.endpoint(id).await.consecutive_failures, 0);
        assert_eq!(world.publish().await.status, DeliveryStatus::Delivered);
    }
}

async fn a_burst_at_a_receiver_that_takes_thirty_a_second_all_arrives(kind: Kind) {
    let world = World::new(kind).await;
    let id = world.add_endpoint().await;
    let take_thirty = || {
        let mut answers = std::iter::repeat_n(200, 30);
        world
            .receiver
            .answer_by(move |_| answers.next().unwrap_or(429));
    };
    take_thirty();
    world.publish_many(150).await;
    for _ in 0..70 {
        take_thirty();
        world.advance(SECOND).await;
    }
    // Over thirty retries may fall due in one second, and the last of those then wait once more.
    take_thirty();
    world.advance(2 * MINUTE).await;
    assert!(world.endpoint(id).await.active);
    assert_eq!(world.count("delivered").await, 150);
}
