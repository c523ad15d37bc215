use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
};

use crate::prelude::*;

on_both_stores!(
    under_the_hands_off_profile_an_outage_costs_no_event_and_needs_no_person,
    probes_double_their_gap_up_to_sixty_times_and_use_no_schedule,
    a_paused_endpoint_is_never_probed,
    switching_on_makes_what_waits_due_and_keeps_its_place_in_the_schedule,
    healing_sends_everything_at_once_and_new_events_first,
    a_new_url_clears_the_failures_of_an_endpoint_that_then_heals,
    healing_keeps_to_the_range_of_a_recovery_that_the_outage_interrupted,
);

async fn under_the_hands_off_profile_an_outage_costs_no_event_and_needs_no_person(kind: Kind) {
    let mut world = World::new(kind).await;
    let profile: serde_json::Value =
        serde_json::from_str(include_str!("../../../examples/hands-off.json")).unwrap();
    world.set_policy(profile["policy"].clone()).await;
    let id = world.add_endpoint().await;
    let accepted = Arc::new(Mutex::new(Vec::new()));
    let accept = || {
        let accepted = accepted.clone();
        move |request: &Received| {
            accepted.lock().unwrap().push(request.event_id().to_owned());
            200
        }
    };

    let mut published = HashSet::new();
    for minute in 0..50 {
        match minute {
            0 | 35 => world.receiver.answer_by(accept()),
            5 => world.receiver.answer(503),
            20 => {
                assert_eq!(
                    world.endpoint(id).await.deactivated_reason,
                    Some(DeactivatedReason::Failures)
                );
                world.restart().await;
            }
            _ => {}
        }
        published.extend(
            world
                .publish_many(100)
                .await
                .iter()
                .map(|event| event.id.to_string()),
        );
        world.advance(MINUTE).await;
    }
    for _ in 0..60 {
        world.advance(MINUTE).await;
    }

    let accepted = accepted.lock().unwrap().clone();
    assert_eq!(
        (accepted.len(), HashSet::from_iter(accepted)),
        (5000, published)
    );
    assert_eq!(
        world.alerts().await,
        [
            "endpoint.failing",
            "endpoint.deactivated",
            "endpoint.recovered"
        ]
    );
}

async fn probes_double_their_gap_up_to_sixty_times_and_use_no_schedule(kind: Kind) {
    let world = World::new(kind).await;
    world
        .set_policy(
            json!({ "auto_recover_seconds": 10, "deactivate_after": 1, "retry_waits": [5, 5] }),
        )
        .await;
    world.add_endpoint().await;
    world.receiver.answer(500);
    let id = world.publish().await.id;

    for (made, gap) in (1..).zip([10, 20, 40, 80, 160, 320, 600, 600]) {
        world.advance(SECOND * gap - MILLISECOND).await;
        assert_eq!(world.receiver.count(), made);
        world.advance(MILLISECOND).await;
        assert_eq!(world.attempts(id).await[made].trigger, Trigger::Probe);
    }
    assert_eq!(world.delivery(id).await.status, DeliveryStatus::Pending);
}

async fn a_paused_endpoint_is_never_probed(kind: Kind) {
    let world = World::new(kind).await;
    world
        .set_policy(json!({ "auto_recover_seconds": 10, "deactivate_after": 1 }))
        .await;
    let id = world.add_endpoint().await;
    world.receiver.answer(500);
    world.publish().await;
    world.switch(id, false).await;
    world.advance(DAY).await;
    assert_eq!(world.receiver.count(), 1);
}

#[tokio::test]
async fn two_processes_heal_and_recover_once() {
    let one = World::new(Kind::Postgres).await;
    let other = one.twin().await;
    one.set_policy(json!({ "auto_recover_seconds": 10, "deactivate_after": 1 }))
        .await;
    one.add_endpoint().await;
    one.receiver.answer(500);
    one.publish().await;
    other.publish_many(300).await;

    one.receiver.answer(200);
    for _ in 0..5 {
        one.clock.advance(10 * SECOND);
        tokio::join!(one.settle(), other.settle());
    }
    eventually("all are delivered", async || {
        one.count("delivered").await == 301
    })
    .await;
    assert_eq!(one.receiver.count(), 302);
    assert_eq!(
        one.alerts().await,
        ["endpoint.deactivated", "endpoint.recovered"]
    );
}

async fn healing_keeps_to_the_range_of_a_recovery_that_the_outage_interrupted(kind: Kind) {
    let world = World::new(kind).await;
    world
        .set_policy(json!({ "auto_recover_seconds": 10, "deactivate_after": 1 }))
        .await;
    let id = world
        .add_endpoint_with(json!({ "active": false }))
        .await
        .webhook
        .id;
    world.publish_many(3).await;
    world.advance(SECOND).await;
    let until = world.engine.now();
    world.publish_many(5).await;
    world.advance(SECOND).await;
    world.switch(id, true).await;
    world.receiver.answer(500);
    assert_eq!(
        world
            .recover(id, json!({ "until": until, "rate": 1 }))
            .await,
        Ok(3)
    );
    world.publish_many(2).await;

    world.receiver.answer(200);
    for _ in 0..10 {
        world.advance(10 * SECOND).await;
    }
    assert_eq!(
        (world.count("delivered").await, world.count("missed").await),
        (3 + 2, 5)
    );
}

async fn switching_on_makes_what_waits_due_and_keeps_its_place_in_the_schedule(kind: Kind) {
    let world = World::new(kind).await;
    world
        .set_policy(json!({ "retry_waits": [600, 7200, 9000] }))
        .await;
    let endpoint = world.add_endpoint().await;
    world.receiver.answer(500);
    let id = world.publish().await.id;
    world.switch(endpoint, false).await;
    world.switch(endpoint, true).await;

    let delivery = world.delivery(id).await;
    assert_eq!(delivery.attempts, 2);
    assert_eq!(
        delivery.next_retry_at,
        Some(world.engine.now() + 7200 * SECOND)
    );
}

async fn healing_sends_everything_at_once_and_new_events_first(kind: Kind) {
    let world = World::new(kind).await;
    world.add_endpoint().await;
    world.receiver.answer(503);
    world.publish_many(30).await;
    world.publish_many(1000).await;
    let failed = world.receiver.count();

    let mut probe = Some(200.into());
    world
        .receiver
        .answer_by(move |_| probe.take().unwrap_or(Answer::held(200)));
    world.clock.advance(5 * SECOND);
    world.receiver.wait_for(failed + 1 + 32).await;
    let new = world.store_many("order.paid", 1).await[0].id.to_string();
    world.receiver.release();
    world.settle().await;

    assert_eq!(
        world.count("delivered").await,
        1031,
        "while the clock stood still"
    );
    let place = world
        .receiver
        .requests()
        .iter()
        .position(|request| request.event_id() == new);
    assert!(place.unwrap() < failed + 200, "it waited behind {place:?}");
}

async fn a_new_url_clears_the_failures_of_an_endpoint_that_then_heals(kind: Kind) {
    let world = World::new(kind).await;
    let id = world.add_endpoint().await;
    world.receiver.answer(500);
    world.publish_many(25).await;
    world.publish_many(3).await;
    let mended = Receiver::start().await;
    world.change(id, json!({ "url": mended.url })).await;
    assert_eq!(world.endpoint(id).await.consecutive_failures, 0);

    world.advance(5 * SECOND).await;
    assert_eq!(mended.count(), 28);
}
