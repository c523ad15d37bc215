//! Recording outcomes: the attempt, the delivery, the lane, the counts and the alerts, together.

use std::collections::{HashMap, HashSet};

use hookpost_model::{AlertKind, DeliveryId, EndpointId, Timestamp, Trigger};

use super::{Plan, next_step};
use crate::{
    dispatch::{
        alerts::Alert,
        destination::Reception,
        lease::{Attempt, Lease, Outcome},
    },
    store::{
        attempts::AttemptRow,
        lane::{Lane, LaneKey},
        ledger::NextStep,
        queue::{LeaseRow, Queued},
    },
};

#[derive(Default)]
pub(super) struct Recorded {
    /// The deliveries whose leases have ended, so that what was read of them no longer holds.
    pub settled: HashSet<DeliveryId>,
    pub headless_lines: HashSet<(EndpointId, String)>,
}

impl Plan<'_> {
    /// An outcome whose lease has lapsed is dropped: whoever took it over has recorded it as interrupted.
    pub(super) fn record(&mut self, outcomes: &[Outcome], leases: &[LeaseRow]) -> Recorded {
        let leases = HashMap::<_, _>::from_iter(leases.iter().map(|row| (row.delivery_id, row)));
        let mut recorded = Recorded::default();
        for Outcome { lease, attempt } in outcomes {
            let stored = leases.get(&lease.entry.delivery_id);
            let Some(entry) =
                stored.and_then(|stored| lease.entry.still_leased(lease.granted_at, stored))
            else {
                continue;
            };
            recorded.settled.insert(entry.delivery_id);
            if self.settle(lease, entry, attempt.as_ref()) == Some(true) {
                recorded.headless_lines.extend(
                    lease
                        .entry
                        .line()
                        .map(|(endpoint, line)| (endpoint, line.into())),
                );
            }
        }
        recorded
    }

    /// Says whether the delivery has left the queue. Those of a deleted endpoint are left to its purge.
    fn settle(&mut self, lease: &Lease, entry: Queued, attempt: Option<&Attempt>) -> Option<bool> {
        let (open, planned, now) = (
            self.lanes.get(lease.route.id)?,
            &mut self.planned,
            self.context.now,
        );
        let Some(attempt) = attempt else {
            planned.ledger.put(&mut open.lane, entry);
            return Some(false);
        };
        let step = next_step::after(attempt, lease, open);
        let is_real = !entry.test;
        // Somebody may have begun to follow since the attempt started.
        let app = &open.route.as_ref().unwrap_or(&lease.route).app;
        planned.ledger.log(app, row_of(attempt, lease));
        if is_real && attempt.report.reception.is_the_receivers() {
            planned.ledger.meter.of(lease.route.app.id).attempts += 1;
            let (took, succeeded) = (attempt.report.duration, step == NextStep::Delivered);
            planned.ledger.tally.count_attempt(
                lease.route.app.id,
                lease.route.id,
                attempt.started_at,
                took,
                succeeded,
            );
        }
        let has_left = planned
            .ledger
            .settle(&mut open.lane, entry, attempt.started_at, step);
        planned.ended_a_replay |= lease.trigger == Trigger::Replay;
        let is_current = lease.lane_epoch == open.lane.epoch;
        if is_real && !is_current && step == NextStep::Abandoned {
            open.lane.extend_outage(attempt.started_at);
        }
        if is_current && lease.trigger == Trigger::Probe && !open.lane.is_on() {
            open.lane.probed_at = Some(attempt.finished_at);
        }
        // It was in flight when its application was suspended.
        if open.is_suspended() {
            return Some(has_left);
        }

        let is_abandoned = matches!(step, NextStep::Abandoned | NextStep::GivenUp);
        let mut raised = Vec::from_iter((is_real && is_abandoned).then_some(AlertKind::Abandoned));
        if is_current {
            raised.extend(update_health(
                &mut open.lane,
                lease,
                attempt,
                now,
                &mut planned.healed,
            ));
            if is_real && matches!(step, NextStep::Abandoned | NextStep::AwaitTemplate) {
                raised.extend(open.lane.count_loss(now));
            }
        }
        planned.alerts.extend(
            raised
                .into_iter()
                .map(|kind| Alert::new(kind, &lease.route, &lease.entry, &open.lane)),
        );
        Some(has_left)
    }
}

fn row_of(
    Attempt {
        report, started_at, ..
    }: &Attempt,
    lease: &Lease,
) -> AttemptRow {
    let row = AttemptRow::new(
        &lease.entry,
        lease.trigger,
        *started_at,
        lease.route.destination.address(),
    );
    let mut row = row.with(report.transcript.clone());
    row.duration_ms = report.duration.as_millis() as i64;
    match &report.failure {
        Some(failure) => row.failed(failure.error, &failure.detail),
        None => row,
    }
}

fn update_health(
    lane: &mut Lane,
    lease: &Lease,
    attempt: &Attempt,
    now: Timestamp,
    healed: &mut Vec<(LaneKey, Timestamp)>,
) -> Vec<AlertKind> {
    let (reception, policy) = (attempt.report.reception, &lease.route.app.policy);
    let is_probe = lease.trigger == Trigger::Probe && !lane.is_on();
    if lease.entry.test && !is_probe {
        return Vec::new();
    }
    let is_new_failure = match reception {
        Reception::Throttled { until } => {
            lane.slow_down(lease.granted_at, until, attempt.finished_at)
        }
        _ => reception.is_the_receivers(),
    };
    match (reception, is_probe) {
        (Reception::Accepted, true) => {
            healed.push((lane.key(), lane.failing_since.unwrap_or_default()));
            lane.heal();
            lane.healed_at = Some(now);
            return vec![AlertKind::Recovered];
        }
        (Reception::Accepted, false) => {
            if let Some(since) = lane.outage_since(policy) {
                healed.push((lane.key(), since));
                lane.healed_at = Some(now);
            }
            return lane.count_success(lease.granted_at).into_iter().collect();
        }
        (Reception::NoBody { .. }, true) if !lease.entry.test => lane.forget_probe(),
        (Reception::OurFault { backs_off: true }, false) => lane.back_off(attempt.finished_at),
        (_, false) if is_new_failure => {
            let is_gone = reception == Reception::Rejected { is_gone: true };
            return lane
                .count_failure(policy, is_gone, attempt.started_at, now)
                .collect();
        }
        _ => {}
    }
    Vec::new()
}
