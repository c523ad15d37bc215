use crate::json::RawJson;

record! {
    /// An entry of the catalogue. It describes `data`, and does not restrict publishing.
    pub struct EventType {
        pub name: String,
        pub description: String,
        pub schema: Option<RawJson>,
        pub example: Option<RawJson>,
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
    }
}
