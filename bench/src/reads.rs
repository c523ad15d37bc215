//! How long lists and pages take on a large store, and on one a tenth its size.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use reqwest::RequestBuilder;
use serde_json::json;

use crate::{
    Subject,
    sender::Sender,
    traffic::{Sink, Traffic},
};

/// Routes start with `/`, or with `*/` across applications. The rest are screens, and the instance's start with `~/`.
/// `$…` stands for an id, or a cursor near the end of a list.
const READS: &str = "/events /events?cursor=$last /events?q=nothing-at-all /events?type=none /events?subject=none /events/$event \
    /deliveries /deliveries?cursor=$last /deliveries?status=missed /deliveries?subject=none /deliveries?status=abandoned /deliveries?q=nothing-at-all \
    /deliveries/$delivery/attempts /webhooks /webhooks?cursor=$earliest /webhooks/$webhook/deliveries \
    /webhooks/$webhook/deliveries?cursor=$last /applications /applications?cursor=$earliest /audit?cursor=$earliest /stats /audit /keys /event-types \
    endpoints endpoints?page=50 endpoints/$webhook log log?q=nothing-at-all log?view=events log?view=events&q=nothing-at-all events/$event \
    deliveries/$delivery overview overview?days=30 send event-types settings \
    ~/applications ~/applications?search=nothing-at-all ~/applications?order=volume ~/applications?order=name&page=150 \
    ~/applications?group=troubled ~/usage ~/settings/audit ~/settings/keys ~/settings/users \
    /usage */usage */usage?period=day /users /audit?action=event.read /audit?application=customer9 /deliveries?status=missed,abandoned \
    */webhooks */webhooks?health=failing */webhooks?health=active */webhooks?q=nothing-at-all */events */events?subject=none \
    */events?q=nothing-at-all */events/$event */deliveries */deliveries?status=missed */deliveries?response_code=4xx \
    */deliveries?q=nothing-at-all */stats /applications?q=nothing-at-all /audit?portal=true \
    ~/home ~/home?health=behind ~/home?health=paused ~/find?q=nothing-at-all ~/find?q=customer9 ~/find?q=$event \
    log?subject=none log?code=4xx log?error=timeout ~/settings/audit?portal=true";

const CUSTOMERS: usize = 9999;

pub async fn reads(subject: &Subject) -> Result<()> {
    let small = timings(subject, 100_000).await?;
    let large = timings(subject, 1_000_000).await?;
    println!(
        "| Read | 1,000,000 deliveries | Times /healthz | Times its own on 100,000 |\n|---|---|---|---|"
    );
    for (name, (on_small, on_large)) in ["/healthz"]
        .into_iter()
        .chain(READS.split(' '))
        .zip(small.iter().zip(&large))
    {
        let over_health = on_large.div_duration_f64(large[0]);
        let growth = on_large.div_duration_f64(*on_small);
        println!("| `{name}` | {on_large:.2?} | {over_health:.0} | {growth:.1} |");
    }
    Ok(())
}

/// Half of the deliveries go to the 1,000 endpoints of `default`, ten an event. The rest go to 9,999 other applications.
async fn fill(sender: &Sender, sink: &Sink, deliveries: usize) -> Result<()> {
    sender
        .call("PATCH /policy", "default", json!({ "retry_waits": [] }))
        .await?;
    let other = |number: usize| format!("customer{}", number % CUSTOMERS);
    for number in 0..1000 {
        let url = sink.url(&format!("flaky/{number}"));
        sender
            .call(
                "POST /webhooks",
                "default",
                json!({ "url": url, "events": [format!("kind{}", number / 10)] }),
            )
            .await?;
    }
    for number in 0..CUSTOMERS {
        let url = sink.url(&format!("flaky/{number}"));
        sender.add_application(&other(number)).await?;
        sender
            .call("POST /webhooks", &other(number), json!({ "url": url }))
            .await?;
    }
    // 101 and 50 share no factor, so that every endpoint has its share of the failures.
    let kind = |number| format!("kind{}", number % 101 % 100);
    let batch = |name: &str| sender.request("POST /events/batch", name);
    Traffic::batches(deliveries / 20, 100)
        .publish(kind, |_| batch("default"))
        .await?;
    Traffic::batches(deliveries / 2, 50)
        .publish(kind, |first| batch(&other(first / 50)))
        .await?;
    sender.wait_until_none("queue").await
}

