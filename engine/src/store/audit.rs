use hookpost_model::AppId;
use serde::{Deserialize, Serialize};

table_row! {
    /// A task may hold one until it has something to say.
    #[derive(Clone, PartialEq, Serialize, Deserialize)]
    struct AuditRow in "audit" {
        id: i64,
        actor: String,
        actor_name: String,
        action: String,
        target_id: String,
        application_id: Option<AppId>,
        target_name: Option<String>,
        application_name_then: Option<String>,
        changes: Option<String>,
        portal: bool,
    }
}
