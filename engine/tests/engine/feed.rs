//! Following an application's events with a cursor.

use std::cell::Cell;

use futures_util::future::join_all;
use serde_json::Value;

use crate::prelude::*;

on_both_stores!(
    it_runs_oldest_first_without_tests_or_another_applications_events,
    now_lies_after_every_acknowledged_event,
    a_rare_type_is_found_behind_more_events_than_one_read_examines,
    each_event_comes_once_while_many_publish,
    a_cursor_expires_by_its_own_age_and_not_by_its_events,
    erased_events_are_skipped_and_later_ones_are_not,
    a_page_stops_growing_at_8_mib,
    a_reader_who_is_behind_is_refused_and_never_skipped,
    pages_that_are_not_read_take_only_their_own_applications_room,
);

pub async fn page(world: &World, query: Value) -> FeedPage {
    let can = world.can().await;
    world.engine.feed().read(&can, &from(query)).await.unwrap()
}

pub fn ids(page: &FeedPage) -> Vec<EventId> {
    page.data.iter().map(|found| found.event.id).collect()
}

pub async fn publish(world: &World, name: &str) -> EventId {
    let event = json!({ "type": name, "subject": name, "data": {} });
    world.try_to_publish("default", event).await.unwrap().id
}

pub async fn refusal(world: &World, query: Value) -> Problem {
    let can = world.can().await;
    world
        .engine
        .feed()
        .read(&can, &from(query))
        .await
        .unwrap_err()
}

async fn it_runs_oldest_first_without_tests_or_another_applications_events(kind: Kind) {
    let world = World::new(kind).await;
    world.add_customer("acme", &world.receiver.url).await;
    let endpoint = world.add_endpoint().await;
    let data = r#"{"z": 1.10, "big": 100000000000000000000000000001, "a": "Grüße Привет 🧪"}"#;
    let exact = NewEvent::new("a", json::RawJson::parse("data", data).unwrap());
    let mut published = world.store_events(vec![exact]).await;
    world.settle().await;
    let can = world.can().await;
    world
        .engine
        .endpoints()
        .send_test(&can, endpoint, from(json!({})))
        .await
        .unwrap();
    let foreign = json!({ "type": "a", "data": {} });
    world.try_to_publish("acme", foreign).await.unwrap();
    published.extend(world.publish_many(4).await);

    let first = page(&world, json!({ "limit": 3 })).await;
    let rest = page(&world, json!({ "cursor": first.next_cursor })).await;
    let published = Vec::from_iter(published.iter().map(|event| event.id));
    assert_eq!(ids(&first), published[..3]);
    assert_eq!(ids(&rest), published[3..]);
    assert!(first.data[0].body.contains(data));
    assert_eq!(first.data[0].body, world.receiver.requests()[0].body);
}

async fn now_lies_after_every_acknowledged_event(kind: Kind) {
    let world = World::new(kind).await;
    let when_empty = page(&world, json!({ "cursor": "now" })).await;
    let earlier = publish(&world, "a").await;
    let between = page(&world, json!({ "cursor": " Now " })).await;
    let later = publish(&world, "a").await;

    assert_eq!(ids(&between), []);
    for (from, expected) in [(when_empty, vec![earlier, later]), (between, vec![later])] {
        let found = page(&world, json!({ "cursor": from.next_cursor })).await;
        assert_eq!(ids(&found), expected);
    }
}

async fn a_rare_type_is_found_behind_more_events_than_one_read_examines(kind: Kind) {
    let world = World::new(kind).await;
    for _ in 0..10 {
        world.store_many("order.paid", 1000).await;
    }
    let rare = publish(&world, "User.Address.changed").await;

    let first = page(&world, json!({ "type": "user.*" })).await;
    let second = page(
        &world,
        json!({ "type": "user.*", "cursor": first.next_cursor }),
    )
    .await;
    assert_eq!((ids(&first), ids(&second)), (vec![], vec![rare]));
    let waited = page(
        &world,
        json!({ "type": "user.address.changed", "wait": 30 }),
    )
    .await;
    assert_eq!(ids(&waited), [rare]);
}

/// The clock stands still, so only the order of commits can order the two processes' ids.
async fn each_event_comes_once_while_many_publish(kind: Kind) {
    const PUBLISHERS: usize = 8;
    let world = World::new(kind).await;
    let twin = match kind {
        Kind::Postgres => Some(world.twin().await),
        Kind::Sqlite => None,
    };
    let processes = [&world, twin.as_ref().unwrap_or(&world)];
    let finished = Cell::new(0);
    let publisher = async |number: usize| {
        let mut published = Vec::new();
        for turn in number..number + 20 {
            let count = if turn % 5 == 0 { 100 } else { 1 };
            published.extend(processes[number % 2].store_many("a", count).await);
        }
        finished.update(|count| count + 1);
        published
    };
    let follower = async {
        let mut seen = Vec::new();
        let mut cursor = None;
        for process in processes.iter().cycle() {
            let is_last = finished.get() == PUBLISHERS;
            let found = page(process, json!({ "cursor": cursor, "limit": 250 })).await;
            if is_last && found.data.is_empty() {
                break;
            }
            seen.extend(ids(&found));
            cursor = Some(found.next_cursor);
        }
        seen
    };
    let (published, seen) = tokio::join!(join_all((0..PUBLISHERS).map(publisher)), follower);
    let mut published = Vec::from_iter(published.iter().flatten().map(|event| event.id));
    published.sort();
    assert_eq!(seen, published);
}

