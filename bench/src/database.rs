//! What the database does for a flood, and what distance or an open snapshot make of that.

use std::{fs, time::Duration};

use anyhow::{Context, Result};
use hookpost_testkit::Kind;

use crate::{Subject, loads::Load, relay::Relay, sender::Sender, traffic::Traffic};

const EVENTS: usize = 30_000;
/// An idle session of PostgreSQL's reports what it has done within this long.
const STATISTICS_DELAY: Duration = Duration::from_secs(11);
/// Where the index of SQLite's log counts commits.
const COMMITS_OFFSET: usize = 8;

pub async fn trips(subject: &Subject) -> Result<()> {
    let one = Load::at_default_pace(Traffic::flood(EVENTS));
    let distances = match subject.kind {
        Kind::Sqlite => [Duration::ZERO].to_vec(),
        Kind::Postgres => [Duration::ZERO, Duration::from_millis(1)].to_vec(),
    };
    println!(
        "| Load | Each way | Deliveries a second | Round trips for 1,000 events | Fsyncs for 1,000 events |\n|---|---|---|---|---|"
    );
    for distance in distances {
        for (name, load) in [
            ("One endpoint", one),
            ("1,000 applications", one.over(1000)),
        ] {
            let mut sender = Sender::start(subject, &[]).await?;
            let relay = (subject.kind == Kind::Postgres)
                .then(|| Relay::to(&sender.store.url, distance))
                .transpose()?;
            let sink = load.set_up(&mut sender).await?;
            if let Some(relay) = &relay {
                sender
                    .restart(&[("HOOKPOST_DATABASE_URL", &relay.url)])
                    .await?;
            }
            let trips = || relay.as_ref().map_or(0, Relay::trips);
            let (fsyncs_before, trips_before) = (fsyncs(&sender).await?, trips());
            let rate = load.publish(&sender, sink).await?.per_second;
            let trips = (trips() - trips_before) * 1000 / EVENTS as u64;
            let fsyncs = (fsyncs(&sender).await? - fsyncs_before) * 1000 / EVENTS as u64;
            println!("| {name} | {distance:?} | {rate:.0} | {trips} | {fsyncs} |");
        }
    }
    Ok(())
}

/// Of the log, so far. SQLite makes one for each commit.
async fn fsyncs(sender: &Sender) -> Result<u64> {
    if sender.store.kind == Kind::Sqlite {
        let index = fs::read(sender.store.folder().join("hookpost.db-shm"))?;
        return Ok(u32::from_ne_bytes(
            *index[COMMITS_OFFSET..].first_chunk().context("no header")?,
        )
        .into());
    }
    tokio::time::sleep(STATISTICS_DELAY).await;
    Ok(sender
        .store
        .sql("SELECT wal_sync::text FROM pg_stat_wal")
        .await[0]
        .parse()?)
}

/// As `pg_dump` holds one. No row that dies meanwhile can be cleared away.
pub async fn open_snapshot(subject: &Subject) -> Result<()> {
    const PER_MINUTE: usize = 60_000;
    if subject.kind == Kind::Sqlite {
        println!("A snapshot keeps no dead rows on SQLite.");
        return Ok(());
    }
    let load = Load::at_default_pace(Traffic {
        per_second: Some(1000),
        ..Traffic::flood(PER_MINUTE)
    });
    let mut sender = Sender::start(subject, &[]).await?;
    let sink = load.set_up(&mut sender).await?;
    let mut snapshot = None;
    let mut before = blocks_read(&sender).await?;
    println!(
        "| Minute of the snapshot | Deliveries a second | p99 | Blocks for a delivery | Most of them |\n|---|---|---|---|---|"
    );
    for minute in 0..=5 {
        let figures = load.publish(&sender, sink.cleared()).await?;
        let after = blocks_read(&sender).await?;
        let mut read = Vec::from_iter(
            after
                .iter()
                .zip(&before)
                .map(|((table, now), (_, then))| ((now - then) / PER_MINUTE, table)),
        );
        read.sort_unstable_by(|one, other| other.cmp(one));
        let all: usize = read.iter().map(|(blocks, _)| blocks).sum();
        println!(
            "| {minute} | {:.0} | {:.0?} | {all} | {:?} |",
            figures.per_second,
            figures.p99,
            &read[..3]
        );
        before = after;
        if snapshot.is_none() {
            snapshot = Some(
                sender
                    .store
                    .leave_open(
                        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT FROM instance",
                    )
                    .await,
            );
        }
    }
    let holding =
        "pg_stat_activity WHERE datname = current_database() AND age(backend_xmin) > 10000";
    anyhow::ensure!(
        sender.store.count(holding).await == 1,
        "the snapshot was not held"
    );
    Ok(())
}

/// Of each table and its indexes, from the cache or the disk.
async fn blocks_read(sender: &Sender) -> Result<Vec<(String, usize)>> {
    let select = "SELECT relname || ' ' || heap_blks_read + heap_blks_hit + COALESCE(idx_blks_read + idx_blks_hit, 0)
        FROM pg_statio_user_tables ORDER BY relname";
    let parse = |row: &String| {
        row.split_once(' ')
            .and_then(|(table, blocks)| Some((table.into(), blocks.parse().ok()?)))
            .context("no count")
    };
    sender.store.sql(select).await.iter().map(parse).collect()
}
