//! At an ordered endpoint, the queue's entries of one subject form a line. Only the head of a line
//! is ever due. The others are parked, where no claim looks, so a stuck line costs the rest nothing.

use std::collections::BTreeSet;

use hookpost_model::{EndpointId, Timestamp};

use crate::{
    db::{Batch, Dialect, Write},
    store::queue_entry::{AWAITS_TEMPLATE, PARKED},
};

const STUCK_LINES_COUNTED: i64 = 100;

/// The line of `events e`. Those without a subject share one, and no subject is empty.
pub(crate) const LINE_OF_EVENT: &str = "COALESCE(e.subject, '')";

/// A subquery that gives the id of a line's head.
pub(crate) fn head_of(endpoint: &str, line: &str) -> String {
    format!(
        "(SELECT head.delivery_id FROM queue head WHERE head.endpoint_id = {endpoint} AND head.line = {line}
        ORDER BY head.place, head.delivery_id LIMIT 1)"
    )
}

/// Selects the `delivery_id` of each head that has failed and holds others up.
pub(crate) fn stuck_heads(dialect: Dialect, endpoint: &str) -> String {
    format!(
        "SELECT failed.delivery_id FROM queue failed {} WHERE failed.endpoint_id = {endpoint}
        AND failed.line IS NOT NULL AND (failed.step > 0 OR failed.due_at = {}) AND failed.due_at + 0 <> {}
        AND (SELECT 1 FROM queue behind WHERE behind.endpoint_id = failed.endpoint_id AND behind.line = failed.line
            AND behind.place > failed.place ORDER BY behind.place LIMIT 1) IS NOT NULL",
        dialect.through("queue_failed_in_line"),
        AWAITS_TEMPLATE.millis(),
        PARKED.millis()
    )
}

/// Selects the `delivery_id` of each head that waits for a new template.
pub(crate) fn awaiting_template(endpoint: &str) -> String {
    format!(
        "SELECT delivery_id FROM queue WHERE endpoint_id = {endpoint} AND due_at = {}",
        AWAITS_TEMPLATE.millis()
    )
}

/// A condition: a delivery of `lanes l` waits for a new template.
pub(crate) fn awaits_template() -> String {
    format!(
        "({} LIMIT 1) IS NOT NULL",
        awaiting_template("l.endpoint_id")
    )
}

/// A condition: `lanes l` has a stuck line, or a delivery that waits for a new template.
pub(crate) fn is_held_up(dialect: Dialect) -> String {
    let heads = stuck_heads(dialect, "l.endpoint_id");
    format!(
        "CASE WHEN l.ordered THEN ({heads} LIMIT 1) IS NOT NULL OR {} ELSE FALSE END",
        awaits_template()
    )
}

/// How many stuck lines `lanes l` has.
pub(crate) fn count_stuck(dialect: Dialect) -> String {
    let heads = stuck_heads(dialect, "l.endpoint_id");
    format!(
        "CASE WHEN l.ordered THEN (SELECT count(*) FROM ({heads} LIMIT {STUCK_LINES_COUNTED}) AS capped) ELSE 0 END"
    )
}

/// Lines that entries have joined or left, and that may therefore have a new head.
#[derive(Default)]
pub(crate) struct Lines {
    touched: BTreeSet<(EndpointId, String)>,
    touched_at: Timestamp,
}

impl Lines {
    pub fn touch(&mut self, endpoint: EndpointId, line: &str, now: Timestamp) {
        self.touched.insert((endpoint, line.into()));
        self.touched_at = self.touched_at.max(now);
    }

    /// Makes each head due, if it is parked. Its lane must be told that something may be due.
    pub fn release_heads(self, dialect: Dialect) -> Write {
        let is_parked = format!("due_at + 0 = {}", PARKED.millis());
        self.reschedule_heads(dialect, self.touched_at, &is_parked)
    }

    /// For when earlier entries may be about to join. None of the heads may be in flight.
    pub fn park_heads(self, dialect: Dialect) -> Write {
        self.reschedule_heads(dialect, PARKED, "TRUE")
    }

    #[cfg(test)]
    pub(super) fn touched(&self) -> impl Iterator<Item = &(EndpointId, String)> {
        self.touched.iter()
    }

    fn reschedule_heads(&self, dialect: Dialect, due_at: Timestamp, condition: &str) -> Write {
        let heads = format!("SELECT {} FROM batch", head_of("batch.lane", "batch.name"));
        let update = format!(
            "UPDATE queue SET due_at = (SELECT min(due) FROM batch), resume_at = NULL WHERE {} AND {condition}",
            dialect.among("delivery_id", &heads)
        );
        let lines = self
            .touched
            .iter()
            .map(|(endpoint, line)| row![*endpoint, line, due_at]);
        Batch::of("lane, name, due", lines).writing(update)
    }
}