async fn a_cursor_expires_by_its_own_age_and_not_by_its_events(kind: Kind) {
    let world = World::new(kind).await;
    publish(&world, "a").await;
    let old = page(&world, json!({})).await.next_cursor;
    world.advance(30 * DAY).await;
    let fresh = page(&world, json!({ "cursor": old })).await.next_cursor;
    world.advance(MILLISECOND).await;

    let expired = refusal(&world, json!({ "cursor": old })).await;
    assert_eq!((expired.code, expired.status), (Code::CursorExpired, 410));
    let later = publish(&world, "a").await;
    for cursor in [Some(fresh), None] {
        assert_eq!(
            ids(&page(&world, json!({ "cursor": cursor })).await),
            [later]
        );
    }
}

async fn erased_events_are_skipped_and_later_ones_are_not(kind: Kind) {
    let mut world = World::new(kind).await;
    publish(&world, "erased").await;
    let kept = publish(&world, "kept").await;
    world
        .store_events(vec![
            from(
                json!({ "type": "a", "subject": "erased", "data": {} })
            );
            5
        ])
        .await;
    let after_erased = page(&world, json!({})).await.next_cursor;
    let erasure = from(json!({ "subject": "erased" }));
    world
        .engine
        .events()
        .erase(&world.can().await, &erasure)
        .await
        .unwrap();

    // A new process has not seen the ids that the cursor has passed.
    world.restart().await;
    let later = publish(&world, "a").await;
    assert_eq!(ids(&page(&world, json!({})).await), [kept, later]);
    assert_eq!(
        ids(&page(&world, json!({ "cursor": after_erased })).await),
        [later]
    );
}

async fn a_page_stops_growing_at_8_mib(kind: Kind) {
    let world = World::new(kind).await;
    let large = NewEvent::new("a", json!({ "text": "x".repeat(1_000_000) }).into());
    let mut published = Vec::new();
    for _ in 0..9 {
        published.push(world.store_events(vec![large.clone()]).await[0].id);
    }
    published.push(publish(&world, "small").await);

    let first = page(&world, json!({})).await;
    let rest = page(&world, json!({ "cursor": first.next_cursor })).await;
    assert_eq!(ids(&first), published[..8]);
    assert_eq!(ids(&rest), published[8..]);
}

#[tokio::test]
async fn a_refusal_names_the_parameter() {
    let world = World::new(Kind::Sqlite).await;
    for (field, value) in [
        ("cursor", json!("yesterday")),
        ("cursor", json!("99999999999999999999-1")),
        ("limit", json!(251)),
        ("type", json!("user*")),
        ("wait", json!(30.5)),
        ("wait", json!(-1)),
    ] {
        let problem = refusal(&world, json!({ field: value })).await;
        assert_eq!(
            (problem.status, problem.field.as_deref()),
            (422, Some(field)),
            "{value}"
        );
    }
}

async fn a_reader_who_is_behind_is_refused_and_never_skipped(kind: Kind) {
    let world = World::new(kind).await;
    world.store_many("a", 5).await;
    world.advance(30 * DAY - MINUTE).await;
    let behind = page(&world, json!({ "limit": 2 })).await.next_cursor;
    let at_the_end = page(&world, json!({})).await.next_cursor;
    world.advance(2 * MINUTE).await;
    let later = publish(&world, "a").await;

    assert_eq!(
        refusal(&world, json!({ "cursor": behind })).await.code,
        Code::CursorExpired
    );
    assert_eq!(
        ids(&page(&world, json!({ "cursor": at_the_end })).await),
        [later]
    );
}

async fn pages_that_are_not_read_take_only_their_own_applications_room(kind: Kind) {
    let world = World::new(kind).await;
    world.add_customer("acme", &world.receiver.url).await;
    let event = json!({ "type": "a", "data": { "text": "x".repeat(500_000) } });
    for application in ["default", "acme"] {
        world
            .try_to_publish(application, event.clone())
            .await
            .unwrap();
    }
    let take = || {
        world
            .engine
            .room_for_answer(Some(AppId::DEFAULT), 1 << 20)
            .ok()
    };
    let unread = Vec::from_iter(std::iter::from_fn(take).take(1000));

    assert_eq!(refusal(&world, json!({})).await.code, Code::RateLimited);
    let others = world
        .engine
        .feed()
        .read(&world.can_in("acme").await, &from(json!({})))
        .await;
    assert_eq!(others.unwrap().data.len(), 1);
    drop(unread);
    assert_eq!(page(&world, json!({})).await.data.len(), 1);
}
