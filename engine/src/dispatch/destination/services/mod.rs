//! Queues and stores. Delivered means that the service has said that it has the message.
//!
//! To add one, write its file, and name it in the list below and in the console's form.

mod aws;
mod fields;
mod link;
mod refusal;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use hookpost_model::{AppId, EventId, Result, Secret, Template};
use tokio::time::{Instant, timeout_at};
use url::{Position, Url};

pub(crate) use self::fields::{checked, draft, offer};
use self::{fields::Fields, refusal::Refusal};
use super::{Message, Reception, Report};
use crate::{
    config::Config,
    credentials::Credentials,
    egress::{Failure, OwnTls, Response},
    process::Process,
    request::Stamp,
    store::{
        applications::AppSettings,
        attempts::{Sent, Transcript},
    },
};

macro_rules! services {
    ($($file:ident),+) => {
        $(mod $file;)+

        const ALL: &[&Service] = &[$(&$file::SERVICE),+];
    };
}

services!(sqs, sns, eventbridge, s3, rabbitmq, nats);

pub fn destination_types() -> impl Iterator<Item = &'static str> {
    ALL.iter().map(|service| service.name)
}

struct Service {
    name: &'static str,
    /// Those that are shown.
    fields: &'static [&'static [&'static str]],
    /// Each secret field, and the one that says whose secret it is.
    secrets: &'static [(&'static str, &'static str)],
    read: fn(&Fields) -> Result<Place>,
    /// The least that it needs, ready to copy. It takes fields that are half typed.
    rights: fn(&Fields, &Config, AppId) -> Vec<(&'static str, String)>,
}

/// What a destination's fields come to.
struct Place {
    /// It holds no credential.
    address: Url,
    /// The fields that name a host, each with a web URL for the address rules. The first is dialled.
    hosts: Vec<(&'static str, Url)>,
    target: Box<dyn Target>,
}

trait Target: Send + Sync {
    /// Whether this server lets such an application have it.
    fn admit(&self, _: &Config, _is_trusted: bool) -> Result<()> {
        Ok(())
    }

    fn has_attributes(&self) -> bool {
        true
    }

    /// Gets its credentials.
    fn prepare<'a>(&'a self, _: Way<'a>) -> BoxFuture<'a, Result<(), Refusal>> {
        Box::pin(async { Ok(()) })
    }

    /// Gives the answer, if that came by HTTP.
    fn send<'a>(
        &'a self,
        parcel: Arc<Parcel>,
        way: Way<'a>,
    ) -> BoxFuture<'a, Result<Option<Response>, Refusal>>;
}

/// How to reach a service.
#[derive(Clone, Copy)]
pub(crate) struct Way<'a> {
    app: &'a AppSettings,
    process: &'a Process,
    tls: Option<&'a OwnTls>,
}

impl Way<'_> {
    fn timeout(self) -> Duration {
        self.app.policy.timeout()
    }
}

/// One attempt's message.
struct Parcel {
    event: EventId,
    event_type: String,
    subject: Option<Arc<str>>,
    /// For a service that drops duplicates: a retry keeps it, and a replay gets another.
    duplicate_id: String,
    attributes: BTreeMap<String, String>,
    content_type: String,
    body: Bytes,
    deadline: Instant,
}

impl Parcel {
    fn text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }
}

pub(crate) struct ServiceDestination {
    place: Place,
    tls: Option<OwnTls>,
}

impl ServiceDestination {
    pub fn new(fields: BTreeMap<String, Secret>, credentials: Credentials) -> Result<Self> {
        Ok(Self {
            place: Fields(fields).place()?,
            tls: OwnTls::new(
                credentials.client_certificate,
                credentials.trusted_certificate,
            ),
        })
    }

    pub fn address(&self) -> &str {
        self.place.address.as_str()
    }

    pub fn origin(&self) -> &str {
        &self.place.address[..Position::AfterPort]
    }

    pub fn dialled(&self) -> &Url {
        &self.place.hosts[0].1
    }

    pub(super) async fn prepare<'a>(
        &'a self,
        app: &'a AppSettings,
        process: &'a Process,
    ) -> Result<Way<'a>, Report> {
        let way = Way {
            app,
            process,
            tls: self.tls.as_ref(),
        };
        self.place
            .target
            .prepare(way)
            .await
            .map_err(|Refusal(why)| Report {
                reception: why.reception,
                ..Report::unsent(why.failure)
            })?;
        Ok(way)
    }

    pub(super) async fn deliver(&self, message: Message<'_>, way: Way<'_>) -> Report {
        let Message {
            facts,
            body,
            template,
            subject,
            replayed_after,
            secrets,
            signed_at,
            ..
        } = message;
        let (started, mut stamp) = (
            Instant::now(),
            Stamp::sign(&way.app.policy, &secrets, facts.event, &body, signed_at),
        );
        stamp.template = template;
        let parcel = Parcel {
            event: facts.event,
            event_type: facts.event_type.into(),
            subject,
            duplicate_id: format!("{}-{replayed_after}", facts.delivery),
            attributes: stamp.attributes(&facts),
            content_type: stamp
                .template
                .as_ref()
                .map_or(Template::USUAL_CONTENT_TYPE, |(_, content_type)| {
                    content_type
                })
                .into(),
            body,
            deadline: started + way.timeout(),
        };
        let sent = timeout_at(parcel.deadline, self.place.target.send(parcel.into(), way)).await;
        let (reception, failure, response) =
            match sent.unwrap_or_else(|_| Err(Failure::of_timeout(way.timeout()).into())) {
                Ok(response) => (Reception::Accepted, None, response),
                Err(Refusal(why)) => (why.reception, Some(why.failure), why.response),
            };
        let reception = match (reception, &response) {
            (Reception::Throttled { .. }, Some(response)) => Reception::Throttled {
                until: super::http::retry_after(response, way.process.now()),
            },
            _ => reception,
        };
        let sent = match self.place.target.has_attributes() {
            true => Sent::Message(stamp),
            false => Sent::BareMessage(stamp),
        };
        Report {
            reception,
            duration: started.elapsed(),
            failure,
            transcript: Transcript::of(&sent, response),
        }
    }
}
