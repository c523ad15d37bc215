//! The store as a whole: opening, moving and re-encrypting it.

use hookpost_engine::{Config, MasterKey, StoreError};

use crate::prelude::*;

on_both_stores!(
    processes_that_start_together_migrate_once,
    a_store_from_a_newer_release_is_refused,
    an_interrupted_rewrap_is_finished_by_the_next,
);

async fn processes_that_start_together_migrate_once(kind: Kind) {
    let (store, clock) = (
        Store::new(kind).await,
        hookpost_engine::ManualClock::starting_at(Timestamp::default()),
    );
    let opened =
        futures_util::future::join_all((0..4).map(|_| World::open(&store, &clock, &|_| {}))).await;
    assert_eq!(
        opened
            .into_iter()
            .filter_map(|opened| Some(opened.err()?.to_string()))
            .collect::<Vec<_>>(),
        [""; 0]
    );
    assert_eq!(store.count("applications").await, 2);
}

async fn a_store_from_a_newer_release_is_refused(kind: Kind) {
    let world = World::new(kind).await;
    let later = "INSERT INTO _sqlx_migrations SELECT 9999, 'later', installed_on, success, checksum, 0 FROM _sqlx_migrations LIMIT 1";
    world.store.sql(later).await;
    let refusal = World::open(&world.store, &world.clock, &|_| {}).await.err();
    assert!(
        matches!(refusal, Some(StoreError::TooNew(9999))),
        "{refusal:?}"
    );
}

async fn an_interrupted_rewrap_is_finished_by_the_next(kind: Kind) {
    let mut world = World::new(kind).await;
    let mut secrets = Vec::new();
    for _ in 0..250 {
        secrets.push(world.add_endpoint_with(json!({})).await.secret);
    }
    world.stop().await;
    let new_key = MasterKey::generate();
    let only_new = |config: &mut Config| config.master_key = new_key.expose().parse().ok();
    let both = |config: &mut Config| {
        config.previous_master_key = config.master_key.replace(new_key.expose().parse().unwrap())
    };
    let open =
        async |keys: &dyn Fn(&mut Config)| World::open(&world.store, &world.clock, keys).await;

    assert_eq!(open(&both).await.unwrap().rewrap_some().await.unwrap(), 200);
    assert!(
        open(&only_new).await.is_err() && open(&|_| {}).await.is_err(),
        "half-way, each key alone is refused"
    );
    let again = open(&both).await.unwrap();
    assert_eq!(
        (
            again.rewrap_some().await.unwrap(),
            again.rewrap_some().await.unwrap()
        ),
        (50, 0)
    );
    assert!(
        world
            .engine
            .monitoring()
            .check_ready()
            .await
            .unwrap_err()
            .detail
            .contains("master key")
    );

    let engine = open(&only_new).await.unwrap();
    (world.workers, world.engine) = (Some(engine.start()), engine);
    world.publish_many(1).await;
    let mut requests = world.receiver.requests();
    requests.sort_by(|one, other| {
        one.header("hookpost-delivery")
            .cmp(other.header("hookpost-delivery"))
    });
    assert_eq!(
        requests
            .iter()
            .zip(&secrets)
            .filter(|(request, secret)| request.is_standard_webhook_of(secret.expose()))
            .count(),
        250
    );
}

#[tokio::test]
async fn a_copy_finishes_its_retries_and_its_recovery_on_postgres() {
    let mut old = World::without_healing(Kind::Sqlite).await;
    let made = old.add_endpoint_with(json!({ "rate_limit": 1000.5 })).await;
    old.receiver.answer(500);
    old.publish_many(3).await;
    old.switch(made.webhook.id, false).await;
    old.publish_many(20).await;
    old.switch(made.webhook.id, true).await;
    old.receiver.answer(200);
    old.recover(made.webhook.id, json!({ "rate": 10 }))
        .await
        .unwrap();
    old.stop().await;
    assert_eq!(
        (old.count("pending").await, old.count("missed").await),
        (3, 10)
    );

    let target = Store::new(Kind::Postgres).await;
    let copy = async || {
        old.engine
            .copy_to(&target.url.parse().unwrap(), |_, _| {})
            .await
    };
    assert_eq!(copy().await.unwrap() as usize, old.store.dump().await.len());
    assert!(copy().await.is_err(), "the target is no longer empty");
    let new = World::on(target, old.engine.now(), |_| {}).await;
    new.advance(2 * MINUTE).await;

    assert_eq!(
        (new.count("delivered").await, old.receiver.count()),
        (23, 29)
    );
    assert!(
        old.receiver
            .requests()
            .iter()
            .all(|request| request.is_standard_webhook_of(made.secret.expose()))
    );
}
