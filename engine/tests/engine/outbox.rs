//! The outbox, in a PostgreSQL database of the publisher's own.

use hookpost_engine::{Config, OUTBOX_SCHEMA};

use crate::prelude::*;

on_both_stores!(
    committed_rows_become_events_in_order_and_a_slow_transaction_is_not_skipped,
    each_bad_row_gets_its_reason_and_holds_up_nothing,
    a_row_that_was_published_but_not_deleted_stays_one_event,
    its_database_being_away_stops_nothing_else,
);

const INSERT: &str = "INSERT INTO hookpost_outbox";

async fn draining(kind: Kind, url: &str) -> World {
    let url = url.to_owned();
    World::configured(kind, move |config: &mut Config| {
        config.outbox = url.parse().ok()
    })
    .await
}

async fn with_outbox(kind: Kind) -> (World, Store) {
    let shop = Store::new(Kind::Postgres).await;
    shop.sql(OUTBOX_SCHEMA).await;
    (draining(kind, &shop.url).await, shop)
}

/// Oldest first.
async fn subjects(world: &World) -> Vec<String> {
    world
        .store
        .sql("SELECT subject FROM events ORDER BY id")
        .await
}

async fn status(world: &World) -> OutboxStatus {
    world
        .engine
        .monitoring()
        .outbox_status(&world.can().await)
        .unwrap()
}

