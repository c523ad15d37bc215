//! Why an attempt failed, in words for the endpoint's owner.

use std::{error::Error, io};

use hookpost_model::{AttemptError, TlsFault};
use http::StatusCode;
use rustls::CertificateError;

use super::resolver::Unresolved;

/// `ENFILE` and `EMFILE`, which have no `io::ErrorKind`. They are the same on Linux, macOS and the BSDs.
const OUT_OF_DESCRIPTORS: [i32; 2] = [23, 24];

pub(crate) struct Failure {
    pub error: AttemptError,
    /// It holds neither the URL nor an address.
    pub detail: String,
}

impl Failure {
    pub fn new(error: AttemptError, detail: impl Into<String>) -> Self {
        Self {
            error,
            detail: detail.into(),
        }
    }

    pub(super) fn of_status(status: StatusCode) -> Option<Self> {
        (!status.is_success()).then(|| {
            let error = if status.is_redirection() {
                AttemptError::Redirect
            } else {
                AttemptError::Status
            };
            let reason = status
                .canonical_reason()
                .map(|reason| format!(" {reason}"))
                .unwrap_or_default();
            Self::new(
                error,
                format!("The receiver answered {}{reason}.", status.as_u16()),
            )
        })
    }

    /// Names a failure by the most telling error in its chain of causes.
    pub(super) fn of_error(error: &(dyn Error + 'static), otherwise: AttemptError) -> Self {
        // An `io::Error` leaves what it wraps out of the chain.
        let causes: Vec<&(dyn Error + 'static)> = std::iter::successors(Some(error), |&error| {
            match error
                .downcast_ref::<io::Error>()
                .and_then(io::Error::get_ref)
            {
                Some(wrapped) => Some(wrapped as &(dyn Error + 'static)),
                None => error.source(),
            }
        })
        .collect();
        let mut os_errors = causes
            .iter()
            .filter_map(|cause| cause.downcast_ref::<io::Error>()?.raw_os_error());
        if os_errors.any(|code| OUT_OF_DESCRIPTORS.contains(&code)) {
            return Self::new(
                AttemptError::Interrupted,
                "Hookpost ran out of file descriptors, and sent nothing.",
            );
        }
        if let Some(unresolved) = causes
            .iter()
            .find_map(|cause| cause.downcast_ref::<Unresolved>())
        {
            let error = if matches!(unresolved, Unresolved::Forbidden) {
                AttemptError::Blocked
            } else {
                AttemptError::Dns
            };
            return Self::new(error, unresolved.to_string());
        }
        if let Some(tls) = causes
            .iter()
            .find_map(|cause| cause.downcast_ref::<rustls::Error>())
        {
            let named = certificate_fault(tls).map(|fault| fault.as_str().to_owned());
            return Self::new(
                AttemptError::Tls,
                named.unwrap_or_else(|| format!("The TLS handshake failed: {tls}.")),
            );
        }
        let cause = causes.last().unwrap_or(&error);
        match otherwise {
            AttemptError::Connect => {
                Self::new(otherwise, format!("No connection could be made: {cause}."))
            }
            _ => Self::new(otherwise, format!("No valid HTTP answer came: {cause}.")),
        }
    }
}

fn certificate_fault(error: &rustls::Error) -> Option<TlsFault> {
    use CertificateError::*;
    let rustls::Error::InvalidCertificate(error) = error else {
        return None;
    };
    match error {
        Expired | ExpiredContext { .. } => Some(TlsFault::Expired),
        NotValidYet | NotValidYetContext { .. } => Some(TlsFault::NotYetValid),
        NotValidForName | NotValidForNameContext { .. } => Some(TlsFault::WrongName),
        UnknownIssuer => Some(TlsFault::UnknownIssuer),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn running_out_of_descriptors_is_not_the_receivers_failure() {
        let exhausted = || io::Error::from_raw_os_error(24);
        assert_eq!(
            Failure::of_error(&exhausted(), AttemptError::Connect).error,
            AttemptError::Interrupted
        );
        assert_eq!(
            Failure::of_error(&Unresolved::Unknown(exhausted()), AttemptError::Dns).error,
            AttemptError::Interrupted
        );
    }
}
