//! Throughput, latency, memory and idle cost.

use futures_util::{StreamExt, TryStreamExt, stream};
use std::time::{Duration, Instant};

use anyhow::Result;
use hookpost_testkit::Authority;
use serde_json::json;

use crate::{
    Subject,
    sender::Sender,
    traffic::{Figures, Sink, Traffic},
};

#[derive(Clone, Copy)]
pub struct Load {
    traffic: Traffic,
    /// Whether its endpoints take 256 requests at once between them, in place of the default.
    is_wide: bool,
    pub applications: usize,
    fan_out: usize,
    answer_after: Duration,
    over_tls: bool,
}

impl Load {
    const fn of(traffic: Traffic) -> Self {
        Self {
            traffic,
            is_wide: true,
            applications: 1,
            fan_out: 1,
            answer_after: Duration::ZERO,
            over_tls: false,
        }
    }

    pub const fn at_default_pace(traffic: Traffic) -> Self {
        Self {
            is_wide: false,
            ..Self::of(traffic)
        }
    }

    /// Each has an endpoint that answers in 50 ms.
    pub const fn over(self, applications: usize) -> Self {
        Self {
            applications,
            answer_after: Duration::from_millis(50),
            ..self
        }
    }

    pub async fn run(self, sender: &mut Sender) -> Result<Figures> {
        let sink = self.set_up(sender).await?;
        self.publish(sender, sink).await
    }

    pub fn application(self, sink: &Sink, number: usize) -> String {
        format!("load{}-{}", sink.port, number % self.applications)
    }

    pub async fn set_up(self, sender: &mut Sender) -> Result<Sink> {
        let sink = Sink::start(self.answer_after)?;
        let mut base = sink.url("");
        if self.over_tls {
            let authority = Authority::named("Benchmark");
            let roots = sender.store.folder().join("roots.pem");
            std::fs::write(&roots, authority.pem())?;
            sender
                .restart(&[("HOOKPOST_CA_FILE", &roots.to_string_lossy())])
                .await?;
            base = authority.front(sink.port, None).await;
        }
        let add = async |name: String| -> Result<()> {
            sender.add_application(&name).await?;
            for endpoint in 0..self.fan_out {
                let new = json!({ "url": format!("{base}ok/{endpoint}"), "max_in_flight": self.is_wide.then_some(256 / self.fan_out) });
                sender.call("POST /webhooks", &name, new).await?;
            }
            Ok(())
        };
        let adding = (0..self.applications).map(|number| add(self.application(&sink, number)));
        stream::iter(adding)
            .buffer_unordered(8)
            .try_collect::<()>()
            .await?;
        Ok(sink)
    }

    pub async fn publish(self, sender: &Sender, sink: Sink) -> Result<Figures> {
        let route = if self.traffic.batch > 1 {
            "POST /events/batch"
        } else {
            "POST /events"
        };
        let published = self
            .traffic
            .publish(
                |_| "load".into(),
                |number| sender.request(route, &self.application(&sink, number)),
            )
            .await?;
        sink.measure(&published, self.fan_out).await
    }
}

/// The same events posted straight to the receiver: the ceiling of this machine and this program.
async fn without_a_sender(traffic: Traffic) -> Result<Figures> {
    let sink = Sink::start(Duration::ZERO)?;
    let client = reqwest::Client::builder().no_proxy().build()?;
    let published = traffic
        .publish(|_| "load".into(), |_| Ok(client.post(sink.url("ok/0"))))
        .await?;
    sink.measure(&published, 1).await
}

