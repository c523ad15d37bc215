//! Measures a Hookpost binary on loopback, and prints Markdown tables. It reads `/proc`, so it runs on Linux.

mod backfill;
mod brokers;
mod database;
mod growth;
mod limits;
mod loads;
mod neighbours;
mod options;
mod outage;
mod outbox;
mod reads;
mod relay;
mod scrape;
mod sender;
mod shaping;
mod sources;
mod steady;
mod traffic;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use hookpost_testkit::Kind;

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    Floods,
    Trips,
    Snapshot,
    Applications,
    Retention,
    Limits,
    Latency,
    Neighbours,
    Restart,
    Idle,
    Expiry,
    Reads,
    Scrape,
    Backfill,
    Steady,
    Shaping,
    Options,
    Sources,
    Brokers,
    Outbox,
}

#[derive(Parser)]
struct Arguments {
    binary: PathBuf,
    /// All of them, unless some are named
    parts: Vec<Part>,
    #[arg(long, value_parser = ["sqlite", "postgres"])]
    only: Option<String>,
}

/// The binary under test, and the database it runs on.
#[derive(Clone)]
pub struct Subject {
    binary: PathBuf,
    kind: Kind,
}

// One thread, which leaves the other cores to what is being measured.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let Arguments {
        binary,
        parts,
        only,
    } = Arguments::parse();
    rlimit::increase_nofile_limit(1 << 20)?;
    for (name, kind) in [("sqlite", Kind::Sqlite), ("postgres", Kind::Postgres)] {
        if only.as_ref().is_some_and(|only| only != name) {
            continue;
        }
        let subject = Subject {
            binary: binary.canonicalize()?,
            kind,
        };
        for part in if parts.is_empty() {
            Part::value_variants()
        } else {
            &parts
        } {
            println!("\n## {name}\n");
            match part {
                Part::Floods => loads::floods(&subject).await?,
                Part::Trips => database::trips(&subject).await?,
                Part::Snapshot => database::open_snapshot(&subject).await?,
                Part::Applications => growth::applications(&subject).await?,
                Part::Retention => growth::under_retention(&subject).await?,
                Part::Limits => limits::limits(&subject).await?,
                Part::Latency => loads::latency(&subject).await?,
                Part::Neighbours => neighbours::neighbours(&subject).await?,
                Part::Backfill => backfill::backfill(&subject).await?,
                Part::Scrape => scrape::scrape(&subject).await?,
                Part::Steady => steady::steady(&subject).await?,
                Part::Shaping => shaping::shaping(&subject).await?,
                Part::Options => options::options(&subject).await?,
                Part::Sources => sources::sources(&subject).await?,
                Part::Brokers => brokers::brokers(&subject).await?,
                Part::Outbox => outbox::outbox(&subject).await?,
                Part::Restart => outage::restart(&subject).await?,
                Part::Idle => loads::idle(&subject).await?,
                Part::Expiry => loads::expiry(&subject).await?,
                Part::Reads => reads::reads(&subject).await?,
            }
        }
    }
    Ok(())
}
