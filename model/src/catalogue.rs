use crate::json::indented;
use serde::{Deserialize, Serialize};

use crate::{Policy, json::RawJson};

record! {
    /// An entry of the catalogue. It describes `data`, and does not restrict publishing.
    pub struct EventType {
        pub name: String,
        pub description: String,
        pub schema: Option<RawJson>,
        pub example: Option<RawJson>,
        pub deprecated: bool,
        /// To the portal, bound keys and the public docs, it is not listed.
        pub internal: bool,
    }
}

wire! {
    #[serde(deny_unknown_fields)]
    #[cfg_attr(feature = "server", schema(examples(json!({"description": "Someone signed up", "example": {"id": 7}}))))]
    pub struct EventTypeEntry {
        /// Markdown. It is shown without HTML or images.
        pub description: String,
        /// A JSON Schema. It may refer only to parts of itself.
        pub schema: Option<RawJson>,
        pub example: Option<RawJson>,
        /// Left out, it stays as it is.
        pub deprecated: Option<bool>,
        /// Left out, it stays as it is.
        pub internal: Option<bool>,
    }
}

impl EventTypeEntry {
    /// The fields that saving it under this name would change. The layout of JSON counts for nothing.
    pub fn differences_from(&self, name: &str, old: &EventType) -> Vec<&'static str> {
        let laid_out = |json: &Option<RawJson>| json.as_ref().map(|json| indented(json.as_str()));
        let fields = [
            ("name", name.trim() != old.name),
            ("description", self.description.trim() != old.description),
            (
                if self.schema.is_some() {
                    "schema"
                } else {
                    "schema removed"
                },
                laid_out(&self.schema) != laid_out(&old.schema),
            ),
            (
                if self.example.is_some() {
                    "example"
                } else {
                    "example removed"
                },
                laid_out(&self.example) != laid_out(&old.example),
            ),
            ("deprecated", self.deprecated == Some(!old.deprecated)),
            ("internal", self.internal == Some(!old.internal)),
        ];
        fields
            .into_iter()
            .filter_map(|(field, differs)| differs.then_some(field))
            .collect()
    }
}

/// What an OpenAPI document does to the catalogue.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CatalogueImport {
    pub added: Vec<String>,
    /// Each name, with what changes.
    pub changed: Vec<String>,
    pub unchanged: usize,
    /// What could not be taken as it is.
    pub notes: Vec<String>,
}

/// What Markdown comes to.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Prose {
    /// It is safe to put into a page.
    pub html: String,
    /// Its first paragraph, as plain text.
    pub summary: String,
}

/// What anybody may read, where the public docs are on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EventDocs {
    /// Those of one page.
    pub event_types: Vec<(EventType, Prose, Vec<FieldDoc>)>,
    /// From 1.
    pub page: i64,
    pub pages: i64,
    pub policy: Policy,
}

/// One field of an event's `data`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FieldDoc {
    /// Such as `lines[].price`.
    pub path: String,
    /// Such as "string (date-time)" or "list of integer".
    pub kind: String,
    pub is_required: bool,
    pub description: Prose,
}
