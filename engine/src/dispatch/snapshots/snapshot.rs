use crate::store::sources::SourceRow;
use hookpost_model::SourceId;
use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use hookpost_model::{EndpointId, NewEvent, event_type, views::Unreadable};

use super::Route;
use crate::{
    store::{
        applications::{AppSettings, SettingsVersion, StoredSettings},
        endpoints::EndpointRow,
        interest::Interest,
    },
    vault::Vault,
};

/// An application and its endpoints, as they were at one version.
pub(in crate::dispatch) struct Snapshot {
    /// The error names what cannot be read.
    pub settings: Result<Arc<AppSettings>, &'static str>,
    pub version: SettingsVersion,
    pub unreadable: Vec<Unreadable>,
    /// Of the endpoints that can be read.
    routes: HashMap<EndpointId, Arc<Route>>,
    /// By each name or pattern, in lower case, so that routing costs no more with more subscriptions.
    subscribed: HashMap<String, Vec<EndpointId>>,
    interests: HashMap<EndpointId, Interest>,
}

impl Snapshot {
    pub fn new(
        stored: StoredSettings,
        endpoints: Vec<EndpointRow>,
        sources: &HashMap<SourceId, SourceRow>,
        vault: &Vault,
    ) -> Self {
        let id = stored.row.id;
        let name = stored.row.name.clone();
        let unreadable = |endpoint, part: &str| Unreadable {
            application: id,
            application_name: name.clone(),
            endpoint,
            part: part.into(),
        };
        let mut snapshot = Self {
            version: stored.version,
            settings: stored.parse().map(Arc::new),
            unreadable: Vec::new(),
            routes: HashMap::new(),
            subscribed: HashMap::new(),
            interests: HashMap::new(),
        };
        let settings = match snapshot.settings.clone() {
            Ok(settings) => settings,
            Err(part) => {
                snapshot.unreadable.push(unreadable(None, part));
                return snapshot;
            }
        };
        for row in endpoints {
            let endpoint = row.id;
            if let Err(part) = snapshot.add(row, &settings, sources, vault) {
                snapshot.unreadable.push(unreadable(Some(endpoint), part));
            }
        }
        snapshot
    }

    fn add(
        &mut self,
        row: EndpointRow,
        settings: &Arc<AppSettings>,
        sources: &HashMap<SourceId, SourceRow>,
        vault: &Vault,
    ) -> Result<(), &'static str> {
        let interest = Interest::of(&row);
        if interest.events.is_empty() {
            self.subscribe("*", row.id);
        }
        for entry in interest.events.iter() {
            self.subscribe(entry, row.id);
        }
        self.interests.insert(row.id, interest);
        row.settings().check()?;
        let route = Route::new(row, settings.clone(), vault)?.with_sources(sources, vault)?;
        self.routes.insert(route.id, route.into());
        Ok(())
    }

    fn subscribe(&mut self, entry: &str, endpoint: EndpointId) {
        self.subscribed
            .entry(entry.to_ascii_lowercase())
            .or_default()
            .push(endpoint);
    }

    pub fn route(&self, endpoint: EndpointId) -> Option<&Arc<Route>> {
        self.routes.get(&endpoint)
    }

    pub fn endpoints(&self) -> impl Iterator<Item = EndpointId> {
        self.interests.keys().copied()
    }

    /// None for an endpoint without one.
    pub fn filter_of(&self, endpoint: EndpointId) -> Option<&Interest> {
        self.interests
            .get(&endpoint)
            .filter(|interest| interest.has_filter())
    }

    /// The endpoints that are new, or that want other events than they did.
    pub fn changed_since(&self, earlier: &Self) -> HashSet<EndpointId> {
        let interests = self.interests.iter();
        let changed = interests
            .filter(|(endpoint, interest)| earlier.interests.get(endpoint) != Some(interest));
        changed.map(|(endpoint, _)| *endpoint).collect()
    }

    /// Those that want its type and share a channel, in the order of their ids.
    pub fn subscribers(&self, event: &NewEvent) -> Vec<EndpointId> {
        let entries = event_type::entries_covering(&event.event_type);
        let lists = entries
            .iter()
            .filter_map(|entry| self.subscribed.get(entry));
        let mut found = Vec::from_iter(lists.flatten().copied());
        found.sort_unstable();
        found.dedup();
        found.retain(|endpoint| self.interests[endpoint].listens_on(event.channels()));
        found
    }
}
