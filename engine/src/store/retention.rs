//! What has expired: which events, and the rows that are no events.

use std::{ops::RangeInclusive, time::Duration};

use hookpost_model::{AppId, DAY, EventId, HOUR, Period, Timestamp, first_id_at};

use crate::{
    db::{Conn, Dialect, Query},
    store::removal::EventSelection,
};

/// Audit entries, statistics and usage name no subject, so they outlive events.
const HISTORY: Duration = DAY.saturating_mul(400);

pub(crate) const ROWS_AT_ONCE: i64 = 1000;

/// The shortest and the longest that any application keeps its events.
pub(crate) async fn range(
    conn: Conn<'_>,
    of_instance: Duration,
) -> sqlx::Result<RangeInclusive<Duration>> {
    let own = |end: &str| {
        format!(
            "(SELECT {end}(retention_seconds) FROM applications WHERE retention_seconds IS NOT NULL)"
        )
    };
    let (least, most): (Option<i64>, Option<i64>) =
        sql!(format!("SELECT {}, {}", own("min"), own("max")))
            .one(conn)
            .await?;
    let duration = |seconds: Option<i64>| {
        seconds.map_or(of_instance, |seconds| {
            Duration::from_secs(seconds.unsigned_abs())
        })
    };
    Ok(duration(least).min(of_instance)..=duration(most).max(of_instance))
}

fn first_kept(now: Timestamp, retention: Duration) -> i64 {
    first_id_at(now - retention + Duration::from_millis(1))
}

/// The events that are older than this, in the order of their ids, which is how they lie on the disk.
pub(crate) fn events_past(retention: Duration, now: Timestamp, after: EventId) -> EventSelection {
    let older = EventSelection::start().with("e.id < ?", first_kept(now, retention));
    EventSelection(older.with("AND e.id > ? ORDER BY e.id", after))
}

/// The events that are past their own application's retention, application by application. Of those
/// that are kept, it looks at one for each.
pub(crate) fn events_past_their_own(
    dialect: Dialect,
    of_instance: Duration,
    now: Timestamp,
    from: AppId,
) -> EventSelection {
    let (key, ids_a_second) = (
        dialect.list_key("e.id"),
        first_id_at(Timestamp::from_millis(1000)),
    );
    let has_expired = format!(
        "e.application_id = a.id AND {key} < COALESCE($1 - a.retention_seconds * {ids_a_second}, $2)"
    );
    let select = match dialect {
        Dialect::Sqlite => format!(
            "applications a CROSS JOIN events e INDEXED BY events_by_application WHERE a.id >= $3 AND {has_expired} ORDER BY a.id, e.id"
        ),
        // A nested loop keeps both orders, and stops at the limit.
        Dialect::Postgres => format!(
            "(SELECT id, retention_seconds FROM applications WHERE id >= $3 ORDER BY id OFFSET 0) a,
            LATERAL (SELECT * FROM events e WHERE {has_expired} ORDER BY {key} OFFSET 0) e"
        ),
    };
    let select = format!("SELECT {} FROM {select}", EventSelection::COLUMNS);
    EventSelection(sql!(
        select,
        first_kept(now, Duration::ZERO),
        first_kept(now, of_instance),
        from
    ))
}

/// Deletes some rows of `table` whose `column` is below `limit`. `key` identifies a row.
fn below(table: &str, key: &str, column: &str, limit: i64) -> Query {
    let some = format!("SELECT {key} FROM {table} WHERE {column} < $1 LIMIT {ROWS_AT_ONCE}");
    sql!(
        format!("DELETE FROM {table} WHERE ({key}) IN ({some}) AND {column} < $1"),
        limit
    )
}

/// `retention` is the longest.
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
        expired_usage(Period::Day, (now - HISTORY).start_of_day()),
        expired_usage(Period::Month, (now - HISTORY).start_of_month()),
        below(
            "deleted_applications",
            "id",
            "deleted_at",
            (now - HISTORY).start_of_month().millis(),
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
        below("receipts", "digest", "expires_at", now.millis()),
        below("processes", "id", "seen_at", (now - HOUR).millis()),
        sql!(erased, first_id_at(now - DAY)),
    ]
}

fn expired_usage(period: Period, before: Timestamp) -> Query {
    let key = "period, starts_at, application_id";
    let some = format!(
        "SELECT {key} FROM usage WHERE period = $1 AND starts_at < $2 LIMIT {ROWS_AT_ONCE}"
    );
    sql!(
        format!("DELETE FROM usage WHERE ({key}) IN ({some}) AND period = $1 AND starts_at < $2"),
        period,
        before
    )
}
