//! Whatever one application does, and whatever is wrong with its rows, another's deliveries go on.

use futures_util::{StreamExt, stream::FuturesUnordered};
use hookpost_engine::{Publisher, can};

use crate::prelude::*;

on_both_stores!(
    hanging_endpoints_get_half_of_the_requests_and_hold_up_no_other_application,
    hanging_tests_draw_on_their_applications_share_which_then_comes_back,
    only_the_flooding_application_is_refused_and_its_room_comes_back,
    a_stored_policy_field_from_a_later_release_is_ignored,
    an_unreadable_policy_stops_only_its_application_until_it_is_mended,
    an_unreadable_endpoint_stops_only_itself_and_loses_nothing,
);

fn an_event() -> serde_json::Value {
    json!({ "type": "order.paid", "data": {} })
}

/// The default application's endpoints hang, and `quiet` has the world's receiver.
async fn beside_hanging_endpoints(kind: Kind, endpoints: usize) -> (World, Receiver, EndpointId) {
    let world = World::configured(kind, |config| config.max_in_flight = 32).await;
    world.set_policy(json!({ "timeout_seconds": 60 })).await;
    world.add_customer("quiet", &world.receiver.url).await;
    let hanging = Receiver::start().await;
    hanging.answer(Answer::held(200));
    let mut last = None;
    for _ in 0..endpoints {
        last = Some(world.add_endpoint_with(json!({ "url": hanging.url })).await);
    }
    (world, hanging, last.unwrap().webhook.id)
}

async fn hanging_endpoints_get_half_of_the_requests_and_hold_up_no_other_application(kind: Kind) {
    let (world, hanging, _) = beside_hanging_endpoints(kind, 100).await;
    world.store_many("order.paid", 3).await;
    hanging.wait_for(16).await;
    for _ in 0..20 {
        world.try_to_publish("quiet", an_event()).await.unwrap();
    }
    world.receiver.wait_for(20).await;
    assert_eq!(hanging.count(), 16);

    hanging.answer(200);
    hanging.release();
    world.settle().await;
    assert_eq!(world.count("delivered").await, 300);
}

async fn hanging_tests_draw_on_their_applications_share_which_then_comes_back(kind: Kind) {
    let (world, hanging, endpoint) = beside_hanging_endpoints(kind, 1).await;
    let can = world.can().await;
    let test = || {
        world
            .engine
            .endpoints()
            .send_test(&can, endpoint, TestRequest::default())
    };
    let mut tests = FuturesUnordered::from_iter((0..17).map(|_| test()));
    let refused = tests.next().await.unwrap().unwrap_err();
    assert_eq!(refused.code, Code::RateLimited);

    let meanwhile = async {
        hanging.wait_for(16).await;
        world.try_to_publish("quiet", an_event()).await.unwrap();
        world.receiver.wait_for(1).await;
        hanging.answer(200);
        hanging.release();
    };
    let (answers, ()) = tokio::join!(tests.collect::<Vec<_>>(), meanwhile);
    assert!(answers.iter().all(Result::is_ok));
    assert_eq!(test().await.unwrap().status, DeliveryStatus::Delivered);
}

async fn only_the_flooding_application_is_refused_and_its_room_comes_back(kind: Kind) {
    let world = World::new(kind).await;
    world.add_customer("quiet", &world.receiver.url).await;
    let admit = async |application, bytes| {
        let mut publisher = Publisher::from(world.can_in::<can::Publish>(application).await);
        world
            .engine
            .events()
            .admit(&mut publisher, bytes)
            .map(|()| publisher)
    };
    for (bytes, bound) in [
        (limits::BATCH_BYTES, 2),
        (limits::EVENT_BYTES, 16),
        (64 << 10, 128),
    ] {
        let mut stalled = Vec::new();
        for _ in 0..bound {
            stalled.push(admit("default", bytes).await.unwrap());
        }
        assert_eq!(
            admit("default", bytes).await.err().unwrap().code,
            Code::Overloaded
        );
        assert!(admit("quiet", bytes).await.is_ok());

        stalled.pop();
        assert!(admit("default", bytes).await.is_ok());
    }
}

/// Changes rows behind the engine's back, and has it read them again.
async fn tamper(world: &World, statement: &str) {
    let outdate = "UPDATE instance SET all_outdated_version = all_outdated_version + 1";
    world.store.sql(&format!("{statement}; {outdate}")).await;
}

