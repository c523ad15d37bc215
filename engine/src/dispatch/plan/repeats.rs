//! The idempotency keys, aliases and providers' ids that a round's events bring, as far as they are taken.

use std::collections::{HashMap, HashSet};

use hookpost_model::{AppId, Code, Event, NewEvent, Problem};

use crate::{
    dispatch::routing::{Publish, RoutedEvent},
    store::events::Keyed,
};

#[derive(Default)]
pub(in crate::dispatch) struct Repeats {
    /// The events that the keys stand for, with their fingerprints.
    keys: HashMap<(AppId, String), (Event, Vec<u8>)>,
    aliases: HashSet<(AppId, String)>,
    receipts: HashSet<Vec<u8>>,
}

impl Repeats {
    pub fn of(keyed: Vec<Keyed>, aliases: Vec<(AppId, String)>, receipts: Vec<(Vec<u8>,)>) -> Self {
        let entry = |keyed: Keyed| {
            (
                (keyed.event.application_id, keyed.idempotency_key),
                (keyed.event, keyed.fingerprint),
            )
        };
        Self {
            keys: keyed.into_iter().map(entry).collect(),
            aliases: aliases.into_iter().collect(),
            receipts: receipts.into_iter().map(|(digest,)| digest).collect(),
        }
    }

    /// Whether a source has taken this event in before. From here on it has.
    pub fn was_received(&mut self, event: &NewEvent) -> bool {
        event
            .receipt()
            .is_some_and(|digest| !self.receipts.insert(digest))
    }

    /// The event that this one repeats, and its fingerprint.
    pub fn first_of(&self, app: AppId, event: &NewEvent) -> Option<&(Event, Vec<u8>)> {
        self.keys.get(&(app, event.idempotency_key.clone()?))
    }

    pub fn check(&self, publish: &Publish, routed: &[RoutedEvent]) -> Result<(), Problem> {
        let events = publish.owners().zip(publish.events.iter());
        for (index, ((app, event), routed)) in events.zip(routed).enumerate() {
            let (code, field, detail) = match self.first_of(app, event) {
                Some((_, fingerprint)) if Some(fingerprint) != routed.fingerprint.as_ref() => (
                    Code::IdempotencyConflict,
                    "idempotency_key",
                    "This idempotency key was used with another type, subject, channels or data. Use a new key.",
                ),
                None if event
                    .alias
                    .clone()
                    .is_some_and(|alias| self.aliases.contains(&(app, alias))) =>
                {
                    (
                        Code::AlreadyExists,
                        "alias",
                        "An earlier event has this name.",
                    )
                }
                _ => continue,
            };
            return Err(Problem::new(code, detail).at(&format!("events[{index}].{field}")));
        }
        Ok(())
    }

    pub fn note(&mut self, new: &NewEvent, routed: &RoutedEvent, stored: &Event) {
        let app = stored.application_id;
        if let Some((key, fingerprint)) =
            new.idempotency_key.clone().zip(routed.fingerprint.clone())
        {
            self.keys.insert((app, key), (stored.clone(), fingerprint));
        }
        self.aliases
            .extend(new.alias.clone().map(|alias| (app, alias)));
    }
}
