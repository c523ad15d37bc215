//! Readers of the feed that wait for a first event.

use std::{
    fmt::Debug,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use futures_util::FutureExt;
use hookpost_engine::{Can, can};
use serde_json::Value;
use tokio::task::JoinHandle;
use tracing::field::Field;
use tracing_subscriber::{Layer, layer::Context, prelude::*};

use crate::{
    feed::{ids, page, publish, refusal},
    prelude::*,
};

on_both_stores!(
    a_wait_ends_with_the_first_event_of_its_type,
    a_wait_ends_empty_at_its_deadline_or_at_a_shutdown,
    an_application_may_have_20_readers_waiting,
    a_key_that_is_revoked_or_expires_during_the_wait_gets_nothing,
    a_thousand_idle_readers_share_a_few_queries,
);

type Waiting = JoinHandle<Result<FeedPage>>;

async fn wait_as(world: &World, can: Can<can::Read>, query: Value) -> Waiting {
    let engine = world.engine.clone();
    let mut reading = Box::pin(async move { engine.feed().read(&can, &from(query)).await });
    // Its first poll takes its place and fixes its deadline.
    assert!((&mut reading).now_or_never().is_none());
    let waiting = tokio::spawn(reading);
    // A later read lets its own end, so that what follows has to wake it.
    page(world, json!({})).await;
    waiting
}

async fn wait_in(world: &World, application: &str) -> Waiting {
    wait_as(
        world,
        world.can_in(application).await,
        json!({ "wait": 30 }),
    )
    .await
}

async fn outcome(waiting: Waiting) -> Result<Vec<EventId>> {
    let answer = tokio::time::timeout(PATIENCE, waiting).await;
    answer.unwrap().unwrap().map(|page| ids(&page))
}

async fn add_application(world: &World, name: &str) {
    let new = from(json!({ "name": name, "client_id": name }));
    world
        .engine
        .applications()
        .create(&world.can().await, new)
        .await
        .unwrap();
}

async fn a_wait_ends_with_the_first_event_of_its_type(kind: Kind) {
    let world = World::new(kind).await;
    let for_any = wait_in(&world, "default").await;
    let query = json!({ "wait": 30, "type": "orders/*" });
    let for_orders = wait_as(&world, world.can().await, query).await;

    let other = publish(&world, "repo:push").await;
    assert_eq!(outcome(for_any).await.unwrap(), [other]);
    let order = publish(&world, "orders/create").await;
    assert_eq!(outcome(for_orders).await.unwrap(), [order]);
}

#[tokio::test]
async fn a_wait_ends_with_an_event_of_another_process() {
    let world = World::new(Kind::Postgres).await;
    let twin = world.twin().await;
    let waiting = wait_in(&world, "default").await;
    let event = publish(&twin, "a").await;
    eventually("the wait ends", async || {
        world.clock.advance(100 * MILLISECOND);
        waiting.is_finished()
    })
    .await;
    assert_eq!(outcome(waiting).await.unwrap(), [event]);
}

async fn a_wait_ends_empty_at_its_deadline_or_at_a_shutdown(kind: Kind) {
    let world = World::new(kind).await;
    let short = wait_as(&world, world.can().await, json!({ "wait": 1.5 })).await;
    let long = wait_in(&world, "default").await;
    world.advance(1499 * MILLISECOND).await;
    assert!(!short.is_finished());
    world.advance(MILLISECOND).await;
    assert_eq!(outcome(short).await.unwrap(), []);

    assert!(!long.is_finished());
    world.workers.as_ref().unwrap().dismiss_readers();
    assert_eq!(outcome(long).await.unwrap(), []);
}

async fn an_application_may_have_20_readers_waiting(kind: Kind) {
    let world = World::new(kind).await;
    add_application(&world, "acme").await;
    let earlier = publish(&world, "earlier").await;
    let query = json!({ "wait": 30, "type": "later" });
    let another = async || wait_as(&world, world.can().await, query.clone()).await;
    let mut seated = Vec::new();
    for _ in 0..20 {
        seated.push(another().await);
    }
    let refused = refusal(&world, query.clone()).await;
    assert_eq!((refused.code, refused.status), (Code::RateLimited, 429));

    // Neither another application's reader nor one that need not wait is refused.
    let foreign = wait_in(&world, "acme").await;
    assert_eq!(ids(&page(&world, json!({ "wait": 30 })).await), [earlier]);

    // One that hangs up leaves its place.
    let leaving = seated.pop().unwrap();
    leaving.abort();
    assert!(leaving.await.unwrap_err().is_cancelled());
    seated.push(another().await);
    let later = publish(&world, "later").await;
    for waiting in seated {
        assert_eq!(outcome(waiting).await.unwrap(), [later]);
    }
    assert!(!foreign.is_finished());
}

async fn a_key_that_is_revoked_or_expires_during_the_wait_gets_nothing(kind: Kind) {
    let world = World::new(kind).await;
    let engine = &world.engine;
    let admin = world.can().await;
    let wait_with_key = async |life: Duration| {
        let expires_at = engine.now() + life;
        let new = json!({ "name": "Reader", "scope": "read", "application": "default", "expires_at": expires_at });
        let made = engine.keys().create(&admin, from(new)).await.unwrap();
        let caller = engine.keys().authenticate(&made.secret).await.unwrap();
        let can = engine.permit(&caller, None).await.unwrap();
        (
            made.key.id,
            wait_as(&world, can, json!({ "wait": 30 })).await,
        )
    };
    let (_, live) = wait_with_key(DAY).await;
    let (_, expired) = wait_with_key(SECOND).await;
    let (key, revoked) = wait_with_key(DAY).await;
    engine.keys().revoke(&admin, key).await.unwrap();
    world.advance(SECOND).await;

    let event = publish(&world, "a").await;
    assert_eq!(outcome(live).await.unwrap(), [event]);
    for waiting in [expired, revoked] {
        assert_eq!(
            outcome(waiting).await.unwrap_err().code,
            Code::Unauthenticated
        );
    }
}

/// Counts the statements that read events.
#[derive(Clone, Default)]
struct Reads(Arc<AtomicUsize>);

impl<S: tracing::Subscriber> Layer<S> for Reads {
    fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
        event.record(&mut |field: &Field, value: &dyn Debug| {
            if field.name() == "statement" && format!("{value:?}").contains("FROM events e") {
                self.0.fetch_add(1, SeqCst);
            }
        });
    }
}

async fn a_thousand_idle_readers_share_a_few_queries(kind: Kind) {
    const SECONDS: usize = 4;
    let world = World::new(kind).await;
    let reads = Reads::default();
    let _counting = tracing_subscriber::registry()
        .with(reads.clone())
        .set_default();
    let mut readers = Vec::new();
    for name in (0..1000).map(|number| format!("customer-{number}")) {
        add_application(&world, &name).await;
        readers.push(wait_in(&world, &name).await);
    }
    assert!(reads.0.swap(0, SeqCst) >= 1000);

    for _ in 0..SECONDS * 10 {
        world.clock.advance(100 * MILLISECOND);
        // Whatever the clock has woken runs meanwhile.
        world.store.count("instance").await;
    }
    let while_idle = reads.0.swap(0, SeqCst);
    assert!(while_idle <= 3 * SECONDS, "{while_idle} queries");

    let event = json!({ "type": "a", "data": {} });
    let event = world.try_to_publish("customer-999", event).await.unwrap();
    assert_eq!(outcome(readers.pop().unwrap()).await.unwrap(), [event.id]);
    assert!(reads.0.load(SeqCst) < 10);
    assert!(!readers.iter().any(JoinHandle::is_finished));
}
