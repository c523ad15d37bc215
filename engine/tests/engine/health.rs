//! An endpoint that loses events is in trouble, whoever is to blame.

use crate::prelude::*;

on_both_stores!(
    losing_most_deliveries_to_a_template_is_failing_and_is_told_once,
    a_line_that_holds_others_up_needs_attention,
    a_failed_render_holds_its_line_until_the_template_changes,
    what_retention_takes_undelivered_is_told_once_an_hour,
);

const NEEDS_A_NUMBER: &str = r#"{"n": {{ data.n }}}"#;

async fn count_of_alerts(world: &World, name: &str) -> usize {
    world
        .alerts()
        .await
        .iter()
        .filter(|alert| *alert == name)
        .count()
}

async fn needing_attention(world: &World) -> usize {
    let board = world
        .engine
        .endpoints()
        .troubled(&world.reading().await, None, &Paging::default())
        .await;
    board.unwrap().page.data.len()
}

async fn publish_about(world: &World, subject: &str, data: serde_json::Value) -> Delivery {
    world
        .publish_event(json!({ "type": "a", "subject": subject, "data": data }))
        .await
        .remove(0)
}

async fn losing_most_deliveries_to_a_template_is_failing_and_is_told_once(kind: Kind) {
    let world = World::new(kind).await;
    let id = world
        .add_endpoint_with(json!({ "template": { "body": NEEDS_A_NUMBER } }))
        .await
        .webhook
        .id;
    for lost in 1..=8 {
        publish_about(&world, "s", json!({ "n": "seven" })).await;
        assert_eq!(
            world.endpoint(id).await.health == EndpointHealth::Failing,
            lost >= 6,
            "{lost}"
        );
    }
    assert_eq!(
        (
            count_of_alerts(&world, "endpoint.failing").await,
            needing_attention(&world).await
        ),
        (1, 1)
    );

    for _ in 0..5 {
        publish_about(&world, "s", json!({ "n": 8 })).await;
    }
    assert_eq!(world.endpoint(id).await.health, EndpointHealth::Active);
    assert_eq!(count_of_alerts(&world, "endpoint.recovered").await, 1);
}

async fn a_line_that_holds_others_up_needs_attention(kind: Kind) {
    let world = World::new(kind).await;
    let id = world
        .add_endpoint_with(json!({ "ordered": true }))
        .await
        .webhook
        .id;
    world.receiver.answer_by(|request| {
        if request.json()["data"]["bad"] == true {
            500
        } else {
            200
        }
    });
    let head = publish_about(&world, "one", json!({ "bad": true })).await;
    publish_about(&world, "other", json!({})).await;
    assert_eq!(world.endpoint(id).await.stuck_lines, 0);
    publish_about(&world, "one", json!({})).await;
    assert_eq!(
        (
            world.endpoint(id).await.stuck_lines,
            needing_attention(&world).await
        ),
        (1, 1)
    );

    world
        .engine
        .deliveries()
        .abandon(&world.can().await, head.id)
        .await
        .unwrap();
    world.settle().await;
    assert_eq!(
        (
            world.endpoint(id).await.stuck_lines,
            needing_attention(&world).await
        ),
        (0, 0)
    );
}

async fn a_failed_render_holds_its_line_until_the_template_changes(kind: Kind) {
    let world = World::new(kind).await;
    let fields = json!({ "ordered": true, "template": { "body": NEEDS_A_NUMBER } });
    let id = world.add_endpoint_with(fields).await.webhook.id;
    let head = publish_about(&world, "s", json!({ "n": "seven" })).await;
    publish_about(&world, "s", json!({ "n": 8 })).await;
    world.advance(2 * DAY).await;
    assert!(world.delivery(head.id).await.awaits_template());
    assert_eq!(world.receiver.count(), 0);

    // A replay that is still waiting when the template changes, and then fails once.
    world.change(id, json!({ "rate_limit": 0.01 })).await;
    for _ in 0..2 {
        world.replay(head.id, false).await.unwrap();
    }
    let mut first = Some(500);
    world
        .receiver
        .answer_by(move |_| first.take().unwrap_or(200));
    world
        .change(id, json!({ "template": { "body": "{{ data | tojson }}" } }))
        .await;
    for _ in 0..3 {
        world.advance(10 * MINUTE).await;
    }
    let sent = Vec::from_iter(
        world
            .receiver
            .requests()
            .iter()
            .map(|request| request.json()["n"].take()),
    );
    assert_eq!(sent, [json!("seven"), json!("seven"), json!(8)]);
}

async fn what_retention_takes_undelivered_is_told_once_an_hour(kind: Kind) {
    let (world, pager) = (World::new(kind).await, Receiver::start().await);
    let subscription = from(json!({ "url": pager.url, "events": ["delivery.expired"] }));
    world
        .engine
        .endpoints()
        .create(&world.can_in("system").await, subscription)
        .await
        .unwrap();
    let id = world.add_endpoint().await;
    world.publish().await;
    world.receiver.answer(500);
    let given_up = world.publish().await.id;
    world
        .engine
        .deliveries()
        .abandon(&world.can().await, given_up)
        .await
        .unwrap();
    world.publish().await;
    world.switch(id, false).await;
    for count in [2, 4, 5] {
        world.publish_many(count).await;
        world.advance(10 * MINUTE).await;
    }

    world.advance(30 * DAY - 30 * MINUTE).await;
    for _ in 0..6 {
        world.advance(10 * MINUTE).await;
    }
    let told = pager
        .requests()
        .into_iter()
        .map(|request| request.json()["data"].take());
    let told = Vec::from_iter(told.map(|data| json!([data["webhook_id"], data["count"]])));
    assert_eq!(told, [json!([id, 3]), json!([id, 9])]);

    world.switch(id, true).await;
    let card = world
        .engine
        .endpoints()
        .card(&world.can().await, id)
        .await
        .unwrap();
    assert_eq!((card.expired, needing_attention(&world).await), (12, 1));
    world.advance(DAY).await;
    assert_eq!(needing_attention(&world).await, 0);
}
