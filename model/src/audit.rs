use crate::{AppId, AuditId, Timestamp};

record! {
    pub struct AuditEntry {
        pub id: AuditId,
        /// A key's or a user's id, or `command`. For a portal visitor, whoever made the link.
        pub actor: String,
        /// What the actor was called at the time.
        pub actor_name: String,
        /// Such as `webhook.rotated`.
        pub action: String,
        pub target: String,
        pub application_id: Option<AppId>,
        pub created_at: Timestamp,
    }
}

parameters! {
    pub struct AuditFilter {
        /// A key's or a user's id, or `command`.
        pub actor: Option<String>,
        pub since: Option<Timestamp>,
        pub until: Option<Timestamp>,
    }
}
