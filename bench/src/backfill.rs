//! The memory that a backfill takes, against its size.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;

use crate::{
    Subject,
    sender::Sender,
    traffic::{Sink, Traffic},
};

pub async fn backfill(subject: &Subject) -> Result<()> {
    println!("| Backfill of | Seconds | Peak MB |\n|---|---|---|");
    for events in [1000, 1_000_000] {
        let mut sender = Sender::start(subject, &[]).await?;
        let small = Traffic {
            bytes: 10,
            ..Traffic::batches(events, 1000)
        };
        let published = small
            .publish(
                |_| "load".into(),
                |_| sender.request("POST /events/batch", "default"),
            )
            .await?;
        // So that the peak is the backfill's.
        sender.restart(&[]).await?;
        let sink = Sink::start(Duration::ZERO)?;
        let new = json!({ "url": sink.url("ok/0"), "max_in_flight": 256 });
        let made = sender.call("POST /webhooks", "default", new).await?;
        let recover = format!(
            "POST /webhooks/{}/recover",
            made["webhook"]["id"].as_str().unwrap_or_default()
        );
        let started = Instant::now();
        let all =
            json!({ "include": ["unsent"], "since": "2000-01-01T00:00:00Z", "rate": 100_000 });
        sender.call(&recover, "default", all).await?;
        sink.measure(&published, 1).await?;
        println!(
            "| {events} events | {:.1} | {} |",
            started.elapsed().as_secs_f64(),
            sender.peak_megabytes()?
        );
    }
    Ok(())
}
