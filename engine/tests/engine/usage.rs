//! Usage, and lists as CSV.

use futures_util::{StreamExt, TryStreamExt};
use hookpost_engine::{Caller, Csv};
use serde_json::Value;

use crate::prelude::*;

on_both_stores!(
    usage_is_exact_at_once_and_never_shrinks,
    a_missed_delivery_counts_when_it_is_first_sent,
    pages_hold_each_application_and_period_once,
    the_roster_sorts_and_groups_by_health_volume_and_limits,
    an_early_end_alone_gives_the_month_that_it_ends,
    every_page_of_the_roster_has_the_same_total,
    an_export_has_the_fields_of_the_json_and_every_row,
    an_export_ends_when_its_key_is_revoked,
);

async fn rows(world: &World, filter: Value) -> Vec<Usage> {
    let (can, mut paging, mut rows) = (
        world.engine.permit_across(&Caller::command()).unwrap(),
        Paging::first(2),
        Vec::new(),
    );
    loop {
        let page = world
            .engine
            .usage()
            .list(&can, &from(filter.clone()), &paging)
            .await
            .unwrap();
        rows.extend(page.data);
        paging.cursor = page.next_cursor;
        if paging.cursor.is_none() {
            return rows;
        }
    }
}

async fn usage_is_exact_at_once_and_never_shrinks(kind: Kind) {
    let world = World::new(kind).await;
    let id = world.add_customer("acme", &world.receiver.url).await;
    let event = |key: &str| json!({ "type": "a", "subject": key, "idempotency_key": key, "data": { "é": 1 } });
    for key in ["one", "two", "two"] {
        world.try_to_publish("acme", event(key)).await.unwrap();
    }
    let first = &rows(&world, json!({})).await[0];
    assert_eq!(
        (
            &*first.period,
            first.counts.events,
            first.counts.deliveries,
            first.counts.bytes
        ),
        ("2026-01", 2, 2, 16)
    );

    let engine = &world.engine;
    engine
        .endpoints()
        .send_test(&world.can_in("acme").await, id, TestRequest::default())
        .await
        .unwrap();
    world.settle().await;
    engine
        .events()
        .erase(
            &world.can_in("acme").await,
            &from(json!({ "subject": "one" })),
        )
        .await
        .unwrap();
    engine
        .endpoints()
        .delete(&world.can_in("acme").await, id)
        .await
        .unwrap();
    engine
        .applications()
        .delete(&world.can().await, "acme")
        .await
        .unwrap();
    world.advance(399 * DAY).await;
    let ever = |period| json!({ "since": "2026-01-05T22:00:00-01:00", "period": period });
    for period in ["month", "day"] {
        let kept = rows(&world, ever(period)).await;
        assert_eq!(
            (&*kept[0].client_id, kept[0].counts),
            (
                "acme",
                UsageCounts {
                    attempts: 2,
                    ..first.counts
                }
            )
        );
    }
    assert_eq!(rows(&world, json!({})).await, []);
    world.advance(40 * DAY).await;
    assert_eq!(
        (
            world.store.count("usage").await,
            world.store.count("deleted_applications").await
        ),
        (0, 0)
    );
}

async fn a_missed_delivery_counts_when_it_is_first_sent(kind: Kind) {
    let world = World::new(kind).await;
    world.set_policy(json!({ "retry_waits": [] })).await;
    let id = world
        .add_endpoint_with(json!({ "active": false }))
        .await
        .webhook
        .id;
    let missed = world.publish().await.id;
    assert_eq!(world.used().await, [1, 0, 0]);
    world.switch(id, true).await;
    for (status, attempts) in [(500, 1), (200, 2), (200, 3)] {
        world.receiver.answer(status);
        world.replay(missed, true).await.unwrap();
        assert_eq!(world.used().await, [1, 1, attempts]);
    }
}

