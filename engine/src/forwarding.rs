//! Signing an event of the feed, for whoever passes it on in place of a delivery.

use hookpost_model::{CustomHeaders, DeliveryId, FeedEvent, Policy, Result, Secret, Timestamp};
use http::HeaderMap;

use crate::{
    request::{Facts, Stamp},
    signing,
};

pub struct Signer {
    secret: Secret,
}

impl Signer {
    /// It takes any secret that an endpoint would, and makes one if there is none.
    pub fn new(secret: Option<Secret>) -> Result<Self> {
        Ok(Self {
            secret: signing::brought_or_new(secret, false)?,
        })
    }

    pub fn secret(&self) -> &Secret {
        &self.secret
    }

    /// The headers of a delivery. Its id is made from the event's, so every attempt has the same.
    pub fn headers(
        &self,
        policy: &Policy,
        FeedEvent { event, body }: &FeedEvent,
        attempt: i64,
        now: Timestamp,
    ) -> HeaderMap {
        let facts = Facts {
            event: event.id,
            event_type: &event.event_type,
            delivery: DeliveryId(event.id.0),
            attempt,
            test: false,
        };
        let mut stamp = Stamp::sign(policy, &[&self.secret], event.id, body.as_bytes(), now);
        stamp.headers(&facts, &CustomHeaders::default())
    }
}
