//! The operator's egress proxy.

use std::{io, time::Duration};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use bytes::Bytes;
use hookpost_model::{AttemptError, EgressFault};
use http::{
    HeaderMap, HeaderValue, Request, StatusCode,
    header::{HOST, PROXY_AUTHORIZATION},
};
use http_body_util::Empty;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use percent_encoding::percent_decode_str;
use url::Url;

use super::{
    Lookup, connection::Stream, dial::dial, failure::Failure, resolver::addresses_of, tls::Tls,
};

/// The proxy is near. Giving up on it before the request's timeout keeps the blame off the receiver.
const CONNECT_PATIENCE: Duration = Duration::from_secs(3);

pub(super) struct Proxy {
    url: Url,
    /// Its `Proxy-Authorization`, if the URL names a user.
    pub headers: HeaderMap,
}

impl Proxy {
    pub fn new(url: Url) -> Self {
        let mut headers = HeaderMap::new();
        if !url.username().is_empty() || url.password().is_some() {
            let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let encoded = BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(&pair)));
            let mut value =
                HeaderValue::try_from(format!("Basic {encoded}")).expect("base64 is ASCII");
            value.set_sensitive(true);
            headers.insert(PROXY_AUTHORIZATION, value);
        }
        Self { url, headers }
    }

    /// Nothing here involves the receiver, so any failure is our own.
    pub async fn connect(
        &self,
        lookup: &dyn Lookup,
        tls: &Tls,
        timeout: Duration,
    ) -> Result<Stream, Failure> {
        let patience = CONNECT_PATIENCE.min(timeout / 2);
        let connecting = async {
            let addresses = addresses_of(&self.url, lookup).await?;
            let port = self.url.port_or_known_default().unwrap_or_default();
            let stream = dial(&addresses, port, patience).await?;
            tls.secure(&self.url, None, Box::new(stream)).await.stream
        };
        let connected = tokio::time::timeout(patience, connecting)
            .await
            .map_err(io::Error::from)
            .flatten();
        connected.map_err(|error| {
            tracing::debug!(%error, "cannot connect to the egress proxy");
            Failure::out_of_files(&error).unwrap_or_else(|| EgressFault::ProxyUnreachable.into())
        })
    }

    /// Turns a connection to the proxy into one to `target`.
    pub async fn tunnel(&self, to_proxy: Stream, target: &Url) -> Result<Stream, Failure> {
        let host = target.host_str().unwrap_or_default();
        let authority = format!(
            "{host}:{}",
            target.port_or_known_default().unwrap_or_default()
        );
        let mut request = Request::connect(&authority)
            .header(HOST, &authority)
            .body(Empty::<Bytes>::new())
            .map_err(|error| Failure::of_connecting(&error))?;
        request.headers_mut().extend(super::courtesy_headers());
        request.headers_mut().extend(self.headers.clone());

        let broke = |error: hyper::Error| Failure::of_connecting(&error);
        let (mut sender, driver) = http1::handshake(TokioIo::new(to_proxy))
            .await
            .map_err(broke)?;
        let asking = async {
            let response = sender.send_request(request).await.map_err(broke)?;
            match response.status() {
                status if status.is_success() => Ok(()),
                StatusCode::PROXY_AUTHENTICATION_REQUIRED => Err(EgressFault::ProxyRefused.into()),
                status => {
                    let detail = format!(
                        "No connection could be made: the egress proxy answered {}.",
                        status.as_u16()
                    );
                    Err(Failure::new(AttemptError::Connect, detail))
                }
            }
        };
        let driving = async { driver.without_shutdown().await.map_err(broke) };
        let ((), parts) = tokio::try_join!(biased; asking, driving)?;
        if parts.read_buf.is_empty() {
            return Ok(parts.io.into_inner());
        }
        // A server that speaks first may have been read with the proxy's answer.
        let (reader, writer) = tokio::io::split(parts.io.into_inner());
        Ok(Box::new(tokio::io::join(
            tokio::io::AsyncReadExt::chain(io::Cursor::new(parts.read_buf), reader),
            writer,
        )))
    }
}
