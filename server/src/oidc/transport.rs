//! Requests to the provider: few at once, and bounded in time and size.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::future::BoxFuture;
use openidconnect::{AsyncHttpClient, HttpRequest, HttpResponse, http::header};
use reqwest::{Certificate, Client, redirect};
use rustls::pki_types::CertificateDer;
use serde::de::DeserializeOwned;
use tokio::{sync::Semaphore, time::timeout};
use url::Url;

const PATIENCE: Duration = Duration::from_secs(10);
const ANSWER_BYTES: usize = 1 << 20;
/// Anybody can start a sign-in, and must not be able to flood the provider through us.
const REQUESTS_AT_ONCE: usize = 16;

pub(super) struct Transport {
    http: Client,
    turns: Semaphore,
}

/// An error that waiting may cure.
#[derive(Debug, thiserror::Error)]
#[error("it is down: {0:#}")]
pub(super) struct Down(anyhow::Error);

impl Transport {
    pub fn to(issuer: &Url, roots: &[CertificateDer<'_>]) -> Result<Self> {
        let roots = roots.iter().map(|root| Certificate::from_der(root));
        let http = Client::builder()
            .default_headers(hookpost_engine::courtesy_headers().into_iter().collect())
            .redirect(redirect::Policy::none())
            .tls_certs_merge(roots.collect::<Result<Vec<_>, _>>()?);
        let http = match issuer.scheme() {
            "http" => http.no_proxy(),
            _ => http.https_only(true),
        };
        Ok(Self {
            http: http.build()?,
            turns: Semaphore::new(REQUESTS_AT_ONCE),
        })
    }

    /// One of the provider's public documents.
    pub async fn read<T: DeserializeOwned>(&self, what: &str, url: &str) -> Result<T> {
        let request =
            openidconnect::http::Request::get(url).header(header::ACCEPT, "application/json");
        let answer = self
            .call(request.body(Vec::new())?)
            .await
            .context(what.to_owned())?;
        ensure!(
            answer.status().is_success(),
            "{what} answered {}",
            answer.status()
        );
        serde_json::from_slice(answer.body())
            .with_context(|| format!("{what} is not as OpenID Connect describes it"))
    }

    async fn exchange(&self, request: HttpRequest) -> Result<HttpResponse> {
        let _turn = self.turns.acquire().await?;
        let mut response = self.http.execute(request.try_into()?).await?;
        let status = response.status();
        ensure!(
            !status.is_server_error() && status != 429,
            "it answered {status}"
        );
        let mut answer = HttpResponse::default();
        *answer.status_mut() = status;
        *answer.headers_mut() = response.headers().clone();
        while let Some(chunk) = response.chunk().await? {
            answer.body_mut().extend(chunk);
            ensure!(
                answer.body().len() <= ANSWER_BYTES,
                "its answer is over 1 MiB"
            );
        }
        Ok(answer)
    }
}

impl<'c> AsyncHttpClient<'c> for Transport {
    type Error = Down;
    type Future = BoxFuture<'c, Result<HttpResponse, Down>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let answer = timeout(PATIENCE, self.exchange(request)).await;
            answer
                .unwrap_or_else(|elapsed| Err(elapsed.into()))
                .map_err(Down)
        })
    }
}
