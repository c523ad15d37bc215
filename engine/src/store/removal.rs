//! Deleting events and deliveries with all that hangs on them, a little at a time.
//!
//! It takes an application's lock only for deliveries that are in the queue, so that it does not
//! hold up the rest. Whoever puts a delivery into the queue first locks its row against this.

use std::collections::{BTreeSet, HashMap};

use hookpost_model::{AppId, DeliveryId, DeliveryStatus, EndpointId, EventId, Timestamp};

use super::{
    deliveries::{of_each_event, of_event},
    lane,
    lines::Lines,
    tally::Tally,
};
use crate::db::{Batch, Conn, Dialect, Query, Tx, Value, Write};

/// A portion is this many events, or fewer if they are large or have many deliveries. Publishes
/// wait only a few milliseconds for it.
const EVENTS: i64 = 500;
const DELIVERIES: i64 = 1000;
const BYTES: i64 = 8 << 20;

/// Which events to delete: conditions on `events e`.
#[derive(Clone)]
pub(crate) struct EventSelection(pub Query);

impl EventSelection {
    pub fn with(condition: &str, value: impl Into<Value>) -> Self {
        let select =
            sql!("SELECT e.id, e.application_id, e.delivery_count, e.size FROM events e WHERE");
        Self(select.with(condition, value))
    }
}

#[derive(sqlx::FromRow)]
struct Selected {
    id: EventId,
    application_id: AppId,
    delivery_count: i64,
    size: i64,
}

#[derive(sqlx::FromRow)]
struct Removed {
    id: DeliveryId,
    application_id: AppId,
    endpoint_id: EndpointId,
    event_id: EventId,
    test: bool,
    loss: Option<DeliveryStatus>,
}

/// What the queue holds of a delivery.
#[derive(sqlx::FromRow)]
struct Entry {
    delivery_id: DeliveryId,
    endpoint_id: EndpointId,
    status: DeliveryStatus,
    line: Option<String>,
}

/// What to delete some of.
pub(crate) enum Removal {
    Events {
        selection: EventSelection,
        portions: i64,
    },
    DeliveriesOf(EndpointId),
}

/// What a step has deleted.
pub(crate) struct Progress {
    /// Events, or an endpoint's deliveries. None means that none are left.
    pub count: i64,
    pub newest_event: Option<EventId>,
}

impl Removal {
    /// `tally_id` is a new id.
    pub async fn step(&self, tx: &mut Tx, tally_id: i64, now: Timestamp) -> sqlx::Result<Progress> {
        let needs_locks = tx.conn().dialect() == Dialect::Postgres;
        if needs_locks {
            sql!("SAVEPOINT removal").run(tx.conn()).await?;
        }
        let mut locked = BTreeSet::new();
        loop {
            let (progress, removed) = self.delete_rows(tx.conn()).await?;
            let queued = entries_in_queue(tx.conn(), &removed).await?;
            let in_queue = removed
                .iter()
                .filter(|delivery| queued.contains_key(&delivery.id));
            let needed = BTreeSet::from_iter(in_queue.map(|delivery| delivery.application_id));
            if !needs_locks || needed.is_subset(&locked) {
                delete_dependants(tx.conn(), &removed, &queued, tally_id).await?;
                move_lines(tx.conn(), &queued, now).await?;
                return Ok(progress);
            }
            // A round may hold one of those locks and wait for these rows, so let go of them first.
            sql!("ROLLBACK TO removal").run(tx.conn()).await?;
            locked.extend(needed);
            tx.lock_applications(&Vec::from_iter(locked.clone()))
                .await?;
        }
    }

