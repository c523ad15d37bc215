//! Floods that should keep their rate: over many applications, and while retention deletes as fast.

use anyhow::Result;

use crate::{Subject, loads::Load, sender::Sender, traffic::Traffic};

pub async fn applications(subject: &Subject) -> Result<()> {
    println!(
        "| Applications | The first event of each, a second | 90,000 more, a second | Peak MB |\n|---|---|---|---|"
    );
    for count in [3000, 30_000] {
        let flood = |events| Load::at_default_pace(Traffic::flood(events)).over(count);
        let mut sender = Sender::start(subject, &[]).await?;
        let sink = flood(count).set_up(&mut sender).await?;
        let first = flood(count)
            .publish(&sender, sink.cleared())
            .await?
            .per_second;
        let later = flood(90_000)
            .publish(&sender, sink.cleared())
            .await?
            .per_second;
        println!(
            "| {count} | {first:.0} | {later:.0} | {} |",
            sender.peak_megabytes()?
        );
    }
    Ok(())
}

pub async fn under_retention(subject: &Subject) -> Result<()> {
    let load = Load::at_default_pace(Traffic::flood(200_000));
    println!("| Retention | Deliveries a second | Events left of 200,000 |\n|---|---|---|");
    for retention in ["30d", "5s"] {
        let mut sender = Sender::start(subject, &[("HOOKPOST_RETENTION", retention)]).await?;
        let rate = load.run(&mut sender).await?.per_second;
        println!(
            "| {retention} | {rate:.0} | {} |",
            sender.store.count("events").await
        );
    }
    Ok(())
}
