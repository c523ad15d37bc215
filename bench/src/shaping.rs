//! What filters, templates and ordering cost: each load beside the same one without the feature.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::{
    Subject,
    sender::Sender,
    traffic::{REFUSED_TYPE, Sink, Traffic},
};

const FAN_OUT: usize = 10;
const FANNED_OUT: Traffic = Traffic::flood(4000);
const OVER_SUBJECTS: Traffic = Traffic {
    subject_of: Some(|number| format!("order-{}", number % 1000)),
    ..Traffic::flood(20_000)
};
const STUCK: Traffic = Traffic {
    subject_of: Some(|_| "stuck".into()),
    bytes: 10,
    ..Traffic::batches(100_000, 1000)
};
/// More than can be rendered before the other application has finished.
const COSTLY: Traffic = Traffic::batches(5000, 500);

/// A new server, with endpoints in one application that all lead to one receiver.
struct Stage {
    sender: Sender,
    sink: Sink,
    endpoints: usize,
}

impl Stage {
    async fn new(subject: &Subject, endpoints: usize, mut fields: Value) -> Result<Self> {
        let sender = Sender::start(subject, &[]).await?;
        let sink = Sink::start(Duration::ZERO)?;
        for number in 0..endpoints {
            fields["url"] = sink.url(&format!("picky/{number}")).into();
            fields["max_in_flight"] = (256 / endpoints).into();
            sender
                .call("POST /webhooks", "default", fields.clone())
                .await?;
        }
        Ok(Self {
            sender,
            sink,
            endpoints,
        })
    }

    async fn publish_batches(
        &self,
        traffic: Traffic,
        application: &str,
        event_type: &str,
    ) -> Result<()> {
        let request = |_| self.sender.request("POST /events/batch", application);
        traffic
            .publish(|_| event_type.into(), request)
            .await
            .map(drop)
    }

    /// Deliveries a second. At least `left_waiting` others must be in the queue to the end.
    async fn rate(self, traffic: Traffic, left_waiting: usize) -> Result<f64> {
        let request = |_| self.sender.request("POST /events", "default");
        let published = traffic.publish(|_| "load".into(), request).await?;
        let figures = self.sink.measure(&published, self.endpoints).await?;
        let waiting = self.sender.store.count("queue").await;
        ensure!(waiting >= left_waiting, "the load beside it ended early");
        Ok(figures.per_second)
    }
}

async fn rate_with(
    subject: &Subject,
    endpoints: usize,
    fields: Value,
    traffic: Traffic,
) -> Result<f64> {
    Stage::new(subject, endpoints, fields)
        .await?
        .rate(traffic, 0)
        .await
}

async fn beside_a_stuck_subject(subject: &Subject) -> Result<f64> {
    let stage = Stage::new(subject, 1, json!({ "ordered": true })).await?;
    stage
        .publish_batches(STUCK, "default", REFUSED_TYPE)
        .await?;
    stage.rate(OVER_SUBJECTS, STUCK.events).await
}

/// It uses up every step that a render may take, on comparisons of numbers.
fn costliest_template() -> String {
    let open = format!("{{% for turn in [{}] %}}", ["0"; 40].join(","));
    format!(
        "{}{{% if loop.index > 1.5 %}}{{% endif %}}{}",
        open.repeat(4),
        "{% endfor %}".repeat(4)
    )
}

async fn beside_the_costliest_template(subject: &Subject) -> Result<f64> {
    let stage = Stage::new(subject, 1, json!({})).await?;
    let endpoint = json!({
        "url": stage.sink.url("hang"),
        "max_in_flight": 256,
        "template": { "body": costliest_template() },
    });
    stage.sender.add_application("costly").await?;
    stage
        .sender
        .call("POST /webhooks", "costly", endpoint)
        .await?;
    stage.publish_batches(COSTLY, "costly", "load").await?;
    stage.rate(OVER_SUBJECTS, COSTLY.events / 10).await
}

fn print_row(name: &str, with: f64, without: f64) {
    println!(
        "| {name} | {with:.0} | {without:.0} | {:.2} |",
        with / without
    );
}

pub async fn shaping(subject: &Subject) -> Result<()> {
    println!("| Load | Deliveries a second | Without it | Ratio |\n|---|---|---|---|");

    // Every event passes the filter, and the template writes about as much as the usual body.
    let filter =
        json!({ "type": { "$in": ["other", "load"] }, "data": { "number": { "$gte": 0 } } });
    let body =
        r#"{"number":{{ data.number }},"id":"{{ id }}","text":"{{ type }}: {{ data.filler }}"}"#;
    let fanned_out = async |fields| rate_with(subject, FAN_OUT, fields, FANNED_OUT).await;
    let plain = fanned_out(json!({})).await?;
    let filtered = fanned_out(json!({ "filter": filter })).await?;
    print_row("A filter on each of 10 endpoints", filtered, plain);
    let templated = fanned_out(json!({ "template": { "body": body } })).await?;
    print_row("A template on each of 10 endpoints", templated, plain);

    let unordered = rate_with(subject, 1, json!({}), OVER_SUBJECTS).await?;
    let ordered = rate_with(subject, 1, json!({ "ordered": true }), OVER_SUBJECTS).await?;
    print_row("Ordered, over 1,000 subjects", ordered, unordered);
    let beside = beside_a_stuck_subject(subject).await?;
    print_row(
        "The same, beside a stuck subject with 100,000 waiting",
        beside,
        ordered,
    );
    let beside = beside_the_costliest_template(subject).await?;
    print_row(
        "Beside an application with the costliest template",
        beside,
        unordered,
    );
    Ok(())
}
