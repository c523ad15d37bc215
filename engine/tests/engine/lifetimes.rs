//! How long lenient keys, kept answers and portal access last.

use hookpost_engine::{Caller, Work, can};

use crate::prelude::*;

on_both_stores!(
    a_lenient_key_stands_for_its_first_event_only_for_a_while,
    a_kept_answer_expires_and_so_does_the_claim_of_a_dead_request,
    portal_access_ends_at_its_expiry
);

async fn a_lenient_key_stands_for_its_first_event_only_for_a_while(kind: Kind) {
    let world = World::new(kind).await;
    let publisher = world.can::<can::Publish>().await.into();
    let publish = async |n: u8| {
        let event = from(json!({ "type": "a", "idempotency_key": "k", "data": { "n": n } }));
        let (event, _) = world
            .engine
            .events()
            .publish_with_expiring_key(&publisher, event, HOUR)
            .await
            .unwrap();
        event.id
    };
    let first = publish(1).await;
    world.advance(HOUR - SECOND).await;
    assert_eq!([publish(1).await, publish(2).await], [first; 2]);

    let mut ids = vec![first];
    for n in [1, 2] {
        world.advance(HOUR).await;
        ids.extend([publish(n).await, publish(3).await]);
    }
    ids.dedup();
    assert_eq!((ids.len(), world.store.count("events").await), (3, 3));
}

async fn a_kept_answer_expires_and_so_does_the_claim_of_a_dead_request(kind: Kind) {
    let world = World::new(kind).await;
    let (caller, request) = (Caller::command(), Secret::from("a request"));
    let answer = async |fresh: u8| {
        let work = async |_| Ok::<_, ()>(vec![fresh]);
        world
            .engine
            .once(&caller, once_within(HOUR, &request), work)
            .await
            .unwrap()
            .unwrap()[0]
    };
    assert_eq!([answer(1).await, answer(2).await], [1, 1]);
    world.advance(HOUR + SECOND).await;
    assert_eq!(world.store.count("answers").await, 0);

    let (begun, has_begun) = tokio::sync::oneshot::channel();
    let dying = world
        .engine
        .once::<(), _>(&caller, once_within(HOUR, &request), async |work| {
            begun.send(work).ok();
            std::future::pending().await
        });
    let Ok(Work::ToDo(first_claim)) = (tokio::select! {
        _ = dying => unreachable!(),
        work = has_begun => work,
    }) else {
        panic!("it was not given the work");
    };
    world.clock.advance(2 * MINUTE);
    let create = async |claim| {
        let can = world
            .engine
            .permit(&caller.clone().working_on(Some(claim)), None)
            .await?;
        world
            .engine
            .applications()
            .create(&can, from(json!({ "name": "Acme" })))
            .await
    };
    let taking_over =
        world.engine.once(
            &caller,
            once_within(HOUR, &request),
            async |work| match work {
                Work::ToDo(claim) => create(claim).await.map(|_| vec![3]),
                Work::Done(_) => panic!("nothing was done yet"),
            },
        );
    assert_eq!(taking_over.await, Ok(Ok(vec![3])));
    // Had the first only been slow, it could no longer commit.
    assert_eq!(create(first_claim).await.unwrap_err().status, 503);
    assert_eq!(
        (
            answer(4).await,
            world.store.count("applications WHERE name = 'Acme'").await
        ),
        (3, 1)
    );
}

async fn portal_access_ends_at_its_expiry(kind: Kind) {
    let world = World::new(kind).await;
    let engine = &world.engine;
    for (seconds, of_visit, of_token) in [
        (None, 12 * HOUR, 12 * HOUR),
        (Some(3600.0), HOUR, HOUR),
        (Some(86_400.0), 12 * HOUR, DAY),
    ] {
        let asked = engine
            .portal()
            .create_access(
                &world.can().await,
                NewPortalLink::default(),
                seconds.map(Number),
            )
            .await;
        let (link, token) = asked.unwrap();
        let visit = engine
            .portal()
            .enter(&link.url.expose().rsplit('/').next().unwrap().into())
            .await;
        assert_eq!(visit.unwrap().lifetime, of_visit);
        world.advance(of_token - SECOND).await;
        assert!(engine.portal().authenticate_token(&token).await.is_ok());
        world.advance(SECOND).await;
        assert!(engine.portal().authenticate_token(&token).await.is_err());
    }
}
