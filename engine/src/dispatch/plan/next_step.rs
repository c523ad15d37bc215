//! What follows an attempt.

use std::time::Duration;

use hookpost_model::{AttemptError, DeliveryStatus, Trigger};

use super::lanes::OpenLane;
use crate::{
    dispatch::{
        destination::Reception,
        lease::{Attempt, Lease},
    },
    store::ledger::NextStep,
};

/// How long to wait after a fault of our own, such as running out of file descriptors.
const AFTER_INTERRUPTION: Duration = Duration::from_secs(5);

pub(super) fn after(attempt: &Attempt, lease: &Lease, open: &OpenLane) -> NextStep {
    let (entry, now) = (&lease.entry, attempt.finished_at);
    let is_pending = entry.status() == DeliveryStatus::Pending;
    match attempt.report.reception {
        Reception::Accepted => NextStep::Delivered,
        Reception::NoBody {
            is_the_templates_fault: true,
        } if is_pending && open.lane.ordered && !entry.test => {
            // A change of the template releases only what waits by then.
            match open.route.as_ref().map(|route| route.template_id())
                == Some(lease.route.template_id())
            {
                true => NextStep::AwaitTemplate,
                false => NextStep::RepeatAt(now),
            }
        }
        Reception::NoBody { .. } if is_pending && is_erased(attempt) => NextStep::GivenUp,
        Reception::NoBody { .. } if is_pending => NextStep::Abandoned,
        _ if lease.trigger == Trigger::Probe && !entry.test => NextStep::Unchanged,
        Reception::OurFault { .. } if !entry.test => NextStep::RepeatAt(now + AFTER_INTERRUPTION),
        _ if entry.status() == DeliveryStatus::Delivered => NextStep::Unchanged,
        _ => match entry
            .planned_retry()
            .map_or_else(|| by_the_schedule(attempt, lease), NextStep::ResumeAt)
        {
            // Healing has passed it over, since it was still pending.
            NextStep::Abandoned if !entry.test && outlasted_an_outage(lease, open) => {
                NextStep::RepeatAt(now)
            }
            NextStep::RetryAt(_) if missed_a_fresh_start(lease, open) => NextStep::RetryAt(now),
            NextStep::ResumeAt(_) if missed_a_fresh_start(lease, open) => NextStep::ResumeAt(now),
            step => step,
        },
    }
}

fn is_erased(attempt: &Attempt) -> bool {
    let failure = attempt.report.failure.as_ref();
    failure.is_some_and(|failure| failure.error == AttemptError::Erased)
}

fn outlasted_an_outage(lease: &Lease, open: &OpenLane) -> bool {
    lease.lane_epoch != open.lane.epoch && open.lane.healed_at >= Some(lease.granted_at)
}

/// Switching on, or a new URL, made all that waited due while this was in flight.
fn missed_a_fresh_start(lease: &Lease, open: &OpenLane) -> bool {
    lease.lane_epoch != open.lane.epoch && open.lane.is_on()
}

fn by_the_schedule(attempt: &Attempt, lease: &Lease) -> NextStep {
    let policy = &lease.route.app.policy;
    let not_before = match attempt.report.reception {
        Reception::Rejected { .. } if !policy.retry_client_errors => return NextStep::Abandoned,
        Reception::Retry { not_before: time } | Reception::Throttled { until: time } => time,
        _ => None,
    };
    match policy.retry_waits.get(lease.entry.retries_used()) {
        Some(wait) if !lease.entry.test => {
            let scheduled = attempt.finished_at
                + wait
                    .as_duration()
                    .mul_f64(1.0 + policy.jitter.0 * attempt.chance);
            NextStep::RetryAt(scheduled.max(not_before.unwrap_or_default()))
        }
        _ => NextStep::Abandoned,
    }
}
