//! With a database that is slow to answer, several rounds are under way at once.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use hookpost_engine::can;

use crate::prelude::*;

const APPLICATIONS: usize = 8;
const SUBJECTS: usize = 12;
const LINES: usize = APPLICATIONS * SUBJECTS;
/// Overlapping begins only once a few dozen rounds have all been slow.
const MOST_WAVES: usize = 100;

/// Slows every round, and notes how many sessions hold or await an application's lock meanwhile.
const SLOW_AND_WATCHED: &str = "
    CREATE TABLE holders (sessions bigint);
    CREATE FUNCTION watch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        PERFORM pg_sleep(0.01);
        INSERT INTO holders SELECT count(DISTINCT pid) FROM pg_locks WHERE locktype = 'advisory' AND classid::bigint < 1 << 30
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database());
        RETURN NULL;
    END $$;
    CREATE TRIGGER watching AFTER INSERT ON tallies EXECUTE FUNCTION watch()";

/// One event for each line, all at once.
async fn publish_wave(world: &World, wave: usize) -> Vec<Result<Event>> {
    let mut publishers = Vec::new();
    for number in 0..APPLICATIONS {
        publishers.push(
            world
                .can_in::<can::Publish>(&format!("shop{number}"))
                .await
                .into(),
        );
    }
    let publish = async |line: usize| {
        let event = json!({ "type": "a", "subject": line.to_string(), "data": { "line": line, "wave": wave } });
        let publisher = &publishers[line / SUBJECTS];
        world.engine.events().publish(publisher, from(event)).await
    };
    join_all((0..LINES).map(publish)).await
}

/// Publishes to ordered endpoints until two rounds have overlapped, and gives the number of waves.
async fn make_rounds_overlap(world: &World) -> usize {
    for name in (0..APPLICATIONS).map(|number| format!("shop{number}")) {
        let id = world.add_customer(&name, &world.receiver.url).await;
        let ordered = from(json!({ "ordered": true }));
        world
            .engine
            .endpoints()
            .change(&world.can_in(&name).await, id, ordered)
            .await
            .unwrap();
    }
    world.store.sql(SLOW_AND_WATCHED).await;
    for wave in 0..MOST_WAVES {
        assert!(publish_wave(world, wave).await.iter().all(Result::is_ok));
        if world.store.count("holders WHERE sessions > 1").await > 0 {
            world.settle().await;
            return wave + 1;
        }
    }
    panic!("no two rounds have overlapped");
}

#[tokio::test]
async fn every_event_still_arrives_once_and_in_order() {
    let world = World::new(Kind::Postgres).await;
    let waves = make_rounds_overlap(&world).await;

    let mut arrived = BTreeMap::<usize, Vec<usize>>::new();
    for request in world.receiver.requests() {
        let data = &request.json()["data"];
        arrived
            .entry(from(data["line"].clone()))
            .or_default()
            .push(from(data["wave"].clone()));
    }
    assert_eq!(
        Vec::from_iter(arrived.into_values()),
        vec![Vec::from_iter(0..waves); LINES]
    );
}

#[tokio::test]
async fn an_outage_answers_the_publishers_of_every_round_and_loses_no_outcome() {
    let store = Store::new(Kind::Postgres).await;
    let link = Link::to(&store.url).await;
    let url = link.url.clone();
    let world = World::on(
        store,
        "2026-01-05T09:00:00Z".parse().unwrap(),
        move |config| config.database = url.parse().unwrap(),
    )
    .await;
    let waves = make_rounds_overlap(&world).await;
    world.receiver.answer(Answer::held(200));
    publish_wave(&world, waves).await;
    world.receiver.wait_for((waves + 1) * LINES).await;

    let blocker = world.store.block_writes_to("events").await;
    let cut = async {
        let waiting =
            "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
        eventually("a round waits", async || {
            world.store.count(waiting).await > 0
        })
        .await;
        link.set_cut(true);
        world.receiver.answer(200);
        world.receiver.release();
    };
    let (answers, ()) = tokio::time::timeout(PATIENCE, async {
        tokio::join!(publish_wave(&world, waves + 1), cut)
    })
    .await
    .unwrap();
    assert!(
        answers
            .into_iter()
            .all(|answer| answer.unwrap_err().status == 503)
    );

    drop(blocker);
    link.set_cut(false);
    eventually("every outcome is recorded", async || {
        world.store.count("queue").await == 0
    })
    .await;
    assert_eq!(world.receiver.count(), (waves + 1) * LINES);
}