async fn timings(subject: &Subject, deliveries: usize) -> Result<Vec<Duration>> {
    let mut sender = Sender::start(subject, &[]).await?;
    let sink = Sink::start(Duration::ZERO)?;
    fill(&sender, &sink, deliveries).await?;
    let newest = sender
        .call("GET /deliveries?limit=1", "default", json!({}))
        .await?[0]
        .take();
    let last = sender
        .store
        .sql("SELECT CAST(id AS TEXT) FROM events WHERE application_id = 1 ORDER BY events.id LIMIT 1 OFFSET 50")
        .await;
    let earliest = sender
        .store
        .sql("SELECT CAST(id AS TEXT) FROM audit ORDER BY audit.id LIMIT 1 OFFSET 150")
        .await;
    let cookie = sign_in(&sender).await?;

    let mut timings = vec![median(sender.client.get(format!("{}/healthz", sender.url))).await?];
    for read in READS.split(' ') {
        let mut path = read
            .replace("$last", &last[0])
            .replace("$earliest", &earliest[0]);
        for (name, field) in [
            ("$event", "event_id"),
            ("$webhook", "webhook_id"),
            ("$delivery", "id"),
        ] {
            path = path.replace(name, newest[field].as_str().context("no delivery")?);
        }
        let request = match path.strip_prefix('*') {
            Some(path) => sender.request(&format!("GET {path}"), "*")?,
            None if path.starts_with('/') => sender.request(&format!("GET {path}"), "default")?,
            None => {
                let screen = path
                    .strip_prefix('~')
                    .map_or(format!("/apps/default/{path}"), String::from);
                sender
                    .client
                    .get(format!("{}{screen}", sender.url))
                    .header("cookie", &cookie)
            }
        };
        timings.push(median(request).await?);
    }
    for (application, rows) in [("customer9", "A customer's"), ("*", "All")] {
        sender.restart(&[]).await?;
        let (lines, took) = download(&sender, application).await?;
        println!(
            "{rows} deliveries as CSV: {lines} lines in {took:.1?}, {} MB\n",
            sender.peak_megabytes()?
        );
    }
    Ok(timings)
}

async fn download(sender: &Sender, application: &str) -> Result<(usize, Duration)> {
    let started = Instant::now();
    let request = sender.request("GET /deliveries?format=csv", application)?;
    let mut response = request
        .timeout(Duration::from_secs(600))
        .send()
        .await?
        .error_for_status()?;
    let mut lines = 0;
    while let Some(chunk) = response.chunk().await? {
        lines += chunk.iter().filter(|byte| **byte == b'\n').count();
    }
    Ok((lines, started.elapsed()))
}

async fn sign_in(sender: &Sender) -> Result<String> {
    let email = "owner@example.com";
    let password = "only for the benchmark";
    sender
        .run(
            &[
                "users",
                "create",
                "--email",
                email,
                "--role",
                "owner",
                "--password-stdin",
            ],
            password,
        )
        .await?;
    let request = sender
        .client
        .post(format!("{}/console/sign_in", sender.url))
        .header("origin", &sender.url);
    let response = request
        .body(json!({ "email": email, "password": password }).to_string())
        .send()
        .await?;
    Ok(response
        .headers()
        .get("set-cookie")
        .context("no cookie")?
        .to_str()?
        .split(';')
        .take(1)
        .collect())
}

pub async fn median(request: RequestBuilder) -> Result<Duration> {
    let mut times = Vec::new();
    for _ in 0..51 {
        let started = Instant::now();
        request
            .try_clone()
            .context("a streamed body")?
            .send()
            .await?
            .error_for_status()?
            .bytes()
            .await?;
        times.push(started.elapsed());
    }
    times.sort_unstable();
    Ok(times[times.len() / 2])
}