async fn pages_hold_each_application_and_period_once(kind: Kind) {
    let world = World::new(kind).await;
    let publish = async |name| {
        world
            .try_to_publish(name, json!({ "type": "a", "data": {} }))
            .await
            .unwrap()
    };
    for name in ["a", "b", "c"] {
        world.add_customer(name, &world.receiver.url).await;
        publish(name).await;
    }
    world.settle().await;
    world.advance(27 * DAY).await;
    publish("b").await;
    world.settle().await;
    // These two have yet to be folded.
    publish("a").await;
    publish("b").await;
    let listed = async |filter| {
        Vec::from_iter(
            rows(&world, filter)
                .await
                .into_iter()
                .map(|row| format!("{} {} {}", row.period, row.client_id, row.counts.events)),
        )
    };
    assert_eq!(
        listed(json!({})).await,
        [
            "2026-02 b 2",
            "2026-02 a 1",
            "2026-01 c 1",
            "2026-01 b 1",
            "2026-01 a 1"
        ]
    );
    let january = json!({ "period": "day", "until": "2026-02-01T00:00:00Z" });
    assert_eq!(
        listed(january).await,
        ["2026-01-05 c 1", "2026-01-05 b 1", "2026-01-05 a 1"]
    );
}

/// Its header, and how many rows follow.
async fn shape_of(csv: Result<Csv>) -> (Vec<String>, usize) {
    let bytes = csv
        .unwrap()
        .chunks
        .try_collect::<Vec<_>>()
        .await
        .unwrap()
        .concat();
    let mut reader = csv::Reader::from_reader(&*bytes);
    let mut header = Vec::from_iter(reader.headers().unwrap().iter().map(String::from));
    header.sort_unstable();
    (header, reader.records().map(Result::unwrap).count())
}

fn fields_of(row: Value) -> Vec<String> {
    let mut fields = Vec::from_iter(row.as_object().unwrap().keys().cloned());
    fields.sort_unstable();
    fields
}

async fn an_export_has_the_fields_of_the_json_and_every_row(kind: Kind) {
    let world = World::new(kind).await;
    world.add_endpoint_with(json!({ "active": false })).await;
    world.store_many("a", 1000).await;
    world.store_many("b", 300).await;
    let named = NewEvent {
        alias: Some("last".into()),
        subject: Some("a,\"b\"".into()),
        ..NewEvent::new("a", json!({}).into())
    };
    let event = world.store_events(vec![named]).await.remove(0);
    let (exports, can) = (world.engine.exports(), world.reading().await);

    let delivery = json!(world.deliveries(json!({ "q": event.id })).await[0]);
    let lost = from(json!({ "status": "Missed, abandoned", "type": "a" }));
    assert_eq!(
        shape_of(exports.deliveries(&can, lost).await).await,
        (fields_of(delivery), 1001)
    );
    assert_eq!(
        shape_of(exports.events(&can, EventFilter::default()).await).await,
        (fields_of(json!(event)), 1301)
    );
    assert_eq!(
        shape_of(exports.usage(&can, UsageFilter::default()).await).await,
        (fields_of(json!(rows(&world, json!({})).await[0])), 1)
    );
    let audit = world.audited(json!({})).await;
    assert_eq!(
        shape_of(
            exports
                .audit(world.can().await, AuditFilter::default())
                .await
        )
        .await,
        (fields_of(json!(audit[0])), 4)
    );
    assert_eq!(
        Vec::from_iter(audit.iter().map(|entry| &entry.action)),
        [
            "usage.exported",
            "events.exported",
            "deliveries.exported",
            "webhook.created"
        ]
    );
}

