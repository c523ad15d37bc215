//! A receiver that restarts under steady traffic.

use std::time::{Duration, Instant};

use anyhow::Result;
use hookpost_testkit::Link;
use serde_json::json;
use tokio::time::sleep;

use crate::{
    Subject,
    sender::Sender,
    traffic::{Sink, Traffic},
};

/// It ends between two publishes.
const BEFORE_OUTAGE: Duration = Duration::from_millis(2505);
const EVENTS: usize = 1200;
const DOWNTIME: Duration = Duration::from_secs(3);

pub async fn restart(subject: &Subject) -> Result<()> {
    let sender = Sender::start(subject, &[]).await?;
    let first_run =
        json!({ "deactivate_after": null, "auto_recover_seconds": 5, "alert_delay_seconds": 300 });
    sender.call("PATCH /policy", "default", first_run).await?;
    let sink = Sink::start(Duration::ZERO)?;
    let link = Link::to(&sink.url("ok/0")).await;
    sender
        .call("POST /webhooks", "default", json!({ "url": link.url }))
        .await?;

    let traffic = Traffic {
        per_second: Some(100),
        ..Traffic::flood(EVENTS)
    };
    let publishing = traffic.publish(
        |_| "load".into(),
        |_| sender.request("POST /events", "default"),
    );
    let restarting = async {
        sleep(BEFORE_OUTAGE).await;
        link.set_cut(true);
        sleep(DOWNTIME).await;
        link.set_cut(false);
        Instant::now()
    };
    let (published, back_at) = tokio::join!(publishing, restarting);
    let published = published?;
    let arrivals = sink.first_arrivals(EVENTS).await?;

    let last_of = |count: usize| {
        arrivals[..count]
            .iter()
            .max()
            .map_or(Duration::ZERO, |at| *at - back_at)
    };
    let before_return = published.partition_point(|at| *at < back_at);
    println!(
        "After a restart of {DOWNTIME:?} at 100 events a second: caught up {:.1?} after the receiver's return, \
        and all {EVENTS} had arrived after {:.1?}.",
        last_of(before_return),
        last_of(EVENTS),
    );
    Ok(())
}
