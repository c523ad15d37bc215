//! Who may publish. A busy key costs no look-up, and a revoked one still stops at once: the round
//! that stores its events checks that no key has changed since it was accepted.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use hookpost_model::{AppId, MINUTE, Result, Secret, Timestamp};

use super::admission::{Admission, Admissions};
use crate::{
    operations::{Can, Engine, access::digest, can},
    sync::lock,
};

const REMEMBERED_KEYS: usize = 20_000;

#[derive(Default)]
pub(in crate::operations) struct Intake {
    admissions: Admissions,
    accepted: Mutex<HashMap<Presented, Acceptance>>,
}

/// A key's digest, and the application that the request named.
type Presented = (Vec<u8>, Option<String>);

#[derive(Clone, Copy)]
struct Acceptance {
    app: AppId,
    keys_version: i64,
    /// Soon enough to keep the key's last use up to date.
    until: Timestamp,
}

/// A caller that may publish, perhaps only as far as this process remembers.
pub struct Publisher {
    pub(super) app: AppId,
    key: Option<PresentedKey>,
    pub(super) admission: Option<Arc<Admission>>,
}

struct PresentedKey {
    secret: Secret,
    application: Option<String>,
    acceptance: Acceptance,
}

impl From<Can<can::Publish>> for Publisher {
    fn from(can: Can<can::Publish>) -> Self {
        Self {
            app: can.app(),
            key: None,
            admission: None,
        }
    }
}

impl Publisher {
    /// For the round to check.
    pub(super) fn keys_version(&self) -> Option<i64> {
        self.key.as_ref().map(|key| key.acceptance.keys_version)
    }

    /// Whether the key may have expired, say while a slow body was arriving.
    pub(super) fn is_stale(&self, now: Timestamp) -> bool {
        self.key
            .as_ref()
            .is_some_and(|key| key.acceptance.until <= now)
    }
}

impl Engine {
    pub async fn publisher(&self, secret: Secret, application: Option<&str>) -> Result<Publisher> {
        let presented = (digest(&secret), application.map(String::from));
        // Read first, so that a change during the look-up outdates what that finds.
        let keys_version = self.dispatcher.keys_version();
        let now = self.now();
        let remembered = lock(&self.intake.accepted).get(&presented).copied();
        let acceptance = match remembered {
            Some(known) if known.keys_version == keys_version && now < known.until => known,
            _ => {
                let can = self.look_up_publisher(&secret, application).await?;
                let until = can
                    .caller()
                    .expires_at
                    .into_iter()
                    .fold(now + MINUTE, Timestamp::min);
                let acceptance = Acceptance {
                    app: can.app(),
                    keys_version,
                    until,
                };
                let mut accepted = lock(&self.intake.accepted);
                if accepted.len() >= REMEMBERED_KEYS {
                    accepted.clear();
                }
                accepted.insert(presented.clone(), acceptance);
                acceptance
            }
        };
        let key = PresentedKey {
            secret,
            application: presented.1,
            acceptance,
        };
        Ok(Publisher {
            app: acceptance.app,
            key: Some(key),
            admission: None,
        })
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

    /// Checks a key against the store. A request that fails before its round needs this, or a revoked
    /// key would hear what is wrong with its body and not that it is revoked.
    pub async fn confirm(&self, publisher: &Publisher) -> Result<AppId> {
        let Some(key) = &publisher.key else {
            return Ok(publisher.app);
        };
        Ok(self
            .look_up_publisher(&key.secret, key.application.as_deref())
            .await?
            .app())
    }

    /// Finds room for a body of this size. Ask before reading it, and again as one grows that did
    /// not announce its size. The room is held until the events are stored.
    pub fn admit(&self, publisher: &mut Publisher, bytes: usize) -> Result<()> {
        let bytes = match &publisher.admission {
            Some(held) if bytes <= held.bytes => return Ok(()),
            Some(_) => bytes.next_power_of_two(),
            None => bytes,
        };
        publisher.admission = None;
        publisher.admission = Some(self.intake.admissions.admit(publisher.app, bytes)?.into());
        Ok(())
    }
}
