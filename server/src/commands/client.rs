//! Calls to a running server's API.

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

const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Args)]
#[command(next_help_heading = "Server")]
pub struct Server {
    /// [default: http://127.0.0.1:3000]
    #[arg(long, env = "HOOKPOST_URL")]
    url: Option<String>,
    /// From the console, or from `hookpost keys create`
    #[arg(
        long,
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
        })
    }

    pub fn request(
        &self,
        method: Method,
        path: &str,
        body: &impl Serialize,
    ) -> Result<RequestBuilder> {
        let request = self.client()?.request(method, path);
        Ok(request.body(serde_json::to_vec(body)?))
    }
}

impl Client {
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let url = format!("{}{}{path}", self.url, api::PREFIX);
        self.http
            .request(method, url)
            .bearer_auth(self.key.expose())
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
    let body = response.bytes().await?;
    match (
        serde_json::from_slice::<T>(&body),
        serde_json::from_slice::<Problem>(&body),
    ) {
        (Ok(answer), _) if status.is_success() => Ok(answer),
        (_, Ok(problem)) => Err(problem.into()),
        _ => bail!("the answer ({status}) is not Hookpost's. Is HOOKPOST_URL right?"),
    }
}
