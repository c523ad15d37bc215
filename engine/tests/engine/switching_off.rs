use crate::prelude::*;

on_both_stores!(
    the_25th_failure_in_a_row_switches_off_and_the_24th_does_not,
    a_success_and_switching_on_each_reset_the_count,
    while_off_pending_deliveries_wait_and_new_events_are_missed,
    a_410_switches_off_only_if_the_policy_says_so,
    a_request_begun_before_a_change_of_url_leaves_the_endpoint_alone,
    a_test_reaches_an_endpoint_that_is_off_and_counts_for_nothing,
    a_deleted_endpoint_gets_no_further_attempt,
);

async fn the_25th_failure_in_a_row_switches_off_and_the_24th_does_not(kind: Kind) {
    let world = World::new(kind).await;
    let id = world.add_endpoint().await;
    world.receiver.answer(500);
    world.publish_many(24).await;
    let endpoint = world.endpoint(id).await;
    assert_eq!((endpoint.active, endpoint.consecutive_failures), (true, 24));

    world.publish().await;
    let endpoint = world.endpoint(id).await;
    assert_eq!(
        (endpoint.active, endpoint.deactivated_reason),
        (false, Some(DeactivatedReason::Failures))
    );
    assert_eq!(endpoint.deactivated_at, Some(world.engine.now()));
}

async fn a_success_and_switching_on_each_reset_the_count(kind: Kind) {
    let world = World::new(kind).await;
    world.set_policy(json!({ "deactivate_after": 3 })).await;
    let id = world.add_endpoint().await;
    for (code, count, failures) in [(500, 2, 2), (200, 1, 0), (500, 3, 3)] {
        world.receiver.answer(code);
        world.publish_many(count).await;
        assert_eq!(world.endpoint(id).await.consecutive_failures, failures);
    }
    world.set_policy(json!({ "deactivate_after": 7 })).await;
    world.switch(id, true).await;
    world.publish().await;
    let endpoint = world.endpoint(id).await;
    assert_eq!(
        (endpoint.active, endpoint.consecutive_failures),
        (true, 5 + 1),
        "the five that waited, and the new one"
    );
}

async fn while_off_pending_deliveries_wait_and_new_events_are_missed(kind: Kind) {
    let world = World::new(kind).await;
    let id = world.add_endpoint().await;
    world.receiver.answer(500);
    let waiting = world.publish().await.id;
    world.switch(id, false).await;
    world.publish_many(10).await;
    world.advance(2 * DAY).await;
    assert_eq!(
        (world.receiver.count(), world.count("missed").await),
        (1, 10)
    );

    world.receiver.answer(200);
    world.switch(id, true).await;
    assert_eq!(
        (world.delivery(waiting).await.status, world.receiver.count()),
        (DeliveryStatus::Delivered, 2)
    );
    assert_eq!(world.recover(id, json!({})).await, Ok(10));
    assert_eq!(world.count("delivered").await, 11);
}

async fn a_410_switches_off_only_if_the_policy_says_so(kind: Kind) {
    let world = World::new(kind).await;
    let id = world.add_endpoint().await;
    world.receiver.answer(410);
    for (on_gone, reason) in [(false, None), (true, Some(DeactivatedReason::Gone))] {
        world
            .set_policy(json!({ "deactivate_on_gone": on_gone }))
            .await;
        world.publish().await;
        assert_eq!(world.endpoint(id).await.deactivated_reason, reason);
    }
}

async fn a_request_begun_before_a_change_of_url_leaves_the_endpoint_alone(kind: Kind) {
    let world = World::new(kind).await;
    world.set_policy(json!({ "deactivate_after": 1 })).await;
    let id = world.add_endpoint().await;
    world.receiver.answer(Answer::held(500));
    world.store_many("order.paid", 1).await;
    world.receiver.wait_for(1).await;
    world
        .change(
            id,
            json!({ "url": format!("{}mended", world.receiver.url) }),
        )
        .await;
    world.receiver.answer(200);
    world.receiver.release();
    world.settle().await;
    assert!(world.endpoint(id).await.active);
    assert_eq!(world.receiver.requests()[1].path, "/mended");
}

async fn a_test_reaches_an_endpoint_that_is_off_and_counts_for_nothing(kind: Kind) {
    let world = World::new(kind).await;
    let id = world
        .add_endpoint_with(json!({ "active": false }))
        .await
        .webhook
        .id;
    world.receiver.answer(500);
    let test = async || {
        world
            .engine
            .endpoints()
            .send_test(&world.can().await, id, TestRequest::default())
            .await
    };
    for _ in 0..30 {
        let delivery = test().await.unwrap();
        assert_eq!(
            (delivery.test, delivery.status, delivery.attempts),
            (true, DeliveryStatus::Abandoned, 1)
        );
    }
    assert_eq!(test().await.unwrap_err().code, Code::RateLimited);

    let request = &world.receiver.requests()[0];
    assert_eq!(
        (request.header("hookpost-test"), &request.json()["test"]),
        ("true", &json!(true))
    );
    assert_eq!(
        (
            world.endpoint(id).await.consecutive_failures,
            world.alerts().await.len()
        ),
        (0, 0)
    );
    assert_eq!(world.recover(id, json!({ "dry_run": true })).await, Ok(0));
}

async fn a_deleted_endpoint_gets_no_further_attempt(kind: Kind) {
    let world = World::new(kind).await;
    let id = world.add_endpoint().await;
    world.receiver.answer(Answer::held(500));
    world.store_many("order.paid", 1).await;
    world.receiver.wait_for(1).await;
    world
        .engine
        .endpoints()
        .delete(&world.can().await, id)
        .await
        .unwrap();
    world.receiver.release();
    world.advance(DAY).await;

    assert_eq!(world.receiver.count(), 1);
    assert_eq!(
        (
            world.store.count("deliveries").await,
            world.store.count("attempts").await
        ),
        (0, 0)
    );
}
