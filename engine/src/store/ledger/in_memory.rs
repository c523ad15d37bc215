//! The tables that a ledger writes, as maps, for testing plans without a database.

use std::collections::{BTreeMap, BTreeSet};

use hookpost_model::{DeliveryId, DeliveryStatus, EndpointId, Timestamp};

use super::Ledger;
use crate::store::{
    lane::Lane,
    queue::{LeaseRow, Queued, State},
};

#[derive(Default)]
pub(crate) struct Tables {
    pub lanes: BTreeMap<EndpointId, Lane>,
    pub queue: BTreeMap<DeliveryId, Queued>,
    /// Each delivery, and how it was lost.
    pub deliveries: BTreeMap<DeliveryId, Option<DeliveryStatus>>,
    /// Whether each has succeeded.
    pub attempts: BTreeMap<(DeliveryId, i64), bool>,
}

impl Tables {
    /// It panics where a database would refuse.
    pub fn write(&mut self, ledger: Ledger, now: Timestamp) {
        let mut touched = BTreeSet::new();
        for entry in ledger.new_entries.into_iter().chain(ledger.changed_entries) {
            assert!(
                touched.insert(entry.delivery_id),
                "one statement writes {entry:?} twice"
            );
            self.queue.insert(entry.delivery_id, entry);
        }
        for delivery in ledger.removed_entries {
            assert!(touched.insert(delivery) && self.queue.remove(&delivery).is_some());
        }
        let deliveries = ledger
            .new_deliveries
            .into_iter()
            .chain(ledger.changed_deliveries);
        self.deliveries
            .extend(deliveries.map(|row| (row.id, row.loss)));
        for row in ledger.attempts {
            assert_eq!(
                self.attempts
                    .insert((row.delivery_id, row.number), row.error.is_none()),
                None
            );
        }
        self.lanes.extend(
            ledger
                .lanes
                .into_iter()
                .map(|lane| (lane.endpoint_id, lane)),
        );
        for (endpoint, line) in ledger.lines.touched() {
            let head = self
                .line((*endpoint, line))
                .first()
                .map(|head| head.delivery_id);
            if let Some(head) = head
                .and_then(|head| self.queue.get_mut(&head))
                .filter(|head| head.state() == State::Parked)
            {
                head.due_at = now;
            }
        }
    }

    pub fn line(&self, line: (EndpointId, &str)) -> Vec<&Queued> {
        let mut entries = Vec::from_iter(
            self.queue
                .values()
                .filter(|entry| entry.line() == Some(line)),
        );
        entries.sort_by_key(|entry| entry.place);
        entries
    }

    pub fn lease(&self, delivery: DeliveryId) -> Option<LeaseRow> {
        let Queued {
            leased_at,
            attempts,
            status,
            ..
        } = *self.queue.get(&delivery)?;
        Some(LeaseRow {
            delivery_id: delivery,
            leased_at,
            attempts,
            status,
        })
    }

    pub fn successor(&self, head: DeliveryId) -> Option<Queued> {
        let line = self.line(self.queue.get(&head)?.line()?);
        line.into_iter()
            .find(|entry| entry.delivery_id != head)
            .cloned()
    }

    pub fn front(&self, endpoint: EndpointId, most: usize) -> Vec<Queued> {
        let from = self.lanes[&endpoint].next_due;
        let is_in_reach = |entry: &&Queued| {
            entry.endpoint_id == endpoint && from.is_some() && entry.due_at() >= from
        };
        let mut entries = Vec::from_iter(self.queue.values().filter(is_in_reach).cloned());
        entries.sort_by_key(Queued::due_at);
        entries.truncate(most);
        entries
    }
}
