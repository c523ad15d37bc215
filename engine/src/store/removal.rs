//! Deleting events and deliveries with all that hangs on them, a little at a time.
//!
//! It takes an application's lock only for deliveries that are in the queue, so that it does not
//! hold up the rest. Whoever puts a delivery into the queue first locks its row against this.

use crate::db::{Db, Room};
use std::collections::{BTreeMap, BTreeSet, HashMap};

use hookpost_model::{AppId, DeliveryId, DeliveryStatus, EndpointId, EventId, Timestamp};

use super::{
    deliveries::{of_each_event, of_event},
    lane,
    lines::Lines,
    tally::Tally,
};
use crate::db::{Batch, Conn, Dialect, Query, Tx, Write};

/// The most that one step deletes.
#[derive(Clone, Copy)]
pub(crate) struct Portion {
    events: i64,
    deliveries: i64,
    bytes: i64,
}

impl Portion {
    /// Publishes wait only a few milliseconds for it.
    const USUAL: Self = Self {
        events: 500,
        deliveries: 1000,
        bytes: 8 << 20,
    };
    /// SQLite's log holds a copy of all that is deleted, so this is for a full disk.
    const SMALL: Self = Self {
        events: 100,
        deliveries: 200,
        bytes: 1 << 20,
    };

    /// This many usual ones, if the disk has room for that.
    pub fn of(count: i64, db: &Db) -> Self {
        if db.room() != Room::Enough {
            return Self::SMALL;
        }
        Self {
            events: Self::USUAL.events * count,
            deliveries: Self::USUAL.deliveries * count,
            bytes: Self::USUAL.bytes * count,
        }
    }
}

/// Which events to delete: conditions on `events e`.
#[derive(Clone)]
pub(crate) struct EventSelection(pub Query);

impl EventSelection {
    pub(super) const COLUMNS: &str = "e.id, e.application_id, e.delivery_count, e.size, e.test";

    /// Up to where its conditions go.
    pub fn start() -> Query {
        sql!(format!("SELECT {} FROM events e WHERE", Self::COLUMNS))
    }
}

#[derive(sqlx_macros::FromRow)]
struct Selected {
    test: bool,
    id: EventId,
    application_id: AppId,
    delivery_count: i64,
    size: i64,
}

#[derive(sqlx_macros::FromRow)]
struct Removed {
    id: DeliveryId,
    application_id: AppId,
    endpoint_id: EndpointId,
    event_id: EventId,
    test: bool,
    loss: Option<DeliveryStatus>,
    given_up: bool,
}

impl Removed {
    fn status(&self, queued: &HashMap<DeliveryId, Entry>) -> DeliveryStatus {
        let in_queue = queued.get(&self.id).map(|entry| entry.status);
        in_queue.or(self.loss).unwrap_or(DeliveryStatus::Delivered)
    }
}

/// What the queue holds of a delivery.
#[derive(sqlx_macros::FromRow)]
struct Entry {
    delivery_id: DeliveryId,
    endpoint_id: EndpointId,
    status: DeliveryStatus,
    line: Option<String>,
}

/// What to delete some of.
pub(crate) enum Removal {
    Events(EventSelection),
    DeliveriesOf(EndpointId),
}

/// What a step has deleted.
#[derive(Default)]
pub(crate) struct Progress {
    /// Events, or an endpoint's deliveries. None means that none are left.
    pub count: i64,
    pub newest_event: Option<EventId>,
    pub last_application: Option<AppId>,
    /// Of each application, tests aside.
    pub newest_in_feed: BTreeMap<AppId, EventId>,
    /// How many deliveries had yet to arrive, tests and those that were given up aside.
    pub undelivered: BTreeMap<EndpointId, i64>,
}

