//! How long a scrape of `/metrics` takes with a million deliveries waiting.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use crate::{
    Subject,
    reads::median,
    sender::Sender,
    traffic::{Sink, Traffic},
};

pub async fn scrape(subject: &Subject) -> Result<()> {
    let sender = Sender::start(subject, &[]).await?;
    let sink = Sink::start(Duration::ZERO)?;
    for _ in 0..10 {
        sender
            .call(
                "POST /webhooks",
                "default",
                json!({ "url": sink.url("ok/0"), "rate_limit": 0.01 }),
            )
            .await?;
    }
    let small = Traffic {
        bytes: 10,
        ..Traffic::batches(100_000, 100)
    };
    small
        .publish(
            |_| "load".into(),
            |_| sender.request("POST /events/batch", "default"),
        )
        .await?;
    let took = median(sender.metrics()).await?;
    let waiting = sender.store.count("queue").await;
    println!("/metrics with {waiting} deliveries waiting: {took:.2?}");
    Ok(())
}
