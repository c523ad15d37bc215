//! What one transaction will write about deliveries. Every change of a status goes through here,
//! which is what keeps the hourly counts true.

use hookpost_model::{AppId, DeliveryId, DeliveryStatus, Timestamp, Trigger};

use super::{
    attempts::AttemptRow,
    deliveries::DeliveryRow,
    events::EventRow,
    lane::Lane,
    lines::{Lines, PARKED},
    queue::Queued,
    tally::Tally,
};
use crate::db::{Batch, Conn, Row, Write};

#[derive(Default)]
pub(crate) struct Ledger {
    pub events: Vec<EventRow>,
    pub attempts: Vec<AttemptRow>,
    pub lanes: Vec<Lane>,
    pub tally: Tally,
    pub lines: Lines,
    new_deliveries: Vec<DeliveryRow>,
    changed_deliveries: Vec<DeliveryRow>,
    new_entries: Vec<Queued>,
    changed_entries: Vec<Queued>,
    removed_entries: Vec<DeliveryId>,
}

impl Ledger {
    /// The entry is queued if it is pending.
    pub fn add_delivery(&mut self, app: AppId, entry: Queued) {
        self.new_deliveries.push(DeliveryRow::of(app, &entry));
        self.count(app, &entry, 1);
        if entry.status == DeliveryStatus::Pending {
            self.new_entries.push(entry);
        }
    }

    /// Adds a delivery that is abandoned at once, since its endpoint's filter could not decide.
    pub fn add_undecided(&mut self, app: AppId, entry: Queued, url: &str) {
        self.attempts.push(AttemptRow::undecided(&entry, url));
        self.add_delivery(
            app,
            Queued {
                status: DeliveryStatus::Abandoned,
                ..entry
            },
        );
    }

    /// Puts an entry into the queue, in place of any that its delivery has there.
    pub fn requeue(&mut self, entry: Queued) {
        self.changed_entries.push(entry);
    }

    /// Ends a delivery that is in the queue.
    pub fn abandon(&mut self, app: AppId, mut entry: Queued) {
        self.set_status(app, &mut entry, DeliveryStatus::Abandoned);
        self.removed_entries.push(entry.delivery_id);
    }

    /// The same, by somebody's decision.
    pub fn give_up(&mut self, lane: &mut Lane, mut entry: Queued, now: Timestamp) {
        self.touch_line(lane, &entry, now);
        self.count(lane.application_id, &entry, -1);
        entry.status = DeliveryStatus::Abandoned;
        self.count(lane.application_id, &entry, 1);
        self.changed_deliveries.push(DeliveryRow {
            given_up: true,
            ..DeliveryRow::of(lane.application_id, &entry)
        });
        self.removed_entries.push(entry.delivery_id);
    }

    /// Puts an entry at the end of the line that it has yet to join, if there is one.
    pub fn join_line(&mut self, lane: &mut Lane, entry: &mut Queued, now: Timestamp) {
        if entry.line.is_some() && entry.place.is_none() {
            lane.last_place = (lane.last_place + 1).max(entry.event_id.0);
            entry.place = Some(lane.last_place);
            self.park(lane, entry, now);
        }
    }

    /// Writing releases it again if it turns out to be the head of its line.
    pub fn park(&mut self, lane: &mut Lane, entry: &mut Queued, now: Timestamp) {
        entry.due_at = PARKED;
        self.touch_line(lane, entry, now);
    }

    /// For an entry that joins or leaves its line, if it has one.
    pub fn touch_line(&mut self, lane: &mut Lane, entry: &Queued, now: Timestamp) {
        if let Some(line) = &entry.line {
            self.lines.touch(lane.endpoint_id, line, now);
            lane.note_due(now);
        }
    }

    /// It does not touch the queue: an entry that is to stay there must be requeued.
    pub fn set_status(&mut self, app: AppId, entry: &mut Queued, status: DeliveryStatus) {
        let was_lost = entry.status.is_lost();
        self.count(app, entry, -1);
        entry.status = status;
        self.count(app, entry, 1);
        if was_lost || status.is_lost() {
            self.changed_deliveries.push(DeliveryRow::of(app, entry));
        }
    }

    /// Starts a delivery's schedule again. A probe in flight keeps its lease.
    pub fn restart(&mut self, lane: &mut Lane, mut entry: Queued, now: Timestamp) {
        self.set_status(lane.application_id, &mut entry, DeliveryStatus::Pending);
        entry.step = 0;
        entry.next_trigger = Trigger::Replay;
        if entry.leased_at.is_none() {
            entry.due_at = now;
        }
        lane.note_due(entry.due_at);
        self.join_line(lane, &mut entry, now);
        self.requeue(entry);
    }

    fn count(&mut self, app: AppId, entry: &Queued, change: i32) {
        if !entry.test {
            self.tally
                .count_delivery(app, entry.endpoint_id, entry.event_id, entry.status, change);
        }
    }

    /// `id` is a new one, for the tally.
    ///
    /// Rows are changed by upserts, which go by the key's index. A join might be planned around a
    /// table that was empty at the time.
    pub async fn write(self, mut conn: Conn<'_>, id: i64) -> sqlx::Result<()> {
        let remove = format!(
            "DELETE FROM queue WHERE {}",
            conn.dialect().in_batch("delivery_id")
        );
        let writes = vec![
            EventRow::insert(self.events),
            DeliveryRow::insert(self.new_deliveries),
            DeliveryRow::upsert(self.changed_deliveries),
            Queued::insert(self.new_entries),
            Queued::upsert(self.changed_entries),
            Batch::of_ids(self.removed_entries).writing(remove),
            AttemptRow::insert(self.attempts),
            Lane::upsert(self.lanes),
            self.tally.into_write(id),
        ];
        Write::run_together(writes, conn.again()).await?;
        self.lines.release_heads(conn).await
    }
}

impl DeliveryRow {
    fn of(app: AppId, entry: &Queued) -> Self {
        let is_lost = entry.status.is_lost();
        Self {
            id: entry.delivery_id,
            application_id: app,
            endpoint_id: entry.endpoint_id,
            event_id: entry.event_id,
            test: entry.test,
            loss: is_lost.then_some(entry.status),
            tried_at: entry.tried_at.filter(|_| is_lost),
            given_up: false,
        }
    }
}
