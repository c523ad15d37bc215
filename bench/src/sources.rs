//! Taking in providers' requests: against publishing, beside forgeries, and at their largest.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use axum::body::Bytes;
use futures_util::future::{join_all, try_join_all};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::RequestBuilder;
use serde_json::json;

use crate::{
    Subject,
    sender::Sender,
    traffic::{Sink, Traffic},
};

const PAIRS: usize = 3;
const FLOOD: Traffic = Traffic::flood(30_000);
const FORGERS: usize = 64;
const MOST_FORGERIES_EACH: usize = 100_000;
const SECRET: &str = "whsec_only-for-the-benchmark";
const LARGEST: usize = 25 << 20;

fn as_stripe(request: RequestBuilder, body: Bytes) -> Result<RequestBuilder> {
    let seconds = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs();
    let mac = Hmac::<sha2::Sha256>::new_from_slice(SECRET.as_bytes())?
        .chain_update(format!("{seconds}."))
        .chain_update(&body);
    let signature = format!(
        "t={seconds},v1={}",
        hex::encode(mac.finalize().into_bytes())
    );
    Ok(request
        .header("stripe-signature", signature)
        .header("content-type", "application/json")
        .body(body))
}

async fn add_source(sender: &Sender) -> Result<String> {
    let source = sender
        .call(
            "POST /sources",
            "default",
            json!({ "name": "Load", "provider": "stripe", "secret": SECRET }),
        )
        .await?;
    Ok(source["url"].as_str().context("no URL")?.into())
}

/// Deliveries a second, of events that are published or that a source takes in.
async fn rate(subject: &Subject, by_source: bool, beside_forgeries: bool) -> Result<f64> {
    let (sender, sink) = (
        Sender::start(subject, &[]).await?,
        Sink::start(Duration::ZERO)?,
    );
    let (url, flooded) = (add_source(&sender).await?, add_source(&sender).await?);
    sender
        .call(
            "POST /webhooks",
            "default",
            json!({ "url": sink.url("ok/0") }),
        )
        .await?;
    let request = |_, body: Bytes| match by_source {
        // Stripe's ids are random, and so is the order of their digests.
        true => as_stripe(
            sender.client.post(&url),
            [
                format!(r#"{{"id":"evt_{:x}","#, rand::random::<u64>()).as_bytes(),
                &body[1..],
            ]
            .concat()
            .into(),
        ),
        false => Ok(sender.request("POST /events", "default")?.body(body)),
    };
    let forge = async |_| -> Result<()> {
        for _ in 0..MOST_FORGERIES_EACH {
            let forged = sender
                .client
                .post(&flooded)
                .header("stripe-signature", format!("t=1,v1={}", "0".repeat(64)));
            forged.body(vec![b'x'; 1000]).send().await?.bytes().await?;
        }
        Ok(())
    };
    let measuring = async {
        sink.measure(&FLOOD.send(|_| "load".into(), request).await?, 1)
            .await
    };
    let figures = tokio::select! {
        figures = measuring => figures?,
        ended = try_join_all((0..FORGERS).map(forge)), if beside_forgeries => anyhow::bail!("the forgeries ended first: {ended:?}"),
    };
    ensure!(
        sender.store.count("refusals").await <= 50,
        "the store grows with forgeries"
    );
    Ok(figures.per_second)
}

pub async fn sources(subject: &Subject) -> Result<()> {
    let mut ratios = [const { Vec::new() }; 3];
    for _ in 0..PAIRS {
        let (published, received) = (
            rate(subject, false, false).await?,
            rate(subject, true, false).await?,
        );
        ratios[0].push(received / published);
        ratios[1].push(rate(subject, false, true).await? / published);
        ratios[2].push(rate(subject, true, true).await? / received);
    }
    println!("| Load | Median ratio | All, from the lowest |\n|---|---|---|");
    for (name, mut ratios) in [
        "Stripe's requests, against publishing",
        "Publishing beside forgeries",
        "Another source beside them",
    ]
    .into_iter()
    .zip(ratios)
    {
        ratios.sort_by(f64::total_cmp);
        println!("| {name} | {:.2} | {ratios:.2?} |", ratios[PAIRS / 2]);
    }
    largest(subject).await
}

async fn largest(subject: &Subject) -> Result<()> {
    println!(
        "\n| Twenty bodies of 25 MiB at once | Stored | Answered 503 | Peak MB |\n|---|---|---|---|"
    );
    for count in [1, 20] {
        let (sender, sink) = (
            Sender::start(subject, &[]).await?,
            Sink::start(Duration::ZERO)?,
        );
        sender
            .call(
                "POST /webhooks",
                "default",
                json!({ "url": sink.url("ok/0") }),
            )
            .await?;
        let urls = try_join_all((0..count).map(|_| add_source(&sender))).await?;
        let filler = rand::distr::SampleString::sample_string(
            &rand::distr::Alphanumeric,
            &mut rand::rng(),
            LARGEST - 8,
        );
        let body = Bytes::from(format!(r#"{{"a":"{filler}"}}"#));
        let requests = urls
            .iter()
            .cycle()
            .take(20)
            .map(|url| as_stripe(sender.client.post(url), body.clone()));
        let mut statuses = Vec::new();
        for answer in join_all(
            requests
                .collect::<Result<Vec<_>>>()?
                .into_iter()
                .map(RequestBuilder::send),
        )
        .await
        {
            statuses.push(answer?.status().as_u16());
        }
        sender.wait_until_none("queue").await?;
        let [stored, refused] =
            [200, 503].map(|wanted| statuses.iter().filter(|status| **status == wanted).count());
        ensure!(
            stored + refused == 20
                && sender
                    .store
                    .count("events WHERE source_id IS NOT NULL")
                    .await as usize
                    == stored,
            "{statuses:?}"
        );
        println!(
            "| At {count} sources | {stored} | {refused} | {} |",
            sender.peak_megabytes()?
        );
    }
    Ok(())
}
