//! What a round does, decided from the rows that it has read. There is no connection in reach here.

mod accept;
mod budgets;
mod claim;
mod follow_up;
mod lanes;
mod next_step;
mod probe;
mod record;
mod repeats;
#[cfg(test)]
mod tests;

use std::time::Duration;

use hookpost_model::{EndpointId, Timestamp};

pub(crate) use self::probe::plain_test;
use self::{budgets::Budgets, lanes::Lanes};
pub(super) use self::{follow_up::FollowUp, lanes::Readiness, repeats::Repeats};
use super::{
    alerts::Alert,
    lease::Job,
    slots::Slots,
    snapshots::Snapshots,
    work::{Reply, Work},
};
use crate::{
    ids::Ids,
    store::{
        allowances::Allowance,
        lane::{Lane, LaneKey},
        ledger::Ledger,
        queue::{LeaseRow, Queued},
    },
};

/// What every stage goes by.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub now: Timestamp,
    /// Every attempt that had ended by then is among the round's outcomes.
    pub gathered_at: Timestamp,
    pub is_sending: bool,
    pub slots: &'a Slots,
    pub ids: &'a Ids,
    /// The instance's.
    pub retention: Duration,
}

impl Context<'_> {
    pub fn new_id(&self) -> i64 {
        self.ids.make(self.now)
    }
}

/// What the store holds about a round's work, under the locks of its applications.
#[derive(Default)]
pub(super) struct Rows {
    pub keys_version: i64,
    pub snapshots: Snapshots,
    pub lanes: Vec<Lane>,
    pub allowances: Vec<Allowance>,
    /// Those of the lanes from which this process has just had a quick success.
    pub quick: Vec<EndpointId>,
    pub leases: Vec<LeaseRow>,
    /// The entry behind each of those in its line.
    pub successors: Vec<Queued>,
    /// For each turn, as many of its lane's next entries as it asks for.
    pub fronts: Vec<Queued>,
    /// The lanes that are due a probe, each with the delivery to send if it is owed any.
    pub probes: Vec<(EndpointId, Option<Queued>)>,
    pub repeats: Repeats,
}

/// A round's decisions so far.
pub(super) struct Plan<'a> {
    context: Context<'a>,
    lanes: Lanes,
    budgets: Budgets,
    planned: Planned,
}

#[derive(Default)]
pub(super) struct Planned {
    pub ledger: Ledger,
    /// Stored deliveries that were leased. Their bodies have yet to be read.
    pub claims: Vec<Job<()>>,
    /// New deliveries that are stored already leased.
    pub jobs: Vec<Job>,
    /// One for each publish.
    pub replies: Vec<Reply>,
    /// The events that are new, tests aside.
    pub published: u64,
    pub alerts: Vec<Alert>,
    /// The lanes whose outage has ended, and since when each had been failing.
    pub healed: Vec<(LaneKey, Timestamp)>,
    /// Whether a replay has ended, so that a recovery may have room for more.
    pub ended_a_replay: bool,
    pub readiness: Vec<Readiness>,
    /// The lanes that have something to send sooner than other processes would find it.
    pub newly_ready: Vec<LaneKey>,
}

impl<'a> Plan<'a> {
    pub fn of(work: &Work, mut rows: Rows, context: Context<'a>) -> Self {
        let mut plan = Self {
            context,
            lanes: Lanes::default(),
            budgets: Budgets::open(&rows.allowances, &rows.snapshots, context.now),
            planned: Planned::default(),
        };
        plan.lanes.open(rows.lanes, &rows.snapshots);
        plan.lanes.mark_quick(&rows.quick);
        let mut fronts = plan.take_fronts(&work.turns, rows.fronts);
        let recorded = plan.record(&work.outcomes, &rows.leases);
        plan.move_lines(&mut fronts, &recorded, rows.successors);
        // What is already waiting gets its slots before what is new.
        plan.claim(fronts, &recorded);
        plan.probe(rows.probes);
        for waiting in &work.publishes {
            let reply = plan.accept(
                waiting,
                &rows.snapshots,
                rows.keys_version,
                &mut rows.repeats,
            );
            plan.planned.replies.push(reply);
        }
        let alerts = plan.budgets.charge(&mut plan.planned.ledger);
        plan.planned.alerts.extend(alerts);
        plan
    }

    /// Other processes find by polling whatever is ready only after `soon`.
    pub fn close(mut self, soon: Timestamp) -> Planned {
        for mut open in self.lanes.into_all() {
            self.planned
                .readiness
                .push(open.settle(&self.budgets, self.context.now, soon));
            if open.has_become_ready(soon) {
                self.planned.newly_ready.push(open.lane.key());
            }
            self.planned.ledger.lanes.extend(open.into_changed());
        }
        self.planned
    }
}
