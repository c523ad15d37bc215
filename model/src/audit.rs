use std::collections::BTreeMap;

use serde_json::Value;

use crate::{AppId, AuditId, Timestamp};

record! {
    pub struct AuditEntry {
        pub id: AuditId,
        /// A key's or a user's id, `command`, or `stranger` for a failed sign-in. For a portal visitor, whoever made the link.
        pub actor: String,
        /// What the actor was called at the time.
        pub actor_name: String,
        /// Such as `webhook.rotated`.
        pub action: String,
        pub target: String,
        /// What the target was called at the time. Entries from 0.1.0 have none.
        pub target_name: Option<String>,
        pub changes: Option<Changes>,
        /// Whether a portal visitor did it.
        pub portal: bool,
        pub application_id: Option<AppId>,
        /// Null once the application is deleted.
        pub application_name: Option<String>,
        pub created_at: Timestamp,
    }
}

wire! {
    /// By field. A secret value reads `[hidden]`.
    #[derive(Default)]
    pub struct Changes(pub BTreeMap<String, FieldChange>);

    pub struct FieldChange {
        pub from: Value,
        pub to: Value,
    }
}

column!(Changes, String, |text| Ok(serde_json::from_str(&text)?));

parameters! {
    pub struct AuditFilter {
        /// A key's or a user's id, or `command`.
        pub actor: Option<String>,
        /// Such as `user.sign_in`, or a pattern such as `user.*`.
        pub action: Option<String>,
        /// An id or a client id.
        pub application: Option<String>,
        /// True for only what portal visitors did, and false for all the rest.
        pub portal: Option<bool>,
        pub since: Option<Timestamp>,
        pub until: Option<Timestamp>,
    }
}
