//! Calls to a running server's API.

use hookpost_model::{Code, Page, Paging, limits};
use reqwest::StatusCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use hookpost_model::{Problem, Secret};
use reqwest::{Method, RequestBuilder, redirect};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    api::{self, Data},
    settings::{read, read_secret, web_url},
};

pub const RETRY_GAP: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Args)]
#[command(next_help_heading = "Server")]
pub struct Server {
    /// [default: http://127.0.0.1:3000]
    #[arg(long, global = true, env = "HOOKPOST_URL")]
    url: Option<String>,
    /// From the console, or from `hookpost keys create`
    #[arg(
        long,
        global = true,
        env = "HOOKPOST_API_KEY",
        hide_env_values = true,
        value_name = "KEY"
    )]
    api_key: Option<Secret>,
}

pub struct Client {
    http: reqwest::Client,
    url: String,
    key: Secret,
    application: Option<String>,
}

impl Server {
    pub fn client(&self) -> Result<Client> {
        let url = read("URL", self.url.as_deref(), web_url)?;
        let url = url
            .as_ref()
            .map_or("http://127.0.0.1:3000", |url| url.as_str())
            .trim_end_matches('/')
            .trim_end_matches(api::PREFIX);
        let key = read_secret("API_KEY", &self.api_key, str::parse::<String>)?
            .context("set HOOKPOST_API_KEY. `hookpost keys create` makes a key")?;
        ensure!(
            key.bytes().all(|byte| byte.is_ascii_graphic()),
            "HOOKPOST_API_KEY: give the key alone, from hpk_ on"
        );
        Ok(Client {
            http: direct_client()?,
            url: url.into(),
            key: key.into(),
            application: None,
        })
    }
}

impl Client {
    /// An id or a client id. Without one, requests are about the key's own application.
    #[must_use]
    pub fn about(self, application: Option<String>) -> Self {
        Self {
            application,
            ..self
        }
    }

    pub fn sending(
        &self,
        method: Method,
        path: &str,
        body: &impl Serialize,
    ) -> Result<RequestBuilder> {
        Ok(self.request(method, path).body(serde_json::to_vec(body)?))
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        answer(self.request(Method::GET, path)).await
    }

    /// It waits where the key's own rate limit says so.
    pub async fn page<T: DeserializeOwned>(
        &self,
        path: &str,
        filter: &str,
        paging: Paging,
    ) -> Result<Page<T>> {
        let path = format!("{path}?{}&{filter}", serde_urlencoded::to_string(paging)?);
        loop {
            match whole_answer(self.request(Method::GET, &path)).await {
                Err(error) if code_of(&error) == Some(Code::RateLimited) => {
                    tokio::time::sleep(RETRY_GAP).await
                }
                page => return page,
            }
        }
    }

    pub async fn all<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        every_row(async |paging| self.page(path, "", paging).await).await
    }
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let url = format!("{}{}{path}", self.url, api::PREFIX);
        let request = self
            .http
            .request(method, url)
            .bearer_auth(self.key.expose());
        match &self.application {
            Some(application) => request.header(api::APPLICATION_HEADER, application.trim()),
            None => request,
        }
    }
}

/// It follows no redirect and uses no proxy from the environment, since either would see what is sent.
pub fn direct_client() -> reqwest::Result<reqwest::Client> {
    reqwest::Client::builder()
        .default_headers(hookpost_engine::courtesy_headers().into_iter().collect())
        .redirect(redirect::Policy::none())
        .timeout(PATIENCE)
        .no_proxy()
        .build()
}

/// The `data` of the answer, or the server's refusal.
pub async fn answer<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    Ok(whole_answer::<Data<T>>(request).await?.data)
}

pub async fn whole_answer<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    let response = request
        .send()
        .await
        .context("cannot reach Hookpost. Is it running, and is HOOKPOST_URL right?")?;
    let status = response.status();
    let body = match status {
        StatusCode::NO_CONTENT => "{}".into(),
        _ => response.bytes().await?,
    };
    match (
        serde_json::from_slice::<T>(&body),
        serde_json::from_slice::<Problem>(&body),
    ) {
        (Ok(answer), _) if status.is_success() => Ok(answer),
        (_, Ok(problem)) => Err(problem.into()),
        _ => bail!("the answer ({status}) is not Hookpost's. Is HOOKPOST_URL right?"),
    }
}

pub async fn succeed(request: RequestBuilder) -> Result<()> {
    whole_answer::<serde::de::IgnoredAny>(request)
        .await
        .map(drop)
}

/// If it is the server's refusal.
pub fn code_of(error: &anyhow::Error) -> Option<Code> {
    error.downcast_ref::<Problem>().map(|problem| problem.code)
}

/// Whether waiting may mend it.
pub fn may_pass(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<Problem>()
        .is_none_or(|problem| problem.status >= 500 || problem.code == Code::RateLimited)
}

pub async fn every_row<T>(page: impl AsyncFn(Paging) -> Result<Page<T>>) -> Result<Vec<T>> {
    let (mut rows, mut cursor) = (Vec::new(), None);
    loop {
        let page = page(Paging {
            limit: Some(*limits::PAGE.end()),
            cursor,
        })
        .await?;
        rows.extend(page.data);
        cursor = page.next_cursor;
        if cursor.is_none() {
            return Ok(rows);
        }
    }
}
