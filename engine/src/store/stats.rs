//! Reading the hourly counts, so that no chart or gauge reads attempts or deliveries.

use hookpost_model::{DeactivatedReason, DeliveryCounts, StatsFilter, Timestamp};

use crate::{
    db::{Conn, Db},
    store::{tally, tally::Sums},
};

/// The hours that start in a range of time.
#[derive(Clone, Copy)]
pub(crate) struct Hours {
    pub since: Timestamp,
    pub until: Timestamp,
}

impl Hours {
    pub const ALL: Self = Self {
        since: Timestamp::from_millis(0),
        until: Timestamp::from_millis(i64::MAX),
    };

    pub fn of(filter: &StatsFilter) -> Self {
        Self {
            since: filter
                .since
                .map_or(Self::ALL.since, Timestamp::start_of_hour),
            until: filter.until.unwrap_or(Self::ALL.until),
        }
    }

    fn contains(self, hour: Timestamp) -> bool {
        (self.since..self.until).contains(&hour)
    }
}

/// Rows of an hour, a bucket, its successes and its failures. Two may be about the same ones.
pub(crate) async fn attempt_counts(
    db: &Db,
    owners: &[i64],
    hours: Hours,
) -> sqlx::Result<Vec<(Timestamp, i64, i64, i64)>> {
    let select = tally::hourly("hourly_stats", "s.hour, bucket, succeeded, failed", owners);
    let mut snapshot = db.snapshot().await?;
    let mut rows = sql!(select, hours.since, hours.until)
        .all(snapshot.conn())
        .await?;
    let unfolded = Sums::unfolded(snapshot.conn(), |counted| owners.contains(&counted)).await?;
    snapshot.commit().await?;
    for ((hour, _, bucket), [succeeded, failed]) in unfolded.attempts {
        rows.extend(
            hours
                .contains(hour)
                .then_some((hour, bucket, succeeded, failed)),
        );
    }
    Ok(rows)
}

pub(crate) async fn delivery_counts(
    db: &Db,
    owners: &[i64],
    hours: Hours,
) -> sqlx::Result<DeliveryCounts> {
    let select = tally::hourly(
        "hourly_deliveries",
        "pending, delivered, abandoned, missed",
        owners,
    );
    let mut snapshot = db.snapshot().await?;
    let folded: Vec<(i64, i64, i64, i64)> = sql!(select, hours.since, hours.until)
        .all(snapshot.conn())
        .await?;
    let unfolded = Sums::unfolded(snapshot.conn(), |counted| owners.contains(&counted)).await?;
    snapshot.commit().await?;
    let unfolded = unfolded
        .deliveries
        .into_iter()
        .filter(|((hour, _), _)| hours.contains(*hour));
    let mut counts = DeliveryCounts::default();
    for (pending, delivered, abandoned, missed) in folded
        .into_iter()
        .chain(unfolded.map(|(_, row)| row.into()))
    {
        counts.pending += pending;
        counts.delivered += delivered;
        counts.abandoned += abandoned;
        counts.missed += missed;
    }
    Ok(counts)
}

/// Since when the longest-waiting delivery of an endpoint that is on has been due.
pub(crate) async fn oldest_due(conn: Conn<'_>, now: Timestamp) -> sqlx::Result<Option<Timestamp>> {
    let select = "SELECT min((SELECT min(due_at) FROM queue WHERE endpoint_id = l.endpoint_id AND due_at >= l.next_due))
        FROM lanes l WHERE wake_at IS NOT NULL AND off_reason IS NULL AND next_due <= $1";
    sql!(select, now).value(conn).await
}

pub(crate) async fn endpoints_off(conn: Conn<'_>) -> sqlx::Result<Vec<(DeactivatedReason, i64)>> {
    sql!("SELECT off_reason, count(*) FROM lanes WHERE off_reason IS NOT NULL GROUP BY off_reason")
        .all(conn)
        .await
}
