//! Deleting events with all that hangs on them, a little at a time.

use hookpost_model::*;

use super::OF_EVENT;
use crate::{
    Can, Engine, can,
    db::{Batch, Conn, Query},
};

/// One transaction deletes about this much, so that publishes wait only a few milliseconds for it.
const EVENTS_AT_ONCE: i64 = 500;
const DELIVERIES_AT_ONCE: i64 = 1000;
const BYTES_AT_ONCE: i64 = 8 << 20;

/// The events to delete: conditions on `events e`.
pub(crate) struct Doomed(pub Query);

impl Doomed {
    pub fn with(condition: &str, value: impl Into<crate::db::Value>) -> Self {
        Self(
            sql!("SELECT e.id, e.delivery_count, e.size FROM events e WHERE")
                .with(condition, value),
        )
    }
}

/// Deletes some of the events, and returns how many. None means that none are left.
pub(crate) async fn delete_some(mut conn: Conn<'_>, doomed: &Doomed) -> sqlx::Result<i64> {
    let mut events: Vec<(EventId, i64, i64)> = doomed
        .0
        .clone()
        .with("LIMIT ?", EVENTS_AT_ONCE)
        .all(conn.again())
        .await?;
    let (mut deliveries, mut bytes) = (0, 0);
    events.retain(|(_, count, size)| {
        let fits = deliveries < DELIVERIES_AT_ONCE && bytes < BYTES_AT_ONCE;
        (deliveries, bytes) = (deliveries + count, bytes + size);
        fits
    });
    let of_events = Batch::of(
        "id, delivery_count",
        events
            .iter()
            .map(|(id, count, _)| row![*id, *count])
            .collect::<Vec<_>>(),
    );
    let select = format!("SELECT d.id FROM batch e CROSS JOIN deliveries d WHERE {OF_EVENT}");
    let deliveries = of_events.all(&select, conn.again()).await?;
    delete_deliveries(conn.again(), &deliveries).await?;
    let ids = Batch::of_ids(events.into_iter().map(|(id, ..)| id));
    ids.run(
        "DELETE FROM events WHERE id IN (SELECT id FROM batch)",
        conn,
    )
    .await
}

pub(crate) async fn delete_deliveries(
    mut conn: Conn<'_>,
    deliveries: &[(DeliveryId,)],
) -> sqlx::Result<()> {
    let ids = || Batch::of_ids(deliveries.iter().map(|(id,)| *id));
    ids()
        .run(
            "DELETE FROM attempts WHERE delivery_id IN (SELECT id FROM batch)",
            conn.again(),
        )
        .await?;
    ids()
        .run(
            "DELETE FROM deliveries WHERE id IN (SELECT id FROM batch)",
            conn,
        )
        .await
        .map(drop)
}

impl Engine {
    /// Deletes a subject's events, with their deliveries and attempts. The audit entry leaves the subject out.
    pub async fn erase(&self, can: &Can<can::Erase>, erasure: &Erasure) -> Result<Erased> {
        let app = (!erasure.all_applications).then_some(can.app());
        let Doomed(of_subject) = Doomed::with(
            "e.subject = ?",
            text::line("subject", erasure.subject.trim())?,
        );
        // What is published from here on is not part of it, or a busy subject would keep it going for ever.
        let newest: i64 = sql!("SELECT COALESCE(max(id), 0) FROM events")
            .value(self.db.read())
            .await?;
        let mut doomed = Doomed(
            of_subject
                .with("AND e.id + 0 <= ?", newest)
                .and("e.application_id = ?", app),
        );
        if erasure.keep_pending {
            let on_its_way = format!(
                "SELECT 1 FROM deliveries d CROSS JOIN lanes l
                WHERE {OF_EVENT} AND d.status = 'pending' AND l.endpoint_id = d.endpoint_id"
            );
            doomed.0 = doomed.0.then(&format!("AND NOT EXISTS ({on_its_way})"));
        }

        let mut change = self.begin_change().await?;
        let mut just_deleted = delete_some(change.conn(), &doomed).await?;
        change
            .commit(can.caller(), "subject.erased", Binding(app), app)
            .await?;
        let mut deleted = just_deleted;
        while just_deleted > 0 {
            let mut change = self.begin_change().await?;
            just_deleted = delete_some(change.conn(), &doomed).await?;
            change.commit_unaudited().await?;
            deleted += just_deleted;
        }
        Ok(Erased { deleted })
    }
}
