use std::{collections::BTreeMap, time::Duration};

use bytes::Bytes;
use hookpost_model::{AttemptError, limits};
use http::{HeaderMap, header::RETRY_AFTER};
use http_body_util::BodyExt;
use reqwest::Body;
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::{Egress, Gate, client::Client, failure::Failure};

pub(crate) struct Outgoing<'a> {
    pub url: &'a Url,
    pub is_trusted: bool,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub timeout: Duration,
}

/// How one request went.
#[derive(Default)]
pub(crate) struct Exchange {
    pub duration: Duration,
    pub response: Option<Response>,
    pub failure: Option<Failure>,
}

pub(crate) struct Response {
    pub code: u16,
    pub retry_after: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub body: Bytes,
}

impl Exchange {
    /// An attempt that failed by no fault of the receiver.
    pub fn interrupted(detail: &str) -> Self {
        Self {
            failure: Some(Failure::new(AttemptError::Interrupted, detail)),
            ..Self::default()
        }
    }

    pub fn code(&self) -> Option<u16> {
        self.response.as_ref().map(|response| response.code)
    }

    pub fn error(&self) -> Option<AttemptError> {
        self.failure.as_ref().map(|failure| failure.error)
    }
}

impl Egress {
    pub async fn exchange(&self, request: Outgoing<'_>) -> Exchange {
        let gate = if request.is_trusted {
            &self.trusted
        } else {
            &self.strict
        };
        let (started, timeout) = (Instant::now(), request.timeout);
        let deadline = started + timeout;
        let (response, failure) = match timeout_at(deadline, gate.post(request)).await {
            Ok(Ok(response)) => {
                let failure = Failure::of_status(response.status());
                (Some(read(response, deadline).await), failure)
            }
            Ok(Err(failure)) => (None, Some(failure)),
            Err(_) => {
                let detail = format!("No answer came within {} seconds.", timeout.as_secs_f64());
                (None, Some(Failure::new(AttemptError::Timeout, detail)))
            }
        };
        Exchange {
            duration: started.elapsed(),
            response,
            failure,
        }
    }
}

impl Gate {
    async fn post(&self, outgoing: Outgoing<'_>) -> Result<http::Response<Body>, Failure> {
        // The resolver never sees a literal address, and the rules may have narrowed since the URL was saved.
        self.resolver
            .rules
            .check(outgoing.url)
            .map_err(|reason| Failure::new(AttemptError::Blocked, reason))?;
        if let Some(name) = outgoing
            .url
            .domain()
            .filter(|_| matches!(self.client, Client::Proxied(_)))
        {
            self.resolver
                .dialable(name)
                .await
                .map_err(|error| Failure::of_error(&error, AttemptError::Dns))?;
        }
        self.client
            .post(outgoing.url, outgoing.headers, outgoing.body)
            .await
    }
}

/// Keeps the start of a response. Its status has already decided the attempt, whatever happens here.
async fn read(mut response: http::Response<Body>, deadline: Instant) -> Response {
    let mut headers = BTreeMap::<String, String>::new();
    let mut room = limits::RESPONSE_BYTES;
    for (name, value) in response.headers() {
        let Some(left) = room.checked_sub(name.as_str().len() + value.len()) else {
            continue;
        };
        room = left;
        let value = String::from_utf8_lossy(value.as_bytes());
        let entry = headers.entry(name.as_str().into());
        entry
            .and_modify(|earlier| earlier.extend([", ", &value]))
            .or_insert_with(|| value.into_owned());
    }
    let retry_after = response
        .headers()
        .get(RETRY_AFTER)
        .and_then(|value| value.to_str().ok())
        .map(String::from);

    let mut body = Vec::new();
    while body.len() < limits::RESPONSE_BYTES {
        let Ok(Some(Ok(frame))) = timeout_at(deadline, response.body_mut().frame()).await else {
            break;
        };
        let chunk = frame.into_data().unwrap_or_default();
        body.extend_from_slice(&chunk[..chunk.len().min(limits::RESPONSE_BYTES - body.len())]);
    }
    Response {
        code: response.status().as_u16(),
        retry_after,
        headers,
        body: body.into(),
    }
}
