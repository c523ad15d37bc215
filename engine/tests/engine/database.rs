//! The database's bad days.

use hookpost_engine::{Clock, Config, Engine, ManualClock, MasterKey, can};

use crate::prelude::*;

on_both_stores!(
    events_get_rising_ids_whatever_the_clocks_of_their_processes,
    rewrap_refuses_beside_a_server_that_lacks_the_new_key_but_not_after_its_crash,
    the_statements_of_an_older_process_fail,
);

fn an_event() -> serde_json::Value {
    json!({ "type": "order.paid", "data": {} })
}

async fn resumes_alone(world: &World) {
    eventually("it is ready", async || {
        world.engine.monitoring().check_ready().await.is_ok()
    })
    .await;
    world.try_to_publish("default", an_event()).await.unwrap();
    world.settle().await;
    assert_eq!(world.count("delivered").await, 2);
}

#[tokio::test]
async fn a_silent_link_is_noticed_and_left_behind() {
    let store = Store::new(Kind::Postgres).await;
    let link = Link::to(&store.url).await;
    let url = link.url.clone();
    let through_link = move |config: &mut Config| config.database = url.parse().unwrap();
    let world = World::on(store, Timestamp::default() + DAY, through_link).await;
    world.add_endpoint().await;
    world.publish().await;
    let publisher = world.can::<can::Publish>().await.into();

    link.silence();
    let refusal = world
        .engine
        .events()
        .publish(&publisher, from(an_event()))
        .await
        .unwrap_err();
    assert_eq!(refusal.status, 503);
    assert!(world.engine.monitoring().check_ready().await.is_err());

    link.set_cut(false);
    resumes_alone(&world).await;
}

#[tokio::test]
async fn a_stock_connection_pooler_works() {
    let store = Store::new(Kind::Postgres).await;
    let pooler = Pooler::before(&store.url, "session").await;
    let url = pooler.url.clone();
    let through_pooler = move |config: &mut Config| config.database = url.parse().unwrap();
    let world = World::on(store, Timestamp::default() + DAY, through_pooler).await;
    world.add_endpoint().await;
    world.publish().await;
    assert_eq!(world.count("delivered").await, 1);
    assert!(world.engine.monitoring().check_ready().await.is_ok());
}

#[tokio::test]
async fn a_read_only_database_is_not_ready_even_when_idle_and_is_dialled_again() {
    let world = World::new(Kind::Postgres).await;
    world.add_endpoint().await;
    world.publish().await;
    let publisher = world.can::<can::Publish>().await.into();
    let name = world
        .store
        .sql("SELECT current_database()::text")
        .await
        .remove(0);
    let alter = format!("SET transaction_read_only = off; ALTER DATABASE {name}");
    world
        .store
        .sql(&format!("{alter} SET default_transaction_read_only = on"))
        .await;
    let others =
        "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
    world
        .store
        .sql(&format!("SELECT pg_terminate_backend(pid)::text {others}"))
        .await;

    let cannot_write = async || {
        let refusal = world.engine.monitoring().check_ready().await.err();
        refusal.is_some_and(|refusal| refusal.detail.contains("log"))
    };
    eventually("it is not ready", cannot_write).await;
    let refusal = world
        .engine
        .events()
        .publish(&publisher, from(an_event()))
        .await;
    assert_eq!(refusal.unwrap_err().status, 503);

    // This holds for new connections only, as after a failover.
    world
        .store
        .sql(&format!("{alter} RESET default_transaction_read_only"))
        .await;
    resumes_alone(&world).await;
}

async fn latin1_database() -> Store {
    Store::made_with(
        Kind::Postgres,
        "ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0",
    )
    .await
}

#[tokio::test]
async fn a_new_store_needs_utf8() {
    let clock = ManualClock::starting_at(Timestamp::default());
    let refusal = World::open(&latin1_database().await, &clock, &|_| {})
        .await
        .err()
        .unwrap();
    assert!(refusal.to_string().contains("needs UTF-8"), "{refusal}");
}

#[tokio::test]
async fn text_that_an_older_database_cannot_hold_fails_only_its_own_publish() {
    let store = latin1_database().await;
    store
        .sql(include_str!("../fixtures/0.1.0/postgres.sql"))
        .await;
    store
        .sql("DELETE FROM endpoints; DELETE FROM attempts; DELETE FROM deliveries")
        .await;
    let world = World::on(store, "2026-01-05T11:00:00Z".parse().unwrap(), |_| {}).await;
    let answer = "HTTP/1.1 200 OK\r\nX-Greeting: Привет\r\nConnection: close\r\n\r\n";
    let (url, _) = raw_receiver(answer.as_bytes(), true).await;
    world.add_endpoint_with(json!({ "url": url })).await;

    let subjects = ["Ada", "Müller", "Привет", "Bob", "Eve"];
    let publish = |subject| {
        world.try_to_publish(
            "default",
            json!({ "type": "a", "subject": subject, "data": {} }),
        )
    };
    let answers = futures_util::future::join_all(subjects.map(publish)).await;
    let statuses = Vec::from_iter(
        answers
            .iter()
            .map(|answer| answer.as_ref().err().map(|problem| problem.status)),
    );
    assert_eq!(statuses, [None, None, Some(422), None, None]);
    world.settle().await;
    assert_eq!(world.count("delivered").await, 4);
}

