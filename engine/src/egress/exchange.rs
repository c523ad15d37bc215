//! One request and its answer, within one deadline.

use std::{borrow::Cow, collections::BTreeMap, time::Duration};

use bytes::Bytes;
use hookpost_model::{AttemptError, Secret, TlsFault, limits};
use http::{
    HeaderMap, HeaderValue, Request, StatusCode,
    header::{ACCEPT, HOST, RETRY_AFTER},
};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use tokio::time::{Instant, timeout_at};
use url::{Position, Url};

use super::{
    Egress, OwnTls, Passage, conceal::conceal, connection::Connection, failure::Failure,
    proxy::Proxy, renegotiation::Renegotiation,
};

pub(crate) struct Outgoing<'a> {
    pub method: http::Method,
    pub url: &'a Url,
    pub is_trusted: bool,
    pub tls: Option<&'a OwnTls>,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub timeout: Duration,
    /// How much of the answer's body to read.
    pub kept_bytes: usize,
}

/// How one request went.
#[derive(Default)]
pub(crate) struct Exchange {
    pub duration: Duration,
    pub response: Option<Response>,
    pub failure: Option<Failure>,
}

#[derive(Clone, Default)]
pub(crate) struct Response {
    pub status: StatusCode,
    pub retry_after: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub body: Bytes,
}

impl Exchange {
    /// An attempt that ended before its request.
    pub fn unsent(failure: Failure) -> Self {
        Self {
            failure: Some(failure),
            ..Self::default()
        }
    }

    /// Takes a credential out of the answer.
    pub fn conceal(&mut self, credential: &Secret) {
        let Some(response) = &mut self.response else {
            return;
        };
        let credential = credential.expose();
        for value in response.headers.values_mut() {
            *value = conceal(value, credential);
        }
        let body = String::from_utf8_lossy(&response.body);
        let concealed = conceal(&body, credential);
        if concealed != body {
            response.body = concealed.into();
        }
    }

    pub fn status(&self) -> Option<StatusCode> {
        self.response.as_ref().map(|response| response.status)
    }

    pub fn code(&self) -> Option<u16> {
        self.status().map(u16::from)
    }

    pub fn error(&self) -> Option<AttemptError> {
        self.failure.as_ref().map(|failure| failure.error)
    }
}

impl Egress {
    pub async fn exchange(&self, request: Outgoing<'_>) -> Exchange {
        let started = Instant::now();
        let is_relayed = self.relay_for(request.url).is_some();
        let (response, failure) = match self.post(request, started).await {
            Ok(response) => {
                self.way_out.note_passage();
                let failure = judge(response.status, is_relayed);
                (Some(response), failure)
            }
            Err(failure) => {
                if let Some(fault) = failure.fault {
                    self.way_out.note_fault(fault);
                }
                (None, Some(failure))
            }
        };
        Exchange {
            duration: started.elapsed(),
            response,
            failure,
        }
    }

    /// The proxy, if it reads requests to this URL and passes them on, rather than tunnelling.
    fn relay_for(&self, url: &Url) -> Option<&Proxy> {
        self.proxy.as_ref().filter(|_| url.scheme() == "http")
    }

    async fn post(&self, outgoing: Outgoing<'_>, started: Instant) -> Result<Response, Failure> {
        let Outgoing {
            url,
            tls,
            timeout,
            kept_bytes,
            ..
        } = outgoing;
        let passage = self.passage(outgoing.is_trusted);
        // The rules may have narrowed since the URL was saved.
        passage
            .rules
            .check(url)
            .map_err(|reason| Failure::new(AttemptError::Blocked, reason))?;
        let request = self
            .request(outgoing)
            .map_err(|error| Failure::of_request(&error, false))?;
        let deadline = started + timeout;
        let timed_out = |_| Failure::of_timeout(timeout);
        let origin = &url[..Position::AfterPort];
        let pooled_as = match tls {
            Some(own) => Cow::from(format!("{origin} {}", own.serial)),
            None => Cow::from(origin),
        };
        let mut connection = match passage.pool.take(&pooled_as) {
            Some(connection) => connection,
            // Boxed, since it is large, and every request in flight would otherwise carry it.
            None => timeout_at(deadline, Box::pin(self.open(passage, url, tls, timeout)))
                .await
                .map_err(timed_out)??,
        };
        let sent = timeout_at(deadline, connection.send(request)).await;
        if !matches!(sent, Ok(Ok(_))) && connection.renegotiation.was_asked_for() {
            return Err(Failure::new(
                AttemptError::Tls,
                TlsFault::Renegotiation.as_str(),
            ));
        }
        let (head, body) = match sent.map_err(timed_out)? {
            Ok(response) => response.into_parts(),
            Err(error) => {
                let status = connection.bare_status().filter(|_| error.is_parse());
                let bare = status.map(|status| Response {
                    status,
                    ..Response::default()
                });
                return bare.ok_or_else(|| {
                    Failure::of_request(&error, connection.was_asked_for_certificate)
                });
            }
        };
        let body = connection
            .drive(start_of_body(body, kept_bytes, deadline))
            .await;
        // A relay dials anew for each request, so each needs its own check of the addresses.
        if self.relay_for(url).is_none() {
            connection.was_asked_for_certificate = false;
            passage.pool.put(&pooled_as, connection);
        }
        let retry_after = head
            .headers
            .get(RETRY_AFTER)
            .and_then(|value| value.to_str().ok());
        Ok(Response {
            status: head.status,
            retry_after: retry_after.map(String::from),
            headers: start_of_headers(&head.headers),
            body,
        })
    }

