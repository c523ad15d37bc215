//! No statement reads a busy table from end to end, even if it was planned while the table was empty.

use std::{
    collections::BTreeSet,
    fmt::Debug,
    sync::{Arc, Mutex},
};

use hookpost_engine::Window;
use tracing::field::Field;
use tracing_subscriber::{Layer, layer::Context, prelude::*};

use crate::prelude::*;

const BUSY_TABLES: [&str; 4] = ["events", "deliveries", "attempts", "queue"];
const ROWS: i64 = 100_000;

/// A little of everything that the dispatcher, the chores and the lists do.
async fn exercise(world: &World, name: &str) {
    let endpoint = world
        .add_endpoint_with(json!({ "events": [name], "max_in_flight": 2 }))
        .await
        .webhook
        .id;
    let limits = json!({ "deliveries_per_month": 1_000_000, "deliveries_per_second": 1000, "retention_seconds": 86_400_000 });
    world.set_limits(limits).await;
    let publish = async |key: &str| {
        let event = json!({ "type": name, "subject": name, "idempotency_key": format!("{name}{key}"), "data": {} });
        world.try_to_publish("default", event).await.unwrap()
    };
    world.receiver.answer(500);
    let event = publish("a").await;
    world.store_many(name, 5).await;
    world.settle().await;
    world.switch(endpoint, false).await;
    publish("b").await;
    world.receiver.answer(200);
    world.switch(endpoint, true).await;
    assert_eq!(world.recover(endpoint, json!({})).await.unwrap(), 1);

    world.change(endpoint, json!({ "ordered": true })).await;
    world.receiver.answer(500);
    let stuck = publish("c").await;
    publish("d").await;
    world.settle().await;
    world.receiver.answer(200);
    let stuck = world.deliveries(json!({ "q": stuck.id })).await[0].id;
    world
        .engine
        .deliveries()
        .abandon(&world.can().await, stuck)
        .await
        .unwrap();
    world.settle().await;

    let engine = &world.engine;
    let can = world.can().await;
    let delivery = engine
        .events()
        .get(&can, event.id)
        .await
        .unwrap()
        .deliveries[0]
        .id;
    world.replay(delivery, true).await.unwrap();
    engine.deliveries().story(&can, delivery).await.unwrap();
    engine.events().story(&can, event.id).await.unwrap();
    engine.endpoints().board(&can, 1).await.unwrap();
    engine
        .stats()
        .overview(&can, &from(json!({ "since": engine.now() - DAY })))
        .await
        .unwrap();
    engine
        .monitoring()
        .gauges(&world.can().await)
        .await
        .unwrap();
    let at_the_end = from(json!({ "cursor": "now" }));
    engine.feed().read(&can, &at_the_end).await.unwrap();
    engine.feed().read(&can, &from(json!({}))).await.unwrap();
    let page = Paging::default();
    for filter in [
        json!({}),
        json!({ "subject": name }),
        json!({ "q": "absent" }),
        json!({ "type": "absent" }),
    ] {
        engine
            .events()
            .list(&can, &from(filter.clone()), &page)
            .await
            .unwrap();
        engine
            .deliveries()
            .list(&can, &from(filter), &page)
            .await
            .unwrap();
    }
    for filter in [
        json!({ "webhook_id": endpoint }),
        json!({ "status": "missed" }),
        json!({ "response_code": "4xx" }),
        json!({ "error": "timeout" }),
    ] {
        engine
            .deliveries()
            .list(&can, &from(filter), &page)
            .await
            .unwrap();
    }
    read_by_windows(world, endpoint, name).await;
    let across = engine
        .permit_across(&hookpost_engine::Caller::command())
        .unwrap();
    for filter in [
        json!({}),
        json!({ "subject": name }),
        json!({ "q": "absent" }),
    ] {
        engine
            .events()
            .list(&across, &from(filter.clone()), &page)
            .await
            .unwrap();
        engine
            .deliveries()
            .list(&across, &from(filter), &page)
            .await
            .unwrap();
    }
    engine.find(&across, name).await.unwrap();
    let again = json!({ "include": ["delivered", "unsent"], "since": engine.now() - MINUTE, "dry_run": true });
    world.recover(endpoint, again).await.unwrap();
    engine
        .events()
        .erase(
            &world.can().await,
            &from(json!({ "subject": name, "keep_pending": true })),
        )
        .await
        .unwrap();
    engine
        .endpoints()
        .delete(&world.can().await, endpoint)
        .await
        .unwrap();
    world.advance(MINUTE).await;
}