    async fn delete_rows(&self, mut conn: Conn<'_>) -> sqlx::Result<(Progress, Vec<Removed>)> {
        let dialect = conn.dialect();
        let delete_among = |ids: &str| {
            let among = dialect.among("id", ids);
            format!(
                "DELETE FROM deliveries WHERE {among} RETURNING id, application_id, endpoint_id, event_id, test, loss"
            )
        };
        match self {
            Self::DeliveriesOf(endpoint) => {
                let delete =
                    delete_among("SELECT id FROM deliveries WHERE endpoint_id = $1 LIMIT $2");
                let removed = sql!(delete, *endpoint, DELIVERIES).all(conn).await?;
                let count = removed.len() as i64;
                Ok((
                    Progress {
                        count,
                        newest_event: None,
                    },
                    removed,
                ))
            }
            Self::Events {
                selection,
                portions,
            } => {
                let events = select(conn.again(), selection, *portions).await?;
                let batch = || {
                    let rows = events
                        .iter()
                        .map(|event| row![event.id, event.application_id]);
                    Batch::of("id, application_id", rows)
                };
                let delete = format!("DELETE FROM events WHERE {}", dialect.in_batch("id"));
                let count = batch().run(&delete, conn.again()).await?;
                let theirs = format!(
                    "SELECT d.id FROM batch e CROSS JOIN {} WHERE {}",
                    of_each_event(dialect),
                    of_event(dialect)
                );
                let removed = batch().all(&delete_among(&theirs), conn).await?;
                let newest_event = events.iter().map(|event| event.id).max();
                Ok((
                    Progress {
                        count,
                        newest_event,
                    },
                    removed,
                ))
            }
        }
    }
}

async fn select(
    conn: Conn<'_>,
    selection: &EventSelection,
    portions: i64,
) -> sqlx::Result<Vec<Selected>> {
    let select = selection.0.clone().with("LIMIT ?", EVENTS * portions);
    let mut events: Vec<Selected> = select.all(conn).await?;
    let mut deliveries = 0;
    let mut bytes = 0;
    events.retain(|event| {
        let fits = deliveries < DELIVERIES * portions && bytes < BYTES * portions;
        deliveries += event.delivery_count;
        bytes += event.size;
        fits
    });
    Ok(events)
}

async fn entries_in_queue(
    conn: Conn<'_>,
    removed: &[Removed],
) -> sqlx::Result<HashMap<DeliveryId, Entry>> {
    let select = format!(
        "SELECT delivery_id, endpoint_id, status, line FROM queue WHERE {}",
        conn.dialect().in_batch("delivery_id")
    );
    let ids = Batch::of_ids(removed.iter().map(|delivery| delivery.id));
    let entries: Vec<Entry> = ids.all(&select, conn).await?;
    Ok(entries
        .into_iter()
        .map(|entry| (entry.delivery_id, entry))
        .collect())
}

/// Lets those go that waited behind the deleted entries.
async fn move_lines(
    mut conn: Conn<'_>,
    deleted: &HashMap<DeliveryId, Entry>,
    now: Timestamp,
) -> sqlx::Result<()> {
    let mut lines = Lines::default();
    let mut endpoints = BTreeSet::new();
    for entry in deleted.values() {
        if let Some(line) = &entry.line {
            lines.touch(entry.endpoint_id, line, now);
            endpoints.insert(entry.endpoint_id);
        }
    }
    lines.release_heads(conn.again()).await?;
    lane::make_due(conn, endpoints, now).await
}

async fn delete_dependants(
    conn: Conn<'_>,
    removed: &[Removed],
    queued: &HashMap<DeliveryId, Entry>,
    tally_id: i64,
) -> sqlx::Result<()> {
    let mut tally = Tally::default();
    for delivery in removed.iter().filter(|delivery| !delivery.test) {
        let status = queued
            .get(&delivery.id)
            .map(|entry| entry.status)
            .or(delivery.loss);
        let status = status.unwrap_or(DeliveryStatus::Delivered);
        tally.count_delivery(
            delivery.application_id,
            delivery.endpoint_id,
            delivery.event_id,
            status,
            -1,
        );
    }
    let in_batch = conn.dialect().in_batch("delivery_id");
    let ids = Batch::of_ids(removed.iter().map(|delivery| delivery.id));
    let writes = vec![
        ids.writing(format!("DELETE FROM attempts WHERE {in_batch}")),
        Batch::of_ids(queued.keys().copied())
            .writing(format!("DELETE FROM queue WHERE {in_batch}")),
        tally.into_write(tally_id),
    ];
    Write::run_together(writes, conn).await
}
