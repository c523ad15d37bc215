use crate::prelude::*;

on_both_stores!(
    max_in_flight_is_a_ceiling_and_uses_no_attempts,
    large_bodies_for_hanging_endpoints_leave_room_too,
    a_rate_limit_holds_across_processes,
    hanging_endpoints_with_backlogs_leave_room_for_a_healthy_one,
);

async fn max_in_flight_is_a_ceiling_and_uses_no_attempts(kind: Kind) {
    let world = World::new(kind).await;
    world.add_endpoint_with(json!({ "max_in_flight": 3 })).await;
    world.receiver.answer(Answer::held(200));
    world.store_many("order.paid", 10).await;
    world.receiver.wait_for(3).await;
    world.store_many("order.paid", 10).await;
    assert_eq!(world.in_flight().await, 3);

    world.receiver.release();
    world.settle().await;
    assert_eq!(
        (world.count("delivered").await, world.receiver.count()),
        (20, 20)
    );
}

async fn a_rate_limit_holds_across_processes(kind: Kind) {
    let one = World::new(kind).await;
    let other = one.twin().await;
    one.add_endpoint_with(json!({ "rate_limit": 5 })).await;
    tokio::join!(
        one.store_many("order.paid", 15),
        other.store_many("order.paid", 15)
    );
    for second in 1..=6 {
        tokio::join!(one.settle(), other.settle());
        one.receiver.wait_for(5 * second).await;
        assert_eq!(one.receiver.count(), 5 * second);
        one.clock.advance(SECOND);
    }
}

async fn hanging_endpoints_with_backlogs_leave_room_for_a_healthy_one(kind: Kind) {
    let (world, hanging) = (
        World::configured(kind, |config| config.max_in_flight = 64).await,
        Receiver::start().await,
    );
    world.set_policy(json!({ "timeout_seconds": 60 })).await;
    hanging.answer(Answer::held(200));
    for _ in 0..10 {
        world
            .add_endpoint_with(json!({ "url": hanging.url, "events": ["slow"] }))
            .await;
    }
    world
        .add_endpoint_with(json!({ "events": ["quick"] }))
        .await;
    world.store_many("slow", 500).await;
    hanging.wait_for(10).await;

    world.store_many("quick", 100).await;
    world.receiver.wait_for(100).await;
    assert_eq!(
        world.store.count("attempts WHERE error IS NOT NULL").await,
        0,
        "none had to time out first"
    );
}

async fn large_bodies_for_hanging_endpoints_leave_room_too(kind: Kind) {
    let (world, hanging) = (
        World::configured(kind, |config| config.max_in_flight = 64).await,
        Receiver::start().await,
    );
    world.set_policy(json!({ "timeout_seconds": 60 })).await;
    hanging.answer(Answer::held(200));
    for _ in 0..20 {
        world
            .add_endpoint_with(json!({ "url": hanging.url, "events": ["large"] }))
            .await;
    }
    world
        .add_endpoint_with(json!({ "events": ["quick"] }))
        .await;
    world
        .store_events(vec![NewEvent::new(
            "large",
            json!({ "text": "x".repeat(100_000) }).into(),
        )])
        .await;

    world.store_many("quick", 20).await;
    world.receiver.wait_for(20).await;
    assert_eq!(
        world.store.count("attempts WHERE error IS NOT NULL").await,
        0,
        "none had to time out first"
    );
}

#[tokio::test]
async fn a_publish_wakes_another_process_while_the_clock_stands_still() {
    let taking = World::new(Kind::Postgres).await;
    taking.add_endpoint().await;
    taking.workers.as_ref().unwrap().begin_leaving();
    let sending = taking.twin().await;
    let listeners = "pg_stat_activity WHERE datname = current_database() AND state = 'idle' AND query LIKE 'LISTEN%'";
    eventually("both listen", async || {
        taking.store.count(listeners).await == 2
    })
    .await;
    sending.settle().await;

    taking.store_many("order.paid", 1).await;
    sending.receiver.wait_for(1).await;
}