impl Removal {
    /// `tally_id` is a new id.
    pub async fn step(
        &self,
        tx: &mut Tx,
        portion: Portion,
        tally_id: i64,
        now: Timestamp,
    ) -> sqlx::Result<Progress> {
        let needs_locks = tx.conn().dialect() == Dialect::Postgres;
        if needs_locks {
            sql!("SAVEPOINT removal").run(tx.conn()).await?;
        }
        let mut locked = BTreeSet::new();
        loop {
            let (mut progress, removed) = self.delete_rows(tx.conn(), portion).await?;
            let queued = entries_in_queue(tx.conn(), &removed).await?;
            let in_queue = removed
                .iter()
                .filter(|delivery| queued.contains_key(&delivery.id));
            let needed = BTreeSet::from_iter(in_queue.map(|delivery| delivery.application_id));
            if !needs_locks || needed.is_subset(&locked) {
                delete_dependants(tx.conn(), &removed, &queued, tally_id).await?;
                move_lines(tx.conn(), &queued, now).await?;
                progress.undelivered = count_undelivered(&removed, &queued);
                return Ok(progress);
            }
            // A round may hold one of those locks and wait for these rows, so let go of them first.
            sql!("ROLLBACK TO removal").run(tx.conn()).await?;
            locked.extend(needed);
            tx.lock_applications(&Vec::from_iter(locked.clone()))
                .await?;
        }
    }

    async fn delete_rows(
        &self,
        mut conn: Conn<'_>,
        portion: Portion,
    ) -> sqlx::Result<(Progress, Vec<Removed>)> {
        let dialect = conn.dialect();
        let delete_among = |ids: &str| {
            let among = dialect.among("id", ids);
            format!(
                "DELETE FROM deliveries WHERE {among} RETURNING id, application_id, endpoint_id, event_id, test, loss, given_up"
            )
        };
        match self {
            Self::DeliveriesOf(endpoint) => {
                let delete =
                    delete_among("SELECT id FROM deliveries WHERE endpoint_id = $1 LIMIT $2");
                let removed = sql!(delete, *endpoint, portion.deliveries)
                    .all(conn)
                    .await?;
                let count = removed.len() as i64;
                Ok((
                    Progress {
                        count,
                        ..Progress::default()
                    },
                    removed,
                ))
            }
            Self::Events(selection) => {
                let events = select(conn.again(), selection, portion).await?;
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
                let mut progress = Progress {
                    count,
                    ..Progress::default()
                };
                for event in &events {
                    progress.newest_event = progress.newest_event.max(Some(event.id));
                    progress.last_application =
                        progress.last_application.max(Some(event.application_id));
                    if !event.test {
                        let newest = progress
                            .newest_in_feed
                            .entry(event.application_id)
                            .or_insert(event.id);
                        *newest = event.id.max(*newest);
                    }
                }
                Ok((progress, removed))
            }
        }
    }
}

async fn select(
    conn: Conn<'_>,
    selection: &EventSelection,
    portion: Portion,
) -> sqlx::Result<Vec<Selected>> {
    let select = selection.0.clone().with("LIMIT ?", portion.events);
    let mut events: Vec<Selected> = select.all(conn).await?;
    let mut deliveries = 0;
    let mut bytes = 0;
    events.retain(|event| {
        let fits = deliveries < portion.deliveries && bytes < portion.bytes;
        deliveries += event.delivery_count;
        bytes += event.size;
        fits
    });
    Ok(events)
}

fn count_undelivered(
    removed: &[Removed],
    queued: &HashMap<DeliveryId, Entry>,
) -> BTreeMap<EndpointId, i64> {
    let mut counts = BTreeMap::new();
    for delivery in removed {
        if delivery.status(queued) != DeliveryStatus::Delivered
            && !delivery.test
            && !delivery.given_up
        {
            *counts.entry(delivery.endpoint_id).or_default() += 1;
        }
    }
    counts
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
    lines
        .release_heads(conn.dialect())
        .run(conn.again())
        .await?;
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
        tally.count_delivery(
            delivery.application_id,
            delivery.endpoint_id,
            delivery.event_id,
            delivery.status(queued),
            -1,
        );
    }
    let in_batch = conn.dialect().in_batch("delivery_id");
    let ids = Batch::of_ids(removed.iter().map(|delivery| delivery.id));
    let writes = vec![
        ids.writing(format!("DELETE FROM attempts WHERE {in_batch}")),
        Batch::of_ids(queued.keys().copied())
            .writing(format!("DELETE FROM queue WHERE {in_batch}")),
        tally.into_write(tally_id, None),
    ];
    Write::run_together(writes, conn).await
}