async fn events_get_rising_ids_whatever_the_clocks_of_their_processes(kind: Kind) {
    let ahead = World::new(kind).await;
    let behind = ManualClock::starting_at(ahead.engine.now() - 10 * SECOND);
    let slow_clock = |config: &mut Config| config.clock = Clock::Manual(behind.clone());
    let behind: Engine = World::open(&ahead.store, &ahead.clock, &slow_clock)
        .await
        .unwrap();
    let _workers = behind.start();
    let publisher = ahead.can::<can::Publish>().await.into();
    let of_ada = || from(json!({ "type": "a", "subject": "ada", "data": {} }));

    let mut ids = Vec::new();
    for engine in [&behind, &ahead.engine, &behind, &ahead.engine] {
        ahead.clock.advance(SECOND);
        ids.push(
            engine
                .events()
                .publish(&publisher, of_ada())
                .await
                .unwrap()
                .id,
        );
    }
    ahead
        .engine
        .events()
        .erase(&ahead.can().await, &from(json!({ "subject": "ada" })))
        .await
        .unwrap();
    ids.push(
        behind
            .events()
            .publish(&publisher, of_ada())
            .await
            .unwrap()
            .id,
    );
    assert!(ids.is_sorted(), "{ids:?}");
}

async fn rewrap_refuses_beside_a_server_that_lacks_the_new_key_but_not_after_its_crash(kind: Kind) {
    let mut world = World::new(kind).await;
    world.add_endpoint().await;
    world.settle().await;
    let new_key = MasterKey::generate();
    let both = |config: &mut Config| {
        config.previous_master_key = config.master_key.replace(new_key.expose().parse().unwrap());
    };
    let command = World::open(&world.store, &world.clock, &both)
        .await
        .unwrap();

    let refusal = command.rewrap_some().await.unwrap_err();
    assert!(
        refusal.to_string().contains("a running server"),
        "{refusal}"
    );
    world.workers = None;
    assert_eq!(command.rewrap_some().await.unwrap(), 1);
}

/// The first release begins each round, each audited change and its readiness check with one of
/// these columns.
async fn the_statements_of_an_older_process_fail(kind: Kind) {
    let world = World::new(kind).await;
    for (table, column) in [
        ("instance", "version"),
        ("audit", "target"),
        ("instance", "master_key_id"),
    ] {
        let columns = match kind {
            Kind::Sqlite => format!("SELECT name FROM pragma_table_info('{table}')"),
            Kind::Postgres => format!(
                "SELECT column_name::text FROM information_schema.columns WHERE table_name = '{table}'"
            ),
        };
        let columns = world.store.sql(&columns).await;
        assert!(columns.contains(&"id".into()) && !columns.contains(&column.into()));
    }
}

#[tokio::test]
async fn a_new_sqlite_store_gives_expired_events_room_back() {
    let world = World::new(Kind::Sqlite).await;
    let large = NewEvent::new("a", json!({ "text": "x".repeat(1_000_000) }).into());
    for _ in 0..6 {
        world.store_events(vec![large.clone(); 8]).await;
    }
    let size = "SELECT CAST(page_count * page_size / 1000000 AS TEXT) FROM pragma_page_count, pragma_page_size";
    let megabytes = async || world.store.sql(size).await[0].parse::<u32>().unwrap();
    assert!(megabytes().await >= 48);
    world.advance(31 * DAY).await;
    assert!(megabytes().await <= 18);
}

/// The database's clock is shadowed by one that is an hour behind.
#[tokio::test]
async fn on_postgres_time_is_the_databases() {
    let store = Store::new(Kind::Postgres).await;
    store
        .sql(
            "CREATE FUNCTION clock_timestamp() RETURNS timestamptz
                RETURN pg_catalog.clock_timestamp() - interval '1 hour';
            DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET search_path = public, pg_catalog', current_database()); END $$",
        )
        .await;
    let world = World::on(store, Timestamp::default(), |config| {
        config.clock = Default::default()
    })
    .await;
    let event = world.store_many("a", 1).await.remove(0);

    let behind = hookpost_engine::Clock::default()
        .now()
        .since(event.created_at);
    assert!(
        (HOUR - SECOND..HOUR + PATIENCE).contains(&behind),
        "{behind:?}"
    );
    assert!(world.engine.config().clock.skew() > 3599.0);
}
