//! The HTTP client. It follows no redirect, repeats no request, and reads no proxy variable.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use hookpost_model::AttemptError;
use http::{HeaderMap, HeaderValue, Method, Request, Response, header::ACCEPT};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{self, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use reqwest::{Body, Proxy, redirect, retry};
use rustls::{ClientConfig, crypto::aws_lc_rs, pki_types::CertificateDer};
use rustls_platform_verifier::Verifier;
use url::Url;

use super::{failure::Failure, resolver::CheckedResolver};

/// Many receivers close an idle connection after five seconds, and a request racing that would fail.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

pub(super) enum Client {
    /// What reqwest has inside, without the layers that copy each request twice and parse its URL again.
    Direct(Box<legacy::Client<HttpsConnector<HttpConnector<CheckedResolver>>, Body>>),
    /// It resolves only the proxy's name, which the operator chose.
    Proxied(reqwest::Client),
}

/// Trusts the system's roots and these.
pub(super) fn tls(roots: &[CertificateDer<'static>]) -> Result<ClientConfig, rustls::Error> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let verifier = Verifier::new_with_extra_roots(roots.to_vec(), provider.clone())?;
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth())
}

impl Client {
    pub fn direct(tls: ClientConfig, resolver: CheckedResolver) -> Self {
        let mut tcp = HttpConnector::new_with_resolver(resolver);
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config(tls)
            .https_or_http()
            .enable_http1()
            .wrap_connector(tcp);
        let mut builder = legacy::Client::builder(TokioExecutor::new());
        Self::Direct(
            builder
                .pool_timer(TokioTimer::new())
                .pool_idle_timeout(IDLE_TIMEOUT)
                .build(connector)
                .into(),
        )
    }

    pub fn proxied(tls: ClientConfig, proxy: &Url) -> reqwest::Result<Self> {
        reqwest::Client::builder()
            .proxy(Proxy::all(proxy.clone())?)
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .tls_backend_preconfigured(tls)
            .build()
            .map(Self::Proxied)
    }

    pub async fn post(
        &self,
        url: &Url,
        mut headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response<Body>, Failure> {
        let blame = |is_connect| {
            if is_connect {
                AttemptError::Connect
            } else {
                AttemptError::Protocol
            }
        };
        // Some firewalls turn away requests without it.
        headers
            .entry(ACCEPT)
            .or_insert(HeaderValue::from_static("*/*"));
        match self {
            Self::Direct(client) => {
                let request = Request::post(url.as_str()).body(body.into());
                let mut request =
                    request.map_err(|error| Failure::of_error(&error, AttemptError::Protocol))?;
                *request.headers_mut() = headers;
                match client.request(request).await {
                    Ok(response) => Ok(response.map(Body::wrap)),
                    Err(error) => Err(Failure::of_error(&error, blame(error.is_connect()))),
                }
            }
            Self::Proxied(client) => {
                let mut request = reqwest::Request::new(Method::POST, url.clone());
                (*request.headers_mut(), *request.body_mut()) = (headers, Some(body.into()));
                match client
                    .execute(request)
                    .await
                    .map_err(reqwest::Error::without_url)
                {
                    Ok(response) => Ok(response.into()),
                    Err(error) => Err(Failure::of_error(&error, blame(error.is_connect()))),
                }
            }
        }
    }
}
