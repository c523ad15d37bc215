//! Which events an endpoint wants.

use std::sync::OnceLock;

use hookpost_model::{EndpointSettings, Names, event_type, json::RawJson, shares_a_channel};

use super::endpoints::EndpointRow;
use crate::shaping::{Budget, Filter, ParsedEvent};

const KEPT_CONDITIONS: usize = 200;
/// Every use pays a little towards parsing. Charging only the first would make results vary.
const BYTES_A_STEP: usize = 16;

/// Types or channels that cannot be read count as all, so that no event is lost.
pub(crate) struct Interest {
    pub events: Names,
    channels: Names,
    filter_json: Option<String>,
    /// Parsed by the first publish that needs it, rather than in a round.
    filter: OnceLock<Parsed>,
}

enum Parsed {
    Kept(Filter),
    /// It takes a hundred times the room of its text, so it is parsed again for each event.
    TooLargeToKeep,
    Unreadable,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sifted {
    Wanted,
    Unwanted,
    /// The filter ran out of steps, or cannot be read. The delivery is abandoned unsent.
    Undecided,
}

impl PartialEq for Interest {
    fn eq(&self, other: &Self) -> bool {
        (&self.events, &self.channels, &self.filter_json)
            == (&other.events, &other.channels, &other.filter_json)
    }
}

impl Interest {
    pub fn of(row: &EndpointRow) -> Self {
        let text = row.settings();
        let EndpointSettings {
            events, channels, ..
        } = text.read();
        Self {
            events,
            channels,
            filter_json: text.text_of("filter").map(String::from),
            filter: OnceLock::new(),
        }
    }

    pub fn is_subscribed_to(&self, name: &str) -> bool {
        event_type::is_subscribed(&self.events, name)
    }

    pub fn listens_on(&self, channels: &[String]) -> bool {
        shares_a_channel(&self.channels, channels)
    }

    pub fn has_filter(&self) -> bool {
        self.filter_json.is_some()
    }

    pub fn sift(&self, event: &ParsedEvent, budget: &mut Budget) -> Sifted {
        let Some(json) = &self.filter_json else {
            return Sifted::Wanted;
        };
        match self.matches(json, event, budget) {
            Some(true) => Sifted::Wanted,
            Some(false) => Sifted::Unwanted,
            None => Sifted::Undecided,
        }
    }

    fn matches(&self, json: &str, event: &ParsedEvent, budget: &mut Budget) -> Option<bool> {
        budget.spend(1 + json.len() / BYTES_A_STEP).ok()?;
        let parse = || Filter::parse(&RawJson::parse("filter", json).ok()?).ok();
        let parsed = self.filter.get_or_init(|| match parse() {
            Some(filter) if filter.conditions() <= KEPT_CONDITIONS => Parsed::Kept(filter),
            Some(_) => Parsed::TooLargeToKeep,
            None => Parsed::Unreadable,
        });
        match parsed {
            Parsed::Kept(filter) => filter.matches(event, budget).ok(),
            Parsed::TooLargeToKeep => {
                budget.spend(json.len()).ok()?;
                parse()?.matches(event, budget).ok()
            }
            Parsed::Unreadable => None,
        }
    }
}
