//! Users who see only some applications or no payloads, and the evidence of what users did.

use hookpost_engine::{Caller, can};
use serde_json::Value;

use crate::{access::token_in, prelude::*};

on_both_stores!(
    a_limited_user_finds_and_counts_nothing_of_the_others,
    narrowing_a_user_ends_the_portal_access_that_they_could_no_longer_give,
    a_user_without_payloads_can_neither_see_nor_move_them,
    reading_a_payload_is_noted_once_an_hour,
    sign_ins_are_noted_and_failures_are_summed,
    a_download_ends_when_its_reader_is_narrowed,
    a_user_without_payloads_cannot_backfill,
);

const PASSWORD: &str = "a long enough password";

/// Invites a member with these limits, and gives their id and their session.
async fn join(world: &World, mut limits: Value) -> (UserId, Secret) {
    (limits["email"], limits["role"]) = (json!("help@example.com"), json!("member"));
    let users = world.engine.users();
    let invited = users
        .invite(&world.can().await, from(limits))
        .await
        .unwrap();
    let session = users
        .join(
            &token_in(&invited.invitation_url),
            "",
            PASSWORD.into(),
            HERE,
        )
        .await
        .unwrap();
    (invited.user.id, session.token)
}

async fn member(world: &World, limits: Value) -> Caller {
    world
        .engine
        .sessions()
        .authenticate(&join(world, limits).await.1)
        .await
        .unwrap()
}

async fn a_limited_user_finds_and_counts_nothing_of_the_others(kind: Kind) {
    let world = World::new(kind).await;
    world.receiver.answer(500);
    let mut events = Vec::new();
    for name in ["own", "other", "gone"] {
        world.add_customer(name, &world.receiver.url).await;
        events.push(
            world
                .try_to_publish(
                    name,
                    json!({ "type": "a", "subject": "shared", "data": {} }),
                )
                .await
                .unwrap(),
        );
    }
    world.settle().await;
    let (engine, user) = (
        &world.engine,
        member(&world, json!({ "applications": ["own", "gone"] })).await,
    );
    engine
        .applications()
        .delete(&world.can().await, "gone")
        .await
        .unwrap();
    let (all, own) = (
        engine.permit_across(&user).unwrap(),
        events[0].application_id,
    );

    for (wanted, hits) in [
        ("shared".into(), 1),
        ("127.0.0.1".into(), 1),
        ("other".into(), 0),
        (events[1].id.to_string(), 0),
        (events[1].application_id.to_string(), 0),
    ] {
        let found = engine.find(&all, &wanted).await.unwrap().hits;
        assert_eq!(
            Vec::from_iter(found.iter().map(|hit| hit.application_id)),
            vec![own; hits],
            "{wanted}"
        );
    }
    let page = Paging::default();
    assert_eq!(
        engine
            .endpoints()
            .troubled(&all, None, &page)
            .await
            .unwrap()
            .failing,
        1
    );
    assert_eq!(
        engine
            .usage()
            .roster(&all, Default::default())
            .await
            .unwrap()
            .total,
        1
    );
    assert_eq!(
        engine
            .deliveries()
            .list(&all, &Default::default(), &page)
            .await
            .unwrap()
            .data
            .len(),
        1
    );
    // What a deleted one of theirs had used still counts.
    assert_eq!(
        engine
            .stats()
            .get(&all, &Default::default())
            .await
            .unwrap()
            .failed,
        2
    );
    assert_eq!(
        engine
            .usage()
            .totals(&all, &Default::default())
            .await
            .unwrap()[0]
            .1
            .events,
        2
    );
    assert_eq!(
        engine
            .usage()
            .heaviest(&all, engine.now(), 9)
            .await
            .unwrap()
            .len(),
        2
    );
    let absent = engine
        .permit::<can::Read>(&user, Some("absent"))
        .await
        .unwrap_err();
    for name in ["other", "default", "system"] {
        assert_eq!(
            engine
                .permit::<can::LinkPortal>(&user, Some(name))
                .await
                .unwrap_err(),
            absent
        );
    }
}