async fn committed_rows_become_events_in_order_and_a_slow_transaction_is_not_skipped(kind: Kind) {
    let (world, shop) = with_outbox(kind).await;
    world.add_customer("acme", &world.receiver.url).await;
    let slow = format!(
        r#"{INSERT} (application, type, subject, channels, data) VALUES (' acme ', 'a', 'slow', '{{eu}}', ' {{"b": 1.10}}')"#
    );
    let slow = shop.leave_open(&slow).await;
    drop(
        shop.leave_open(&format!(
            "{INSERT} (type, subject, data) VALUES ('a', 'undone', '{{}}')"
        ))
        .await,
    );
    shop.sql(&format!(
        "{INSERT} (type, subject, data) SELECT 'a', n, '{{}}' FROM generate_series(1, 1500) n"
    ))
    .await;
    world.settle().await;
    commit(slow).await;
    world.settle().await;

    let expected = Vec::from_iter((1..=1500).map(|n| n.to_string()).chain(["slow".into()]));
    assert_eq!(subjects(&world).await, expected);
    assert!(
        world.receiver.requests()[0]
            .body
            .ends_with(br#""data":{"b": 1.10}}"#)
    );
    assert_eq!(shop.count("hookpost_outbox").await, 0);
}

async fn each_bad_row_gets_its_reason_and_holds_up_nothing(kind: Kind) {
    let (world, shop) = with_outbox(kind).await;
    let cases = [
        ("'default', 'a', NULL, 'k', '{}'", None),
        ("'late', 'a', NULL, NULL, '{}'", Some("No application")),
        ("'system', 'a', NULL, NULL, '{}'", Some("alerts")),
        (
            "'app_0000000000099', 'a', NULL, NULL, '{}'",
            Some("No application"),
        ),
        ("'default', 'not a type', NULL, NULL, '{}'", Some("type:")),
        ("'default', 'a', NULL, NULL, '[]'", Some("object")),
        (
            "'default', 'a', NULL, NULL, json_build_object('a', repeat('x', 5000000))",
            Some("1 MiB"),
        ),
        (
            "'default', 'a', '{{a},{NULL}}', NULL, '{}'",
            Some("channels:"),
        ),
        ("'default', 'a', NULL, repeat('k', 5000), '{}'", Some("255")),
        ("'default', 'other', NULL, 'k', '{}'", Some("another type")),
        ("'default', 'a', NULL, 'k', '{}'", None),
        ("'APP_0000000000001', 'a', NULL, NULL, '{}'", None),
    ];
    let values =
        Vec::from_iter(cases.map(|(values, _)| format!("('s', 'infinity', {values})"))).join(", ");
    shop.sql(&format!("{INSERT} (subject, created_at, application, type, channels, idempotency_key, data) VALUES {values}")).await;
    world.settle().await;

    let errors = shop
        .sql("SELECT error FROM hookpost_outbox ORDER BY id")
        .await;
    let expected = Vec::from_iter(cases.iter().filter_map(|(_, words)| *words));
    assert_eq!(errors.len(), expected.len(), "{errors:?}");
    for (error, words) in errors.iter().zip(expected) {
        assert!(error.contains(words), "{error}");
    }
    assert_eq!(subjects(&world).await.len(), 2);
    let status = status(&world).await;
    assert_eq!(
        (status.bad_rows, status.first_bad_rows[0].id, status.fault),
        (9, 2, None)
    );

    world.add_customer("late", &world.receiver.url).await;
    shop.sql("UPDATE hookpost_outbox SET error = NULL").await;
    world.settle().await;
    assert_eq!(
        (world.receiver.count(), shop.count("hookpost_outbox").await),
        (1, 8)
    );
}

async fn a_row_that_was_published_but_not_deleted_stays_one_event(kind: Kind) {
    let (mut world, shop) = with_outbox(kind).await;
    shop.sql(&format!(
        "{INSERT} (type, subject, data) VALUES ('a', 'once', '{{}}')"
    ))
    .await;
    let blocker = shop.block_writes_to("hookpost_outbox").await;
    world.settle().await;
    assert_eq!(
        (
            subjects(&world).await.len(),
            shop.count("hookpost_outbox").await
        ),
        (1, 1)
    );

    world.crash_and_restart().await;
    commit(blocker).await;
    world.settle().await;
    assert_eq!(
        (
            subjects(&world).await.len(),
            shop.count("hookpost_outbox").await
        ),
        (1, 0)
    );
}

async fn its_database_being_away_stops_nothing_else(kind: Kind) {
    let shop = Store::new(Kind::Postgres).await;
    let link = Link::to(&shop.url).await;
    link.set_cut(true);
    let world = draining(kind, &link.url).await;
    world.add_endpoint().await;
    world.publish().await;
    assert!(world.engine.monitoring().check_ready().await.is_ok());
    assert!(status(&world).await.fault.unwrap().contains("out of reach"));

    link.set_cut(false);
    world.settle().await;
    assert!(
        status(&world)
            .await
            .fault
            .unwrap()
            .contains("outbox schema")
    );
    shop.sql(&format!(
        "{OUTBOX_SCHEMA} {INSERT} (type, data) VALUES ('a', '{{}}')"
    ))
    .await;
    world.settle().await;
    assert_eq!(
        (status(&world).await.fault, world.receiver.count()),
        (None, 2)
    );
}

#[tokio::test]
async fn two_processes_keep_the_order_and_double_nothing() {
    let (world, shop) = with_outbox(Kind::Postgres).await;
    let twin = world.twin().await;
    shop.sql(&format!(
        "{INSERT} (type, subject, data) SELECT 'a', n, '{{}}' FROM generate_series(1, 4000) n"
    ))
    .await;
    tokio::join!(world.settle(), twin.settle());
    eventually("it is empty", async || {
        shop.count("hookpost_outbox").await == 0
    })
    .await;
    assert_eq!(
        subjects(&world).await,
        Vec::from_iter((1..=4000).map(|n| n.to_string()))
    );
}

#[tokio::test]
async fn it_drains_through_a_pooler_in_transaction_mode_and_leaves_no_setting_behind() {
    let shop = Store::new(Kind::Postgres).await;
    shop.sql(&format!(
        "{OUTBOX_SCHEMA} {INSERT} (type, subject, data) VALUES ('a', 'pooled', '{{}}')"
    ))
    .await;
    let pooler = Pooler::before(&shop.url, "transaction").await;
    let world = draining(Kind::Sqlite, &pooler.url).await;
    world.settle().await;
    assert_eq!(subjects(&world).await, ["pooled"]);

    let mut through_the_pooler = Store::new(Kind::Postgres).await;
    through_the_pooler.url = pooler.url.clone();
    let changed = "SELECT name FROM pg_settings WHERE source = 'session' AND setting <> reset_val \
        AND name NOT IN ('application_name', 'TimeZone', 'DateStyle')";
    assert_eq!(through_the_pooler.sql(changed).await, [""; 0]);
    let refusal = World::open(&through_the_pooler, &world.clock, &|_| {})
        .await
        .err()
        .unwrap();
    assert!(
        format!("{refusal:?}").contains("transaction mode"),
        "{refusal:?}"
    );
}

#[tokio::test]
async fn rows_that_row_security_hides_are_a_fault_and_strangers_cannot_insert() {
    let shop = Store::new(Kind::Postgres).await;
    shop.sql(&format!(
        "CREATE ROLE anon; CREATE ROLE drainer LOGIN; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO anon, PUBLIC;
        {OUTBOX_SCHEMA} {INSERT} (type, data) VALUES ('a', '{{}}');
        GRANT ALL ON hookpost_outbox TO drainer; ALTER TABLE hookpost_outbox ENABLE ROW LEVEL SECURITY"
    ))
    .await;
    let may_insert = "SELECT has_table_privilege('anon', 'hookpost_outbox', 'INSERT')::text";
    assert_eq!(shop.sql(may_insert).await, ["false"]);

    let world = draining(Kind::Sqlite, &format!("{}?user=drainer", shop.url)).await;
    world.settle().await;
    assert!(status(&world).await.fault.unwrap().contains("Row security"));
    shop.sql("DROP OWNED BY anon, drainer; DROP ROLE anon, drainer")
        .await;
}
