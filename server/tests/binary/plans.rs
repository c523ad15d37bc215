//! The examples of `docs/plans.md`, from the top.

use crate::{desk::Desk, prelude::*};

const PAGE: &str = include_str!("../../../docs/plans.md");

#[tokio::test]
async fn a_plan_becomes_an_invoice_line() {
    let mut desk = Desk::at(PAGE).await;
    let [plan] = desk.blocks("1. Give a customer a plan");
    let application = desk.run(plan).await[0]["data"].take();
    assert_eq!(application["limits"]["deliveries_per_month"], 10_000);

    let api = desk.server.api.clone();
    api.call("PATCH /applications/acme", json!({ "trusted": true }))
        .await;
    api.call_in(
        "acme",
        "POST /webhooks",
        json!({ "url": desk.receiver.url }),
    )
    .await;
    let [upgrade] = desk.blocks("2. Change it");
    let limits = desk.run(upgrade).await[0]["data"]["limits"].take();
    assert_eq!(
        limits,
        json!({ "endpoints": 20, "deliveries_per_second": 50, "retention_seconds": 7_776_000 })
    );

    let [suspend, lift] = desk.blocks("3. Suspend a customer");
    desk.run(suspend).await;
    let event = json!({ "type": "order.paid", "data": {} });
    api.call_in(
        "acme",
        "POST /events/batch",
        json!({ "events": [event, event, event] }),
    )
    .await;
    assert_eq!(
        api.call_in("acme", "GET /deliveries?status=pending", json!({}))
            .await
            .as_array()
            .unwrap()
            .len(),
        3
    );
    desk.run(lift).await;
    desk.server.wait_until_nothing_is_owed().await;
    assert_eq!(desk.receiver.requests().len(), 3);

    let month = text(&application["created_at"])[..7].to_owned();
    desk.variables.insert("FROM", format!("{month}-01"));
    desk.variables.insert("UNTIL", format!("{month}-02"));
    let [download, shown, invoice] = desk.blocks("4. Write the invoice");
    let csv = desk.output(&format!("{download}\ncat usage.csv")).await;
    assert_eq!(csv.lines().next(), shown.lines().next());
    assert_eq!(
        desk.output(invoice).await,
        format!("acme, {month}: 3 deliveries, 0.0015 EUR\n")
    );
}
