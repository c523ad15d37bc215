//! Who may publish, and to which applications. A busy key costs no look-up, and a revoked one still
//! stops at once: the round that stores its events checks that no key has changed since it was accepted.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use hookpost_model::{AppId, MINUTE, NewEvent, Permission, Result, Secret, Timestamp};

use crate::{
    operations::{
        Caller, Can,
        access::{KeyPace, digest, no_application_named},
        admission::Admissions,
        can,
        nouns::Events,
    },
    shares::HeldBytes,
    sync::lock,
    traces::TraceParent,
};

const REMEMBERED_KEYS: usize = 20_000;
/// For each key. Only one that is bound to no application can name more than a few.
const REMEMBERED_NAMES: usize = 200_000;

pub(in crate::operations) struct Intake {
    admissions: Admissions<AppId>,
    /// By their digests.
    known_keys: Mutex<HashMap<Vec<u8>, KnownKey>>,
}

impl Default for Intake {
    fn default() -> Self {
        Self {
            admissions: Admissions::of_bodies_up_to(hookpost_model::limits::BATCH_BYTES),
            known_keys: Mutex::default(),
        }
    }
}

/// A key that may publish, as of a `keys_version`.
struct KnownKey {
    caller: Caller,
    keys_version: i64,
    until: Timestamp,
    /// What each name that it has published to stands for. Taking a name away raises `keys_version` too.
    apps: HashMap<Option<String>, Option<AppId>>,
}

#[derive(Clone, Copy)]
struct Acceptance {
    /// None for an unbound key that named none, whose events must name their own.
    app: Option<AppId>,
    pace: Option<KeyPace>,
    keys_version: i64,
    /// Soon enough to keep the key's last use up to date.
    until: Timestamp,
}

/// A caller that may publish, perhaps only as far as this process remembers.
pub struct Publisher {
    proof: Proof,
    pub(super) admission: Option<Arc<HeldBytes>>,
    /// The trace that its request is part of.
    pub trace: Option<TraceParent>,
}

enum Proof {
    Key(PresentedKey),
    Proven(Can<can::Publish>),
}

struct PresentedKey {
    secret: Secret,
    application: Option<String>,
    acceptance: Acceptance,
}

/// Whose word is taken for a key.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Trust {
    Memory,
    Store,
}

pub(super) struct Owners {
    /// One for each event.
    pub apps: Vec<AppId>,
    /// For the round to check: the oldest under which the key was accepted.
    pub keys_version: Option<i64>,
}

impl From<Can<can::Publish>> for Publisher {
    fn from(can: Can<can::Publish>) -> Self {
        Self {
            proof: Proof::Proven(can),
            admission: None,
            trace: None,
        }
    }
}

impl Publisher {
    /// Whether the key may have expired, say while a slow body was arriving.
    pub(super) fn is_stale(&self, now: Timestamp) -> bool {
        matches!(&self.proof, Proof::Key(key) if key.acceptance.until <= now)
    }

    /// Requests that name no application share the room of `system`, which takes no publishes.
    fn charged_to(&self) -> AppId {
        match &self.proof {
            Proof::Key(key) => key.acceptance.app.unwrap_or(AppId::SYSTEM),
            Proof::Proven(can) => can.app(),
        }
    }
}

