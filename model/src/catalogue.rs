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

/// What anybody may read, where the public docs are on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EventDocs {
    /// Those of one page.
    pub event_types: Vec<(EventType, Vec<FieldDoc>)>,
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
    pub description: String,
}
