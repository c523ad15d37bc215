use serde::{Deserialize, Serialize};

/// The outbox, as this process last saw it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct OutboxStatus {
    /// Why it cannot be drained just now. The rest is then from before that.
    pub fault: Option<String>,
    /// How long the next row has waited.
    pub lag_millis: i64,
    /// It stops at one more than [`crate::limits::COUNTED`].
    pub bad_rows: i64,
    pub first_bad_rows: Vec<BadRow>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(sqlx_macros::FromRow))]
pub struct BadRow {
    pub id: i64,
    pub application: String,
    pub event_type: String,
    pub error: String,
}