impl Events<'_> {
    pub async fn publisher(self, secret: Secret, application: Option<&str>) -> Result<Publisher> {
        let key = PresentedKey {
            acceptance: self.accept(&secret, application, Trust::Memory).await?,
            application: application.map(String::from),
            secret,
        };
        self.key_paces
            .count_request(key.acceptance.pace, self.now())?;
        Ok(Publisher {
            proof: Proof::Key(key),
            admission: None,
            trace: None,
        })
    }

    /// Checks a key against the store. A request that fails before its round needs this, or a revoked
    /// key would hear what is wrong with its body and not that it is revoked.
    pub async fn confirm(self, publisher: &Publisher) -> Result<()> {
        self.owners(publisher, &[], Trust::Store).await.map(drop)
    }

    pub(super) async fn owners(
        self,
        publisher: &Publisher,
        events: &[NewEvent],
        trust: Trust,
    ) -> Result<Owners> {
        let (own, mut keys_version) = match (&publisher.proof, trust) {
            (Proof::Proven(can), _) => (Some(can.app()), None),
            (Proof::Key(key), Trust::Memory) => {
                (key.acceptance.app, Some(key.acceptance.keys_version))
            }
            (Proof::Key(key), Trust::Store) => (
                self.accept(&key.secret, key.application.as_deref(), trust)
                    .await?
                    .app,
                None,
            ),
        };
        let mut known = HashMap::new();
        let mut apps = Vec::with_capacity(events.len());
        for (index, event) in events.iter().enumerate() {
            let Some(name) = event.application.as_deref() else {
                apps.push(own.ok_or_else(no_application_named)?);
                continue;
            };
            if !known.contains_key(name) {
                let found = Box::pin(self.owner_named(publisher, name, trust)).await;
                let (app, version) =
                    found.map_err(|problem| problem.at(&format!("events[{index}].application")))?;
                keys_version = keys_version.min(version);
                known.insert(name, app);
            }
            apps.push(known[name]);
        }
        Ok(Owners { apps, keys_version })
    }

    async fn owner_named(
        self,
        publisher: &Publisher,
        name: &str,
        trust: Trust,
    ) -> Result<(AppId, Option<i64>)> {
        match &publisher.proof {
            Proof::Proven(can) => Ok((self.publishable(can.caller(), Some(name)).await?, None)),
            Proof::Key(key) => {
                let acceptance = self.accept(&key.secret, Some(name), trust).await?;
                Ok((
                    acceptance.app.ok_or_else(no_application_named)?,
                    Some(acceptance.keys_version),
                ))
            }
        }
    }

    async fn publishable(self, caller: &Caller, name: Option<&str>) -> Result<AppId> {
        Ok(self.permit::<can::Publish>(caller, name).await?.app())
    }

    async fn accept(
        self,
        secret: &Secret,
        application: Option<&str>,
        trust: Trust,
    ) -> Result<Acceptance> {
        // An id has many spellings, and one key must not fill the memory with them.
        let one_spelling = |name: &str| {
            name.parse::<AppId>()
                .map_or_else(|_| name.trim().into(), |id| id.to_string())
        };
        let (key, name) = (digest(secret), application.map(one_spelling));
        // Read first, so that a change during the look-up outdates what that finds.
        let keys_version = self.dispatcher.keys_version();
        let holds = |known: &&KnownKey| {
            trust == Trust::Memory && known.keys_version == keys_version && self.now() < known.until
        };
        let known = match lock(&self.intake.known_keys).get(&key).filter(holds) {
            Some(known) => match known.apps.get(&name) {
                Some(&app) => {
                    return Ok(Acceptance {
                        app,
                        pace: known.caller.pace,
                        keys_version,
                        until: known.until,
                    });
                }
                None => Some((known.caller.clone(), known.until)),
            },
            None => None,
        };
        // Boxed, since it is large and rare, and every publish would otherwise carry it.
        let (caller, until, app) = Box::pin(self.look_up(secret, known, application)).await?;

        let pace = caller.pace;
        let mut known_keys = lock(&self.intake.known_keys);
        let earlier = known_keys
            .remove(&key)
            .filter(|known| known.keys_version == keys_version);
        let mut apps = earlier.map(|known| known.apps).unwrap_or_default();
        if apps.len() < REMEMBERED_NAMES {
            apps.insert(name, app);
        }
        if known_keys.len() >= REMEMBERED_KEYS {
            let now = self.now();
            known_keys.retain(|_, known| known.keys_version == keys_version && now < known.until);
        }
        if known_keys.len() < REMEMBERED_KEYS {
            known_keys.insert(
                key,
                KnownKey {
                    caller,
                    keys_version,
                    until,
                    apps,
                },
            );
        }
        Ok(Acceptance {
            app,
            pace,
            keys_version,
            until,
        })
    }

    /// The key's caller and until when that may be remembered, unless those are known, and the application.
    async fn look_up(
        self,
        secret: &Secret,
        known: Option<(Caller, Timestamp)>,
        application: Option<&str>,
    ) -> Result<(Caller, Timestamp, Option<AppId>)> {
        let (caller, until) = match known {
            Some(known) => known,
            None => {
                let in_a_minute = self.now() + MINUTE;
                let caller = self.keys().authenticate(secret).await?;
                let until = caller
                    .expires_at
                    .into_iter()
                    .fold(in_a_minute, Timestamp::min);
                (caller, until)
            }
        };
        caller.require(Permission::Publish)?;
        let app = match application {
            None if caller.has_no_own_application() => None,
            _ => Some(self.publishable(&caller, application).await?),
        };
        Ok((caller, until, app))
    }

    /// The room is held until the events are stored.
    pub fn admit(self, publisher: &mut Publisher, bytes: usize) -> Result<()> {
        self.intake
            .admissions
            .admit(publisher.charged_to(), &mut publisher.admission, bytes)
    }
}
