//! Why an attempt failed, in words for the endpoint's owner.

use std::{error::Error, io, iter};

use hookpost_model::{AttemptError, EgressFault, TlsFault};
use http::StatusCode;

use super::tls;

/// `ENFILE` and `EMFILE`, which have no `io::ErrorKind`. They are the same on Linux, macOS and the BSDs.
const OUT_OF_FILES: [i32; 2] = [23, 24];

type Cause = dyn Error + 'static;

#[derive(Clone)]
pub(crate) struct Failure {
    pub error: AttemptError,
    /// It holds neither the URL nor an address.
    pub detail: String,
    /// Set where a request to any other receiver would fail too.
    pub(super) fault: Option<EgressFault>,
}

impl From<EgressFault> for Failure {
    fn from(fault: EgressFault) -> Self {
        let detail = match fault {
            EgressFault::ProxyUnreachable => {
                "The sender could not reach its proxy, and sent nothing."
            }
            EgressFault::ProxyRefused => "The sender's proxy turned it away, so it sent nothing.",
            EgressFault::OutOfFiles => "The sender ran out of file descriptors, and sent nothing.",
        };
        Self {
            fault: Some(fault),
            ..Self::new(AttemptError::Interrupted, detail)
        }
    }
}

impl Failure {
    pub fn new(error: AttemptError, detail: impl Into<String>) -> Self {
        Self {
            error,
            detail: detail.into(),
            fault: None,
        }
    }

    pub(super) fn of_status(status: StatusCode) -> Option<Self> {
        if status.is_success() {
            return None;
        }
        let error = if status.is_redirection() {
            AttemptError::Redirect
        } else {
            AttemptError::Status
        };
        let reason = status
            .canonical_reason()
            .map(|reason| format!(" {reason}"))
            .unwrap_or_default();
        Some(Self::new(
            error,
            format!("The receiver answered {}{reason}.", status.as_u16()),
        ))
    }

    pub fn of_timeout(timeout: std::time::Duration) -> Self {
        Self::new(
            AttemptError::Timeout,
            format!("No answer came within {} seconds.", timeout.as_secs_f64()),
        )
    }

    /// Of a connection that has ended, or failed, before its answer.
    pub fn of_stream(error: &io::Error) -> Self {
        Self::of_tls(error, false).unwrap_or_else(|| {
            Self::new(
                AttemptError::Protocol,
                format!(
                    "The connection ended without an answer: {}.",
                    root_cause(error)
                ),
            )
        })
    }

    pub(super) fn of_lookup(error: &io::Error) -> Self {
        Self::out_of_files(error)
            .unwrap_or_else(|| Self::new(AttemptError::Dns, "The host name was not found."))
    }

    pub(super) fn of_connecting(error: &Cause) -> Self {
        Self::out_of_files(error).unwrap_or_else(|| {
            let detail = format!("No connection could be made: {}.", root_cause(error));
            Self::new(AttemptError::Connect, detail)
        })
    }

    pub(super) fn of_handshake(error: &Cause, was_asked_for_certificate: bool) -> Self {
        Self::of_tls(error, was_asked_for_certificate).unwrap_or_else(|| Self::of_connecting(error))
    }

    pub(super) fn of_request(error: &Cause, was_asked_for_certificate: bool) -> Self {
        Self::of_tls(error, was_asked_for_certificate).unwrap_or_else(|| {
            let has_hung_up =
                io_errors(error).any(|error| error.kind() == io::ErrorKind::UnexpectedEof);
            let mut detail = match has_hung_up {
                true => "The receiver hung up without an answer.".into(),
                false => format!("No valid HTTP answer came: {}.", root_cause(error)),
            };
            // Some servers refuse a client without one in this way.
            if was_asked_for_certificate {
                detail += " It had asked for a client certificate.";
            }
            Self::new(AttemptError::Protocol, detail)
        })
    }

    fn of_tls(error: &Cause, was_asked_for_certificate: bool) -> Option<Self> {
        let Some(tls_error) = causes(error).find_map(<Cause>::downcast_ref::<rustls::Error>) else {
            // The server may have closed, after its alert, before the request was written.
            let was_cut_off =
                io_errors(error).any(|error| error.kind() == io::ErrorKind::BrokenPipe);
            let detail = TlsFault::ClientCertificateRequired.as_str();
            return (was_asked_for_certificate && was_cut_off)
                .then(|| Self::new(AttemptError::Tls, detail));
        };
        let detail = match tls::fault(tls_error, was_asked_for_certificate) {
            Some(fault) => fault.to_string(),
            None => format!("The TLS handshake failed: {tls_error}."),
        };
        Some(Self::new(AttemptError::Tls, detail))
    }

    pub(super) fn out_of_files(error: &Cause) -> Option<Self> {
        io_errors(error)
            .filter_map(io::Error::raw_os_error)
            .any(|code| OUT_OF_FILES.contains(&code))
            .then(|| EgressFault::OutOfFiles.into())
    }
}

fn causes(error: &Cause) -> impl Iterator<Item = &Cause> {
    // An `io::Error` leaves what it wraps out of its chain of sources.
    iter::successors(Some(error), |&error| {
        match error.downcast_ref().and_then(io::Error::get_ref) {
            Some(wrapped) => Some(wrapped as &Cause),
            None => error.source(),
        }
    })
}

fn io_errors(error: &Cause) -> impl Iterator<Item = &io::Error> {
    causes(error).filter_map(<Cause>::downcast_ref)
}

fn root_cause(error: &Cause) -> &Cause {
    causes(error).last().unwrap_or(error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn running_out_of_files_is_not_the_receivers_failure() {
        let exhausted = io::Error::from_raw_os_error(24);
        for failure in [
            Failure::of_lookup(&exhausted),
            Failure::of_connecting(&exhausted),
        ] {
            assert_eq!(failure.error, AttemptError::Interrupted);
            assert_eq!(failure.fault, Some(EgressFault::OutOfFiles));
        }
    }
}