async fn narrowing_a_user_ends_the_portal_access_that_they_could_no_longer_give(kind: Kind) {
    let world = World::new(kind).await;
    world.add_customer("acme", &world.receiver.url).await;
    let (engine, (id, session)) = (&world.engine, join(&world, json!({})).await);
    let user = engine.sessions().authenticate(&session).await.unwrap();
    let mut visits = Vec::new();
    for name in ["default", "acme"] {
        let link = engine
            .portal()
            .create_link(
                &engine.permit(&user, Some(name)).await.unwrap(),
                from(json!({})),
            )
            .await
            .unwrap();
        visits.push(
            engine
                .portal()
                .enter(&token_in(&link.url))
                .await
                .unwrap()
                .token,
        );
    }
    for (change, open) in [
        (json!({ "applications": ["acme"] }), [false, true]),
        (json!({ "sees_payloads": false }), [false, false]),
    ] {
        engine
            .users()
            .change(&world.can().await, id, from(change))
            .await
            .unwrap();
        for (visit, is_open) in visits.iter().zip(open) {
            assert_eq!(engine.portal().authenticate(visit).await.is_ok(), is_open);
        }
    }
    let change = async |fields| {
        engine
            .users()
            .change(&world.can().await, id, from(fields))
            .await
    };
    assert_eq!(
        change(json!({ "role": "owner", "applications": [] }))
            .await
            .unwrap_err()
            .code,
        Code::Invalid
    );
    assert_eq!(
        change(json!({ "applications": ["system"] }))
            .await
            .unwrap_err()
            .code,
        Code::Invalid
    );
    assert_eq!(
        change(json!({ "role": "owner" })).await.unwrap().clearance,
        Clearance::default()
    );
}

async fn a_user_without_payloads_can_neither_see_nor_move_them(kind: Kind) {
    let world = World::new(kind).await;
    let id = world.add_endpoint().await;
    world.receiver.answer(Answer {
        body: "you sent 4242".into(),
        ..Answer::with_header(500, "x-echo", "4242")
    });
    let delivery = world
        .publish_event(json!({ "type": "a", "subject": "order-7", "data": { "card": "x4242" } }))
        .await
        .remove(0);
    let (engine, user) = (
        &world.engine,
        member(&world, json!({ "sees_payloads": false })).await,
    );
    let read = engine
        .permit::<can::Read>(&user, Some("default"))
        .await
        .unwrap();
    let manage = engine.permit(&user, Some("default")).await.unwrap();

    let attempt = engine
        .deliveries()
        .story(&read, delivery.id)
        .await
        .unwrap()
        .attempts
        .remove(0);
    assert_eq!(
        (
            attempt.response_code,
            attempt.response_body,
            attempt.response_headers.len()
        ),
        (Some(500), None, 0)
    );
    for (q, count) in [("x4242", 0), ("order-", 1)] {
        assert_eq!(
            engine
                .deliveries()
                .list(&read, &from(json!({ "q": q })), &Paging::default())
                .await
                .unwrap()
                .data
                .len(),
            count
        );
    }
    let change = async |fields| {
        engine
            .endpoints()
            .change(&manage, id, from(fields))
            .await
            .err()
    };
    let refusals = [
        engine.events().body(&read, delivery.event_id).await.err(),
        engine.feed().read(&read, &FeedQuery::default()).await.err(),
        engine
            .endpoints()
            .preview(&manage, from(json!({ "event_id": delivery.event_id })))
            .await
            .err(),
        engine
            .endpoints()
            .create(&manage, from(json!({ "url": world.receiver.url })))
            .await
            .err(),
        engine
            .permit::<can::LinkPortal>(&user, Some("default"))
            .await
            .err(),
        change(json!({ "url": format!("{}mine", world.receiver.url) })).await,
        change(json!({ "filter": { "data": { "card": "x4242" } } })).await,
        change(json!({ "template": { "body": "{{ data | tojson }}" } })).await,
    ];
    assert_eq!(
        refusals.map(|refusal| refusal.unwrap().code),
        [Code::Forbidden; 8]
    );
    engine
        .deliveries()
        .replay(&manage, delivery.id, Replay::default())
        .await
        .unwrap();
    assert_eq!(change(json!({ "active": false })).await, None);
}

