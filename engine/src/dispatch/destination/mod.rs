//! Where an endpoint's deliveries go. Only the files beside this one know a protocol: the rest of
//! the dispatcher hands over a [`Message`], and goes by the [`Reception`] that comes back.

mod http;
pub(crate) mod services;

use crate::providers::Relayed;
use std::time::Duration;

use bytes::Bytes;
use hookpost_model::{AttemptError, Secret, Timestamp};

pub(crate) use self::http::{Authorized, HttpDestination};
use crate::{
    egress::Failure,
    process::Process,
    request::Facts,
    store::{applications::AppSettings, attempts::Transcript},
    traces::TraceParent,
};

pub(crate) enum Destination {
    Http(Box<HttpDestination>),
    Service(Box<services::ServiceDestination>),
}

/// What one attempt sends.
pub(crate) struct Message<'a> {
    pub facts: Facts<'a>,
    pub body: Bytes,
    /// The version of the template that made the body.
    pub template: Option<(i64, String)>,
    /// The provider's request that the body is from. Its headers win over ours.
    pub relayed: Option<Box<Relayed>>,
    pub subject: Option<std::sync::Arc<str>>,
    /// It stays through retries, and differs for each replay.
    pub replayed_after: i64,
    pub trace: Option<TraceParent>,
    /// Never empty, and with the oldest last.
    pub secrets: Vec<&'a Secret>,
    pub signed_at: Timestamp,
}

/// How an attempt went, whatever its protocol.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Reception {
    Accepted,
    /// It failed, and may well succeed later.
    Retry {
        not_before: Option<Timestamp>,
    },
    /// The receiver asks for less, of everything.
    Throttled {
        until: Option<Timestamp>,
    },
    /// The receiver does not want this message, or if it is gone, any.
    Rejected {
        is_gone: bool,
    },
    /// It says nothing of the receiver. If it is likely to happen again at once, the lane backs off.
    OurFault {
        backs_off: bool,
    },
    /// There was nothing to send, or nothing that the receiver could ever take.
    NoBody {
        is_the_templates_fault: bool,
    },
}

impl Reception {
    pub fn is_the_receivers(self) -> bool {
        !matches!(self, Self::OurFault { .. } | Self::NoBody { .. })
    }

    /// Where no answer came.
    fn of(error: AttemptError) -> Self {
        match error {
            _ if error.is_the_receivers() => Self::Retry { not_before: None },
            AttemptError::Interrupted => Self::OurFault { backs_off: false },
            _ => Self::NoBody {
                is_the_templates_fault: error == AttemptError::Template,
            },
        }
    }
}

pub(crate) struct Report {
    pub reception: Reception,
    pub duration: Duration,
    /// In words for the endpoint's owner.
    pub failure: Option<Failure>,
    pub transcript: Transcript,
}

impl Report {
    /// Of an attempt that ended before anything was sent.
    pub fn unsent(failure: Failure) -> Self {
        Self {
            reception: Reception::of(failure.error),
            duration: Duration::ZERO,
            failure: Some(failure),
            transcript: Transcript::default(),
        }
    }

    pub fn error(&self) -> Option<AttemptError> {
        self.failure.as_ref().map(|failure| failure.error)
    }
}

/// A destination that has its credentials at hand.
pub(crate) enum Ready<'a> {
    Http(Authorized<'a>),
    Service(&'a services::ServiceDestination, services::Way<'a>),
}

impl Destination {
    /// As the log shows it.
    pub fn address(&self) -> &str {
        match self {
            Self::Http(http) => http.url.as_str(),
            Self::Service(service) => service.address(),
        }
    }

    /// All that mail and the server's log show, since a path or a query often holds a token.
    pub fn origin(&self) -> &str {
        match self {
            Self::Http(http) => http.origin(),
            Self::Service(service) => service.origin(),
        }
    }

    pub fn host(&self) -> &str {
        match self {
            Self::Http(http) => http.url.host_str().unwrap_or_default(),
            Self::Service(service) => service.dialled().host_str().unwrap_or_default(),
        }
    }

    /// It may take a while, such as to fetch a token.
    pub async fn prepare<'a>(
        &'a self,
        app: &'a AppSettings,
        process: &'a Process,
    ) -> Result<Ready<'a>, Report> {
        match self {
            Self::Http(http) => http
                .authorize(app, process)
                .await
                .map(Ready::Http)
                .map_err(Report::unsent),
            Self::Service(service) => Ok(Ready::Service(
                service,
                service.prepare(app, process).await?,
            )),
        }
    }
}

impl Ready<'_> {
    /// It takes no longer than the policy's timeout.
    pub async fn send(self, message: Message<'_>) -> Report {
        match self {
            Self::Http(http) => http.deliver(message).await,
            Self::Service(service, way) => Box::pin(service.deliver(message, way)).await,
        }
    }
}
