//! Recording outcomes: the attempt, the delivery, the lane, the statistics and the alerts, together.

use std::collections::HashSet;

use hookpost_model::{AlertKind, AttemptError, DeliveryId, DeliveryStatus, Timestamp, Trigger};

use super::{
    job::Outcome,
    round::Round,
    verdict::{self, Verdict},
};
use crate::{
    alerts::Alert,
    db::{Batch, json},
    deliveries, recovery,
    stats::Tally,
};

/// Changes a delivery only while the attempt still holds its lease. A probe's delivery may have been replayed
/// meanwhile, so whether it stays due goes by its status now.
const SETTLE: &str = "UPDATE deliveries SET
        status = COALESCE(batch.new_status, status), step = COALESCE(batch.new_step, step),
        due_at = CASE WHEN status = 'pending' OR NOT batch.if_pending THEN batch.new_due_at END,
        resume_at = CASE WHEN batch.is_repeated THEN resume_at END,
        next_trigger = COALESCE(batch.new_trigger, next_trigger), leased_at = NULL, attempts = batch.attempt,
        response_code = batch.code, error = batch.new_error, last_attempt_at = batch.started_at
    FROM batch WHERE id = batch.delivery_id AND leased_at = batch.granted_at AND attempts = batch.attempt - 1";

/// The attempts that [`SETTLE`] has just accepted. Whoever takes over a lease records its attempt as interrupted.
const ACCEPTED: &str = "SELECT d.id, d.attempts FROM batch CROSS JOIN deliveries d
    WHERE d.id = batch.id AND d.attempts = batch.attempt
    AND NOT EXISTS (SELECT 1 FROM attempts a WHERE a.delivery_id = d.id AND a.number = d.attempts)";

#[derive(Default)]
pub(super) struct Settled {
    pub alerts: Vec<Alert>,
    pub tally: Tally,
}

