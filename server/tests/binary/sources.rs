//! The examples of `docs/sources.md`, and what only a socket shows of sources.

use std::time::{SystemTime, UNIX_EPOCH};

use hmac::{Hmac, KeyInit, Mac};
use hookpost_model::limits::INBOUND_BYTES;

use crate::{desk::Desk, forwarding::Forwarder, prelude::*};

const PAGE: &str = include_str!("../../../docs/sources.md");
const SECRET: &str = "whsec_stripes-own";
const INVOICE: &str = "{\n  \"id\": \"evt_1\",\n  \"type\": \"invoice.paid\"\n}";

fn hex_mac(text: &str) -> String {
    hex::encode(
        Hmac::<sha2::Sha256>::new_from_slice(SECRET.as_bytes())
            .unwrap()
            .chain_update(text)
            .finalize()
            .into_bytes(),
    )
}

fn path_of(source: &Value) -> String {
    format!(
        "POST /in/{}",
        text(&source["url"]).rsplit('/').next().unwrap()
    )
}

async fn post_as_stripe(desk: &Desk, source: &Value) {
    let seconds = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap()
        .as_secs();
    let signature = format!(
        "t={seconds},v1={}",
        hex_mac(&format!("{seconds}.{INVOICE}"))
    );
    assert_eq!(
        Reply::to(
            desk.server
                .api
                .bare(&path_of(source))
                .header("stripe-signature", signature)
                .body(INVOICE)
        )
        .await
        .status,
        200
    );
}

async fn expect_stripes_request(desk: &Desk) {
    desk.receiver.wait_for(1).await;
    let request = desk.arrival().await;
    let (seconds, signature) = request
        .header("stripe-signature")
        .trim_start_matches("t=")
        .split_once(",v1=")
        .unwrap();
    assert_eq!(
        (&request.body[..], signature),
        (
            INVOICE.as_bytes(),
            &*request.hex_mac(SECRET, &format!("{seconds}."))
        )
    );
}

async fn desk_with_a_source() -> (Desk, Value) {
    let mut desk = Desk::at(PAGE).await;
    desk.variables.insert("STRIPE_SECRET", SECRET.into());
    let [add_source, _] = desk.blocks("Keep your handler");
    let source = desk.run(add_source).await[0]["data"].take();
    desk.variables.insert("SOURCE", text(&source["id"]));
    (desk, source)
}

#[tokio::test]
async fn a_handler_gets_stripes_own_request() {
    let (desk, source) = desk_with_a_source().await;
    let [_, add_handler] = desk.blocks("Keep your handler");
    desk.run(add_handler).await;
    post_as_stripe(&desk, &source).await;
    expect_stripes_request(&desk).await;
}

#[tokio::test]
async fn so_does_one_on_a_laptop() {
    let (desk, source) = desk_with_a_source().await;
    let [example] = desk.blocks("On your laptop");
    let forwarder = Forwarder::start(desk.shell(&format!("exec {example}"))).await;
    post_as_stripe(&desk, &source).await;
    expect_stripes_request(&desk).await;
    assert_ne!(forwarder.secret().await, SECRET);
}

#[tokio::test]
async fn another_sender_is_described_by_options() {
    let mut desk = Desk::at(PAGE).await;
    desk.variables.insert("SECRET", SECRET.into());
    let [example] = desk.blocks("Any other sender");
    let source = desk.run(example).await[0]["data"].take();
    let body = r#"{"meta": {"id": 7}, "lead": {"email": "ada@example.com"}}"#;
    for _ in 0..2 {
        let request = desk
            .server
            .api
            .bare(&path_of(&source))
            .header("x-signature", format!("sha256={}", hex_mac(body)))
            .header("x-event", "Lead Won");
        assert_eq!(Reply::to(request.body(body)).await.status, 200);
    }
    let [event] = <[Value; 1]>::try_from(
        desk.server
            .api
            .get("/events")
            .await
            .as_array()
            .unwrap()
            .clone(),
    )
    .unwrap();
    assert_eq!(
        (&event["type"], &event["subject"]),
        (&json!("crm.Lead_Won"), &json!("ada@example.com"))
    );
}

#[tokio::test]
async fn what_is_turned_away_is_listed_and_its_url_is_never_logged() {
    let (desk, source) = desk_with_a_source().await;
    let (api, path) = (&desk.server.api, path_of(&source));
    for (route, size, status) in [
        (path.clone(), INBOUND_BYTES + 1, 413),
        (path.replace("POST", "GET"), 0, 405),
        (format!("{path}/"), 2, 401),
        (format!("{path}%00"), 2, 404),
    ] {
        assert_eq!(
            Reply::to(api.bare(&route).body(vec![b' '; size]))
                .await
                .status,
            status,
            "{route}"
        );
    }
    let refusals = api
        .get(&format!("/sources/{}/refusals", text(&source["id"])))
        .await;
    let codes = Vec::from_iter(
        refusals
            .as_array()
            .unwrap()
            .iter()
            .map(|refusal| text(&refusal["code"])),
    );
    assert_eq!(codes, ["unsigned", "method_not_allowed", "too_large"]);
    assert!(!desk.server.log().contains(path.rsplit('/').next().unwrap()));
}
