//! Reading from a server with Svix's API.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use hookpost_model::Secret;
use reqwest::{Client, Response, StatusCode, redirect};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use url::Url;

use crate::{
    settings::{given, web_url},
    svix,
};

const PATIENCE: Duration = Duration::from_secs(30);
/// Between the tries of a request that meets a 429, a 5xx or no answer.
const WAITS: [Duration; 3] = [
    Duration::from_millis(200),
    Duration::from_secs(1),
    Duration::from_secs(5),
];
const PAGE_ROWS: &str = "100";

pub struct Source {
    http: Client,
    base: Url,
    token: Secret,
}

#[derive(Deserialize)]
pub struct Identified<Fields> {
    pub id: String,
    #[serde(flatten)]
    pub fields: Fields,
}

#[derive(Deserialize)]
struct Page<Row> {
    data: Vec<Row>,
    iterator: Option<String>,
    done: bool,
}

impl Source {
    pub fn new(url: &str, token: &Secret) -> Result<Self> {
        let root = url
            .trim()
            .trim_end_matches('/')
            .trim_end_matches(svix::PREFIX);
        let base = web_url(&format!("{root}{}", svix::PREFIX)).context("--from")?;
        let token = given(Some(token.expose()))
            .filter(|token| token.bytes().all(|byte| byte.is_ascii_graphic()));
        let mut http = Client::builder()
            .default_headers(hookpost_engine::courtesy_headers().into_iter().collect())
            .redirect(redirect::Policy::none())
            .timeout(PATIENCE);
        // A proxy would see the secrets.
        if base.scheme() == "http" {
            http = http.no_proxy();
        }
        Ok(Self {
            http: http.build()?,
            base,
            token: token.context("--token: give the token alone")?.into(),
        })
    }

    /// Every page of a list, oldest first. None, if what it belongs to is gone.
    pub async fn list<Row: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<Option<Vec<Row>>> {
        let mut rows = Vec::new();
        let mut iterator: Option<String> = None;
        loop {
            let mut url = self.url_of(path);
            url.query_pairs_mut()
                .extend_pairs([("limit", PAGE_ROWS), ("order", "ascending")])
                .extend_pairs(query)
                .extend_pairs(iterator.iter().map(|iterator| ("iterator", iterator)));
            let response = self.fetch(url).await?;
            if response.status() == StatusCode::NOT_FOUND {
                return Ok(None);
            }
            let page: Page<Row> = read(response).await?;
            rows.extend(page.data);
            if page.done {
                return Ok(Some(rows));
            }
            ensure!(
                page.iterator.is_some() && page.iterator != iterator,
                "the list /{} never ends",
                path.join("/")
            );
            iterator = page.iterator;
        }
    }

    /// For what only the hosted service has, and does not promise to keep: whether the answer holds
    /// any value at all.
    pub async fn has_any(&self, path: &[&str]) -> Result<bool> {
        Ok(self
            .get_unpromised(path)
            .await?
            .as_ref()
            .is_some_and(holds_a_value))
    }

    /// For such a list: how many rows its first page has.
    pub async fn count_any(&self, path: &[&str]) -> Result<usize> {
        let page = self.get_unpromised(path).await?;
        Ok(page
            .and_then(|page| Some(page.get("data")?.as_array()?.len()))
            .unwrap_or(0))
    }

    async fn get_unpromised(&self, path: &[&str]) -> Result<Option<Value>> {
        let response = self.fetch(self.url_of(path)).await?;
        match response.status() {
            status if status != StatusCode::OK && !may_pass(status) => Ok(None),
            _ => read(response).await.map(Some),
        }
    }

    /// None, if the server has no such thing or will not show it.
    pub async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<Option<T>> {
        let response = self.fetch(self.url_of(path)).await?;
        match response.status() {
            StatusCode::FORBIDDEN | StatusCode::NOT_FOUND | StatusCode::NOT_IMPLEMENTED => Ok(None),
            _ => read(response).await.map(Some),
        }
    }

    fn url_of(&self, path: &[&str]) -> Url {
        let mut url = self.base.clone();
        url.path_segments_mut()
            .expect("a web URL has a path")
            .extend(path);
        url
    }

    async fn fetch(&self, url: Url) -> Result<Response> {
        let send = || {
            self.http
                .get(url.clone())
                .bearer_auth(self.token.expose())
                .send()
        };
        for wait in WAITS {
            match send().await {
                Ok(response) if !may_pass(response.status()) => return Ok(response),
                _ => tokio::time::sleep(wait).await,
            }
        }
        send()
            .await
            .context("cannot reach the server. Is --from right?")
    }
}

fn holds_a_value(json: &Value) -> bool {
    match json {
        Value::Null | Value::Bool(false) => false,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => items.iter().any(holds_a_value),
        Value::Object(fields) => fields.values().any(holds_a_value),
        Value::Bool(true) | Value::Number(_) => true,
    }
}

fn may_pass(status: StatusCode) -> bool {
    status == StatusCode::TOO_MANY_REQUESTS
        || (status.is_server_error() && status != StatusCode::NOT_IMPLEMENTED)
}

/// No error quotes the answer, which may hold a secret.
async fn read<T: DeserializeOwned>(response: Response) -> Result<T> {
    let path = response.url().path().to_owned();
    match response.status() {
        StatusCode::OK => {}
        status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
            bail!("{path} answered {status}. Is --token right?")
        }
        status => bail!("{path} answered {status}"),
    }
    let body = response.bytes().await?;
    serde_json::from_slice(&body)
        .ok()
        .with_context(|| format!("{path} did not answer as Svix's API does. Is --from right?"))
}
