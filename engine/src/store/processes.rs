//! The servers that are running on this store.

use std::time::Duration;

use hookpost_model::Timestamp;

/// How often a server rewrites its row.
pub(crate) const PULSE: Duration = Duration::from_secs(4);

table_row! {
    #[derive(PartialEq, sqlx::FromRow)]
    struct ProcessRow in "processes" {
        id: i64,
        master_key_id: String,
        pulses: i64,
        seen_at: Timestamp,
        ballast: Option<Vec<u8>>,
    }
}
