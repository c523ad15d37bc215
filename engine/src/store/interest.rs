//! Which events an endpoint wants.

use std::sync::OnceLock;

use hookpost_model::{Names, event_type, json::RawJson, shares_a_channel};

use super::endpoints::EndpointRow;
use crate::shaping::{Budget, Filter, ParsedEvent};

/// What cannot be read counts as wanting everything, so that no event is lost.
pub(crate) struct Interest {
    pub events: Names,
    channels: Names,
    filter_json: Option<String>,
    /// Parsed by the first publish that needs it, rather than in a round.
    filter: OnceLock<Option<Filter>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sifted {
    Wanted,
    Unwanted,
    /// The filter ran out of steps, or cannot be read. The event is sent.
    Undecided,
}

impl Interest {
    pub fn of(row: &EndpointRow) -> Self {
        Self {
            events: serde_json::from_str(&row.events).unwrap_or_default(),
            channels: serde_json::from_str(&row.channels).unwrap_or_default(),
            filter_json: row.filter_json.clone(),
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

    /// Whether it wants less than all events of its types.
    pub fn is_selective(&self) -> bool {
        self.has_filter() || !self.channels.is_empty()
    }

    pub fn sift(&self, event: &ParsedEvent, budget: &mut Budget) -> Sifted {
        let Some(json) = &self.filter_json else {
            return Sifted::Wanted;
        };
        let parse = || Filter::parse(&RawJson::parse("filter", json).ok()?).ok();
        let filter = self.filter.get_or_init(parse).as_ref();
        match filter.and_then(|filter| filter.matches(event, budget).ok()) {
            Some(true) => Sifted::Wanted,
            Some(false) => Sifted::Unwanted,
            None => Sifted::Undecided,
        }
    }
}
