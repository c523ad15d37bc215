//! At an ordered endpoint, the queue's entries of one subject form a line. Only the head of a line
//! is ever due. The others are parked, where no claim looks, so a stuck line costs the rest nothing.

use std::collections::BTreeSet;

use hookpost_model::{EndpointId, Timestamp};

use crate::db::{Batch, Conn};

/// The `due_at` of an entry that waits for an earlier one: the end of the year 9999.
pub(crate) const PARKED: Timestamp = Timestamp::from_millis(253_402_300_799_000);

/// The line of `events e`. Those without a subject share one, and no subject is empty.
pub(crate) const LINE_OF_EVENT: &str = "COALESCE(e.subject, '')";

/// A subquery that gives the id of a line's head.
pub(crate) fn head_of(endpoint: &str, line: &str) -> String {
    format!(
        "(SELECT head.delivery_id FROM queue head WHERE head.endpoint_id = {endpoint} AND head.line = {line}
        ORDER BY head.place, head.delivery_id LIMIT 1)"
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
    pub async fn release_heads(self, conn: Conn<'_>) -> sqlx::Result<()> {
        let is_parked = format!("due_at + 0 = {}", PARKED.millis());
        self.reschedule_heads(conn, self.touched_at, &is_parked)
            .await
    }

    /// For when earlier entries may be about to join. None of the heads may be in flight.
    pub async fn park_heads(self, conn: Conn<'_>) -> sqlx::Result<()> {
        self.reschedule_heads(conn, PARKED, "TRUE").await
    }

    async fn reschedule_heads(
        &self,
        conn: Conn<'_>,
        due_at: Timestamp,
        condition: &str,
    ) -> sqlx::Result<()> {
        let heads = format!("SELECT {} FROM batch", head_of("batch.lane", "batch.name"));
        let update = format!(
            "UPDATE queue SET due_at = (SELECT min(due) FROM batch), resume_at = NULL WHERE {} AND {condition}",
            conn.dialect().among("delivery_id", &heads)
        );
        let lines = self
            .touched
            .iter()
            .map(|(endpoint, line)| row![*endpoint, line, due_at]);
        Batch::of("lane, name, due", lines)
            .run(&update, conn)
            .await
            .map(drop)
    }
}
