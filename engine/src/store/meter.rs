//! What one transaction adds to usage. It is stored beside the transaction's tally, and folded with it.

use std::collections::BTreeMap;

use bytes::{Buf, BufMut};
use hookpost_model::{AppId, Period, Timestamp, UsageCounts};

use crate::db::{Batch, Write};

/// Whose rows hold the sums over every application but `system`.
pub(crate) const EVERYONE: AppId = AppId(0);

/// As stored, after the time: an application, three counts of 4 bytes, and one of 8.
const RECORD_BYTES: usize = 28;

#[derive(Default)]
pub(crate) struct Meter(BTreeMap<AppId, UsageCounts>);

impl Meter {
    pub fn of(&mut self, app: AppId) -> &mut UsageCounts {
        self.0.entry(app).or_default()
    }

    pub fn deliveries_of(&self, app: AppId) -> i64 {
        self.0.get(&app).map_or(0, |counts| counts.deliveries)
    }

    pub fn deliveries(&self) -> impl Iterator<Item = (AppId, i64)> {
        self.0
            .iter()
            .map(|(app, counts)| (*app, counts.deliveries))
            .filter(|(_, count)| *count > 0)
    }

    pub(super) fn packed(self, now: Timestamp) -> Option<Vec<u8>> {
        if self.0.is_empty() {
            return None;
        }
        let mut packed = Vec::with_capacity(size_of::<i64>() + self.0.len() * RECORD_BYTES);
        packed.put_i64(now.millis());
        for (app, counts) in self.0 {
            packed.put_i64(app.0);
            packed.put_i32(counts.events as i32);
            packed.put_i32(counts.deliveries as i32);
            packed.put_i32(counts.attempts as i32);
            packed.put_i64(counts.bytes);
        }
        Some(packed)
    }
}

/// Counts by the start of a period, and by application.
pub(crate) type UsageSums = BTreeMap<(Timestamp, AppId), UsageCounts>;

pub(super) fn sums(
    packed: &[Vec<u8>],
    period: Period,
    is_wanted: impl Fn(AppId) -> bool,
) -> UsageSums {
    let mut sums = UsageSums::new();
    for (time, records) in packed.iter().filter_map(|row| row.split_first_chunk()) {
        let starts_at = period.start(Timestamp::from_millis(i64::from_be_bytes(*time)));
        for mut record in records.chunks_exact(RECORD_BYTES) {
            let app = AppId(record.get_i64());
            let counts = UsageCounts {
                events: record.get_i32().into(),
                deliveries: record.get_i32().into(),
                attempts: record.get_i32().into(),
                bytes: record.get_i64(),
            };
            let everyone = (app != AppId::SYSTEM).then_some(EVERYONE);
            for owner in everyone
                .into_iter()
                .chain([app])
                .filter(|owner| is_wanted(*owner))
            {
                *sums.entry((starts_at, owner)).or_default() += counts;
            }
        }
    }
    sums
}

pub(super) fn fold(packed: &[Vec<u8>]) -> Write {
    let rows = Period::ALL.iter().flat_map(|&period| {
        sums(packed, period, |_| true)
            .into_iter()
            .map(move |((starts_at, app), counts)| {
                row![
                    period,
                    starts_at,
                    app,
                    counts.events,
                    counts.deliveries,
                    counts.attempts,
                    counts.bytes
                ]
            })
    });
    Batch::of(
        "period, starts_at, application_id, events, deliveries, attempts, bytes",
        rows,
    )
    .writing(
        "INSERT INTO usage AS u SELECT * FROM batch WHERE TRUE
        ON CONFLICT (period, starts_at, application_id) DO UPDATE SET
            events = u.events + excluded.events, deliveries = u.deliveries + excluded.deliveries,
            attempts = u.attempts + excluded.attempts, bytes = u.bytes + excluded.bytes",
    )
}
