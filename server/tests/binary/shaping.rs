//! The examples of `docs/shaping.md`, read from the page and run in a shell.

use std::{collections::HashMap, path::Path, process::Stdio};

use tokio::process::Command;

use crate::{forwarding::Forwarder, prelude::*};

const PAGE: &str = include_str!("../../../docs/shaping.md");
const TITLE: &str = "Shaping what a receiver gets";

/// The code blocks between this heading and the next. A test that does not expect them all fails.
fn blocks<const COUNT: usize>(heading: &str) -> [&'static str; COUNT] {
    let (_, rest) = PAGE.split_once(&format!("# {heading}\n")).unwrap();
    let section = rest.split("\n#").next().unwrap();
    let fenced = section.split("```").skip(1).step_by(2);
    let code = fenced.map(|block| block.split_once('\n').unwrap().1.trim_end());
    Vec::from_iter(code).try_into().unwrap()
}

/// What somebody who follows the page has set up.
struct Desk {
    server: Server,
    receiver: Receiver,
    variables: HashMap<&'static str, String>,
}

impl Desk {
    async fn new() -> Self {
        let server = Server::start(Kind::Sqlite).await;
        let receiver = Receiver::start().await;
        let folder = Path::new(env!("CARGO_BIN_EXE_hookpost")).parent().unwrap();
        let variables = HashMap::from([
            (
                "PATH",
                format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()),
            ),
            ("API", format!("{}/v1/api", server.api.url)),
            ("ADMIN", server.api.key.clone()),
            ("HOOKPOST_URL", server.api.url.clone()),
            ("HOOKPOST_API_KEY", server.api.key.clone()),
            ("RECEIVER", receiver.url.clone()),
        ]);
        Self {
            server,
            receiver,
            variables,
        }
    }

    fn shell(&self, script: &str) -> Command {
        let folder = self.server.site.store.folder();
        let mut shell = Command::new("sh");
        shell.args(["-euc", script]).current_dir(folder);
        shell.env_clear().envs(&self.variables).env("HOME", folder);
        shell
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        shell
    }

    /// The answers to its requests, none of which may be refused.
    async fn run(&self, example: &str) -> Vec<Value> {
        let [preamble] = blocks(TITLE);
        let ran = self
            .shell(&format!("{preamble}\n{example}"))
            .output()
            .await
            .unwrap();
        assert!(ran.status.success(), "{ran:?}");
        let answers = serde_json::Deserializer::from_slice(&ran.stdout).into_iter::<Value>();
        let answers = Vec::from_iter(answers.map(Result::unwrap));
        assert!(
            answers.iter().all(|answer| answer.get("data").is_some()),
            "{answers:?}"
        );
        answers
    }

    /// The only request, once nothing more is on its way.
    async fn arrival(&self) -> Received {
        self.server.wait_until_nothing_is_owed().await;
        let [request] = self.receiver.requests().try_into().unwrap();
        request
    }

    /// Runs an example that adds an endpoint, and gives the request that an event then makes.
    async fn arrival_under(&self, heading: &str) -> Received {
        let [example] = blocks(heading);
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
        let desk = Desk::new().await;
        let [example] = blocks(heading);
        assert_eq!(desk.run(example).await.len(), 3);
        assert_eq!(desk.arrival().await.json()["data"]["id"], 1, "{heading}");
    }
}

#[tokio::test]
async fn a_template_gives_the_body_that_is_shown_and_it_is_signed() {
    let desk = Desk::new().await;
    let [example, body] = blocks("Templates");
    let secret = text(&desk.run(example).await[0]["data"]["secret"]);
    let request = desk.arrival().await;
    assert_eq!(request.body, body);
    assert!(request.is_standard_webhook_of(&secret));
}

#[tokio::test]
async fn a_preview_gives_the_answer_that_is_shown() {
    let desk = Desk::new().await;
    let [example, answer] = blocks("Preview");
    assert_eq!(desk.run(example).await, [answer.parse::<Value>().unwrap()]);
    assert_eq!(desk.server.api.get("/events").await, json!([]));
}

#[tokio::test]
async fn a_failure_holds_only_its_own_subject_until_it_is_given_up() {
    let mut desk = Desk::new().await;
    let api = desk.server.api.clone();
    api.call("PATCH /policy", json!({ "retry_waits": [3600] }))
        .await;
    desk.receiver
        .answer_by(|request| match request.header("hookpost-event") {
            "order.paid" => 500,
            _ => 200,
        });
    let [publish, give_up] = blocks("Order");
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
    let request = Desk::new().await.arrival_under("Basic").await;
    assert_eq!(
        request.header("authorization"),
        "Basic c2hvcDpvcGVuIHNlc2FtZQ=="
    );
}

#[tokio::test]
async fn an_oauth2_token_is_fetched_and_sent() {
    let mut desk = Desk::new().await;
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
    let mut desk = Desk::new().await;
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
    let mut desk = Desk::new().await;
    let [start, go_on] = blocks("The feed");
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
    let desk = Desk::new().await;
    let [example] = blocks("Forwarding to your laptop");
    let forwarder = Forwarder::start(desk.shell(&format!("exec {example}"))).await;
    desk.server.api.publish(1).await;
    desk.receiver.wait_for(1).await;
    assert!(
        desk.arrival()
            .await
            .is_standard_webhook_of(&forwarder.secret().await)
    );
}
