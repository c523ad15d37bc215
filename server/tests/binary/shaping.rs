//! The examples of `docs/shaping.md`.

use std::collections::HashMap;

use crate::{desk::Desk, forwarding::Forwarder, prelude::*};

const PAGE: &str = include_str!("../../../docs/shaping.md");

impl Desk {
    /// Runs an example that adds an endpoint, and gives the request that an event then makes.
    async fn arrival_under(&self, heading: &str) -> Received {
        let [example] = self.blocks(heading);
        self.run(example).await;
        self.server.api.publish(1).await;
        self.receiver.wait_for(1).await;
        self.arrival().await
    }

    fn types_that_came(&self) -> Vec<String> {
        let requests = self.receiver.requests();
        requests
            .iter()
            .map(|request| request.header("hookpost-event").into())
            .collect()
    }
}

#[tokio::test]
async fn channels_and_a_filter_each_let_only_the_first_order_through() {
    for heading in ["Channels", "Filters"] {
        let desk = Desk::at(PAGE).await;
        let [example] = desk.blocks(heading);
        assert_eq!(desk.run(example).await.len(), 3);
        assert_eq!(desk.arrival().await.json()["data"]["id"], 1, "{heading}");
    }
}

#[tokio::test]
async fn a_template_gives_the_body_that_is_shown_and_it_is_signed() {
    let desk = Desk::at(PAGE).await;
    let [example, body] = desk.blocks("Templates");
    let secret = text(&desk.run(example).await[0]["data"]["secret"]);
    let request = desk.arrival().await;
    assert_eq!(request.body, body);
    assert!(request.is_standard_webhook_of(&secret));
}

#[tokio::test]
async fn a_preview_gives_the_answer_that_is_shown() {
    let desk = Desk::at(PAGE).await;
    let [example, answer] = desk.blocks("Preview");
    assert_eq!(desk.run(example).await, [answer.parse::<Value>().unwrap()]);
    assert_eq!(desk.server.api.get("/events").await, json!([]));
}

#[tokio::test]
async fn a_failure_holds_only_its_own_subject_until_it_is_given_up() {
    let mut desk = Desk::at(PAGE).await;
    let api = desk.server.api.clone();
    api.call("PATCH /policy", json!({ "retry_waits": [3600] }))
        .await;
    desk.receiver
        .answer_by(|request| match request.header("hookpost-event") {
            "order.paid" => 500,
            _ => 200,
        });
    let [publish, give_up] = desk.blocks("Order");
    desk.run(publish).await;
    let delivery = async |name: &str| api.get(&format!("/deliveries?type={name}")).await[0].take();
    eventually("one has failed and another has arrived", async || {
        delivery("order.paid").await["response_code"] == 500
            && delivery("order.opened").await["status"] == "delivered"
    })
    .await;
    let stuck = text(&delivery("order.paid").await["id"]);
    let waiting = delivery("order.shipped").await;
    assert_eq!(
        (&waiting["waiting_for"], &waiting["attempts"]),
        (&json!(stuck), &json!(0))
    );

    desk.variables.insert("DELIVERY", stuck);
    desk.run(give_up).await;
    desk.server.wait_until_nothing_is_owed().await;
    assert_eq!(desk.types_that_came()[2..], ["order.shipped"]);
}

#[tokio::test]
async fn basic_credentials_are_sent() {
    let request = Desk::at(PAGE).await.arrival_under("Basic").await;
    assert_eq!(
        request.header("authorization"),
        "Basic c2hvcDpvcGVuIHNlc2FtZQ=="
    );
}

#[tokio::test]
async fn an_oauth2_token_is_fetched_and_sent() {
    let mut desk = Desk::at(PAGE).await;
    let provider = Receiver::start().await;
    let token = json!({ "access_token": "a-token", "token_type": "Bearer" });
    provider.answer(Answer {
        body: token.to_string().into(),
        ..200.into()
    });
    desk.variables.insert("TOKEN_URL", provider.url.clone());

    assert_eq!(
        desk.arrival_under("OAuth2").await.header("authorization"),
        "Bearer a-token"
    );
    let asked = &provider.requests()[0];
    assert_eq!(
        asked.header("authorization"),
        "Basic c2hvcDpvcGVuLXNlc2FtZQ=="
    );
    let form: HashMap<String, String> = serde_urlencoded::from_bytes(&asked.body).unwrap();
    assert_eq!(
        json!(form),
        json!({ "grant_type": "client_credentials", "scope": "orders:write" })
    );
}

#[tokio::test]
async fn certificates_reach_a_private_receiver_that_demands_one() {
    let mut desk = Desk::at(PAGE).await;
    let authority = Authority::named("Warehouse");
    let (certificate, key) = authority.issue("shop");
    for (name, pem) in [
        ("ca.pem", authority.pem()),
        ("client.pem", certificate),
        ("client.key", key),
    ] {
        std::fs::write(desk.server.site.store.folder().join(name), pem).unwrap();
    }
    let url = authority.front_for_own_clients(desk.receiver.port).await;
    desk.variables.insert("RECEIVER", url);
    assert_eq!(
        desk.arrival_under("Certificates").await.json()["type"],
        "order.paid"
    );
}

#[tokio::test]
async fn the_feed_goes_on_from_its_cursor() {
    let mut desk = Desk::at(PAGE).await;
    let [start, go_on] = desk.blocks("The feed");
    desk.server.api.publish(1).await;
    let cursor = text(&desk.run(start).await[0]["next_cursor"]);
    desk.variables.insert("CURSOR", cursor);

    let (answers, events) = tokio::join!(desk.run(go_on), desk.server.api.publish(1));
    let [event] = answers[0]["data"].as_array().unwrap().as_slice() else {
        panic!("{answers:?}");
    };
    assert_eq!(event["id"], events[0]);
    assert!(text(&event["body"]).contains(&events[0]));
}

#[tokio::test]
async fn an_event_is_forwarded_under_the_secret_that_is_printed() {
    let desk = Desk::at(PAGE).await;
    let [example] = desk.blocks("Forwarding to your laptop");
    let forwarder = Forwarder::start(desk.shell(&format!("exec {example}"))).await;
    desk.server.api.publish(1).await;
    desk.receiver.wait_for(1).await;
    assert!(
        desk.arrival()
            .await
            .is_standard_webhook_of(&forwarder.secret().await)
    );
}
