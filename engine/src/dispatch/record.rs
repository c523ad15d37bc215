//! Recording outcomes: the attempt, the delivery, the lane, the counts and the alerts, together.

use crate::store::lines::AWAITS_TEMPLATE;
use hookpost_model::{AlertKind, AttemptError, DeliveryStatus, Timestamp, Trigger};

use super::{
    alerts::Alert,
    lanes::Lanes,
    send::Outcome,
    verdict::{self, Verdict},
};
use crate::{
    db::json,
    store::{
        attempts::AttemptRow,
        lane::{Lane, LaneKey},
        ledger::Ledger,
        queue::{Queued, Taken},
    },
};

#[derive(Default)]
pub(super) struct Recorded {
    pub alerts: Vec<Alert>,
    /// The lanes whose outage has ended, and since when each had been failing.
    pub healed: Vec<(LaneKey, Timestamp)>,
    /// Whether a replay has ended, so that a recovery may have room for more.
    pub ended_a_replay: bool,
}

/// An outcome whose lease has lapsed is dropped: whoever took it over has recorded it as interrupted.
pub(super) fn record(
    outcomes: &[Outcome],
    taken: &Taken,
    lanes: &mut Lanes,
    ledger: &mut Ledger,
    now: Timestamp,
) -> Recorded {
    let mut recorded = Recorded::default();
    for outcome in outcomes {
        let lease = &outcome.lease;
        let Some(status) = taken.status_under(lease.token()) else {
            continue;
        };
        if !outcome.is_attempt {
            lanes
                .get(lease.route.id)
                .into_iter()
                .for_each(|open| open.note_due(lease.entry.due_at));
            ledger.requeue(Queued {
                status,
                ..lease.entry.clone()
            });
            continue;
        }
        let verdict = verdict::decide(
            lease,
            &outcome.exchange,
            lanes.get(lease.route.id).map(|open| &*open),
            outcome.finished_at,
            rand::random(),
        );
        ledger.attempts.push(attempt_of(outcome));
        let due_at = settle_delivery(outcome, status, verdict, ledger);
        if counts(outcome) {
            let succeeded = verdict == Verdict::Delivered;
            let took = outcome.exchange.duration;
            ledger.tally.count_attempt(
                outcome.app(),
                lease.route.id,
                outcome.started_at,
                took,
                succeeded,
            );
        }
        recorded.ended_a_replay |= lease.trigger == Trigger::Replay;

        let Some(open) = lanes.get(lease.route.id) else {
            continue;
        };
        open.had_outcome = true;
        match due_at {
            Some(AWAITS_TEMPLATE) => {}
            Some(due_at) => open.note_due(due_at),
            None => ledger.touch_line(&mut open.lane, &lease.entry, now),
        }
        let mut raised = Vec::new();
        if !lease.entry.test && verdict == Verdict::Abandoned {
            raised.push(AlertKind::Abandoned);
        }
        if lease.lane_epoch == open.lane.epoch {
            raised.extend(settle_lane(
                &mut open.lane,
                outcome,
                now,
                &mut recorded.healed,
            ));
            if !lease.entry.test && matches!(verdict, Verdict::Abandoned | Verdict::AwaitsTemplate)
            {
                raised.extend(open.lane.count_loss(now));
            }
        }
        let alert = |kind| Alert::new(kind, &lease.route, &lease.entry, &open.lane);
        recorded.alerts.extend(raised.into_iter().map(alert));
    }
    recorded
}

/// Whether it says anything about the receiver.
fn counts(outcome: &Outcome) -> bool {
    !outcome.lease.entry.test
        && outcome
            .exchange
            .error()
            .is_none_or(AttemptError::is_the_receivers)
}

