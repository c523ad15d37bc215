//! Healing, catching up and recoveries: each sends all that it should, once, and says how much.

use crate::prelude::*;

on_both_stores!(
    healing_is_the_default_and_forgets_nothing_after_an_early_reactivation,
    healing_brings_a_request_that_fails_after_the_switch_off,
    healing_brings_a_request_that_fails_after_it,
    a_new_url_makes_what_waits_due,
    a_request_that_fails_at_the_old_url_holds_up_no_line,
    a_request_that_fails_after_a_pause_has_ended_is_due_at_once,
    a_new_url_after_an_early_reactivation_is_caught_up,
    reactivating_by_hand_loses_nothing_to_healing_but_resuming_sends_nothing_missed,
    two_catch_ups_at_once_under_traffic_leave_nothing_missed,
    a_backfill_behind_a_costly_filter_holds_up_no_other_recovery,
    catching_up_sends_what_it_counted_and_nothing_that_was_given_up,
    what_has_lost_its_body_is_reported_once_and_then_owed_no_more,
    a_second_recovery_waits_for_the_first_and_repeats_none_of_it,
    a_recovery_reaches_no_later_event_and_cancelling_ends_all,
    an_event_published_while_an_endpoint_is_added_is_sent_or_backfilled,
    the_unseen_secret_is_replaced_and_the_receivers_goes_on_signing,
);

async fn healing_is_the_default_and_forgets_nothing_after_an_early_reactivation(kind: Kind) {
    let world = World::new(kind).await;
    let id = world.add_endpoint().await;
    world.receiver.answer(503);
    world.publish_many(26).await;
    world.publish_many(7).await;
    world.switch(id, true).await;
    world.publish_many(4).await;
    assert_eq!(world.endpoint(id).await.health, EndpointHealth::Deactivated);

    world.receiver.answer(200);
    world.advance(5 * SECOND).await;
    assert_eq!(world.count("delivered").await, 37);
}

/// A request is open, with its last attempt, while a later one switches the endpoint off.
async fn switched_off_beside_an_open_request(kind: Kind) -> World {
    let world = World::new(kind).await;
    world
        .set_policy(json!({ "deactivate_after": 1, "retry_waits": [] }))
        .await;
    let id = world.add_endpoint().await;
    world.receiver.answer(Answer::held(502));
    world.store_many("a", 1).await;
    world.receiver.wait_for(1).await;
    world.clock.advance(SECOND);
    world.receiver.answer(502);
    world.store_many("a", 1).await;
    eventually("it is off", async || !world.endpoint(id).await.active).await;
    world.receiver.answer(200);
    world
}

async fn healing_brings_a_request_that_fails_after_the_switch_off(kind: Kind) {
    let world = switched_off_beside_an_open_request(kind).await;
    // The probe takes this one, which has never been tried.
    world.store_many("a", 1).await;
    world.receiver.release();
    world.settle().await;
    world.advance(5 * SECOND).await;
    assert_eq!(world.count("delivered").await, 3);
}

async fn healing_brings_a_request_that_fails_after_it(kind: Kind) {
    let world = switched_off_beside_an_open_request(kind).await;
    world.clock.advance(5 * SECOND);
    eventually("it has healed", async || {
        world.store.count("lanes WHERE off_reason IS NULL").await == 1
            && world.store.count("tasks WHERE running").await == 0
    })
    .await;
    world.receiver.release();
    world.settle().await;
    assert_eq!(world.count("delivered").await, 2);
}

async fn a_new_url_makes_what_waits_due(kind: Kind) {
    let world = World::new(kind).await;
    let id = world.add_endpoint().await;
    world.receiver.answer(500);
    world.publish_many(3).await;
    let moved = Receiver::start().await;
    world.change(id, json!({ "url": moved.url })).await;
    world.settle().await;
    assert_eq!(moved.count(), 3);
}

async fn a_request_that_fails_at_the_old_url_holds_up_no_line(kind: Kind) {
    let world = World::new(kind).await;
    let ordered = world.add_endpoint_with(json!({ "ordered": true })).await;
    world.receiver.answer(Answer::held(504));
    world.store_many("a", 3).await;
    world.receiver.wait_for(1).await;
    let moved = Receiver::start().await;
    world
        .change(ordered.webhook.id, json!({ "url": moved.url }))
        .await;
    world.receiver.release();
    world.settle().await;
    assert_eq!((world.receiver.count(), moved.count()), (1, 3));
}

