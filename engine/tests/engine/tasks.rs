//! What was promised finishes, whoever stops halfway.

use crate::prelude::*;

on_both_stores!(
    an_erasure_ends_although_its_caller_hangs_up_and_its_process_dies,
    switching_on_makes_more_deliveries_due_than_one_transaction_takes,
    counts_stay_true_through_erasure_purge_and_expiry,
);

async fn an_erasure_ends_although_its_caller_hangs_up_and_its_process_dies(kind: Kind) {
    let mut world = World::configured(kind, |config| config.deliver = false).await;
    world.add_endpoint().await;
    let of = |subject| from::<NewEvent>(json!({ "type": "a", "subject": subject, "data": {} }));
    for _ in 0..10 {
        world.store_events(vec![of("quentin"); 1000]).await;
    }
    world.store_events(vec![of("bob")]).await;
    let can = world.can().await;
    let erasure = from(json!({ "subject": "quentin" }));
    let is_audited = async || {
        world
            .store
            .count("audit WHERE action = 'subject.erased'")
            .await
            == 1
    };
    tokio::select! {
        _ = world.engine.events().erase(&can, &erasure) => panic!("it ended before the caller could hang up"),
        () = async { while !is_audited().await {} } => {}
    }
    world.crash_and_restart().await;
    assert!(world.store.count("events").await > 1);

    world.settle().await;
    assert_eq!(
        (
            world.store.count("events").await,
            world.store.count("queue").await
        ),
        (1, 1)
    );
    assert!(!world.store.holds("quentin").await);
}

async fn switching_on_makes_more_deliveries_due_than_one_transaction_takes(kind: Kind) {
    let world = World::new(kind).await;
    world.set_policy(json!({ "deactivate_after": 0 })).await;
    let endpoint = world.add_endpoint().await;
    world.receiver.answer(500);
    world.publish_many(1000).await;
    world.publish_many(200).await;
    world.switch(endpoint, false).await;
    world.advance(SECOND).await;

    world.receiver.answer(200);
    world.switch(endpoint, true).await;
    assert_eq!(world.count("delivered").await, 1200);
}

async fn counts_stay_true_through_erasure_purge_and_expiry(kind: Kind) {
    let world = World::new(kind).await;
    world
        .set_policy(json!({ "retry_waits": [604_800, 604_800] }))
        .await;
    let deleted = world.add_endpoint().await;
    world.add_endpoint().await;
    world.receiver.answer(500);
    for subject in ["ada", "bob", "eve"] {
        let event = json!({ "type": "a", "subject": subject, "data": {} });
        world.try_to_publish("default", event).await.unwrap();
    }
    let backlog = async || {
        let unfolded = world
            .engine
            .monitoring()
            .gauges(&world.can().await)
            .await
            .unwrap()
            .backlog;
        world.settle().await;
        (
            unfolded,
            world
                .engine
                .monitoring()
                .gauges(&world.can().await)
                .await
                .unwrap()
                .backlog,
        )
    };
    assert_eq!(backlog().await, (6, 6));

    world
        .engine
        .events()
        .erase(&world.can().await, &from(json!({ "subject": "ada" })))
        .await
        .unwrap();
    assert_eq!(backlog().await, (4, 4));
    world
        .engine
        .endpoints()
        .delete(&world.can().await, deleted)
        .await
        .unwrap();
    assert_eq!(backlog().await.1, 2);
    world.advance(31 * DAY).await;
    let counted =
        "hourly_deliveries WHERE pending <> 0 OR delivered <> 0 OR abandoned <> 0 OR missed <> 0";
    assert_eq!(
        (backlog().await.1, world.store.count(counted).await),
        (0, 0)
    );
}
