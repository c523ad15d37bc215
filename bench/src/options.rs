//! What traces and Svix's API cost: each load turn about with the same one without them.

use std::time::Duration;

use anyhow::{Result, ensure};
use hookpost_testkit::Receiver;
use reqwest::RequestBuilder;
use serde_json::json;

use crate::{
    Subject,
    sender::Sender,
    traffic::{Sink, Traffic},
};

const PAIRS: usize = 5;
const FLOOD: Traffic = Traffic::flood(30_000);
/// Each span has it once.
const SPAN_MARK: &[u8] = b"hookpost.event.id";

#[derive(Clone, Copy, Default)]
struct Load {
    is_traced: bool,
    is_through_svix: bool,
    /// Svix's libraries send an idempotency key with every message.
    has_keys: bool,
}

impl Load {
    async fn rate(self, subject: &Subject) -> Result<f64> {
        let collector = Receiver::start().await;
        let settings = [
            ("HOOKPOST_SVIX_API", "true"),
            (
                "OTEL_EXPORTER_OTLP_ENDPOINT",
                if self.is_traced { &collector.url } else { "" },
            ),
        ];
        let sender = Sender::start(subject, &settings).await?;
        let sink = Sink::start(Duration::ZERO)?;
        self.add_endpoint(&sender, &sink).await?;
        let fields = if self.is_through_svix {
            ["eventType", "payload"]
        } else {
            FLOOD.fields
        };
        let published = Traffic { fields, ..FLOOD }
            .publish(|_| "load".into(), |_| self.request(&sender))
            .await?;
        let rate = sink.measure(&published, 1).await?.per_second;
        let spans = spans_at(&collector);
        ensure!(
            !self.is_traced || spans >= FLOOD.events * 2 * 95 / 100,
            "only {spans} spans were exported"
        );
        Ok(rate)
    }

    async fn add_endpoint(self, sender: &Sender, sink: &Sink) -> Result<()> {
        sender.add_application("load").await?;
        let new = json!({ "url": sink.url("ok/0") });
        if self.is_through_svix {
            let request = sender
                .svix_request("/app/load/endpoint")
                .body(new.to_string());
            request.send().await?.error_for_status()?;
        } else {
            sender.call("POST /webhooks", "load", new).await?;
        }
        let made = sender.call("GET /webhooks", "load", json!({})).await?;
        let change = format!(
            "PATCH /webhooks/{}",
            made[0]["id"].as_str().unwrap_or_default()
        );
        sender
            .call(&change, "load", json!({ "max_in_flight": 256 }))
            .await
            .map(drop)
    }

    fn request(self, sender: &Sender) -> Result<RequestBuilder> {
        let request = match self.is_through_svix {
            true => sender.svix_request("/app/load/msg"),
            false => sender.request("POST /events", "load")?,
        };
        Ok(match self.has_keys {
            true => request.header(
                "idempotency-key",
                format!("auto_{:032x}", rand::random::<u128>()),
            ),
            false => request,
        })
    }
}

fn spans_at(collector: &Receiver) -> usize {
    let spans_in = |export: &[u8]| {
        export
            .windows(SPAN_MARK.len())
            .filter(|bytes| *bytes == SPAN_MARK)
            .count()
    };
    collector
        .requests()
        .iter()
        .map(|request| spans_in(&request.body))
        .sum()
}

pub async fn options(subject: &Subject) -> Result<()> {
    let plain = Load::default();
    let keyed = Load {
        has_keys: true,
        ..plain
    };
    println!("| Load | Median ratio | All, from the lowest |\n|---|---|---|");
    for (name, with, without) in [
        (
            "Every event traced",
            Load {
                is_traced: true,
                ..plain
            },
            plain,
        ),
        (
            "Through Svix's API",
            Load {
                is_through_svix: true,
                ..plain
            },
            plain,
        ),
        (
            "The same, both with idempotency keys",
            Load {
                is_through_svix: true,
                ..keyed
            },
            keyed,
        ),
    ] {
        let mut ratios = Vec::new();
        for _ in 0..PAIRS {
            ratios.push(with.rate(subject).await? / without.rate(subject).await?);
        }
        ratios.sort_by(f64::total_cmp);
        println!("| {name} | {:.2} | {ratios:.2?} |", ratios[PAIRS / 2]);
    }
    Ok(())
}
