//! Deleting the expired rows that are not events.

use std::time::Duration;

use hookpost_model::{DAY, HOUR, Timestamp, first_id_at};

use crate::db::Query;

/// Audit entries and statistics name no subject, so they outlive events.
const HISTORY: Duration = DAY.saturating_mul(400);

pub(crate) const ROWS_AT_ONCE: i64 = 1000;

/// Deletes some rows of `table` whose `column` is below `limit`. `key` identifies a row.
fn below(table: &str, key: &str, column: &str, limit: i64) -> Query {
    let some = format!("SELECT {key} FROM {table} WHERE {column} < $1 LIMIT {ROWS_AT_ONCE}");
    sql!(
        format!("DELETE FROM {table} WHERE ({key}) IN ({some}) AND {column} < $1"),
        limit
    )
}

pub(crate) fn deletions(now: Timestamp, retention: Duration) -> Vec<Query> {
    // The counts of deliveries must outlast the deliveries.
    let counted_since = now - HISTORY.max(retention + DAY);
    // An attempt that was in flight may have used a template just after it was replaced.
    let used_since = now - retention - HOUR;
    let erased = "DELETE FROM tasks WHERE kind = 'erased' AND owner_id < $1";
    vec![
        below("audit", "id", "id", first_id_at(now - HISTORY)),
        below(
            "hourly_stats",
            "hour, owner_id, bucket",
            "hour",
            (now - HISTORY).millis(),
        ),
        below(
            "hourly_deliveries",
            "hour, owner_id",
            "hour",
            counted_since.millis(),
        ),
        below("templates", "id", "replaced_at", used_since.millis()),
        below(
            "tokens",
            "digest",
            "expires_at",
            (now - hookpost_model::limits::WAY_BACK).millis(),
        ),
        below("throttles", "digest", "expires_at", now.millis()),
        below("answers", "digest", "expires_at", now.millis()),
        below("processes", "id", "seen_at", (now - HOUR).millis()),
        sql!(erased, first_id_at(now - DAY)),
    ]
}
