//! A suspended application gets nothing, and loses nothing.

use hookpost_engine::Caller;

use crate::prelude::*;

on_both_stores!(
    nothing_goes_until_it_is_lifted_and_then_all_does_in_order,
    no_probe_is_made_and_no_recovery_moves,
    what_fails_in_flight_switches_nothing_off_and_raises_nothing,
    a_probe_in_flight_does_not_put_off_healing_after_the_lift,
    the_customer_can_still_read_pause_rotate_and_delete,
    the_alerts_cannot_be_silenced,
    a_recovery_uses_nothing_meanwhile,
);

async fn suspend(world: &World, suspended: bool) {
    world
        .change_application("default", json!({ "suspended": suspended }))
        .await;
}

async fn nothing_goes_until_it_is_lifted_and_then_all_does_in_order(kind: Kind) {
    let mut world = World::new(kind).await;
    world.add_endpoint_with(json!({ "ordered": true })).await;
    suspend(&world, true).await;
    let events = world.publish_many(20).await;
    world.restart().await;
    world.advance(DAY).await;
    assert_eq!(
        (world.receiver.count(), world.count("pending").await),
        (0, 20)
    );
    assert_eq!(
        world
            .engine
            .monitoring()
            .gauges(&world.can().await)
            .await
            .unwrap()
            .oldest_due,
        Duration::ZERO
    );

    suspend(&world, false).await;
    let arrived = Vec::from_iter(
        world
            .receiver
            .requests()
            .iter()
            .map(|request| request.event_id().to_owned()),
    );
    assert_eq!(
        arrived,
        Vec::from_iter(events.iter().map(|event| event.id.to_string()))
    );
}

async fn no_probe_is_made_and_no_recovery_moves(kind: Kind) {
    let world = World::new(kind).await;
    world
        .set_policy(json!({ "deactivate_after": 1, "retry_waits": [] }))
        .await;
    let recovering = world
        .add_endpoint_with(json!({ "active": false }))
        .await
        .webhook
        .id;
    world.add_endpoint().await;
    world.receiver.answer(500);
    world.publish().await;
    world.publish_many(3).await;
    world.receiver.answer(200);
    world.switch(recovering, true).await;
    world
        .recover(recovering, json!({ "rate": 1 }))
        .await
        .unwrap();

    suspend(&world, true).await;
    let before = (world.receiver.count(), world.count("missed").await);
    world.advance(SECOND).await;
    world.advance(HOUR).await;
    assert_eq!(
        (world.receiver.count(), world.count("missed").await),
        before
    );

    suspend(&world, false).await;
    for _ in 0..5 {
        world.advance(SECOND).await;
    }
    assert_eq!(world.count("delivered").await, 8);
}

async fn what_fails_in_flight_switches_nothing_off_and_raises_nothing(kind: Kind) {
    let world = World::new(kind).await;
    world
        .set_policy(json!({ "deactivate_after": 1, "retry_waits": [] }))
        .await;
    let id = world.add_endpoint().await;
    world.receiver.answer(Answer::held(500));
    world.store_many("a", 1).await;
    world.receiver.wait_for(1).await;
    let change = from(json!({ "suspended": true }));
    world
        .engine
        .applications()
        .change(&world.can().await, "default", change)
        .await
        .unwrap();
    world.receiver.release();
    world.settle().await;
    assert!(world.endpoint(id).await.active && world.alerts().await.is_empty());

    world.advance(31 * DAY).await;
    assert_eq!(world.alerts().await, ["delivery.expired"]);
}

async fn a_probe_in_flight_does_not_put_off_healing_after_the_lift(kind: Kind) {
    let world = World::new(kind).await;
    world.set_policy(json!({ "deactivate_after": 1 })).await;
    let id = world.add_endpoint().await;
    world.receiver.answer(500);
    world.publish().await;
    world.receiver.answer(Answer::held(200));
    world.clock.advance(5 * SECOND);
    world.receiver.wait_for(2).await;
    let change = from(json!({ "suspended": true }));
    world
        .engine
        .applications()
        .change(&world.can().await, "default", change)
        .await
        .unwrap();
    world.receiver.release();
    world.settle().await;

    world.receiver.answer(200);
    suspend(&world, false).await;
    world.advance(10 * SECOND).await;
    assert!(world.endpoint(id).await.active);
}

