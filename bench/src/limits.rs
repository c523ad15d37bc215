//! What an application's limits cost, and whether retention keeps up when each has its own.

use anyhow::Result;
use serde_json::{Value, json};

use crate::{Subject, loads::Load, sender::Sender, traffic::Traffic};

const PAIRS: usize = 5;

pub async fn limits(subject: &Subject) -> Result<()> {
    let load = Load::at_default_pace(Traffic::flood(30_000));
    let all_four = json!({
        "endpoints": 5, "deliveries_per_second": 100_000, "deliveries_per_month": 1_000_000, "retention_seconds": 604_800,
    });
    println!("| With all four limits | Median ratio | All, from the lowest |\n|---|---|---|");
    for (name, load) in [
        ("One endpoint", load),
        ("1,000 applications", load.over(1000)),
    ] {
        let mut ratios = Vec::new();
        for _ in 0..PAIRS {
            let rate_under = async |limits: &Value| {
                rate(&mut Sender::start(subject, &[]).await?, load, |_| {
                    limits.clone()
                })
                .await
            };
            ratios.push(rate_under(&all_four).await? / rate_under(&json!({})).await?);
        }
        ratios.sort_by(f64::total_cmp);
        println!("| {name} | {:.2} | {ratios:.2?} |", ratios[PAIRS / 2]);
    }

    println!(
        "\n| 1,000 applications, beside 200,000 events that are kept | Deliveries a second | Events left of their 150,000 |\n|---|---|---|"
    );
    for (name, seconds) in [
        ("Each keeps a day or so", 86_400),
        ("Each keeps 3 to 7 seconds", 3),
    ] {
        let mut sender = Sender::start(subject, &[]).await?;
        Traffic::batches(200_000, 100)
            .publish(
                |_| "kept".into(),
                |_| sender.request("POST /events/batch", "default"),
            )
            .await?;
        let load = Load::at_default_pace(Traffic::flood(150_000)).over(1000);
        let rate = rate(
            &mut sender,
            load,
            |number| json!({ "retention_seconds": seconds + number % 5 }),
        )
        .await?;
        println!(
            "| {name} | {rate:.0} | {} |",
            sender.store.count("events").await - 200_000
        );
    }
    Ok(())
}

async fn rate(sender: &mut Sender, load: Load, limits_of: impl Fn(usize) -> Value) -> Result<f64> {
    let sink = load.set_up(sender).await?;
    for number in 0..load.applications {
        let change = format!("PATCH /applications/{}", load.application(&sink, number));
        sender
            .call(&change, "default", json!({ "limits": limits_of(number) }))
            .await?;
    }
    Ok(load.publish(sender, sink).await?.per_second)
}