async fn reading_a_payload_is_noted_once_an_hour(kind: Kind) {
    let world = World::new(kind).await;
    let event = world.publish_many(1).await[0].id;
    let (engine, user) = (&world.engine, member(&world, json!({})).await);
    let read = engine
        .permit::<can::Read>(&user, Some("default"))
        .await
        .unwrap();
    engine.find(&read, &event.to_string()).await.unwrap();
    engine
        .events()
        .body(&world.reading().await, event)
        .await
        .unwrap();
    let noted = async || {
        world
            .audited(json!({ "action": "event.read", "application": "default" }))
            .await
    };
    assert_eq!(noted().await, []);
    for (wait, entries) in [(Duration::ZERO, 1), (59 * MINUTE, 1), (MINUTE, 2)] {
        world.advance(wait).await;
        let (one, other) = tokio::join!(
            engine.events().body(&read, event),
            engine.events().body(&read, event)
        );
        assert_eq!(
            (one.unwrap(), noted().await.len()),
            (other.unwrap(), entries)
        );
    }
    let entry = noted().await.remove(0);
    assert_eq!(
        (&*entry.actor_name, entry.target),
        ("help@example.com", event.to_string())
    );
}

async fn sign_ins_are_noted_and_failures_are_summed(kind: Kind) {
    let world = World::new(kind).await;
    join(&world, json!({})).await;
    let sign_in = async |email: &str, password, last: u8| {
        world
            .engine
            .sessions()
            .sign_in(credentials(email, password), [127, 0, 0, last].into())
            .await
            .is_ok()
    };
    for last in 1..9 {
        assert!(!sign_in(&format!("typo{last}@example.com"), PASSWORD, last).await);
    }
    for _ in 0..2 {
        assert!(!sign_in("help@example.com", "a guess", 9).await);
    }
    world.advance(MINUTE).await;
    assert!(sign_in("help@example.com", PASSWORD, 1).await);

    let entries = world.audited(json!({ "action": "user.sign_in*" })).await;
    let told = Vec::from_iter(entries.iter().map(|entry| {
        let changes = json!(entry.changes);
        json!([
            entry.action,
            entry.target_name,
            changes["address"]["to"],
            changes["count"]["to"]
        ])
    }));
    let strangers = "127.0.0.1, 127.0.0.2, 127.0.0.3, 127.0.0.4, 127.0.0.5";
    let expected = json!([
        ["user.sign_in", "help@example.com", "127.0.0.1", null],
        ["user.sign_in_failed", "help@example.com", "127.0.0.9", 2],
        ["user.sign_in_failed", "unknown users", strangers, 8],
    ]);
    assert_eq!(json!(told), expected);
    let users = world
        .engine
        .users()
        .list(&world.can().await, &Paging::default())
        .await
        .unwrap();
    assert_eq!(users.data[0].last_sign_in_at, Some(world.engine.now()));
}

async fn a_download_ends_when_its_reader_is_narrowed(kind: Kind) {
    let world = World::new(kind).await;
    world.store_many("a", 600).await;
    let (id, token) = join(&world, json!({})).await;
    let caller = world.engine.sessions().authenticate(&token).await.unwrap();
    let can = world.engine.permit_across(&caller).unwrap();
    let csv = world
        .engine
        .exports()
        .events(&can, EventFilter::default())
        .await
        .unwrap();
    world
        .engine
        .users()
        .change(&world.can().await, id, from(json!({ "applications": [] })))
        .await
        .unwrap();
    let chunks = futures_util::StreamExt::collect::<Vec<_>>(csv.chunks).await;
    assert_eq!(chunks[2].as_ref().unwrap_err().code, Code::Forbidden);
}

async fn a_user_without_payloads_cannot_backfill(kind: Kind) {
    let world = World::new(kind).await;
    let id = world.add_endpoint().await;
    let caller = member(&world, json!({ "sees_payloads": false })).await;
    let can = world.engine.permit(&caller, Some("default")).await.unwrap();
    let backfill = from(json!({ "include": ["unsent"], "since": "2020-01-01T00:00:00Z" }));
    assert_eq!(
        world
            .engine
            .recoveries()
            .start(&can, id, backfill)
            .await
            .unwrap_err()
            .code,
        Code::Forbidden
    );
}
