//! The filters that the lists of messages and of attempts share.

use std::time::Duration;

use hookpost_engine::Window;
use hookpost_model::{Event, Problem, Result, Timestamp};
use serde::Deserialize;
use url::form_urlencoded;

use super::call::Call;

#[derive(Deserialize)]
pub struct Filter {
    channel: Option<String>,
    #[serde(skip)]
    event_types: Vec<String>,
    pub before: Option<Timestamp>,
    after: Option<Timestamp>,
    status: Option<u8>,
    status_code_class: Option<i64>,
    pub endpoint_id: Option<String>,
    tag: Option<String>,
    with_content: Option<bool>,
}

impl Filter {
    pub fn of(call: &Call) -> Result<Self> {
        let mut filter: Self = call.query()?;
        if filter.tag.is_some() {
            return Err(Problem::invalid(
                "query.tag",
                "Tags are not kept. Filter by channel or by event type.",
            ));
        }
        // Libraries join a list by commas, or repeat its name, with or without brackets.
        let pairs = form_urlencoded::parse(call.uri.query().unwrap_or_default().as_bytes());
        for (_, list) in pairs.filter(|(name, _)| name.starts_with("event_types")) {
            let names = list
                .split(',')
                .map(str::trim)
                .filter(|name| !name.is_empty());
            filter.event_types.extend(names.map(String::from));
        }
        Ok(filter)
    }

    pub fn wants_content(&self) -> bool {
        self.with_content.unwrap_or(true)
    }

    /// Whether it may pass over a row that is within its times.
    pub fn is_selective(&self) -> bool {
        self.channel.is_some() || !self.event_types.is_empty() || self.status.is_some()
    }

    pub fn within_its_times(&self, window: Window) -> Window {
        Window {
            since: self.after.map(|after| after + Duration::from_millis(1)),
            until: self.before,
            ..window
        }
    }

    pub fn takes_event(&self, event: &Event) -> bool {
        let is_its_type = |name: &String| name.eq_ignore_ascii_case(&event.event_type);
        let has_channel = self
            .channel
            .as_ref()
            .is_none_or(|channel| event.channels.contains(channel));
        has_channel && (self.event_types.is_empty() || self.event_types.iter().any(is_its_type))
    }

    pub fn takes_status(&self, status: u8) -> bool {
        self.status.is_none_or(|wanted| wanted == status)
    }

    pub fn takes_response(&self, code: i64) -> bool {
        self.status_code_class
            .is_none_or(|class| code / 100 * 100 == class)
    }

    pub fn takes_time(&self, time: Timestamp) -> bool {
        self.after.is_none_or(|after| time > after)
            && self.before.is_none_or(|before| time < before)
    }
}
