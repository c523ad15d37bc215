//! The API that Svix's libraries call. The libraries themselves are in the browser tests' folder.

mod callers;
mod endpoints;
mod import;
mod lists;
mod messages;
mod requests;

use crate::prelude::*;

/// A server with the trusted application `acme`, and a receiver.
pub struct Stage {
    server: Server,
    receiver: Receiver,
}

impl Stage {
    async fn new(kind: Kind) -> Self {
        let server = Site::new(kind).await.with("SVIX_API", "true").serve().await;
        let stage = Self {
            server,
            receiver: Receiver::start().await,
        };
        stage
            .ok("POST /app", json!({ "name": "Acme", "uid": "acme" }))
            .await;
        stage
            .ours("PATCH /applications/acme", json!({ "trusted": true }))
            .await;
        stage
    }

    /// The path is below `/api/v1`.
    fn request(&self, route: &str, body: &Value) -> reqwest::RequestBuilder {
        self.server
            .api
            .bare(&route.replacen(' ', " /api/v1", 1))
            .body(body.to_string())
    }

    async fn send_as(&self, token: &str, route: &str, body: Value) -> Reply {
        Reply::to(self.request(route, &body).bearer_auth(token)).await
    }

    async fn send(&self, route: &str, body: Value) -> Reply {
        self.send_as(&self.server.api.key, route, body).await
    }

    async fn ok(&self, route: &str, body: Value) -> Value {
        let reply = self.send(route, body).await;
        assert!(reply.status < 300, "{route}: {reply:?}");
        reply.json()
    }

    async fn get(&self, path: &str) -> Value {
        self.ok(&format!("GET {path}"), json!({})).await
    }

    /// Where a 422 says that the fault is.
    async fn fault_in(&self, route: &str, body: Value) -> Value {
        let reply = self.send(route, body).await;
        assert_eq!(reply.status, 422, "{route}: {reply:?}");
        reply.json()["detail"][0]["loc"].take()
    }

    /// Through Hookpost's own API, in `acme`.
    async fn ours(&self, route: &str, body: Value) -> Value {
        self.server.api.call_in("acme", route, body).await
    }

    /// At the receiver, under its uid as the path.
    async fn add_endpoint(&self, uid: &str) -> String {
        let new = json!({ "url": format!("{}{uid}", self.receiver.url), "uid": uid });
        text(&self.ok("POST /app/acme/endpoint", new).await["id"])
    }

    /// Returns once it has been attempted.
    async fn publish(&self, mut message: Value) -> Value {
        let fields = message.as_object_mut().unwrap();
        fields.entry("eventType").or_insert("order.paid".into());
        fields.entry("payload").or_insert(json!({}));
        let stored = self.ok("POST /app/acme/msg", message).await;
        self.server.wait_until_nothing_is_owed().await;
        stored
    }

    fn last_request(&self) -> Received {
        self.receiver.requests().pop().unwrap()
    }
}

fn each(list: &Value, field: &str) -> Vec<Value> {
    list["data"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row[field].clone())
        .collect()
}
