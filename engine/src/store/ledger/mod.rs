//! What one transaction will write about deliveries.

#[cfg(test)]
pub(crate) mod in_memory;
mod transitions;

use super::{applications::AppSettings, attempts::trail::TrailRow, receipts::Receipt};
use hookpost_model::{DeliveryId, Timestamp};
pub(crate) use transitions::NextStep;

use super::{
    attempts::AttemptRow, deliveries::DeliveryRow, events::EventRow, lane::Lane, lines::Lines,
    mails::Mails, queue::Queued, tally::Tally, task_row::TaskRow,
};
use crate::{
    db::{Batch, Dialect, Row, Write},
    store::{allowances::Allowance, body_expiries::BodyExpiry, meter::Meter},
};

#[derive(Default)]
pub(crate) struct Ledger {
    pub events: Vec<EventRow>,
    attempts: Vec<AttemptRow>,
    trail: Vec<TrailRow>,
    pub lanes: Vec<Lane>,
    pub tally: Tally,
    pub meter: Meter,
    pub allowances: Vec<Allowance>,
    pub body_expiries: Vec<BodyExpiry>,
    pub receipts: Vec<Receipt>,
    pub tasks: Vec<TaskRow>,
    pub mails: Mails,
    lines: Lines,
    new_deliveries: Vec<DeliveryRow>,
    changed_deliveries: Vec<DeliveryRow>,
    new_entries: Vec<Queued>,
    changed_entries: Vec<Queued>,
    removed_entries: Vec<DeliveryId>,
}

pub(crate) struct Writes {
    /// None of these touches another's rows.
    pub together: Vec<Write>,
    /// It reads what those have written.
    pub afterwards: Write,
}

impl Ledger {
    pub fn log(&mut self, app: &AppSettings, attempt: AttemptRow) {
        self.trail
            .extend(app.is_followed.then(|| TrailRow::of(app.id, &attempt)));
        self.attempts.push(attempt);
    }
    /// `id` is a new one, for the tally.
    ///
    /// Rows are changed by upserts, which go by the key's index. A join might be planned around a
    /// table that was empty at the time.
    pub fn into_writes(self, dialect: Dialect, id: i64, now: Timestamp) -> Writes {
        let remove = format!(
            "DELETE FROM queue WHERE {}",
            dialect.in_batch("delivery_id")
        );
        let mut together = vec![
            EventRow::insert(self.events),
            DeliveryRow::insert(self.new_deliveries),
            DeliveryRow::upsert(self.changed_deliveries),
            Queued::insert(self.new_entries),
            Queued::upsert(self.changed_entries),
            Batch::of_ids(self.removed_entries).writing(remove),
            AttemptRow::insert(self.attempts),
            TrailRow::insert(self.trail),
            Lane::upsert(self.lanes),
            TaskRow::upsert_by(2, self.tasks),
            Allowance::upsert(self.allowances),
            BodyExpiry::insert(self.body_expiries),
            Receipt::insert(self.receipts),
            self.tally.into_write(id, self.meter.packed(now)),
        ];
        together.extend(self.mails.into_writes(dialect));
        Writes {
            together,
            afterwards: self.lines.release_heads(dialect),
        }
    }
}