async fn an_export_ends_when_its_key_is_revoked(kind: Kind) {
    let world = World::new(kind).await;
    world.store_many("a", 300).await;
    let (engine, reader) = (&world.engine, world.key_holder("read", "*").await);
    let csv = engine
        .exports()
        .events(
            &engine.permit_across(&reader).unwrap(),
            EventFilter::default(),
        )
        .await
        .unwrap();
    let key = engine
        .keys()
        .list(&world.can().await, &Paging::default())
        .await
        .unwrap()
        .data[0]
        .id;
    engine.keys().revoke(&world.can().await, key).await.unwrap();
    assert_eq!(
        csv.chunks
            .collect::<Vec<_>>()
            .await
            .pop()
            .unwrap()
            .unwrap_err()
            .code,
        Code::Unauthenticated
    );
}

async fn the_roster_sorts_and_groups_by_health_volume_and_limits(kind: Kind) {
    use hookpost_model::views::{RosterGroup::*, RosterOrder::*, RosterQuery};

    let world = World::new(kind).await;
    let publish = async |name, count| {
        for _ in 0..count {
            let event = json!({ "type": "a", "data": {} });
            world.try_to_publish(name, event).await.unwrap();
        }
        world.settle().await;
    };
    for (name, quota) in [
        ("x-full", 2),
        ("x-busy", 10),
        ("x-sick", 50),
        ("x-idle", 50),
    ] {
        world.add_customer(name, &world.receiver.url).await;
        let plan =
            json!({ "limits": { "deliveries_per_month": quota }, "suspended": name == "x-idle" });
        world.change_application(name, plan).await;
    }
    publish("x-full", 2).await;
    publish("x-busy", 9).await;
    world.receiver.answer(500);
    publish("x-sick", 1).await;
    world.advance(MINUTE).await;

    let all = world.engine.permit_across(&Caller::command()).unwrap();
    for (group, order, expected) in [
        (None, Health, "x-full x-sick x-busy x-idle"),
        (None, Volume, "x-busy x-full x-sick x-idle"),
        (None, Name, "x-busy x-full x-idle x-sick"),
        (None, Newest, "x-idle x-sick x-busy x-full"),
        (Some(Troubled), Name, "x-full x-sick"),
        (Some(NearLimit), Name, "x-busy x-full"),
        (Some(Suspended), Name, "x-idle"),
    ] {
        let query = RosterQuery {
            q: Some("X-".into()),
            group,
            order,
            page: 1,
        };
        let roster = world.engine.usage().roster(&all, query).await.unwrap();
        let names = Vec::from_iter(
            roster
                .entries
                .iter()
                .map(|entry| &*entry.application.client_id),
        );
        assert_eq!(
            (&*names.join(" "), roster.total),
            (expected, names.len() as i64)
        );
        for entry in &roster.entries {
            let is_sick = entry.application.client_id == "x-sick";
            assert_eq!((entry.endpoints, entry.failing), (1, is_sick.into()));
        }
    }
}

async fn every_page_of_the_roster_has_the_same_total(kind: Kind) {
    use hookpost_model::views::{ROSTER_PAGE, RosterQuery};

    let world = World::new(kind).await;
    for number in 0..=ROSTER_PAGE {
        world
            .add_customer(&format!("x-{number}"), &world.receiver.url)
            .await;
    }
    let all = world.engine.permit_across(&Caller::command()).unwrap();
    for (page, shown) in [(1, ROSTER_PAGE), (2, 1), (3, 0)] {
        let query = RosterQuery {
            q: Some("x-".into()),
            page,
            ..Default::default()
        };
        let roster = world.engine.usage().roster(&all, query).await.unwrap();
        assert_eq!(
            (roster.entries.len() as i64, roster.total),
            (shown, ROSTER_PAGE + 1)
        );
    }
}

async fn an_early_end_alone_gives_the_month_that_it_ends(kind: Kind) {
    let world = World::new(kind).await;
    world.store_many("a", 2).await;
    world.advance(100 * DAY).await;
    let listed = rows(&world, json!({ "until": "2026-02-01T00:00:00Z" })).await;
    assert_eq!(
        (&*listed[0].period, listed[0].counts.events),
        ("2026-01", 2)
    );
}