async fn a_request_that_fails_after_a_pause_has_ended_is_due_at_once(kind: Kind) {
    let world = World::new(kind).await;
    let id = world.add_endpoint().await;
    world.receiver.answer(Answer::held(504));
    world.store_many("a", 1).await;
    world.receiver.wait_for(1).await;
    for active in [false, true] {
        world.change(id, json!({ "active": active })).await;
    }
    world.receiver.answer(504);
    world.receiver.release();
    world.settle().await;
    assert_eq!(
        (world.receiver.count(), world.count("pending").await),
        (2, 1)
    );
}

async fn catching_up_sends_what_it_counted_and_nothing_that_was_given_up(kind: Kind) {
    let world = World::new(kind).await;
    let id = world.add_endpoint().await;
    world.receiver.answer(500);
    let given_up = world.publish().await.id;
    world.publish_many(2).await;
    let abandoned = world
        .engine
        .deliveries()
        .abandon(&world.can().await, given_up)
        .await;
    assert!(abandoned.unwrap().given_up);
    world.switch(id, false).await;
    world.publish_many(3).await;
    world.receiver.answer(200);

    let dry_run = CatchUp { dry_run: true };
    let foreseen = world
        .engine
        .recoveries()
        .catch_up(&world.can().await, id, dry_run)
        .await;
    assert_eq!(
        (foreseen.unwrap().count, world.endpoint(id).await.active),
        (5, false)
    );
    assert_eq!(
        (world.catch_up(id).await, world.count("delivered").await),
        (5, 5)
    );
    assert_eq!(world.recover(id, json!({})).await, Ok(0));
    assert_eq!(
        world.recover(id, json!({ "include": ["given_up"] })).await,
        Ok(1)
    );
    let delivery = world.delivery(given_up).await;
    assert_eq!(
        (delivery.status, delivery.given_up),
        (DeliveryStatus::Delivered, false)
    );
}

async fn what_has_lost_its_body_is_reported_once_and_then_owed_no_more(kind: Kind) {
    let world = World::new(kind).await;
    let id = world.add_endpoint().await;
    world.switch(id, false).await;
    for event in world.store_many("a", 7).await {
        let events = world.engine.events();
        events
            .erase_content(&world.can().await, event.id)
            .await
            .unwrap();
    }
    assert_eq!(world.catch_up(id).await, 7);
    world.advance(SECOND).await;
    assert_eq!((world.catch_up(id).await, world.receiver.count()), (0, 0));
    assert_eq!(world.alerts().await, ["delivery.abandoned"; 7]);
    assert_eq!(world.endpoint(id).await.health, EndpointHealth::Active);
}

async fn with_missed(kind: Kind, types: &[(&str, usize)]) -> (World, EndpointId) {
    let world = World::new(kind).await;
    let id = world.add_endpoint().await;
    world.switch(id, false).await;
    for (name, count) in types {
        world.store_many(name, *count).await;
    }
    world.switch(id, true).await;
    (world, id)
}

async fn progress(world: &World, id: EndpointId) -> Recovery {
    world
        .engine
        .recoveries()
        .progress(&world.reading().await, id)
        .await
        .unwrap()
}

async fn a_second_recovery_waits_for_the_first_and_repeats_none_of_it(kind: Kind) {
    let (world, id) = with_missed(kind, &[("a", 6), ("b", 4)]).await;
    world
        .recover(id, json!({ "types": ["a"], "rate": 2 }))
        .await
        .unwrap();
    world.recover(id, json!({ "rate": 100 })).await.unwrap();
    assert!(
        world
            .receiver
            .requests()
            .iter()
            .all(|request| request.json()["type"] == "a")
    );

    for _ in 0..5 {
        world.advance(SECOND).await;
    }
    assert_eq!(
        (world.receiver.count(), world.receiver.event_ids().len()),
        (10, 10)
    );
    let Recovery {
        replayed, running, ..
    } = progress(&world, id).await;
    assert_eq!((replayed, running), (10, false));
}

async fn a_recovery_reaches_no_later_event_and_cancelling_ends_all(kind: Kind) {
    let (world, id) = with_missed(kind, &[("a", 4)]).await;
    let since = world.engine.now();
    let everything = json!({ "include": ["missed", "delivered"], "since": since, "rate": 2 });
    assert_eq!(world.recover(id, everything.clone()).await, Ok(4));
    world.publish_many(3).await;
    for _ in 0..5 {
        world.advance(SECOND).await;
    }
    assert_eq!(world.receiver.count(), 7);

    for _ in 0..2 {
        world.recover(id, everything.clone()).await.unwrap();
    }
    world
        .engine
        .recoveries()
        .cancel(&world.can().await, id)
        .await
        .unwrap();
    assert_eq!(
        world
            .store
            .count("audit WHERE action = 'recovery.cancelled'")
            .await,
        1
    );
    let sent = world.receiver.count();
    world.advance(MINUTE).await;
    assert_eq!(
        (world.receiver.count(), progress(&world, id).await.running),
        (sent, false)
    );
}