async fn a_stored_policy_field_from_a_later_release_is_ignored(kind: Kind) {
    let world = World::new(kind).await;
    world.add_endpoint().await;
    let policy = r#"'{"from_later": 1, "header_prefix": "Shop"}'"#;
    tamper(
        &world,
        &format!(
            "UPDATE applications SET policy = {policy}; UPDATE instance SET policy = {policy}"
        ),
    )
    .await;

    assert_eq!(world.publish().await.status, DeliveryStatus::Delivered);
    assert_eq!(world.receiver.requests()[0].header("shop-attempt"), "1");
    world.set_policy(json!({ "jitter": 0.5 })).await;
}

async fn an_unreadable_policy_stops_only_its_application_until_it_is_mended(kind: Kind) {
    let world = World::new(kind).await;
    world.add_customer("quiet", &world.receiver.url).await;
    world.add_endpoint().await;
    world.receiver.answer(500);
    let waiting = world.publish().await.id;
    world.receiver.answer(200);
    tamper(
        &world,
        "UPDATE applications SET policy = 'not JSON' WHERE id = 1",
    )
    .await;
    world.advance(MINUTE).await;

    let refusal = world
        .try_to_publish("default", an_event())
        .await
        .unwrap_err();
    assert_eq!(refusal.status, 503);
    assert!(
        refusal.detail.contains("the policy's overrides"),
        "{refusal}"
    );
    world.try_to_publish("quiet", an_event()).await.unwrap();
    world.settle().await;
    assert_eq!(
        (
            world.receiver.count(),
            world.delivery(waiting).await.attempts
        ),
        (2, 1)
    );
    assert_eq!(
        world
            .engine
            .monitoring()
            .gauges(&world.can().await)
            .await
            .unwrap()
            .unreadable,
        1
    );

    let mended = from(json!({ "policy": null }));
    world
        .engine
        .applications()
        .change(&world.can().await, "default", mended)
        .await
        .unwrap();
    world.try_to_publish("default", an_event()).await.unwrap();
    world.settle().await;
    assert_eq!(world.count("delivered").await, 2);
    assert_eq!(world.engine.monitoring().unreadable(&world.can().await), []);
}

async fn an_unreadable_endpoint_stops_only_itself_and_loses_nothing(kind: Kind) {
    for column in ["url", "settings", "master_key_id"] {
        let world = World::new(kind).await;
        let broken = world.add_endpoint().await;
        world.add_endpoint().await;
        let good = world
            .store
            .sql(&format!("SELECT {column} FROM endpoints"))
            .await
            .remove(0);
        let set = |value: &str| {
            format!(
                "UPDATE endpoints SET {column} = '{value}' WHERE id = {}",
                broken.0
            )
        };
        tamper(&world, &set(r#"{"events": "?"}"#)).await;

        world.publish_many(3).await;
        assert_eq!(
            (world.count("delivered").await, world.count("pending").await),
            (3, 3),
            "{column}"
        );
        let shown = world.engine.monitoring().unreadable(&world.can().await);
        assert_eq!(
            Vec::from_iter(shown.iter().map(|fault| fault.endpoint)),
            [Some(broken)]
        );
        assert!(
            world.endpoint(broken).await.active,
            "it can still be looked at"
        );

        tamper(&world, &set(&good)).await;
        world.publish_many(1).await;
        assert_eq!(world.count("delivered").await, 8, "{column}");
    }
}

#[tokio::test]
async fn a_process_paused_with_its_locks_holds_up_only_the_applications_that_it_has_locked() {
    let world = World::new(Kind::Postgres).await;
    world.add_endpoint().await;
    world.add_customer("quiet", &world.receiver.url).await;
    // The default application's, and those of accounts, mail, retention and tallies.
    let locks = "SELECT pg_advisory_xact_lock(key) FROM unnest(ARRAY[1, -1, -3, -4, -5]) AS key";
    let paused = world.store.leave_open(locks).await;

    let meanwhile = async {
        let waits =
            "pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'";
        eventually("a round waits", async || world.store.count(waits).await > 0).await;
        world.try_to_publish("quiet", an_event()).await.unwrap();
        world.receiver.wait_for(1).await;
        assert_eq!(
            world.store.count("events WHERE application_id = 1").await,
            0
        );
        drop(paused);
    };
    let (held_up, ()) = tokio::join!(world.try_to_publish("default", an_event()), meanwhile);
    held_up.unwrap();
    world.receiver.wait_for(2).await;
}
