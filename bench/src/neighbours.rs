//! A quiet application's latency beside one that does its worst.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use crate::{
    Subject,
    loads::{LATENCY_HEAD, print_latency},
    sender::Sender,
    traffic::{Figures, Sink, Traffic},
};

const QUIET_EVENTS: usize = 500;

pub async fn quiet_application(sender: &Sender) -> Result<Figures> {
    let sink = Sink::start(Duration::ZERO)?;
    let name = format!("quiet{}", sink.port);
    sender.add_application(&name).await?;
    sender
        .call("POST /webhooks", &name, json!({ "url": sink.url("ok/0") }))
        .await?;
    let request = |_| sender.request("POST /events", &name);
    let published = Traffic::trickle(QUIET_EVENTS)
        .publish(|_| "load".into(), request)
        .await?;
    sink.measure(&published, 1).await
}

async fn add_endpoints(sender: &Sender, url: &str, count: usize) -> Result<()> {
    for _ in 0..count {
        sender
            .call(
                "POST /webhooks",
                "default",
                json!({ "url": url, "max_in_flight": 256 }),
            )
            .await?;
    }
    Ok(())
}

pub async fn neighbours(subject: &Subject) -> Result<()> {
    println!("{LATENCY_HEAD}");
    let sink = Sink::start(Duration::ZERO)?;
    let load = |_| "load".to_owned();

    let sender = Sender::start(subject, &[]).await?;
    print_latency("Alone", &quiet_application(&sender).await?, "");
    add_endpoints(&sender, &sink.url("hang"), 1000).await?;
    Traffic::flood(50)
        .publish(load, |_| sender.request("POST /events", "default"))
        .await?;
    let beside = quiet_application(&sender).await?;
    print_latency(
        "Beside 1,000 hanging endpoints",
        &beside,
        &format!("{} MB", sender.peak_megabytes()?),
    );

    let sender = Sender::start(subject, &[]).await?;
    add_endpoints(&sender, &sink.url("ok/0"), 1).await?;
    // More than can be published before the quiet application has finished.
    let flood =
        Traffic::flood(1_000_000).publish(load, |_| sender.request("POST /events", "default"));
    tokio::select! {
        ended = flood => anyhow::bail!("the flood ended early: {:?}", ended.err()),
        beside = quiet_application(&sender) => print_latency("Beside a flood of publishes", &beside?, ""),
    }
    Ok(())
}
