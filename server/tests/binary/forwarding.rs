//! `listen --forward-to`, between a server and a developer's receiver.

use std::sync::{Arc, Mutex};

use tokio::{
    io::{AsyncBufReadExt, AsyncRead, BufReader},
    net::TcpSocket,
    process::{Child, Command},
};

use crate::prelude::*;

const SECRET: &str = "whsec_a2tra2tra2tra2tra2tra2tra2tra2tr";

pub struct Forwarder {
    process: Child,
    /// Both of its streams.
    output: Arc<Mutex<String>>,
}

async fn collect(stream: impl AsyncRead + Unpin, output: Arc<Mutex<String>>) {
    let mut lines = BufReader::new(stream).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        output.lock().unwrap().extend([&line, "\n"]);
    }
}

impl Forwarder {
    /// Returns once it is ready.
    pub async fn start(mut command: Command) -> Self {
        let mut process = command.spawn().unwrap();
        let output = Arc::<Mutex<String>>::default();
        tokio::spawn(collect(process.stdout.take().unwrap(), output.clone()));
        tokio::spawn(collect(process.stderr.take().unwrap(), output.clone()));
        let forwarder = Self { process, output };
        let greeting = forwarder.line_with("").await;
        assert!(greeting.starts_with("Forwarding"), "{greeting}");
        forwarder
    }

    async fn to(url: &str, site: &Site, flags: &[&str]) -> Self {
        Self::start(site.command(&[&["listen", "--forward-to", url], flags].concat())).await
    }

    async fn line_with(&self, words: &str) -> String {
        let find = || {
            let output = self.output.lock().unwrap();
            output
                .lines()
                .find(|line| line.contains(words))
                .map(String::from)
        };
        eventually(&format!("it printed {words:?}"), async || find().is_some()).await;
        find().unwrap()
    }

    pub async fn secret(&self) -> String {
        let greeting = self.line_with("Forwarding").await;
        greeting.rsplit(' ').next().unwrap().into()
    }
}

/// Keeps a port from other tests. It refuses connections until something listens there.
fn reserve_port() -> (TcpSocket, String) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    (socket, address)
}

fn forwarded(receiver: &Receiver) -> Vec<String> {
    let requests = receiver.requests();
    requests
        .iter()
        .map(|request| request.event_id().into())
        .collect()
}

#[tokio::test]
async fn it_posts_later_events_of_its_type_as_a_delivery_would_be() {
    let server = Server::start(Kind::Sqlite).await;
    let api = &server.api;
    let (receiver, endpoint) = (Receiver::start().await, Receiver::start().await);
    receiver.answer(500);
    api.publish(1).await;
    let key = server
        .site
        .output(&["keys", "create", "--scope", "read", "--application", "*"])
        .await;
    let flags = [
        "--secret",
        SECRET,
        "--type",
        "order.*",
        "--application",
        "default",
    ];
    let forwarder = Forwarder::to(&receiver.url, &server.site.with("API_KEY", &key), &flags).await;
    assert_eq!(forwarder.secret().await, SECRET);

    api.call("PATCH /policy", json!({ "header_prefix": "Acme" }))
        .await;
    api.call(
        "POST /events",
        json!({ "type": "user.created", "data": {} }),
    )
    .await;
    api.add_endpoint(json!({ "url": endpoint.url })).await;
    let events = api.publish(2).await;
    let outcome = forwarder.line_with(&events[1]).await;
    assert!(outcome.ends_with("answered 500"), "{outcome}");
    assert_eq!(forwarded(&receiver), events);

    endpoint.wait_for(2).await;
    let request = &receiver.requests()[0];
    let deliveries = endpoint.requests();
    let delivery = deliveries
        .iter()
        .find(|sent| sent.event_id() == events[0])
        .unwrap();
    assert_eq!(request.body, delivery.body);
    assert!(
        delivery
            .headers
            .keys()
            .all(|name| request.headers.contains_key(name))
    );
    assert_eq!(request.signed_by("acme-signature", SECRET), [true]);
    assert!(request.is_standard_webhook_of(SECRET));
}

#[tokio::test]
async fn it_outlives_a_restart_and_a_crash_of_the_server() {
    let (_reserved, address) = reserve_port();
    let site = Site::new(Kind::Sqlite).await;
    let at_its_address = site.with("LISTEN", &address);
    let mut server = at_its_address.serve().await;
    let receiver = Receiver::start().await;
    let forwarder = Forwarder::to(&receiver.url, &server.site, &[]).await;

    let mut events = Vec::new();
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        server.end(signal).await;
        forwarder.line_with("Trying again").await;
        // This one is published while the forwarder cannot reach the store.
        let elsewhere = site.serve().await;
        events.extend(elsewhere.api.publish(1).await);
        elsewhere.end(Signal::SIGTERM).await;

        server = at_its_address.serve().await;
        events.extend(server.api.publish(1).await);
        receiver.wait_for(events.len()).await;
    }
    assert_eq!(forwarded(&receiver), events);
    assert!(receiver.requests()[3].is_standard_webhook_of(&forwarder.secret().await));
}

#[tokio::test]
async fn it_waits_for_a_receiver_that_is_down_or_hangs_up() {
    let server = Server::start(Kind::Sqlite).await;
    let (reserved, address) = reserve_port();
    let forwarder = Forwarder::to(&format!("http://{address}"), &server.site, &[]).await;
    let is_held_up =
        async |event: &str| forwarder.line_with(&format!("{event}  trying again")).await;

    let mut events = server.api.publish(2).await;
    is_held_up(&events[0]).await;
    let receiver = Receiver::start().await;
    let link = Link::on(reserved.listen(16).unwrap(), &receiver.url);
    forwarder
        .line_with(&format!("{}  answered 200", events[1]))
        .await;

    link.set_cut(true);
    events.extend(server.api.publish(2).await);
    is_held_up(&events[2]).await;
    link.set_cut(false);
    receiver.wait_for(4).await;
    assert_eq!(forwarded(&receiver), events);
}

#[tokio::test]
async fn it_ends_with_the_cause_when_waiting_cannot_help() {
    let server = Server::start(Kind::Sqlite).await;
    let receiver = Receiver::start().await;
    let listen = ["listen", "--forward-to", &receiver.url];
    for (site, flags, cause) in [
        (
            server.site.with("API_KEY", ""),
            [].as_slice(),
            "HOOKPOST_API_KEY",
        ),
        (server.site.with("API_KEY", "hpk_unknown"), &[], "unknown"),
        (server.site.with("URL", &receiver.url), &[], "HOOKPOST_URL"),
        (server.site.clone(), &["--type", "user*"], "user.*"),
        (server.site.clone(), &["--secret", "short"], "16"),
    ] {
        let complaint = site.complaint(&[&listen, flags].concat()).await;
        assert!(complaint.contains(cause), "{complaint}");
    }

    let new = json!({ "name": "Laptop", "scope": "read", "application": "default" });
    let made = server.api.call("POST /keys", new).await;
    let site = server.site.with("API_KEY", &text(&made["secret"]));
    let mut forwarder = Forwarder::to(&receiver.url, &site, &[]).await;
    server
        .api
        .call(
            &format!("DELETE /keys/{}", text(&made["key"]["id"])),
            json!({}),
        )
        .await;
    let event = server.api.publish(1).await.remove(0);
    forwarder.line_with("revoked").await;
    assert!(!forwarder.process.wait().await.unwrap().success());
    assert!(!receiver.event_ids().contains(&event));
}
