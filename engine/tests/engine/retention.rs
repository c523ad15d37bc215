use crate::prelude::*;

on_both_stores!(
    events_are_deleted_30_days_after_publish_whatever_their_status,
    after_an_erasure_no_table_holds_the_payload_or_a_response_to_it,
    an_erasure_reaches_other_applications_only_if_asked,
    a_deleted_application_leaves_no_event_behind,
    an_erasure_counts_what_it_spared,
    an_erasure_spares_what_healing_will_send_and_audits_only_what_it_erased,
);

async fn events_are_deleted_30_days_after_publish_whatever_their_status(kind: Kind) {
    let world = World::new(kind).await;
    world.add_endpoint().await;
    let failing = world
        .add_endpoint_with(json!({ "url": format!("{}failing", world.receiver.url) }))
        .await
        .webhook
        .id;
    world
        .receiver
        .answer_by(|request| if request.path == "/" { 200 } else { 500 });
    world.publish().await;
    world.switch(failing, false).await;
    let rows = async || {
        [
            world.store.count("events").await,
            world.store.count("deliveries").await,
            world.store.count("attempts").await,
        ]
    };

    world.advance(30 * DAY - MILLISECOND).await;
    assert_eq!(rows().await, [1, 2, 2]);
    world.advance(MILLISECOND).await;
    assert_eq!(rows().await, [1, 0, 0]);
    assert_eq!(world.alerts().await, ["delivery.expired"]);

    let history = async || {
        (
            world.store.count("audit").await > 0,
            world.store.count("hourly_stats").await > 0,
        )
    };
    world.advance(369 * DAY).await;
    assert_eq!(history().await, (true, true));
    world.advance(2 * DAY).await;
    assert_eq!(history().await, (false, false));
}

async fn after_an_erasure_no_table_holds_the_payload_or_a_response_to_it(kind: Kind) {
    let world = World::new(kind).await;
    world.add_endpoint().await;
    for (subject, name, status) in [
        ("user-7", "Quentin", 200),
        ("user-7", "Quirine", 500),
        ("user-8", "Zebedee", 200),
    ] {
        world.receiver.answer(Answer {
            body: format!("echo of {name}").into(),
            ..status.into()
        });
        world
            .store_events(vec![from(
                json!({ "type": "a", "subject": subject, "data": { "name": name } }),
            )])
            .await;
        world.settle().await;
    }
    assert!(world.store.holds("echo of Quentin").await);

    let erase = async |fields| {
        world
            .engine
            .events()
            .erase(&world.can().await, &from(fields))
            .await
            .unwrap()
            .deleted
    };
    assert_eq!(
        erase(json!({ "subject": "user-7", "keep_pending": true })).await,
        1
    );
    assert_eq!(
        (
            world.store.holds("Quentin").await,
            world.store.holds("Quirine").await
        ),
        (false, true)
    );
    assert_eq!(erase(json!({ "subject": "user-7" })).await, 1);
    assert_eq!(
        (
            world.store.holds("Quirine").await,
            world.store.holds("user-7").await
        ),
        (false, false)
    );
    assert!(world.store.holds("Zebedee").await);
}

async fn an_erasure_reaches_other_applications_only_if_asked(kind: Kind) {
    let world = World::new(kind).await;
    let new = from(json!({ "name": "Acme", "client_id": "acme" }));
    world
        .engine
        .applications()
        .create(&world.can().await, new)
        .await
        .unwrap();
    let event = from(json!({ "type": "a", "subject": "user-7", "data": {} }));
    world
        .engine
        .events()
        .publish(&world.can_in("acme").await.into(), event)
        .await
        .unwrap();
    for (all_applications, deleted) in [(false, 0), (true, 1)] {
        let erasure = from(json!({ "subject": "user-7", "all_applications": all_applications }));
        assert_eq!(
            world
                .engine
                .events()
                .erase(&world.can().await, &erasure)
                .await
                .unwrap()
                .deleted,
            deleted
        );
    }
}

async fn a_deleted_application_leaves_no_event_behind(kind: Kind) {
    let world = World::new(kind).await;
    let new = from(json!({ "name": "Acme", "client_id": "acme", "trusted": true }));
    world
        .engine
        .applications()
        .create(&world.can().await, new)
        .await
        .unwrap();
    world
        .engine
        .endpoints()
        .create(
            &world.can_in("acme").await,
            from(json!({ "url": world.receiver.url })),
        )
        .await
        .unwrap();
    let event = from(json!({ "type": "a", "data": { "name": "Quentin" } }));
    world
        .engine
        .events()
        .publish(&world.can_in("acme").await.into(), event)
        .await
        .unwrap();
    world.settle().await;

    world
        .engine
        .applications()
        .delete(&world.can().await, "acme")
        .await
        .unwrap();
    world.settle().await;
    assert_eq!(
        (
            world.store.holds("Quentin").await,
            world.store.holds(&world.receiver.url).await
        ),
        (false, false)
    );
}

#[tokio::test]
async fn an_erased_payload_is_overwritten_in_the_sqlite_file() {
    let mut world = World::new(Kind::Sqlite).await;
    world
        .store_events(vec![from(
            json!({ "type": "a", "subject": "s", "data": { "text": "Quentin ".repeat(5000) } }),
        )])
        .await;
    world
        .engine
        .events()
        .erase(&world.can().await, &from(json!({ "subject": "s" })))
        .await
        .unwrap();
    world.stop().await;
    world.engine.close().await;
    let file = std::fs::read(world.store.folder().join("hookpost.db")).unwrap();
    assert!(file.len() > 40_000 && !String::from_utf8_lossy(&file).contains("Quentin"));
}

async fn an_erasure_counts_what_it_spared(kind: Kind) {
    let world = World::new(kind).await;
    world.add_endpoint().await;
    for status in [200, 500, 500] {
        world.receiver.answer(status);
        let event = json!({ "type": "a", "subject": "ada", "data": {} });
        world.try_to_publish("default", event).await.unwrap();
        world.settle().await;
    }
    let erasure = from(json!({ "subject": "ada", "keep_pending": true }));
    let erased = world
        .engine
        .events()
        .erase(&world.can().await, &erasure)
        .await
        .unwrap();
    assert_eq!(
        erased,
        Erased {
            deleted: 1,
            spared: 2
        }
    );
}

async fn an_erasure_spares_what_healing_will_send_and_audits_only_what_it_erased(kind: Kind) {
    let world = World::new(kind).await;
    world.add_endpoint().await;
    world.receiver.answer(500);
    world.publish_many(30).await;
    let notice = world
        .publish_event(json!({ "type": "user.deleted", "subject": "ada", "data": {} }))
        .await
        .remove(0);
    assert_eq!(notice.status, DeliveryStatus::Missed);
    let erase = async || {
        let erasure = from(json!({ "subject": "ada", "keep_pending": true }));
        let Erased { deleted, spared } = world
            .engine
            .events()
            .erase(&world.can().await, &erasure)
            .await
            .unwrap();
        (
            deleted,
            spared,
            world.store.count("audit WHERE action LIKE '%erased'").await,
        )
    };
    assert_eq!(erase().await, (0, 1, 0));

    world.receiver.answer(200);
    world.advance(5 * SECOND).await;
    assert!(
        world
            .receiver
            .event_ids()
            .contains(&notice.event_id.to_string())
    );
    assert_eq!(erase().await, (1, 0, 1));
}
