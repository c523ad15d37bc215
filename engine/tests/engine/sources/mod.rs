//! What providers post to sources.

mod passthrough;

use hookpost_engine::{Caller, SourceRequest, can};
use serde_json::Value;

use crate::prelude::*;

on_both_stores!(
    a_repeat_makes_nothing_even_after_retention_and_erasure,
    refusals_are_bounded_and_five_in_a_row_raise_an_alert,
    a_replaced_secret_verifies_for_the_overlap_and_a_paused_source_stores_nothing,
    the_largest_request_is_delivered_fed_and_listed,
    one_source_cannot_take_anothers_room,
    the_export_has_sources_for_who_may_manage_them,
    a_new_secret_ends_the_refusals_in_a_row,
);

const TOKEN: &str = "a-long-and-secret-token";

async fn add_source(world: &World) -> Source {
    let options = json!({ "header": "X-Token", "id": "body:id", "subject": "body:who" });
    let new = json!({ "name": "CRM", "provider": "token", "secret": TOKEN, "options": options });
    world
        .engine
        .sources()
        .create(&world.can().await, from(new))
        .await
        .unwrap()
}

async fn change(world: &World, source: &Source, fields: Value) {
    world
        .engine
        .sources()
        .change(&world.can().await, source.id, from(fields))
        .await
        .unwrap();
}

fn end_of_url(source: &Source) -> &str {
    source.url.rsplit('/').next().unwrap()
}

async fn post(
    world: &World,
    source: &Source,
    token: &str,
    body: impl ToString,
) -> Result<(), Code> {
    let mut request = SourceRequest {
        method: "POST".parse().unwrap(),
        body: body.to_string().into(),
        ..SourceRequest::default()
    };
    request.headers.insert("x-token", token.parse().unwrap());
    request.headers.insert("x-tenant", "seven".parse().unwrap());
    let sources = world.engine.sources();
    let arrival = sources
        .arrival(end_of_url(source))
        .await
        .map_err(|problem| problem.code)?;
    sources
        .receive(arrival, request)
        .await
        .map(drop)
        .map_err(|problem| problem.code)
}

/// For the sample store: a source of the application `limited`, which has taken one request in, and refused one.
pub async fn add_sample(world: &World) {
    let new = json!({ "name": "CRM", "provider": "token", "secret": TOKEN, "options": { "header": "X-Token", "id": "body:id" } });
    let source = world
        .engine
        .sources()
        .create(&world.can_in("limited").await, from(new))
        .await
        .unwrap();
    post(world, &source, TOKEN, json!({ "id": 1 }))
        .await
        .unwrap();
    post(world, &source, "wrong", json!({ "id": 2 }))
        .await
        .unwrap_err();
    world.settle().await;
}

/// Its secret still verifies, and it still knows the request that it took in.
pub async fn check_sample(world: &World) {
    let source = world
        .engine
        .sources()
        .list(&world.can_in("limited").await, &Paging::default())
        .await
        .unwrap()
        .data
        .remove(0);
    let events = world.store.count("events").await;
    post(world, &source, TOKEN, json!({ "id": 1 }))
        .await
        .unwrap();
    assert_eq!(world.store.count("events").await, events);
}

async fn events_of(world: &World, source: &Source) -> Vec<Event> {
    let filter = EventFilter {
        source_id: Some(source.id),
        ..EventFilter::default()
    };
    world
        .engine
        .events()
        .list(&world.reading().await, &filter, &Paging::default())
        .await
        .unwrap()
        .data
}

async fn a_repeat_makes_nothing_even_after_retention_and_erasure(kind: Kind) {
    let world = World::configured(kind, |config| config.retention = HOUR).await;
    let (source, other) = (add_source(&world).await, add_source(&world).await);
    let send = |source, id: i32, n: i32| {
        post(
            &world,
            source,
            TOKEN,
            json!({ "id": id, "who": format!("user {id}"), "n": n }),
        )
    };
    let answers = futures_util::future::join_all((0..8).map(|n| send(&source, n % 2, n))).await;
    assert!(answers.iter().all(Result::is_ok));
    send(&other, 1, 0).await.unwrap();
    assert_eq!(
        (
            events_of(&world, &source).await.len(),
            events_of(&world, &other).await.len()
        ),
        (2, 1)
    );

    world
        .engine
        .events()
        .erase(&world.can().await, &from(json!({ "subject": "user 0" })))
        .await
        .unwrap();
    assert!(!world.store.holds("user 0").await);
    world.advance(7 * DAY - MINUTE).await;
    for id in [0, 1] {
        send(&source, id, 9).await.unwrap();
    }
    assert_eq!(events_of(&world, &source).await, []);
    world.advance(HOUR).await;
    assert_eq!(world.store.count("receipts").await, 0);
}

async fn refusals_are_bounded_and_five_in_a_row_raise_an_alert(kind: Kind) {
    let world = World::new(kind).await;
    let source = add_source(&world).await;
    for (token, times, alerts) in [
        ("wrong", 4, 0),
        (TOKEN, 1, 0),
        ("wrong", 4, 0),
        ("wrong", 1, 1),
        ("wrong", 52, 1),
    ] {
        for _ in 0..times {
            assert_eq!(
                post(&world, &source, token, "hush").await.is_ok(),
                token == TOKEN
            );
        }
        world.settle().await;
        assert_eq!(world.alerts().await, vec!["source.failing"; alerts]);
    }
    let refusals = world
        .engine
        .sources()
        .refusals(&world.can().await, source.id)
        .await
        .unwrap();
    assert_eq!(
        (refusals.len(), world.store.count("refusals").await),
        (50, 50)
    );
    assert_eq!(
        (
            refusals[0].code,
            refusals[0].size,
            &refusals[0].header_names[..]
        ),
        (
            Code::BadSignature,
            4,
            &["x-token", "x-tenant"].map(String::from)[..]
        )
    );
    assert_eq!(
        world
            .store
            .count("events WHERE source_id IS NOT NULL")
            .await,
        1
    );
    assert!(!world.store.holds(TOKEN).await);
}

