//! Counts by the hour. A transaction appends what it adds as one row, so that processes never wait
//! for each other's counts. A chore folds those rows into the hourly tables.

use std::{collections::BTreeMap, time::Duration};

use bytes::{Buf, BufMut};
use hookpost_model::{AppId, DeliveryStatus, EndpointId, EventId, Histogram, Timestamp};

use crate::{
    db::{Batch, Conn, Write, listed},
    store::meter,
};

/// The owner of the counts over every application but `system`.
pub(crate) const ALL_APPLICATIONS: i64 = 0;

/// What is counted. Its code is stored.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Measure(u16);

/// The codes below this are statuses. Each latency bucket then has one for successes, and one for
/// failures.
const FIRST_ATTEMPT_CODE: u16 = 4;

impl Measure {
    fn of_status(status: DeliveryStatus) -> Self {
        Self(match status {
            DeliveryStatus::Pending => 0,
            DeliveryStatus::Delivered => 1,
            DeliveryStatus::Abandoned => 2,
            DeliveryStatus::Missed => 3,
        })
    }

    fn of_attempt(bucket: i64, succeeded: bool) -> Self {
        Self(FIRST_ATTEMPT_CODE + 2 * bucket as u16 + u16::from(!succeeded))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    hour: Timestamp,
    app: AppId,
    endpoint: EndpointId,
    measure: Measure,
}

/// A key and its change, as stored: three integers of 8 bytes, one of 2 and one of 4.
const RECORD_BYTES: usize = 30;

#[derive(Default)]
pub(crate) struct Tally(BTreeMap<Key, i32>);

impl Tally {
    pub fn count_attempt(
        &mut self,
        app: AppId,
        endpoint: EndpointId,
        at: Timestamp,
        took: Duration,
        succeeded: bool,
    ) {
        let bucket = Histogram::bucket_of(took.as_millis() as i64);
        let measure = Measure::of_attempt(bucket, succeeded);
        let key = Key {
            hour: at.start_of_hour(),
            app,
            endpoint,
            measure,
        };
        *self.0.entry(key).or_default() += 1;
    }

    pub fn count_delivery(
        &mut self,
        app: AppId,
        endpoint: EndpointId,
        event: EventId,
        status: DeliveryStatus,
        change: i32,
    ) {
        let hour = event.created_at().start_of_hour();
        let key = Key {
            hour,
            app,
            endpoint,
            measure: Measure::of_status(status),
        };
        *self.0.entry(key).or_default() += change;
    }

    /// `usage` is what a [`meter::Meter`] has packed.
    pub fn into_write(self, id: i64, usage: Option<Vec<u8>>) -> Write {
        let mut changes = Vec::with_capacity(self.0.len() * RECORD_BYTES);
        for (key, change) in self.0.into_iter().filter(|(_, change)| *change != 0) {
            changes.put_i64(key.hour.millis());
            changes.put_i64(key.app.0);
            changes.put_i64(key.endpoint.0);
            changes.put_u16(key.measure.0);
            changes.put_i32(change);
        }
        let row = (!changes.is_empty() || usage.is_some()).then(|| row![id, changes, usage]);
        Batch::of("id, changes, usage", row).inserting_into("tallies")
    }
}

/// Sums by hour and owner, in the shape of the two hourly tables.
#[derive(Default)]
pub(crate) struct Sums {
    /// Succeeded and failed, by hour, owner and bucket.
    pub attempts: BTreeMap<(Timestamp, i64, i64), [i64; 2]>,
    /// Pending, delivered, abandoned and missed, by hour and owner.
    pub deliveries: BTreeMap<(Timestamp, i64), [i64; 4]>,
}

impl Sums {
    /// What has not been folded in yet, for the owners that are wanted.
    pub async fn unfolded(conn: Conn<'_>, is_wanted: impl Fn(i64) -> bool) -> sqlx::Result<Self> {
        let rows = sql!("SELECT changes FROM tallies WHERE id > 0")
            .column(conn)
            .await?;
        Ok(Self::of(&rows, is_wanted))
    }

