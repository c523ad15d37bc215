//! One transaction of the dispatcher: load, plan, apply.

mod load;
mod parts;

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use hookpost_model::Timestamp;
pub(super) use parts::Ending;

use super::{
    handle::Handle,
    hints::Hint,
    plan::{Context, Plan, Planned},
    scheduler::AsOf,
    work::Work,
};
use crate::{db::RoundTx, process::Process, store::payloads};

/// The longest that a ready lane goes unnoticed when no hint arrives.
pub(super) const POLL: Duration = Duration::from_secs(1);

pub(super) struct Round {
    pub process: Arc<Process>,
    pub handle: Arc<Handle>,
    pub gathered_at: Timestamp,
    pub is_sending: bool,
    /// Whether to leave out the applications that another process has locked, rather than wait.
    pub passes_over_locked: bool,
    pub is_committing: Arc<AtomicBool>,
}

pub(super) struct Committed {
    /// Its ledger is spent, and its claims have become jobs.
    pub planned: Planned,
    pub leased: AsOf,
}

impl Round {
    async fn run(&self, work: &mut Work) -> sqlx::Result<Committed> {
        let Self {
            process, handle, ..
        } = self;
        // Counted first, since a change that commits meanwhile may be one that the round has not seen.
        let before = handle.as_of(self.gathered_at);
        self.is_committing.store(false, Relaxed);
        let mut tx = process.db.begin_round().await?;

        let rows = self.load(&mut tx, work).await?;
        let context = Context {
            // Waiting for the database may have taken a while, and leases count from here.
            now: process.now(),
            gathered_at: self.gathered_at,
            is_sending: self.is_sending,
            slots: &handle.slots,
            ids: &process.ids,
            retention: process.config.retention,
        };
        let mut plan = Plan::of(work, rows, context);
        let rows = self.load_follow_up(&mut tx, &plan).await?;
        plan.follow_up(rows, process.config.url_for_mail());

        let planned = self
            .apply(tx, plan.close(context.now + POLL), context.now)
            .await?;
        Ok(Committed {
            planned,
            leased: AsOf {
                time: process.now(),
                ..before
            },
        })
    }

    async fn apply(
        &self,
        mut tx: RoundTx<'_>,
        mut planned: Planned,
        now: Timestamp,
    ) -> sqlx::Result<Planned> {
        let process = &self.process;
        let (ledger, claims) = (
            std::mem::take(&mut planned.ledger),
            std::mem::take(&mut planned.claims),
        );
        let stored = Vec::from_iter(ledger.events.iter().map(|row| (row.application_id, row.id)));
        let writes = ledger.into_writes(process.db.dialect(), process.new_id(), now);
        let claimed = BTreeSet::from_iter(claims.iter().map(|claim| claim.lease.entry.event_id));
        let bodies = payloads::by_event(
            tx.write_and_fetch(writes.together, payloads::fetch(claimed))
                .await?,
        );
        tx.write(writes.afterwards).await?;
        let hint = Hint {
            sender: process.number,
            lanes: std::mem::take(&mut planned.newly_ready),
        };
        self.is_committing.store(true, Relaxed);
        tx.commit(hint.text()).await?;
        process.readers.announce(stored);
        // An event that was deleted by hand has no job, and holds up no other.
        let jobs = claims.into_iter().filter_map(|claim| {
            let body = bodies.get(&claim.lease.entry.event_id)?.clone();
            Some(claim.carrying(body))
        });
        planned.jobs.splice(..0, jobs);
        Ok(planned)
    }
}
