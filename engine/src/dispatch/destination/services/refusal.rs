//! Why a service does not have a message, in its own code and with a next step.

use hookpost_model::{AttemptError, text};

use crate::{
    dispatch::destination::Reception,
    egress::{Failure, Response},
};

/// A service's own words come from a stranger.
const QUOTED_CHARS: usize = 400;

#[derive(Clone)]
pub(super) struct Refusal(pub Box<Why>);

#[derive(Clone)]
pub(super) struct Why {
    pub reception: Reception,
    pub failure: Failure,
    pub response: Option<Response>,
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self(Box::new(Why {
            reception: Reception::of(failure.error),
            failure,
            response: None,
        }))
    }
}

impl Refusal {
    fn new(reception: Reception, said: &str, next: &str) -> Self {
        let said = text::excerpt(said.trim().trim_end_matches('.'), QUOTED_CHARS)
            .replace(char::is_control, " ");
        let failure = Failure::new(AttemptError::Rejected, format!("{said}. {next}"));
        Self(Box::new(Why {
            reception,
            failure,
            response: None,
        }))
    }

    /// Somebody must change something.
    pub fn rejected(said: &str, next: &str) -> Self {
        Self::new(Reception::Rejected { is_gone: false }, said, next)
    }

    pub fn passing(said: &str) -> Self {
        Self::new(
            Reception::Retry { not_before: None },
            said,
            "The fault is the service's. It is tried again.",
        )
    }

    pub fn throttled(said: &str) -> Self {
        Self::new(
            Reception::Throttled { until: None },
            said,
            "The service is full, or asks for less. The endpoint is put on hold, and then started slowly.",
        )
    }

    pub fn unfit(said: &str) -> Self {
        Self::new(
            Reception::NoBody {
                is_the_templates_fault: false,
            },
            said,
            hookpost_model::UNFIT_ADVICE,
        )
    }

    pub fn too_large(bytes: usize, most: usize) -> Self {
        Self::unfit(&format!(
            "The message is too large: it has {bytes} bytes, and the limit is {most}"
        ))
    }

    pub fn not_understood(protocol: &str) -> Self {
        Failure::new(AttemptError::Protocol, format!("What answers there does not speak {protocol}. Check the port, and whether it needs TLS.")).into()
    }

    /// It is tried again whatever the policy says of refusals, since it may also pass by itself.
    #[must_use]
    pub fn that_may_pass(mut self) -> Self {
        self.0.reception = Reception::Retry { not_before: None };
        self
    }

    #[must_use]
    pub fn with(mut self, response: Response) -> Self {
        self.0.response = Some(response);
        self
    }
}
