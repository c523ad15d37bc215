//! Calls to a running server.

use reqwest::{Client, RequestBuilder, header::HeaderMap};

use crate::prelude::*;

/// A client with an admin key.
#[derive(Clone)]
pub struct Api {
    pub url: String,
    pub key: String,
    pub client: Client,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    pub async fn to(request: RequestBuilder) -> Self {
        Self::unless_broken(request).await.unwrap()
    }

    pub async fn unless_broken(request: RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send().await?;
        Ok(Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            text: response.text().await?,
        })
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    }

    /// As a browser would send it back.
    pub fn cookie(&self) -> String {
        assert_eq!(self.status, 200, "{}", self.text);
        self.header("set-cookie").split(';').next().unwrap().into()
    }
}

pub fn text(value: &Value) -> String {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is not text"))
        .into()
}

impl Api {
    /// `route` is a method and a path, as in `GET /healthz`. No credentials are sent.
    pub fn bare(&self, route: &str) -> RequestBuilder {
        let (method, path) = route.split_once(' ').unwrap();
        self.client
            .request(method.parse().unwrap(), format!("{}{path}", self.url))
    }

    /// The path is below `/v1/api`.
    pub fn request(&self, route: &str) -> RequestBuilder {
        self.bare(&route.replacen(' ', " /v1/api", 1))
            .bearer_auth(&self.key)
    }

    /// The `data` of an answer that must be a success.
    pub async fn call_in(&self, application: &str, route: &str, body: Value) -> Value {
        let reply = Reply::to(
            self.request(route)
                .header("hookpost-application", application)
                .body(body.to_string()),
        )
        .await;
        assert!(reply.status < 300, "{route}: {}", reply.text);
        reply.json()["data"].take()
    }

    pub async fn call(&self, route: &str, body: Value) -> Value {
        self.call_in("default", route, body).await
    }

    pub async fn get(&self, path: &str) -> Value {
        self.call(&format!("GET {path}"), json!({})).await
    }

    /// Its id and its secret.
    pub async fn add_endpoint(&self, fields: Value) -> (String, String) {
        let made = self.call("POST /webhooks", fields).await;
        (text(&made["webhook"]["id"]), text(&made["secret"]))
    }

    pub async fn publish(&self, count: usize) -> Vec<String> {
        let events = vec![json!({ "type": "order.paid", "data": {} }); count];
        let stored = self
            .call("POST /events/batch", json!({ "events": events }))
            .await;
        stored
            .as_array()
            .unwrap()
            .iter()
            .map(|event| text(&event["id"]))
            .collect()
    }

    pub async fn try_to_publish(&self) -> reqwest::Result<Reply> {
        Reply::unless_broken(
            self.request("POST /events")
                .body(r#"{"type": "order.paid", "data": {}}"#),
        )
        .await
    }

    /// Publishes one event a request, from several tasks, until each has sent its share or is refused.
    /// Gives the ids that were acknowledged.
    pub async fn flood(&self, publishers: usize, each: usize) -> Vec<String> {
        let publisher = async || {
            let mut acknowledged = Vec::new();
            while acknowledged.len() < each
                && let Ok(reply @ Reply { status: 202, .. }) = self.try_to_publish().await
            {
                acknowledged.push(text(&reply.json()["data"]["id"]));
            }
            acknowledged
        };
        futures_util::future::join_all((0..publishers).map(|_| publisher()))
            .await
            .concat()
    }

    pub fn server_function(&self, name: &str, arguments: &Value) -> RequestBuilder {
        self.bare(&format!("POST /console/{name}"))
            .header("origin", &self.url)
            .body(arguments.to_string())
    }

    pub async fn sign_in(&self, email: &str) -> String {
        Reply::to(self.server_function("sign_in", &json!({ "email": email, "password": PASSWORD })))
            .await
            .cookie()
    }

    pub async fn portal_token(&self, application: &str, read_only: bool) -> String {
        let link = self
            .call(
                &format!("POST /applications/{application}/portal-links"),
                json!({ "read_only": read_only }),
            )
            .await;
        text(&link["url"]).rsplit('/').next().unwrap().into()
    }

    pub async fn enter_portal(&self, application: &str, read_only: bool) -> String {
        let token = self.portal_token(application, read_only).await;
        Reply::to(self.server_function("enter_portal", &json!({ "token": token })))
            .await
            .cookie()
    }
}