pub async fn floods(subject: &Subject) -> Result<()> {
    let one = Load::at_default_pace(Traffic::flood(30_000));
    let loads = [
        ("One endpoint", one),
        (
            "The same, with a max_in_flight of 256",
            Load::of(one.traffic),
        ),
        (
            "One endpoint, ten times the events",
            Load::at_default_pace(Traffic::flood(300_000)),
        ),
        (
            "One endpoint, over TLS",
            Load {
                over_tls: true,
                ..one
            },
        ),
        ("1,000 applications, answering in 50 ms", one.over(1000)),
        (
            "Fan-out of 10",
            Load {
                fan_out: 10,
                ..Load::at_default_pace(Traffic::flood(6000))
            },
        ),
        (
            "Batches of 100",
            Load::at_default_pace(Traffic::batches(60_000, 100)),
        ),
        (
            "Events of 1 MiB",
            Load::at_default_pace(Traffic {
                bytes: (1 << 20) - 100,
                ..Traffic::flood(500)
            }),
        ),
    ];
    println!(
        "| Load | Deliveries a second | Peak MB | Bytes stored a delivery |\n|---|---|---|---|"
    );
    println!(
        "| No sender | {:.0} | | |",
        without_a_sender(Traffic::flood(60_000)).await?.per_second
    );
    for (name, load) in loads {
        let mut sender = Sender::start(subject, &[]).await?;
        let rate = load.run(&mut sender).await?.per_second;
        sender.wait_until_none("queue").await?;
        let bytes = sender.stored_bytes().await? / (load.traffic.events * load.fan_out);
        println!(
            "| {name} | {rate:.0} | {} | {bytes} |",
            sender.peak_megabytes()?
        );
    }
    Ok(())
}

pub fn print_latency(name: &str, Figures { p50, p99, .. }: &Figures, note: &str) {
    println!("| {name} | {p50:.2?} | {p99:.2?} | {note} |");
}

pub const LATENCY_HEAD: &str =
    "| Publish to arrival, at 50 a second | p50 | p99 | |\n|---|---|---|---|";

pub async fn latency(subject: &Subject) -> Result<()> {
    let load = Load::of(Traffic::trickle(750));
    let mut sender = Sender::start(subject, &[]).await?;
    println!("{LATENCY_HEAD}");
    print_latency(
        "No sender",
        &without_a_sender(Traffic::trickle(250)).await?,
        "",
    );
    print_latency("Calm", &load.run(&mut sender).await?, "");

    let hanging = Sink::start(Duration::ZERO)?;
    for _ in 0..100 {
        sender
            .call(
                "POST /webhooks",
                "default",
                json!({ "url": hanging.url("hang") }),
            )
            .await?;
    }
    Traffic::flood(1000)
        .publish(
            |_| "load".into(),
            |_| sender.request("POST /events", "default"),
        )
        .await?;
    let beside = load.run(&mut sender).await?;
    print_latency(
        "Beside 100 hanging endpoints with 100,000 waiting",
        &beside,
        &format!("{} MB", sender.peak_megabytes()?),
    );
    Ok(())
}

pub async fn idle(subject: &Subject) -> Result<()> {
    let sender = Sender::start(subject, &[]).await?;
    let sink = Sink::start(Duration::ZERO)?;
    let window = Duration::from_secs(35);
    for name in (0..100).map(|number| format!("idle{number}")) {
        sender.add_application(&name).await?;
        for _ in 0..100 {
            sender
                .call("POST /webhooks", &name, json!({ "url": sink.url("ok/0") }))
                .await?;
        }
        sender
            .call("POST /events", &name, json!({ "type": "load", "data": {} }))
            .await?;
    }
    sender.wait_until_none("queue").await?;
    let share_of_a_core = async || -> Result<f64> {
        let before = sender.cpu_time()?;
        tokio::time::sleep(window).await;
        Ok((sender.cpu_time()? - before).div_duration_f64(window) * 100.0)
    };
    // Each lane wakes once more, when its last lease would have ended.
    let settling = share_of_a_core().await?;
    let idle = share_of_a_core().await?;
    println!(
        "Idle with 10,000 endpoints: {idle:.2}% of a core, after {settling:.2}% in the first {window:?}."
    );
    Ok(())
}

pub async fn expiry(subject: &Subject) -> Result<()> {
    let mut sender = Sender::start(subject, &[]).await?;
    Load::of(Traffic::batches(500_000, 500))
        .run(&mut sender)
        .await?;
    sender.wait_until_none("queue").await?;
    let last = sender
        .store
        .sql("SELECT CAST(max(id) AS TEXT) FROM events")
        .await
        .remove(0);

    sender.restart(&[("HOOKPOST_RETENTION", "5s")]).await?;
    let started = Instant::now();
    let during = Load::of(Traffic::trickle(500)).run(&mut sender).await?;
    sender
        .wait_until_none(&format!("events WHERE id <= {last}"))
        .await?;
    println!("{LATENCY_HEAD}");
    print_latency(
        "While 500,000 events expire",
        &during,
        &format!(
            "gone in {:.0?}, {} MB",
            started.elapsed(),
            sender.peak_megabytes()?
        ),
    );
    Ok(())
}
