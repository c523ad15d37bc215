//! Failures in plain words, each with a next step.

use hookpost_model::{AttemptError, TlsFault};

pub struct Cause {
    pub what: String,
    pub next: &'static str,
}

/// `detail` is the attempt's `error_detail`, and `location` the header of that name.
pub fn cause(
    error: AttemptError,
    code: Option<i64>,
    detail: Option<&str>,
    location: Option<&str>,
) -> Cause {
    let (what, next) = match error {
        AttemptError::Status => return of_status(code.unwrap_or_default()),
        AttemptError::Tls => return of_tls(detail.and_then(|detail| detail.parse().ok())),
        AttemptError::Redirect => {
            let what = format!("It redirects to {}", location.unwrap_or("another URL."));
            return Cause {
                what,
                next: "Register that URL as the endpoint. A redirect is never followed.",
            };
        }
        AttemptError::Rejected => {
            // Its detail ends with the next step.
            let what = detail.unwrap_or("The queue or store refused it.").into();
            return Cause {
                what,
                next: if detail.is_some() {
                    ""
                } else {
                    "The delivery's screen has the service's own code, and a next step."
                },
            };
        }
        AttemptError::Timeout => (
            "The receiver did not answer in time.",
            "Store the event, answer at once, and do the work afterwards. It may have been handled, so expect a duplicate.",
        ),
        AttemptError::Dns => (
            "The host name was not found.",
            "Check its spelling, and that it has a public DNS record.",
        ),
        AttemptError::Connect => (
            "No connection could be made.",
            "Check that the receiver is running, that the port is right, and that its firewall lets the sender in.",
        ),
        AttemptError::Blocked => (
            "The URL leads to an address that may not be called.",
            "Use a public https address. Only whoever runs the sender can allow a private network.",
        ),
        AttemptError::Protocol => (
            "The receiver hung up, or did not speak HTTP.",
            "Look for a crash in its log, and check that the URL's scheme and port belong together. With a client certificate, check that the receiver trusts its issuer: some refuse one by hanging up, as does IIS without clientcertnegotiation=enable.",
        ),
        AttemptError::Template => (
            "The endpoint's template gave no body, so nothing was sent.",
            "Fix the template, and then replay. This counts as no failure of the receiver.",
        ),
        AttemptError::Filter => (
            "The endpoint's filter needed too many steps to decide, so nothing was sent.",
            "If this endpoint should have the event, replay it. Simplify a filter that searches long arrays.",
        ),
        AttemptError::Erased => (
            "The event's body was erased, so nothing was sent.",
            "It cannot be sent any more. This counts as no failure of the receiver.",
        ),
        AttemptError::Auth => (
            "No OAuth2 token could be had, so nothing was sent.",
            "Check that the token URL is up, and that it knows the client id, the secret and the scope. To change them, edit the endpoint's credentials.",
        ),
        AttemptError::Interrupted => (
            "This attempt failed on the sender's side.",
            "The receiver is not at fault. The attempt is made again, and counts as no failure. The event may arrive twice.",
        ),
    };
    Cause {
        what: what.into(),
        next,
    }
}

fn of_status(code: i64) -> Cause {
    let (what, next) = match code {
        400 | 422 => (
            "refused the request",
            "A failed signature check often answers so. Run the receiver check, and read the response below.",
        ),
        401 | 403 => (
            "denied access",
            "Check that it holds this endpoint's secret, and that no CSRF check guards the route. If it needs a password or a token, give the endpoint credentials.",
        ),
        404 | 405 => (
            "has no such route",
            "Check the URL's path, and that the route takes POST.",
        ),
        410 => (
            "says that this URL is gone",
            "Give the endpoint its new URL, or delete it.",
        ),
        413 => (
            "finds the body too large",
            "Raise the body limit of the receiver, or of the proxy in front of it.",
        ),
        429 => (
            "asks for fewer requests",
            "The endpoint is put on hold, and then started slowly. If this happens often, set a rate limit on it, under Advanced.",
        ),
        502..=504 => (
            "is down or overloaded",
            "Check that the service behind its proxy is running. Then replay, or wait for the retry.",
        ),
        500.. => (
            "ran into an error",
            "Look for this time in its log. Once it is fixed, replay.",
        ),
        _ => (
            "did not accept it",
            "Only a 2xx status counts as delivered. Read the response below.",
        ),
    };
    Cause {
        what: format!("The receiver {what} ({code})."),
        next,
    }
}

fn of_tls(fault: Option<TlsFault>) -> Cause {
    let next = match fault {
        Some(TlsFault::Expired) => {
            "Renew it, and reload the server that presents it. If it is the endpoint's trusted certificate, replace that too."
        }
        Some(TlsFault::NotYetValid) => {
            "Check its start date, and the clock of the machine that issued it."
        }
        Some(TlsFault::WrongName) => {
            "Use a host name that it lists, or get a certificate for this one."
        }
        Some(TlsFault::UnknownIssuer) => {
            "Serve the whole chain, from a public authority. For a private or self-signed one, edit the endpoint and paste it as the trusted certificate."
        }
        Some(TlsFault::SelfSignedAuthority) => {
            "That is what a plain `openssl req -x509` makes. Edit the endpoint and paste this very certificate as the trusted certificate, or get one from a public authority."
        }
        Some(TlsFault::VersionOne) => {
            "Issue it again with a subjectAltName that lists the host, which makes it version 3."
        }
        Some(TlsFault::NoSharedCipher) => {
            "Enable TLS 1.3, or TLS 1.2 with ECDHE and AES-GCM or ChaCha20. CBC ciphers are never offered."
        }
        Some(TlsFault::ClientCertificateRequired) => {
            "Edit the endpoint, and give it a client certificate that the receiver accepts, with its private key."
        }
        Some(TlsFault::ClientCertificateRefused) => {
            "Check that it has not expired, and that the receiver trusts its issuer. To replace it, edit the endpoint, and paste the new one with its whole chain."
        }
        Some(TlsFault::Renegotiation) => {
            "Have it ask during the handshake. For IIS, run `netsh http update sslcert` on its binding with that setting."
        }
        None => "Check that this port speaks https, with TLS 1.2 or later.",
    };
    Cause {
        what: fault
            .map_or("No secure connection could be made.", TlsFault::as_str)
            .into(),
        next,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_error_and_every_certificate_fault_has_a_cause_and_a_next_step_of_its_own() {
        let errors = AttemptError::ALL
            .iter()
            .map(|error| cause(*error, Some(500), None, None));
        let faults = TlsFault::ALL
            .iter()
            .map(|fault| cause(AttemptError::Tls, None, Some(fault.as_str()), None));
        let (causes, steps): (HashSet<_>, HashSet<_>) = errors
            .chain(faults)
            .map(|cause| (cause.what, cause.next))
            .unzip();
        assert_eq!(
            [causes.len(), steps.len()],
            [AttemptError::ALL.len() + TlsFault::ALL.len(); 2]
        );
        assert!(
            causes
                .iter()
                .any(|what| what.contains("certificate has expired"))
        );
    }
}