    fn of(rows: &[Vec<u8>], is_wanted: impl Fn(i64) -> bool) -> Self {
        let mut sums = Self::default();
        for mut record in rows.iter().flat_map(|row| row.chunks_exact(RECORD_BYTES)) {
            let hour = Timestamp::from_millis(record.get_i64());
            let app = record.get_i64();
            let endpoint = record.get_i64();
            let measure = Measure(record.get_u16());
            let change = record.get_i32();
            let all = (app != AppId::SYSTEM.0).then_some(ALL_APPLICATIONS);
            for owner in [app, endpoint]
                .into_iter()
                .chain(all)
                .filter(|owner| is_wanted(*owner))
            {
                *sums.cell(hour, owner, measure) += i64::from(change);
            }
        }
        sums
    }

    fn cell(&mut self, hour: Timestamp, owner: i64, Measure(code): Measure) -> &mut i64 {
        match code.checked_sub(FIRST_ATTEMPT_CODE) {
            None => &mut self.deliveries.entry((hour, owner)).or_default()[usize::from(code)],
            Some(code) => {
                let bucket = i64::from(code / 2);
                &mut self.attempts.entry((hour, owner, bucket)).or_default()[usize::from(code % 2)]
            }
        }
    }

    fn into_writes(self) -> Vec<Write> {
        let attempts =
            self.attempts
                .into_iter()
                .map(|((hour, owner, bucket), [succeeded, failed])| {
                    row![hour, owner, bucket, succeeded, failed]
                });
        let add_attempts =
            "INSERT INTO hourly_stats AS s (hour, owner_id, bucket, succeeded, failed)
            SELECT * FROM batch WHERE TRUE ON CONFLICT (hour, owner_id, bucket) DO UPDATE
            SET succeeded = s.succeeded + excluded.succeeded, failed = s.failed + excluded.failed";
        let deliveries = self.deliveries.into_iter().map(
            |((hour, owner), [pending, delivered, abandoned, missed])| {
                row![hour, owner, pending, delivered, abandoned, missed]
            },
        );
        let add_deliveries = "INSERT INTO hourly_deliveries AS s (hour, owner_id, pending, delivered, abandoned, missed)
            SELECT * FROM batch WHERE TRUE ON CONFLICT (hour, owner_id) DO UPDATE
            SET pending = s.pending + excluded.pending, delivered = s.delivered + excluded.delivered,
                abandoned = s.abandoned + excluded.abandoned, missed = s.missed + excluded.missed";
        vec![
            Batch::of("hour, owner_id, bucket, succeeded, failed", attempts).writing(add_attempts),
            Batch::of(
                "hour, owner_id, pending, delivered, abandoned, missed",
                deliveries,
            )
            .writing(add_deliveries),
        ]
    }
}

/// Folds some rows into the hourly tables, and says whether there may be more.
pub(crate) async fn fold_some(mut conn: Conn<'_>) -> sqlx::Result<bool> {
    const ROWS_AT_ONCE: usize = 1000;
    let oldest = format!("SELECT id FROM tallies ORDER BY id LIMIT {ROWS_AT_ONCE}");
    let take = format!(
        "DELETE FROM tallies WHERE {} RETURNING changes, usage",
        conn.dialect().among("id", &oldest)
    );
    let taken: Vec<(Vec<u8>, Option<Vec<u8>>)> = sql!(take).all(conn.again()).await?;
    let (rows, usage): (Vec<_>, Vec<_>) = taken.into_iter().unzip();
    let mut writes = Sums::of(&rows, |_| true).into_writes();
    writes.push(meter::fold(&Vec::from_iter(usage.into_iter().flatten())));
    Write::run_together(writes, conn).await?;
    Ok(rows.len() == ROWS_AT_ONCE)
}

/// The rows of an hourly table that belong to these owners, from the hour `$1` to before `$2`.
///
/// The hour leads the key, so that a fold writes a few neighbouring pages. This steps from one hour
/// that has rows to the next, and looks the owner up in each.
pub(crate) fn hourly(table: &str, columns: &str, owners: &[i64]) -> String {
    let owners = listed(owners.iter().copied());
    format!(
        "WITH RECURSIVE hours (hour) AS (
            SELECT min(hour) FROM {table} WHERE hour >= $1
            UNION ALL
            SELECT (SELECT min(hour) FROM {table} WHERE hour > hours.hour) FROM hours WHERE hour < $2
        )
        SELECT {columns} FROM hours CROSS JOIN {table} s
        WHERE s.hour = hours.hour AND s.owner_id IN ({owners}) AND hours.hour < $2"
    )
}