async fn a_replaced_secret_verifies_for_the_overlap_and_a_paused_source_stores_nothing(kind: Kind) {
    let world = World::new(kind).await;
    let source = add_source(&world).await;
    post(&world, &source, TOKEN, "{}").await.unwrap();
    for secret in ["mistyped", "\u{feff} the new one\r\n"] {
        change(&world, &source, json!({ "secret": secret })).await;
    }
    for token in ["the new one", TOKEN] {
        post(&world, &source, token, "{}").await.unwrap();
    }
    world.advance(DAY).await;
    assert_eq!(
        post(&world, &source, TOKEN, "{}").await,
        Err(Code::BadSignature)
    );

    change(&world, &source, json!({ "active": false })).await;
    assert_eq!(
        post(&world, &source, "the new one", "{}").await,
        Err(Code::Unavailable)
    );
    world
        .engine
        .sources()
        .delete(&world.can().await, source.id)
        .await
        .unwrap();
    assert_eq!(
        post(&world, &source, "the new one", "{}").await,
        Err(Code::NotFound)
    );
    assert_eq!(events_of(&world, &source).await.len(), 3);
}

#[tokio::test]
async fn a_change_on_one_process_holds_at_once_on_another() {
    let world = World::new(Kind::Postgres).await;
    let twin = world.twin().await;
    world
        .set_policy(json!({ "rotation_overlap_seconds": 0 }))
        .await;
    let source = add_source(&world).await;
    for (old, new) in [(TOKEN, "second"), ("second", "third")] {
        post(&twin, &source, old, "{}").await.unwrap();
        change(&world, &source, json!({ "secret": new })).await;
        if old == TOKEN {
            assert_eq!(
                post(&twin, &source, old, "{}").await,
                Err(Code::BadSignature)
            );
        }
        post(&twin, &source, new, "{}").await.unwrap();
    }
}

async fn the_largest_request_is_delivered_fed_and_listed(kind: Kind) {
    let world = World::new(kind).await;
    let source = add_source(&world).await;
    world.add_endpoint().await;
    // As a string it takes twice the room.
    post(
        &world,
        &source,
        TOKEN,
        "\"".repeat(limits::INBOUND_BYTES * 2 / 3),
    )
    .await
    .unwrap();
    world.settle().await;
    assert!(world.receiver.requests()[0].body.len() > 32 << 20);
    let id = events_of(&world, &source).await[0].id;
    assert_eq!(
        world
            .engine
            .feed()
            .read(&world.can().await, &FeedQuery::default())
            .await
            .unwrap()
            .data[0]
            .event
            .id,
        id
    );
    assert_eq!(
        world
            .engine
            .events()
            .contents(&world.can().await, &[id])
            .await
            .unwrap()
            .len(),
        1
    );
    world
        .engine
        .events()
        .erase_content(&world.can().await, id)
        .await
        .unwrap();
    assert_eq!(
        world
            .engine
            .events()
            .request(&world.can().await, id)
            .await
            .unwrap_err()
            .code,
        Code::NotFound
    );
}

async fn one_source_cannot_take_anothers_room(kind: Kind) {
    let world = World::new(kind).await;
    let (flooded, other) = (add_source(&world).await, add_source(&world).await);
    let sources = world.engine.sources();
    let mut held = Vec::new();
    for (source, has_room) in [
        (&flooded, true),
        (&flooded, true),
        (&flooded, false),
        (&other, true),
    ] {
        let mut arrival = sources.arrival(end_of_url(source)).await.unwrap();
        assert_eq!(
            sources.admit(&mut arrival, limits::INBOUND_BYTES).is_ok(),
            has_room
        );
        held.push(arrival);
    }
    let mut publisher = world.can::<can::Publish>().await.into();
    world
        .engine
        .events()
        .admit(&mut publisher, limits::BATCH_BYTES)
        .unwrap();
}

async fn a_new_secret_ends_the_refusals_in_a_row(kind: Kind) {
    let world = World::new(kind).await;
    let source = add_source(&world).await;
    post(&world, &source, "the-providers-real-token", json!({}))
        .await
        .unwrap_err();
    change(
        &world,
        &source,
        json!({ "secret": "the-providers-real-token" }),
    )
    .await;
    assert_eq!(
        world
            .engine
            .sources()
            .get(&world.can().await, source.id)
            .await
            .unwrap()
            .consecutive_refusals,
        0
    );
}

async fn the_export_has_sources_for_who_may_manage_them(kind: Kind) {
    let world = World::new(kind).await;
    let source = add_source(&world).await;
    let export_for = async |caller: Caller| {
        let can = world.engine.permit(&caller, None).await.unwrap();
        json!(world.engine.applications().export(&can).await.unwrap())
    };
    let export = export_for(Caller::command()).await;
    assert_eq!(export["sources"][0]["id"], json!(source.id));
    assert!(!export.to_string().contains(end_of_url(&source)));
    let reader = world.key_holder("read", "default").await;
    assert_eq!(export_for(reader).await.get("sources"), None);
}
