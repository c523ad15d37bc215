//! Delivering to RabbitMQ and NATS, beside HTTP and a plain client.

use std::{
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use hookpost_testkit::loopback;
use serde_json::{Value, json};
use tokio::{
    net::TcpStream,
    process::{Child, Command},
};

use crate::{
    Subject,
    loads::{LATENCY_HEAD, print_latency},
    neighbours::quiet_application,
    sender::Sender,
    traffic::{Sink, Traffic},
};

const EVENTS: usize = 50_000;
const FOLDER: &str = env!("CARGO_MANIFEST_DIR");

pub async fn brokers(subject: &Subject) -> Result<()> {
    println!(
        "| With a max_in_flight of 256 | Deliveries a second | A plain client |\n|---|---|---|"
    );
    let sink = Sink::start(Duration::ZERO)?;
    println!(
        "| HTTP | {:.0} | |",
        rate(
            &Sender::start(subject, &[]).await?,
            json!({ "url": sink.url("ok/0") })
        )
        .await?
    );
    for (kind, scheme) in [("nats", "nats"), ("rabbitmq", "amqp")] {
        let sender = Sender::start(subject, &[]).await?;
        let broker = Broker::start(kind, &sender).await?;
        let url = format!("{scheme}://127.0.0.1:{}", broker.port);
        let plain = Command::new("node")
            .args([
                &format!("{FOLDER}/plain-client.mjs"),
                kind,
                &url,
                &EVENTS.to_string(),
            ])
            .output()
            .await?;
        let plain: f64 = String::from_utf8(plain.stdout)?
            .trim()
            .parse()
            .context("the plain client has failed")?;
        println!(
            "| {kind} | {:.0} | {plain:.0} |",
            rate(&sender, json!({ "destination": destination(kind, &url) })).await?
        );
    }
    beside_hanging_brokers(subject).await
}

fn destination(kind: &str, url: &str) -> Value {
    match kind {
        "nats" => json!({ "type": kind, "url": url, "subject": "load" }),
        _ => {
            json!({ "type": kind, "url": url, "username": "guest", "password": "guest", "exchange": "amq.default" })
        }
    }
}

async fn rate(sender: &Sender, mut endpoint: Value) -> Result<f64> {
    endpoint["max_in_flight"] = 256.into();
    sender.call("POST /webhooks", "default", endpoint).await?;
    let started = Instant::now();
    Traffic::flood(EVENTS)
        .publish(
            |_| "load".into(),
            |_| sender.request("POST /events", "default"),
        )
        .await?;
    sender.wait_until_none("queue").await?;
    Ok(EVENTS as f64 / started.elapsed().as_secs_f64())
}

async fn beside_hanging_brokers(subject: &Subject) -> Result<()> {
    let (listener, port) = loopback().await;
    let holding = tokio::spawn(async move {
        let mut held = Vec::new();
        while let Ok(connection) = listener.accept().await {
            held.push(connection);
        }
    });
    let sender = Sender::start(subject, &[]).await?;
    let usage = || {
        anyhow::Ok(format!(
            "{} MB, {} threads",
            sender.peak_megabytes()?,
            sender.threads()?
        ))
    };
    println!("\n{LATENCY_HEAD}");
    print_latency("Alone", &quiet_application(&sender).await?, &usage()?);
    for (kind, scheme) in [("nats", "nats"), ("rabbitmq", "amqp")].repeat(500) {
        let endpoint = json!({ "destination": destination(kind, &format!("{scheme}://127.0.0.1:{port}")), "max_in_flight": 256 });
        sender.call("POST /webhooks", "default", endpoint).await?;
    }
    Traffic::flood(50)
        .publish(
            |_| "load".into(),
            |_| sender.request("POST /events", "default"),
        )
        .await?;
    print_latency(
        "Beside 1,000 hanging brokers",
        &quiet_application(&sender).await?,
        &usage()?,
    );
    holding.abort();
    Ok(())
}

struct Broker {
    port: u16,
    leader: Child,
}

impl Broker {
    async fn start(kind: &str, beside: &Sender) -> Result<Self> {
        let ports = [loopback().await, loopback().await, loopback().await].map(|(_, port)| port);
        let mut command = Command::new(format!("{FOLDER}/../scripts/broker"));
        command
            .arg(kind)
            .arg(beside.store.folder())
            .args(ports.iter().map(u16::to_string))
            .process_group(0)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let broker = Self {
            port: ports[0],
            leader: command.spawn()?,
        };
        for _ in 0..600 {
            if TcpStream::connect(("127.0.0.1", broker.port)).await.is_ok() {
                return Ok(broker);
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        bail!("{kind} has not started. `make test-tools` installs it")
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        if let Some(leader) = self.leader.id() {
            _ = nix::sys::signal::killpg(
                nix::unistd::Pid::from_raw(leader as i32),
                nix::sys::signal::Signal::SIGKILL,
            );
        }
    }
}
