//! Draining the outbox: a table in the publisher's own database, whose rows become events.
//!
//! No transaction spans the two databases. A row is published under an idempotency key and only then
//! deleted, so after a crash in between, publishing it again finds the same event. One process at a
//! time takes a portion, which keeps the order.

mod publishing;
mod table;

use std::sync::Mutex;

use hookpost_model::{OutboxStatus, Problem};

use super::Chores;
use crate::{
    db::{Contention, Database, Db, Lock},
    sync::lock,
};

pub const OUTBOX_SCHEMA: &str = include_str!("schema.sql");
const UNDEFINED_TABLE: &str = "42P01";

pub(super) struct Outbox {
    db: Db,
    status: Mutex<OutboxStatus>,
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("{}", explained(.0))]
    Outbox(#[from] sqlx::Error),
    #[error("Its events cannot be stored. {0}")]
    Store(#[from] Problem),
}

fn explained(error: &sqlx::Error) -> String {
    match error.as_database_error() {
        Some(said) if said.code().as_deref() == Some(UNDEFINED_TABLE) => {
            "Its database has no table hookpost_outbox. `hookpost outbox schema` prints the SQL."
                .into()
        }
        Some(said) if said.message().contains("row-level security") => {
            "Row security may hide rows of hookpost_outbox. Switch it off for that table, or give Hookpost's role BYPASSRLS.".into()
        }
        Some(said) => format!("Its database says: {}.", said.message()),
        None => "Its database is out of reach.".into(),
    }
}

impl Outbox {
    pub fn of(database: &Database) -> Option<Self> {
        let Database::Postgres(options) = database else {
            return None;
        };
        Some(Self {
            db: Db::foreign(options),
            status: Mutex::default(),
        })
    }

    /// Logs a fault when it begins and when it ends, rather than at every try.
    fn note(&self, fault: Option<Fault>) {
        let said = fault.as_ref().map(Fault::to_string);
        let mut status = lock(&self.status);
        match (&said, &status.fault) {
            (Some(reason), None) => {
                tracing::warn!(cause = ?fault, "the outbox is not being drained. {reason}")
            }
            (None, Some(_)) => tracing::info!("the outbox is being drained again"),
            _ => {}
        }
        status.fault = said;
    }
}

impl Chores {
    /// None without an outbox.
    pub fn outbox_status(&self) -> Option<OutboxStatus> {
        self.outbox
            .as_ref()
            .map(|outbox| lock(&outbox.status).clone())
    }

    /// Publishes one portion, and says whether there was any.
    pub(super) async fn drain_some(&self) -> bool {
        let Some(outbox) = &self.outbox else {
            return false;
        };
        let drained = self.drain_portion(&outbox.db).await;
        let has_moved = matches!(drained, Ok(true));
        outbox.note(drained.err());
        has_moved
    }

    /// Draining reports the faults.
    pub(super) async fn measure_outbox(&self) {
        if let Some(outbox) = &self.outbox
            && let Ok(measured) = table::status(&outbox.db).await
        {
            let mut status = lock(&outbox.status);
            *status = OutboxStatus {
                fault: status.fault.take(),
                ..measured
            };
        }
    }

    async fn drain_portion(&self, db: &Db) -> Result<bool, Fault> {
        if !table::has_waiting_rows(db).await? {
            return Ok(false);
        }
        let Some(mut tx) = db.write_or_skip(Lock::Outbox, Contention::Skip).await? else {
            return Ok(false);
        };
        let rows = table::next_portion(tx.conn()).await?;
        let results = self.publish_rows(rows).await?;
        if table::delete(tx.conn(), results.published.clone())
            .await
            .is_err()
        {
            // Costly filters may have outlasted the transaction, and would do so again at every try.
            drop(tx);
            tx = db.write(Lock::Outbox).await?;
            table::delete(tx.conn(), results.published).await?;
        }
        table::mark(tx.conn(), &results.refused).await?;
        tx.commit().await?;
        if let Some((first, _)) = results.refused.first() {
            let count = results.refused.len();
            tracing::warn!(
                count,
                first,
                "rows of the outbox cannot be published. Their error column says why"
            );
        }
        Ok(true)
    }
}
