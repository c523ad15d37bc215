//! The way in for events: who may publish, and the hand-over to the dispatcher.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex},
};

use hookpost_model::*;

use super::admission::{Admission, Room};
use crate::{
    Can, Engine,
    access::digest,
    can,
    dispatch::{Audience, Publish, Unstored},
    lock,
};

const REMEMBERED_GRANTS: usize = 20_000;

/// A key's digest, and the application that the request named.
type Credentials = (Vec<u8>, Option<String>);

#[derive(Default)]
pub(crate) struct Intake {
    pub(super) room: Room,
    grants: Mutex<HashMap<Credentials, Grant>>,
}

#[derive(Clone, Copy)]
struct Grant {
    app: AppId,
    version: i64,
    /// Soon enough to keep the key's last use up to date.
    until: Timestamp,
}

/// A key that may publish, perhaps only as far as this process remembers. The round that stores its events checks
/// that nothing has changed since, so a busy key costs no look-up and a revoked one still stops at once.
pub struct Publisher {
    app: AppId,
    remembered: Option<Remembered>,
    admission: Option<Admission>,
}

impl Publisher {
    #[must_use]
    pub fn holding(self, admission: Admission) -> Self {
        Self {
            admission: Some(admission),
            ..self
        }
    }
}

struct Remembered {
    version: i64,
    key: Secret,
    application: Option<String>,
}

impl From<Can<can::Publish>> for Publisher {
    fn from(can: Can<can::Publish>) -> Self {
        Self {
            app: can.app(),
            remembered: None,
            admission: None,
        }
    }
}

impl From<Unstored> for Problem {
    fn from(unstored: Unstored) -> Self {
        match unstored {
            Unstored::Refused(problem) => problem,
            Unstored::Outdated => {
                Self::new(Code::Unavailable, "Settings changed just now. Try again.")
            }
        }
    }
}

impl Engine {
    pub async fn publisher(&self, key: Secret, application: Option<&str>) -> Result<Publisher> {
        let credentials = (digest(&key), application.map(String::from));
        let (version, now) = (self.dispatcher.settings_version(), self.now());
        let known = lock(&self.intake.grants).get(&credentials).copied();
        if let Some(Grant { app, .. }) =
            known.filter(|grant| grant.version == version && now < grant.until)
        {
            let remembered = Some(Remembered {
                version,
                key,
                application: credentials.1,
            });
            return Ok(Publisher {
                app,
                remembered,
                admission: None,
            });
        }

        // `version` was read first, so a change during these look-ups outdates the grant.
        let can = self.look_up_publisher(&key, application).await?;
        let until = can
            .caller()
            .expires_at
            .map_or(now + MINUTE, |expires_at| expires_at.min(now + MINUTE));
        let mut grants = lock(&self.intake.grants);
        if grants.len() >= REMEMBERED_GRANTS {
            grants.clear();
        }
        grants.insert(
            credentials,
            Grant {
                app: can.app(),
                version,
                until,
            },
        );
        Ok(can.into())
    }

    async fn look_up_publisher(
        &self,
        key: &Secret,
        application: Option<&str>,
    ) -> Result<Can<can::Publish>> {
        // Boxed, since it is large and rare, and every publish would otherwise carry it.
        Box::pin(async {
            self.permit(&self.authenticate_key(key).await?, application)
                .await
        })
        .await
    }

    /// Checks a remembered key against the store. A request that fails before its round needs this, or a revoked key
    /// would hear what is wrong with its body and not that it is revoked.
    pub async fn confirm(&self, publisher: &Publisher) -> Result<AppId> {
        match &publisher.remembered {
            Some(Remembered {
                key, application, ..
            }) => Ok(self
                .look_up_publisher(key, application.as_deref())
                .await?
                .app()),
            None => Ok(publisher.app),
        }
    }

    /// Returns once the event and its deliveries are committed.
    pub async fn publish(&self, publisher: &Publisher, event: NewEvent) -> Result<Event> {
        let stored = self.store(publisher, [event.checked()?].into()).await;
        let mut events = stored.map_err(|problem| match problem.code {
            Code::IdempotencyConflict => problem.at("idempotency_key"),
            _ => problem,
        })?;
        events.pop().ok_or_else(|| {
            Problem::new(
                Code::Internal,
                "The event was stored, but its id is unknown.",
            )
        })
    }

    /// All or none.
    pub async fn publish_batch(
        &self,
        publisher: &Publisher,
        NewEvents { events }: NewEvents,
    ) -> Result<Vec<Event>> {
        text::count_at_most("events", events.len(), limits::BATCH_EVENTS)?;
        let mut keys = HashSet::new();
        let mut check = |event: NewEvent| {
            let event = event.checked()?;
            if event
                .idempotency_key
                .clone()
                .is_some_and(|key| !keys.insert(key))
            {
                return Err(Problem::invalid(
                    "idempotency_key",
                    "An earlier event of this batch has the same key.",
                ));
            }
            Ok(event)
        };
        let placed = |(index, event)| {
            check(event).map_err(|problem| problem.within(&format!("events[{index}]")))
        };
        let events = events
            .into_iter()
            .enumerate()
            .map(placed)
            .collect::<Result<_>>()?;
        self.store(publisher, events).await
    }

    /// Publishes real events that this one endpoint gets, whoever is subscribed.
    pub async fn publish_to(
        &self,
        can: &Can<can::Publish>,
        endpoint: EndpointId,
        events: Vec<NewEvent>,
    ) -> Result<Vec<Event>> {
        text::count_at_most("events", events.len(), limits::BATCH_EVENTS)?;
        let publish = Publish {
            app: can.app(),
            events: events
                .into_iter()
                .map(NewEvent::checked)
                .collect::<Result<_>>()?,
            allowed_at_version: None,
            audience: Audience::Only(endpoint),
            _admission: None,
        };
        Ok(self.dispatcher.publish(publish).await?)
    }

    async fn store(&self, publisher: &Publisher, events: Arc<[NewEvent]>) -> Result<Vec<Event>> {
        let allowed_at_version = publisher
            .remembered
            .as_ref()
            .map(|remembered| remembered.version);
        let publish = |app, allowed_at_version| {
            let _admission = publisher.admission.clone();
            self.dispatcher.publish(Publish {
                app,
                events: events.clone(),
                allowed_at_version,
                audience: Audience::Subscribers,
                _admission,
            })
        };
        match publish(publisher.app, allowed_at_version).await {
            Err(Unstored::Outdated) => Ok(publish(self.confirm(publisher).await?, None).await?),
            answer => Ok(answer?),
        }
    }
}
