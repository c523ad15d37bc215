//! The servers that are running on this store.

use std::time::Duration;

use hookpost_model::Timestamp;

use crate::db::{Batch, Conn, Query, Write};

/// How often a server rewrites its row.
pub(crate) const PULSE: Duration = Duration::from_secs(4);

table_row! {
    #[derive(PartialEq, sqlx_macros::FromRow)]
    struct ProcessRow in "processes" {
        pub id: i64,
        pub master_key_id: String,
        pub pulses: i64,
        pub seen_at: Timestamp,
        pub ballast: Option<Vec<u8>>,
    }
}

impl ProcessRow {
    pub async fn with_another_key(conn: Conn<'_>, key_id: &str) -> sqlx::Result<Vec<Self>> {
        sql!(
            "SELECT * FROM processes WHERE master_key_id <> $1 ORDER BY id",
            key_id
        )
        .all(conn)
        .await
    }

    pub fn delete_those_with_another_key(key_id: &str) -> Query {
        sql!("DELETE FROM processes WHERE master_key_id <> $1", key_id)
    }
    pub fn delete(id: i64) -> Write {
        Batch::of_ids([id]).writing("DELETE FROM processes WHERE id IN (SELECT id FROM batch)")
    }
}
