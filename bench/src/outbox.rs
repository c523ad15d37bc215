//! The outbox: its rate beside batches over HTTP, its memory against its backlog, and its latency.

use std::time::{Duration, Instant};

use anyhow::Result;
use hookpost_testkit::{Kind, Store, commit};
use serde_json::json;

use crate::{
    Subject,
    loads::{LATENCY_HEAD, print_latency},
    sender::Sender,
    traffic::{Figures, Sink, Traffic},
};

const EVENTS: usize = 60_000;
const CALM_EVENTS: usize = 150;
/// It shares no factor with the outbox's poll.
const CALM_GAP: Duration = Duration::from_millis(37);

struct Stage {
    shop: Store,
    sender: Sender,
}

impl Stage {
    async fn new(subject: &Subject) -> Result<Self> {
        let shop = Store::new(Kind::Postgres).await;
        let mut sender = Sender::start(subject, &[]).await?;
        shop.sql(&sender.run(&["outbox", "schema"], "").await?)
            .await;
        sender
            .restart(&[("HOOKPOST_OUTBOX_URL", &shop.url)])
            .await?;
        Ok(Self { shop, sender })
    }

    async fn add_endpoint(&self) -> Result<Sink> {
        let sink = Sink::start(Duration::ZERO)?;
        let new = json!({ "url": sink.url("ok/0"), "max_in_flight": 256 });
        self.sender.call("POST /webhooks", "default", new).await?;
        Ok(sink)
    }

    /// Inserts events of about 1 KB in one transaction, and gives the moment of its commit.
    async fn insert(&self, first: usize, count: usize) -> Instant {
        let insert = format!(
            r#"INSERT INTO hookpost_outbox (type, data)
            SELECT 'load', format('{{"number":%s,"filler":"%s"}}', n, repeat(md5(n::text), 31))::json
            FROM generate_series({first}, {first} + {count} - 1) n"#
        );
        let open = self.shop.leave_open(&insert).await;
        let committed_at = Instant::now();
        commit(open).await;
        committed_at
    }
}

async fn over_http(subject: &Subject) -> Result<Figures> {
    let stage = Stage::new(subject).await?;
    let sink = stage.add_endpoint().await?;
    let request = |_| stage.sender.request("POST /events/batch", "default");
    let published = Traffic::batches(EVENTS, 100)
        .publish(|_| "load".into(), request)
        .await?;
    sink.measure(&published, 1).await
}

async fn from_a_backlog(subject: &Subject) -> Result<Figures> {
    let stage = Stage::new(subject).await?;
    let sink = stage.add_endpoint().await?;
    let committed_at = stage.insert(0, EVENTS).await;
    sink.measure(&vec![committed_at; EVENTS], 1).await
}

async fn when_calm(subject: &Subject) -> Result<Figures> {
    let stage = Stage::new(subject).await?;
    let sink = stage.add_endpoint().await?;
    let mut commits = Vec::new();
    for number in 0..CALM_EVENTS {
        commits.push(stage.insert(number, 1).await);
        tokio::time::sleep(CALM_GAP).await;
    }
    sink.measure(&commits, 1).await
}

/// With no endpoint, so that the peak is the outbox's own.
async fn peak_for(subject: &Subject, rows: usize) -> Result<u64> {
    let stage = Stage::new(subject).await?;
    stage.insert(0, rows).await;
    let last = "(SELECT 1 FROM hookpost_outbox ORDER BY id DESC LIMIT 1) AS last";
    for _ in 0..600 {
        if stage.shop.count(last).await == 0 {
            return stage.sender.peak_megabytes();
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    anyhow::bail!("after ten minutes the outbox still has rows")
}

pub async fn outbox(subject: &Subject) -> Result<()> {
    let batches = over_http(subject).await?.per_second;
    let drained = from_a_backlog(subject).await?.per_second;
    println!(
        "Deliveries a second: {drained:.0} from the outbox, {batches:.0} from batches, {:.2} times.\n",
        drained / batches
    );
    println!("{LATENCY_HEAD}");
    print_latency(
        "From a commit in the outbox",
        &when_calm(subject).await?,
        "",
    );
    for rows in [1000, 30_000, 1_000_000] {
        println!(
            "\nA backlog of {rows} rows: {} MB.",
            peak_for(subject, rows).await?
        );
    }
    Ok(())
}