async fn an_event_published_while_an_endpoint_is_added_is_sent_or_backfilled(kind: Kind) {
    const EVENTS: usize = 120;
    const ENDPOINTS: usize = 6;
    let world = World::new(kind).await;
    let backfill = json!({ "include": ["unsent"], "since": world.engine.now(), "rate": 1000 });
    let publisher = async || {
        for _ in 0..EVENTS / 4 {
            world.store_many("a", 1).await;
        }
    };
    let adding = async {
        for _ in 0..ENDPOINTS {
            let id = world.add_endpoint().await;
            world
                .engine
                .recoveries()
                .start(&world.can().await, id, from(backfill.clone()))
                .await
                .unwrap();
        }
    };
    tokio::join!(publisher(), publisher(), publisher(), publisher(), adding);
    world.settle().await;
    assert_eq!(world.count("delivered").await, EVENTS * ENDPOINTS);
}

async fn the_unseen_secret_is_replaced_and_the_receivers_goes_on_signing(kind: Kind) {
    let world = World::new(kind).await;
    let made = world.add_endpoint_with(json!({})).await;
    let rotate = async |fields| {
        world
            .engine
            .endpoints()
            .rotate_secret(&world.can().await, made.webhook.id, from(fields))
            .await
    };
    assert!(rotate(json!({ "replace_newest": true })).await.is_err());
    let unseen = rotate(json!({})).await.unwrap();
    let newest = rotate(json!({ "replace_newest": true })).await.unwrap();
    world.publish().await;

    let request = &world.receiver.requests()[0];
    let signs = [made, unseen, newest].map(|it| request.is_standard_webhook_of(it.secret.expose()));
    assert_eq!(signs, [true, false, true]);
}

async fn a_new_url_after_an_early_reactivation_is_caught_up(kind: Kind) {
    let world = World::new(kind).await;
    let id = world.add_endpoint().await;
    world.receiver.answer(404);
    world.publish_many(25).await;
    world.publish_many(10).await;
    world.set_policy(json!({ "deactivate_after": 100 })).await;
    world.switch(id, true).await;
    let moved = Receiver::start().await;
    world.change(id, json!({ "url": moved.url })).await;
    world.settle().await;
    assert_eq!(moved.event_ids().len(), 35);
}

async fn two_catch_ups_at_once_under_traffic_leave_nothing_missed(kind: Kind) {
    let world = World::new(kind).await;
    let id = world.add_endpoint().await;
    let can = world.can().await;
    for _ in 0..5 {
        world.switch(id, false).await;
        world.publish_many(2).await;
        let catch_up = async || {
            world
                .engine
                .recoveries()
                .catch_up(&can, id, CatchUp::default())
                .await
                .unwrap()
        };
        let publisher = async || {
            for _ in 0..4 {
                world.store_many("a", 1).await;
            }
        };
        tokio::join!(publisher(), catch_up(), publisher(), catch_up());
        world.settle().await;
        world.advance(SECOND).await;
        assert_eq!(world.count("missed").await, 0);
    }
}

async fn a_backfill_behind_a_costly_filter_holds_up_no_other_recovery(kind: Kind) {
    let (world, id) = with_missed(kind, &[("a", 5)]).await;
    let since = world.engine.now();
    let event = || from(json!({ "type": "b", "data": { "list": vec![0; 500] } }));
    world
        .store_events(std::iter::repeat_with(event).take(40).collect())
        .await;
    world.settle().await;
    let costly = json!({ "events": ["b"], "filter": { "data": { "list": { "$or": Vec::from_iter(1..700) } } } });
    let costly = world.add_endpoint_with(costly).await.webhook.id;
    let can = world.can().await;
    world
        .engine
        .recoveries()
        .start(
            &can,
            costly,
            from(json!({ "include": ["unsent"], "since": since })),
        )
        .await
        .unwrap();
    world
        .engine
        .recoveries()
        .catch_up(&can, id, CatchUp::default())
        .await
        .unwrap();
    world.receiver.wait_for(45).await;
    assert!(progress(&world, costly).await.running);
}

async fn reactivating_by_hand_loses_nothing_to_healing_but_resuming_sends_nothing_missed(
    kind: Kind,
) {
    for (failures, left_missed) in [(25, 0), (3, 7)] {
        let world = World::new(kind).await;
        let id = world.add_endpoint().await;
        world.receiver.answer(503);
        world.publish_many(failures).await;
        world.switch(id, false).await;
        world.publish_many(7).await;
        world.receiver.answer(200);
        world.switch(id, true).await;
        assert_eq!(world.count("missed").await, left_missed);
    }
}
