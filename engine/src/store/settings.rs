//! An endpoint's settings as they are stored: a JSON object with each setting's own JSON as text. So
//! one that cannot be read spoils no other, and stays as it is until somebody replaces it.

use std::collections::BTreeMap;

use hookpost_model::{EndpointChange, EndpointSettings};

use crate::db::json;

#[derive(Clone, PartialEq)]
pub(crate) struct SettingsText(BTreeMap<String, String>);

impl SettingsText {
    pub fn of(settings: &EndpointSettings) -> Self {
        Self(
            settings
                .texts()
                .into_iter()
                .map(|(name, text)| (name.into(), text))
                .collect(),
        )
    }

    pub fn parse(stored: &str) -> Self {
        let all_unreadable = |_| {
            Self::of(&EndpointSettings::default())
                .0
                .into_keys()
                .map(|name| (name, String::new()))
                .collect()
        };
        Self(serde_json::from_str(stored).unwrap_or_else(all_unreadable))
    }

    pub fn stored(&self) -> String {
        json(&self.0)
    }

    /// One that cannot be read has its default.
    pub fn read(&self) -> EndpointSettings {
        let mut settings = EndpointSettings::default();
        self.0
            .iter()
            .for_each(|(name, text)| _ = settings.read(name, text));
        settings
    }

    /// Whether it is safe to send by them. A filter or a template fails by itself, one event at a time.
    pub fn check(&self) -> Result<(), &'static str> {
        let is_unreadable = |name: &str| {
            self.0
                .get(name)
                .is_some_and(|text| EndpointSettings::default().read(name, text).is_err())
        };
        let parts = [
            ("events", "the endpoint's event types"),
            ("channels", "the endpoint's channels"),
            ("max_in_flight", "the endpoint's pace"),
            ("rate_limit", "the endpoint's pace"),
            ("passthrough", "the endpoint's sources"),
        ];
        parts
            .into_iter()
            .find(|(name, _)| is_unreadable(name))
            .map_or(Ok(()), |(_, part)| Err(part))
    }

    /// The JSON of one that is set, whether or not it can be read.
    pub fn text_of(&self, name: &str) -> Option<&str> {
        self.0
            .get(name)
            .map(String::as_str)
            .filter(|text| *text != "null")
    }

    pub fn set_text(&mut self, name: &str, json: String) {
        self.0.insert(name.into(), json);
    }

    /// Takes from `settings` those that the change names.
    pub fn replace(&mut self, settings: &EndpointSettings, change: &EndpointChange) {
        let named = settings
            .texts()
            .into_iter()
            .filter(|(name, _)| change.names_setting(name));
        self.0.extend(named.map(|(name, text)| (name.into(), text)));
    }

    /// For the audit log. A filter is quoted as it was typed, and a template as its two parts.
    pub fn audited(&self) -> serde_json::Map<String, serde_json::Value> {
        let value =
            |text: &String| serde_json::from_str(text).unwrap_or_else(|_| text.as_str().into());
        let mut fields = serde_json::Map::from_iter(
            self.0
                .iter()
                .map(|(name, text)| (name.clone(), value(text))),
        );
        fields.insert("filter".into(), self.text_of("filter").into());
        if let Some(template) = self.read().template {
            fields.insert("template".into(), template.body.into());
            fields.insert("content_type".into(), template.content_type.into());
        }
        fields
    }
}