async fn the_customer_can_still_read_pause_rotate_and_delete(kind: Kind) {
    let world = World::new(kind).await;
    let id = world.add_endpoint().await;
    let delivery = world.publish().await;
    let (engine, customer) = (&world.engine, world.key_holder("manage", "default").await);
    suspend(&world, true).await;

    let manage = async |caller: &Caller| engine.permit(caller, None).await.unwrap();
    for can in [manage(&customer).await, manage(&Caller::command()).await] {
        let refusals = [
            engine
                .endpoints()
                .send_test(&can, id, TestRequest::default())
                .await
                .err(),
            engine.endpoints().check_receiver(&can, id).await.err(),
            engine
                .deliveries()
                .replay(&can, delivery.id, Replay { force: true })
                .await
                .err(),
            engine
                .deliveries()
                .replay_many(&can, from(json!({ "ids": [delivery.id] })))
                .await
                .err(),
            engine
                .recoveries()
                .start(&can, id, NewRecovery::default())
                .await
                .err(),
            engine
                .recoveries()
                .catch_up(&can, id, CatchUp::default())
                .await
                .err(),
            engine
                .events()
                .send_to(&can, delivery.event_id, SendTo { webhook_id: id })
                .await
                .err(),
        ];
        assert_eq!(
            refusals.map(|refusal| refusal.unwrap().code),
            [Code::Suspended; 7]
        );
    }
    let (can, read) = (
        manage(&customer).await,
        engine.permit(&customer, None).await.unwrap(),
    );
    let change = async |fields| {
        engine
            .endpoints()
            .change(&can, id, from(fields))
            .await
            .err()
            .map(|problem| problem.code)
    };
    assert_eq!(
        change(json!({ "active": false, "description": "new" })).await,
        Some(Code::Suspended)
    );
    assert_eq!(change(json!({ "active": false })).await, None);
    assert_eq!(
        change(json!({ "active": true })).await,
        Some(Code::Suspended)
    );
    let added = engine
        .endpoints()
        .create(&can, from(json!({ "url": world.receiver.url })))
        .await;
    let followed = engine.feed().read(&read, &FeedQuery::default()).await;
    assert_eq!(
        [added.unwrap_err().code, followed.unwrap_err().code],
        [Code::Suspended; 2]
    );
    assert!(engine.applications().get(&read).await.unwrap().suspended);
    engine
        .endpoints()
        .rotate_secret(&can, id, Rotation::default())
        .await
        .unwrap();
    engine.endpoints().delete(&can, id).await.unwrap();
    assert_eq!(world.receiver.count(), 1);
}

async fn the_alerts_cannot_be_silenced(kind: Kind) {
    let world = World::new(kind).await;
    for fields in [
        json!({ "suspended": true }),
        json!({ "limits": { "deliveries_per_month": 0 } }),
    ] {
        let changed = world
            .engine
            .applications()
            .change(&world.can().await, "system", from(fields))
            .await;
        assert_eq!(changed.unwrap_err().code, Code::BuiltInApplication);
    }
}

async fn a_recovery_uses_nothing_meanwhile(kind: Kind) {
    let world = World::new(kind).await;
    let id = world
        .add_endpoint_with(json!({ "active": false }))
        .await
        .webhook
        .id;
    world.publish_many(10).await;
    world.switch(id, true).await;
    world.recover(id, json!({ "rate": 1 })).await.unwrap();
    suspend(&world, true).await;
    let before = world.used().await;
    world.advance(MINUTE).await;
    assert_eq!(world.used().await, before);
}