fn attempt_of(outcome: &Outcome) -> AttemptRow {
    let Outcome {
        lease, exchange, ..
    } = outcome;
    let response = exchange.response.as_ref();
    AttemptRow {
        delivery_id: lease.entry.delivery_id,
        number: lease.attempt(),
        triggered_by: lease.trigger,
        started_at: outcome.started_at,
        duration_ms: exchange.duration.as_millis() as i64,
        url: lease.route.url.to_string(),
        stamp: outcome.stamp.as_ref().map(json),
        response_code: exchange.code().map(i64::from),
        error: exchange.error(),
        error_detail: exchange
            .failure
            .as_ref()
            .map(|failure| failure.detail.clone()),
        response_headers: response.map(|response| json(&response.headers)),
        response_body: response.map(|response| response.body.to_vec()),
    }
}

/// Returns when it is due again, if it is. `status` is the one that it has now.
fn settle_delivery(
    outcome: &Outcome,
    status: DeliveryStatus,
    verdict: Verdict,
    ledger: &mut Ledger,
) -> Option<Timestamp> {
    let lease = &outcome.lease;
    let mut entry = Queued {
        status,
        attempts: lease.attempt(),
        tried_at: Some(outcome.started_at),
        resume_at: None,
        ..lease.entry.clone()
    };
    let final_status = match verdict {
        Verdict::Delivered => Some(DeliveryStatus::Delivered),
        Verdict::Abandoned => Some(DeliveryStatus::Abandoned),
        Verdict::Unchanged => Some(status).filter(|status| *status != DeliveryStatus::Pending),
        Verdict::RetryAt(time) => {
            entry.due_at = time;
            entry.step += 1;
            entry.next_trigger = Trigger::Schedule;
            None
        }
        Verdict::ResumeAt(time) => {
            entry.due_at = time;
            entry.next_trigger = Trigger::Schedule;
            None
        }
        Verdict::AwaitsTemplate => {
            entry.due_at = AWAITS_TEMPLATE;
            entry.next_trigger = Trigger::Schedule;
            None
        }
        Verdict::RepeatAt(time) => {
            entry.due_at = time;
            entry.resume_at = lease.entry.resume_at;
            None
        }
    };
    if let Some(status) = final_status {
        ledger.set_status(outcome.app(), &mut entry, status);
        return None;
    }
    let due_at = entry.due_at;
    ledger.requeue(entry);
    Some(due_at)
}

fn settle_lane(
    lane: &mut Lane,
    outcome: &Outcome,
    now: Timestamp,
    healed: &mut Vec<(LaneKey, Timestamp)>,
) -> Vec<AlertKind> {
    let Outcome {
        lease,
        exchange,
        finished_at,
        ..
    } = outcome;
    let succeeded = exchange.error().is_none();
    let is_probe = lease.trigger == Trigger::Probe && !lane.is_on();
    if !counts(outcome) && !is_probe {
        if !lease.entry.test && exchange.code() == Some(407) {
            lane.back_off(*finished_at);
        }
        return Vec::new();
    }
    if !lease.entry.test
        && exchange
            .error()
            .is_some_and(AttemptError::is_lack_of_a_body)
    {
        lane.forget_probe();
        return Vec::new();
    }
    let mut is_new_failure = true;
    if exchange.code() == Some(429) {
        let retry_after = verdict::retry_after(exchange, *finished_at);
        is_new_failure = lane.slow_down(lease.granted_at, retry_after, *finished_at);
    }
    if is_probe {
        lane.probed_at = Some(*finished_at);
    }
    match (is_probe, succeeded) {
        (true, true) => {
            healed.push((lane.key(), lane.failing_since.unwrap_or_default()));
            lane.heal();
            vec![AlertKind::Recovered]
        }
        (false, true) => {
            healed.extend(
                lane.outage_since(&lease.route.app.policy)
                    .map(|since| (lane.key(), since)),
            );
            lane.count_success(lease.granted_at).into_iter().collect()
        }
        (false, false) if is_new_failure => {
            let policy = &lease.route.app.policy;
            lane.count_failure(policy, exchange.code(), outcome.started_at, now)
                .collect()
        }
        _ => Vec::new(),
    }
}