    fn request(&self, outgoing: Outgoing<'_>) -> http::Result<Request<Full<Bytes>>> {
        let Outgoing {
            method,
            url,
            mut headers,
            body,
            ..
        } = outgoing;
        headers.insert(
            HOST,
            url[Position::BeforeHost..Position::AfterPort].try_into()?,
        );
        // Some firewalls turn away requests without it.
        headers
            .entry(ACCEPT)
            .or_insert(HeaderValue::from_static("*/*"));
        for (name, value) in super::courtesy_headers() {
            headers.entry(name).or_insert(value);
        }
        let mut target = &url[Position::BeforePath..Position::AfterQuery];
        if let Some(proxy) = self.relay_for(url) {
            headers.extend(proxy.headers.clone());
            target = &url[..Position::AfterQuery];
        }
        let mut request = Request::builder()
            .method(method)
            .uri(target)
            .body(body.into())?;
        *request.headers_mut() = headers;
        Ok(request)
    }

    async fn open(
        &self,
        passage: &Passage,
        url: &Url,
        own: Option<&OwnTls>,
        timeout: Duration,
    ) -> Result<Connection, Failure> {
        let plain = self
            .reach(passage, url, url.scheme() != "http", timeout)
            .await?;
        let renegotiation = Renegotiation::default();
        let plain = if url.scheme() == "https" {
            Box::new(renegotiation.watch(plain))
        } else {
            plain
        };
        let handshake = self.tls.secure(url, own, plain).await;
        let was_asked = handshake.was_asked_for_certificate;
        let stream = handshake
            .stream
            .map_err(|error| Failure::of_handshake(&error, was_asked))?;
        Connection::over(stream, was_asked, renegotiation)
            .await
            .map_err(|error| Failure::of_connecting(&error))
    }
}

fn judge(status: StatusCode, is_relayed: bool) -> Option<Failure> {
    if is_relayed && status == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
        // A receiver can send this too, so it must not count as a fault of the whole process.
        let detail = "The answer was 407, so the sender's proxy probably turned it away.";
        return Some(Failure::new(AttemptError::Interrupted, detail));
    }
    Failure::of_status(status)
}

fn start_of_headers(all: &HeaderMap) -> BTreeMap<String, String> {
    let mut kept = BTreeMap::<String, String>::new();
    let mut bytes_left = limits::RESPONSE_BYTES;
    for (name, value) in all {
        let Some(left) = bytes_left.checked_sub(name.as_str().len() + value.len()) else {
            continue;
        };
        bytes_left = left;
        let value = String::from_utf8_lossy(value.as_bytes());
        kept.entry(name.as_str().into())
            .and_modify(|earlier| earlier.extend([", ", &value]))
            .or_insert_with(|| value.into_owned());
    }
    kept
}

/// The status has already decided the attempt, whatever happens here.
async fn start_of_body(mut body: Incoming, most: usize, deadline: Instant) -> Bytes {
    let mut kept = Vec::new();
    while kept.len() < most {
        let Ok(Some(Ok(frame))) = timeout_at(deadline, body.frame()).await else {
            break;
        };
        let mut chunk = frame.into_data().unwrap_or_default();
        chunk.truncate(most - kept.len());
        kept.extend_from_slice(&chunk);
    }
    kept.into()
}
