use std::{collections::BTreeMap, error::Error, io, time::Duration};

use bytes::Bytes;
use hookpost_model::{AttemptError, CertificateFault, limits};
use http::{HeaderMap, Method, header::RETRY_AFTER};
use rustls::CertificateError;
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::{Egress, Gate, resolver::Unresolved};

/// `ENFILE` and `EMFILE`, which have no `io::ErrorKind`. They are the same on Linux, macOS and the BSDs.
const OUT_OF_DESCRIPTORS: [i32; 2] = [23, 24];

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

pub(crate) struct Failure {
    pub error: AttemptError,
    /// For the endpoint's owner to read. It holds neither the URL nor an address.
    pub detail: String,
}

impl Failure {
    pub fn new(error: AttemptError, detail: impl Into<String>) -> Self {
        Self { error, detail: detail.into() }
    }
}

impl Exchange {
    /// An attempt that failed by no fault of the receiver.
    pub fn interrupted(detail: &str) -> Self {
        Self { failure: Some(Failure::new(AttemptError::Interrupted, detail)), ..Self::default() }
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
        let gate = if request.is_trusted { &self.trusted } else { &self.strict };
        let (started, timeout) = (Instant::now(), request.timeout);
        let deadline = started + timeout;
        let (response, failure) = match timeout_at(deadline, gate.post(request)).await {
            Ok(Ok(response)) => {
                let failure = failure_of_status(response.status());
                (Some(read(response, deadline).await), failure)
            }
            Ok(Err(failure)) => (None, Some(failure)),
            Err(_) => {
                let detail = format!("No answer came within {} seconds.", timeout.as_secs_f64());
                (None, Some(Failure::new(AttemptError::Timeout, detail)))
            }
        };
        Exchange { duration: started.elapsed(), response, failure }
    }
}

impl Gate {
    async fn post(&self, outgoing: Outgoing<'_>) -> Result<reqwest::Response, Failure> {
        // The resolver never sees a literal address, and the rules may have narrowed since the URL was saved.
        self.resolver.rules.check(outgoing.url).map_err(|reason| Failure::new(AttemptError::Blocked, reason))?;
        if let Some(name) = outgoing.url.domain().filter(|_| self.is_proxied) {
            self.resolver.dialable(name).await.map_err(|error| diagnose(&error, AttemptError::Dns))?;
        }
        let mut request = reqwest::Request::new(Method::POST, outgoing.url.clone());
        *request.headers_mut() = outgoing.headers;
        *request.body_mut() = Some(outgoing.body.into());
        self.client.execute(request).await.map_err(|error| {
            let otherwise = if error.is_connect() { AttemptError::Connect } else { AttemptError::Protocol };
            diagnose(&error.without_url(), otherwise)
        })
    }
}

fn failure_of_status(status: http::StatusCode) -> Option<Failure> {
    (!status.is_success()).then(|| {
        let error = if status.is_redirection() { AttemptError::Redirect } else { AttemptError::Status };
        let reason = status.canonical_reason().map(|reason| format!(" {reason}")).unwrap_or_default();
        Failure::new(error, format!("The receiver answered {}{reason}.", status.as_u16()))
    })
}

/// Keeps the start of a response. Its status has already decided the attempt, whatever happens here.
async fn read(mut response: reqwest::Response, deadline: Instant) -> Response {
    let mut headers = BTreeMap::<String, String>::new();
    let mut room = limits::RESPONSE_BYTES;
    for (name, value) in response.headers() {
        let Some(left) = room.checked_sub(name.as_str().len() + value.len()) else { continue };
        room = left;
        let value = String::from_utf8_lossy(value.as_bytes());
        let entry = headers.entry(name.as_str().into());
        entry.and_modify(|earlier| earlier.extend([", ", &value])).or_insert_with(|| value.into_owned());
    }
    let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()).map(String::from);

    let mut body = Vec::new();
    while body.len() < limits::RESPONSE_BYTES {
        let Ok(Ok(Some(chunk))) = timeout_at(deadline, response.chunk()).await else { break };
        body.extend_from_slice(&chunk[..chunk.len().min(limits::RESPONSE_BYTES - body.len())]);
    }
    Response { code: response.status().as_u16(), retry_after, headers, body: body.into() }
}

/// Names a failure by the most telling error in its chain of causes.
fn diagnose(error: &(dyn Error + 'static), otherwise: AttemptError) -> Failure {
    // An `io::Error` leaves what it wraps out of the chain.
    let causes: Vec<&(dyn Error + 'static)> = std::iter::successors(Some(error), |&error| {
        match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
            Some(wrapped) => Some(wrapped as &(dyn Error + 'static)),
            None => error.source(),
        }
    })
    .collect();
    let mut os_errors = causes.iter().filter_map(|cause| cause.downcast_ref::<io::Error>()?.raw_os_error());
    if os_errors.any(|code| OUT_OF_DESCRIPTORS.contains(&code)) {
        return Failure::new(AttemptError::Interrupted, "Hookpost ran out of file descriptors, and sent nothing.");
    }
    if let Some(unresolved) = causes.iter().find_map(|cause| cause.downcast_ref::<Unresolved>()) {
        let error = if matches!(unresolved, Unresolved::Forbidden) { AttemptError::Blocked } else { AttemptError::Dns };
        return Failure::new(error, unresolved.to_string());
    }
    if let Some(tls) = causes.iter().find_map(|cause| cause.downcast_ref::<rustls::Error>()) {
        let named = certificate_fault(tls).map(|fault| fault.as_str().to_owned());
        return Failure::new(AttemptError::Tls, named.unwrap_or_else(|| format!("The TLS handshake failed: {tls}.")));
    }
    let cause = causes.last().unwrap_or(&error);
    match otherwise {
        AttemptError::Connect => Failure::new(otherwise, format!("No connection could be made: {cause}.")),
        _ => Failure::new(otherwise, format!("No valid HTTP answer came: {cause}.")),
    }
}

fn certificate_fault(error: &rustls::Error) -> Option<CertificateFault> {
    use CertificateError::*;
    let rustls::Error::InvalidCertificate(error) = error else { return None };
    match error {
        Expired | ExpiredContext { .. } => Some(CertificateFault::Expired),
        NotValidYet | NotValidYetContext { .. } => Some(CertificateFault::NotYetValid),
        NotValidForName | NotValidForNameContext { .. } => Some(CertificateFault::WrongName),
        UnknownIssuer => Some(CertificateFault::UnknownIssuer),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn running_out_of_descriptors_is_not_the_receivers_failure() {
        let exhausted = || io::Error::from_raw_os_error(24);
        assert_eq!(diagnose(&exhausted(), AttemptError::Connect).error, AttemptError::Interrupted);
        assert_eq!(diagnose(&Unresolved::Unknown(exhausted()), AttemptError::Dns).error, AttemptError::Interrupted);
    }
}
