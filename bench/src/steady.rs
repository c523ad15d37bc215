//! Ten minutes of steady load under one minute's retention. Rate and size must stay level.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use crate::{
    Subject,
    sender::Sender,
    traffic::{Sink, Traffic},
};

const PER_SECOND: u32 = 2000;

pub async fn steady(subject: &Subject) -> Result<()> {
    let sender = Sender::start(subject, &[("HOOKPOST_RETENTION", "1m")]).await?;
    let made = sender
        .call(
            "POST /webhooks",
            "default",
            json!({ "url": "http://127.0.0.1/", "active": false }),
        )
        .await?;
    let change = format!(
        "PATCH /webhooks/{}",
        made["webhook"]["id"].as_str().unwrap_or_default()
    );
    println!(
        "| Minute | Deliveries a second | p99 | Events kept | MB on disk |\n|---|---|---|---|---|"
    );
    for minute in 1..=10 {
        let sink = Sink::start(Duration::ZERO)?;
        sender
            .call(
                &change,
                "default",
                json!({ "url": sink.url("ok/0"), "max_in_flight": 256, "active": true }),
            )
            .await?;
        let traffic = Traffic {
            per_second: Some(PER_SECOND),
            ..Traffic::flood(60 * PER_SECOND as usize)
        };
        let published = traffic
            .publish(
                |_| "load".into(),
                |_| sender.request("POST /events", "default"),
            )
            .await?;
        let figures = sink.measure(&published, 1).await?;
        let kept = sender.store.count("events").await;
        let megabytes = sender.stored_bytes().await? >> 20;
        println!(
            "| {minute} | {:.0} | {:.0?} | {kept} | {megabytes} |",
            figures.per_second, figures.p99
        );
    }
    Ok(())
}
