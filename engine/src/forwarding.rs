//! Signing an event of the feed, for whoever passes it on in place of a delivery.

use crate::providers::{Kept, Provider, Receiver, Request};
use bytes::Bytes;
use hookpost_model::{
    CustomHeaders, DeliveryId, FeedEvent, Policy, Problem, ReceivedRequest, Result, Secret,
    Timestamp,
};
use http::HeaderMap;

use crate::{
    request::{Facts, Stamp},
    signing,
};

pub struct Signer {
    secret: Secret,
    /// It signs only what that provider has sent, or a publisher could pass for the provider.
    of_provider: Option<Secret>,
}

/// A request to post.
pub struct Forwarded {
    pub url: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Signer {
    /// With a provider's secret, whatever its form.
    pub fn of_provider(secret: Secret) -> Result<Self> {
        Ok(Self {
            of_provider: Some(secret),
            ..Self::new(None)?
        })
    }
    /// It takes any secret that an endpoint would, and makes one if there is none.
    pub fn new(secret: Option<Secret>) -> Result<Self> {
        Ok(Self {
            secret: signing::brought_or_new(secret, false)?,
            of_provider: None,
        })
    }

    pub fn secret(&self) -> &Secret {
        &self.secret
    }

    /// As a delivery, or as its provider has sent it. The delivery's id is made from the event's,
    /// so every attempt has the same.
    pub fn request(
        &self,
        url: &str,
        policy: &Policy,
        FeedEvent { event, body }: &FeedEvent,
        origin: Option<&ReceivedRequest>,
        attempt: i64,
        now: Timestamp,
    ) -> Result<Forwarded> {
        let request = match origin {
            Some(received) => self.relay(received, url, now)?,
            None => Request {
                url: url.into(),
                body: body.clone().into(),
                ..Request::default()
            },
        };
        let facts = Facts {
            event: event.id,
            event_type: &event.event_type,
            delivery: DeliveryId(event.id.0),
            attempt,
            test: false,
        };
        let mut stamp = Stamp::sign(policy, &[&self.secret], event.id, &request.body, now);
        let mut headers = stamp.headers(&facts, &CustomHeaders::default());
        headers.extend(request.headers);
        Ok(Forwarded {
            url: request.url,
            headers,
            body: request.body,
        })
    }

    fn relay(&self, received: &ReceivedRequest, url: &str, now: Timestamp) -> Result<Request> {
        let receiver = Receiver {
            id: received.source_id,
            provider: Provider::named(received.provider.as_deref().unwrap_or_default())?,
            type_prefix: String::new(),
            options: received.options.clone(),
            secret: self.of_provider.clone(),
            earlier_secrets: Vec::new(),
        };
        let kept = Kept::of_shown(received.clone())
            .ok_or_else(|| Problem::invalid("body", "It is not base64."))?;
        Ok(receiver.relay(kept, &Bytes::new(), url, now).request)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_providers_secret_signs_no_publish() {
        let secret = "whsec_dGhlIHByb3ZpZGVyJ3Mgb3duIHNlY3JldA==";
        assert_ne!(
            super::Signer::of_provider(secret.into())
                .unwrap()
                .secret()
                .expose(),
            secret
        );
    }
}