impl Round<'_> {
    pub(super) async fn settle(&mut self, outcomes: &[Outcome]) -> sqlx::Result<Settled> {
        let mut changes = Batch::new(
            "delivery_id, granted_at, attempt, new_status, new_step, new_due_at, if_pending, is_repeated, new_trigger, code, \
            new_error, started_at",
        );
        let mut judged = Vec::with_capacity(outcomes.len());
        for outcome in outcomes
            .iter()
            .filter(|outcome| self.lanes.contains_key(&outcome.job.route.id))
        {
            let Outcome { job, exchange, .. } = outcome;
            let lease = &job.lease;
            let verdict = verdict::decide(
                &job.route.app.policy,
                lease,
                exchange,
                outcome.finished_at,
                rand::random(),
            );
            let (status, step, due_at) = match verdict {
                Verdict::Delivered => (Some(DeliveryStatus::Delivered), None, None),
                Verdict::Abandoned => (Some(DeliveryStatus::Abandoned), None, None),
                Verdict::RetryAt(time) => (None, Some(lease.step + 1), Some(time)),
                Verdict::RepeatAt(time) | Verdict::ResumeAt(time) => (None, None, Some(time)),
                Verdict::Unchanged => (None, None, Some(lease.due_at)),
            };
            changes.push(row![
                lease.delivery,
                lease.granted_at,
                lease.attempt,
                status,
                step,
                due_at,
                verdict == Verdict::Unchanged,
                matches!(verdict, Verdict::RepeatAt(_)),
                matches!(verdict, Verdict::RetryAt(_) | Verdict::ResumeAt(_))
                    .then_some(Trigger::Schedule),
                exchange.code().map(i64::from),
                exchange.error(),
                outcome.started_at
            ]);
            judged.push((outcome, verdict, due_at));
        }
        // Nearly always every lease still holds, and reading rows back costs more than changing them.
        if changes.run(SETTLE, self.tx.conn()).await? < judged.len() as i64 {
            let leases = judged.iter().map(|(outcome, ..)| &outcome.job.lease);
            let attempts = Batch::of(
                "id, attempt",
                leases.map(|lease| row![lease.delivery, lease.attempt]),
            );
            let accepted: HashSet<(DeliveryId, i64)> = attempts
                .all(ACCEPTED, self.tx.conn())
                .await?
                .into_iter()
                .collect();
            judged.retain(|(Outcome { job, .. }, ..)| {
                accepted.contains(&(job.lease.delivery, job.lease.attempt))
            });
        }

        let mut settled = Settled::default();
        for (outcome, verdict, due_at) in judged {
            self.add_attempt(outcome);
            self.apply_to_lane(outcome, verdict, due_at, &mut settled)
                .await?;
        }
        Ok(settled)
    }

    fn add_attempt(
        &mut self,
        Outcome {
            job,
            stamp,
            exchange,
            started_at,
            ..
        }: &Outcome,
    ) {
        let response = exchange.response.as_ref();
        self.rows.attempts.push(row![
            job.lease.delivery,
            job.lease.attempt,
            job.lease.trigger,
            *started_at,
            exchange.duration.as_millis() as i64,
            job.route.url.as_str(),
            stamp.as_ref().map(json),
            exchange.code().map(i64::from),
            exchange.error(),
            exchange.failure.as_ref().map(|failure| &failure.detail),
            response.map(|response| json(&response.headers)),
            response.map(|response| response.body.clone())
        ]);
    }

    async fn apply_to_lane(
        &mut self,
        outcome: &Outcome,
        verdict: Verdict,
        due_at: Option<Timestamp>,
        settled: &mut Settled,
    ) -> sqlx::Result<()> {
        let Outcome {
            job,
            exchange,
            started_at,
            finished_at,
            ..
        } = outcome;
        let Some(held) = self.lanes.get_mut(&job.route.id) else {
            return Ok(());
        };
        let (lane, lease) = (&mut held.lane, &job.lease);
        let (is_current, succeeded) = (
            lease.lane_epoch == lane.epoch,
            verdict == Verdict::Delivered,
        );
        let counts = !lease.test && exchange.error() != Some(AttemptError::Interrupted);
        lane.owe(due_at);
        if counts {
            settled.tally.count(
                lane.application_id,
                lane.endpoint_id,
                *started_at,
                exchange.duration,
                succeeded,
            );
        }

        let mut raised = Vec::from_iter(
            (counts && verdict == Verdict::Abandoned).then_some(AlertKind::Abandoned),
        );
        let is_probe = lease.trigger == Trigger::Probe && !lane.is_on();
        let mut is_new_failure = true;
        if is_current && (counts || is_probe) && exchange.code() == Some(429) {
            let retry_after = verdict::retry_after(exchange, *finished_at);
            is_new_failure = lane.slow_down(lease.granted_at, retry_after, *finished_at);
        }
        if is_current && is_probe {
            lane.probed_at = Some(*finished_at);
            if succeeded {
                let failing_since = lane.failing_since.unwrap_or_default();
                lane.heal();
                deliveries::make_waiting_due(self.tx.conn(), lane, self.now).await?;
                recovery::begin_after_healing(
                    &self.engine.db,
                    self.tx.conn(),
                    lane.endpoint_id,
                    failing_since,
                )
                .await?;
                raised.push(AlertKind::Recovered);
                self.has_chores = true;
            }
        } else if is_current && counts && succeeded {
            raised.extend(lane.count_success(lease.granted_at));
        } else if is_current && counts && is_new_failure {
            raised.extend(lane.count_failure(
                &job.route.app.policy,
                exchange.code(),
                *started_at,
                self.now,
            ));
        } else if is_current && !counts && !lease.test && exchange.code() == Some(407) {
            lane.back_off(*finished_at);
        }
        // A recovery may be waiting for room in this lane.
        self.has_chores |= lease.trigger == Trigger::Replay;
        let alert = |kind| Alert::new(kind, &held.route, lane, job.event.id, lease.delivery);
        settled.alerts.extend(raised.into_iter().map(alert));
        Ok(())
    }
}