async fn read_by_windows(world: &World, endpoint: EndpointId, name: &str) {
    let (engine, can) = (&world.engine, world.can().await);
    let named = NewEvent {
        alias: Some(name.into()),
        body_lasts: Some(SECOND),
        ..NewEvent::new(name, json!({}).into())
    };
    let event = world.store_events(vec![named]).await[0].id;
    world.settle().await;
    engine.events().named(&can, name).await.unwrap();
    engine.events().contents(&can, &[event]).await.unwrap();
    for is_ascending in [false, true] {
        let window = Window {
            beyond: Some(event.0),
            is_ascending,
            since: None,
            until: None,
            rows: 50,
        };
        engine.events_in(&can, window).await.unwrap();
        engine.deliveries_in(&can, endpoint, window).await.unwrap();
    }
    let delivery = engine.events().deliveries_of(&can, event).await.unwrap()[0].id;
    engine
        .deliveries()
        .attempt_headings(&can, &[delivery])
        .await
        .unwrap();
    engine
        .deliveries()
        .responses(&can, &[(delivery, 1)])
        .await
        .unwrap();
    engine
        .deliveries()
        .erase_response(&world.can().await, delivery, 1)
        .await
        .unwrap();
    engine
        .events()
        .erase_content(&world.can().await, event)
        .await
        .unwrap();
}

#[tokio::test]
async fn postgres_reads_a_small_part_of_large_tables() {
    let mut world = World::new(Kind::Postgres).await;
    let paused = world
        .add_endpoint_with(json!({ "active": false, "events": ["old"] }))
        .await
        .webhook
        .id
        .0;
    world.store.sql("ANALYZE").await;
    exercise(&world, "first").await;
    let first = first_id_at(world.engine.now() - HOUR);
    let ids = format!("generate_series({first}, {first} + {ROWS} - 1) AS id");
    let far_off = (world.engine.now() + DAY).millis();
    let fill = format!(
        "INSERT INTO events SELECT id, 1, 'old', 0, id, id, 'f', 1, 2, '{{}}' FROM {ids};
        INSERT INTO deliveries (id, application_id, endpoint_id, event_id, test) SELECT id, 1, {paused}, id, FALSE FROM {ids};
        INSERT INTO attempts SELECT id, 1, 'schedule', 0, 0, '' FROM {ids};
        INSERT INTO queue SELECT id, {paused}, id, 2, FALSE, 'pending', 1, 1, 'schedule', {far_off} FROM {ids};"
    );
    world.store.sql(&fill).await;
    exercise(&world, "second").await;
    // Statistics open other ways to go wrong, such as a scan for a value that they say is rare.
    world.store.sql("ANALYZE").await;
    exercise(&world, "third").await;

    // A session reports what it has read when it ends.
    world.stop().await;
    world.engine.close().await;
    let sessions =
        "pg_stat_activity WHERE datname = current_database() AND application_name = 'hookpost'";
    eventually("the sessions end", async || {
        world.store.count(sessions).await == 0
    })
    .await;
    for table in BUSY_TABLES {
        let read = format!(
            "SELECT (seq_tup_read + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relid = t.relid))::text
            FROM pg_stat_user_tables t WHERE relname = '{table}'"
        );
        let read: i64 = world.store.sql(&read).await[0].parse().unwrap();
        assert!(
            (1..ROWS / 2).contains(&read),
            "{read} rows of {table} were read"
        );
    }
}

#[derive(Clone, Default)]
struct Statements(Arc<Mutex<BTreeSet<String>>>);

impl<S: tracing::Subscriber> Layer<S> for Statements {
    fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
        event.record(&mut |field: &Field, value: &dyn Debug| {
            if field.name() == "statement" {
                self.0.lock().unwrap().insert(format!("{value:?}"));
            }
        });
    }
}

/// Without statistics, SQLite plans the same for any size.
#[tokio::test]
async fn sqlite_plans_no_scan_of_a_busy_table() {
    let statements = Statements::default();
    let _collecting = tracing_subscriber::registry()
        .with(statements.clone())
        .set_default();
    let world = World::new(Kind::Sqlite).await;
    // If a test on another thread was the first to log a statement, tracing has noted that nobody listens.
    tracing::callsite::rebuild_interest_cache();
    exercise(&world, "first").await;

    let statements = statements.0.lock().unwrap().clone();
    assert!(statements.len() > 50);
    for statement in statements
        .iter()
        .filter(|statement| !statement.starts_with("PRAGMA"))
    {
        // The dispatcher's own connection takes values by name, which sqlx does not.
        let statement = [":ceiling", ":id", ":lane", ":most"]
            .iter()
            .fold(statement.clone(), |text, name| text.replace(name, "?"));
        for step in world.store.plan_of(&statement).await {
            let scanned = step
                .strip_prefix("SCAN ")
                .and_then(|rest| rest.split(' ').next());
            let is_busy =
                |table: &str| BUSY_TABLES.contains(&table) || ["e", "d", "a", "q"].contains(&table);
            assert!(!scanned.is_some_and(is_busy), "{step} in {statement}");
        }
    }
}
