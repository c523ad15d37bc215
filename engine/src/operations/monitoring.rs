//! What an operator watches. No label here grows with the number of endpoints.

use std::time::Duration;

use hookpost_model::{
    AppId, Code, DeactivatedReason, EgressFault, OutboxStatus, Permission, Problem, Result,
    views::Unreadable,
};

use super::{Can, can};
use crate::{
    db::Room,
    operations::nouns::Monitoring,
    store::{instance, stats, stats::Hours, tally::ALL_APPLICATIONS},
};

/// The state of the whole store, and so the same from every process, but for `unreadable`.
pub struct Gauges {
    /// Pending deliveries, tests aside.
    pub backlog: i64,
    /// How long the longest-waiting delivery of an endpoint that is on has been due.
    pub oldest_due: Duration,
    pub endpoints_off: Vec<(DeactivatedReason, i64)>,
    /// Applications and endpoints whose settings this process has found that it cannot read.
    pub unreadable: usize,
    pub outbox: Option<OutboxStatus>,
}

impl Monitoring<'_> {
    /// Whether the database answers and can be written, its secrets can be read, and the background
    /// tasks are running.
    pub async fn check_ready(self) -> Result<()> {
        let not_ready = |detail| Err(Problem::new(Code::Unavailable, detail));
        if self.chores.is_leaving() {
            return not_ready("This process is about to stop.");
        }
        if self.db.room() != Room::Enough {
            return not_ready("The store's disk is full, so no event is accepted.");
        }
        if !self.dispatcher.can_write() {
            return not_ready(
                "The database is out of reach or cannot be written. See the server's log.",
            );
        }
        let key_id = instance::key_id(self.db.read()).await?.unwrap_or_default();
        if self.vault.key(&key_id).is_none() {
            return not_ready("The master key has changed. Restart with the new one.");
        }
        if self.chores.has_died() || !self.dispatcher.is_running() {
            return not_ready("A background task is not running. See the server's log.");
        }
        Ok(())
    }

    /// What keeps this process from sending to anybody, if anything does.
    pub fn egress_fault(self) -> Option<EgressFault> {
        self.egress.fault()
    }

    /// The stored settings that this process cannot read: of every application that the caller may
    /// list, and otherwise of this one.
    pub fn unreadable(self, can: &Can<can::Read>) -> Vec<Unreadable> {
        let caller = can.caller();
        let may_see = |app| match app {
            _ if app == can.app() => true,
            AppId::SYSTEM => caller.may(Permission::Administer),
            _ => caller.may(Permission::ListApplications) && caller.reach().includes(app),
        };
        let mut faults = self.dispatcher.unreadable();
        faults.retain(|fault| may_see(fault.application));
        faults
    }

    /// None without an outbox. Its rows are of any application, so also for a limited user.
    pub fn outbox_status(self, can: &Can<can::ListApplications>) -> Option<OutboxStatus> {
        self.chores
            .outbox_status()
            .filter(|_| !can.caller().is_limited())
    }

    pub async fn gauges(self, _: &Can<can::Monitor>) -> Result<Gauges> {
        let backlog =
            stats::delivery_counts(&self.db, &[ALL_APPLICATIONS, AppId::SYSTEM.0], Hours::ALL)
                .await?
                .pending;
        let oldest = stats::oldest_due(self.db.read(), self.now()).await?;
        Ok(Gauges {
            backlog,
            oldest_due: oldest.map_or(Duration::ZERO, |due_at| self.now().since(due_at)),
            endpoints_off: stats::endpoints_off(self.db.read()).await?,
            unreadable: self.dispatcher.unreadable().len(),
            outbox: self.chores.outbox_status(),
        })
    }
}
