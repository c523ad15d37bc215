//! A lane is the part of an endpoint that changes as it is served. Its rules are pure functions.

use hookpost_model::{
    AlertKind, AppId, DeactivatedReason, EndpointId, FAILING_AT, Number, Policy, Timestamp,
};

use crate::{
    db::{Batch, Conn},
    pace::Pace,
};

/// A row of `lanes`, where the columns are explained.
#[derive(Debug, Clone, PartialEq, sqlx::FromRow)]
pub(crate) struct Lane {
    pub endpoint_id: EndpointId,
    pub application_id: AppId,
    pub off_reason: Option<DeactivatedReason>,
    pub last_off_at: Option<Timestamp>,
    pub failures: i64,
    pub failing_since: Option<Timestamp>,
    pub epoch: i64,
    pub next_due: Option<Timestamp>,
    pub wake_at: Option<Timestamp>,
    pub held_until: Option<Timestamp>,
    pub paced_until_micros: i64,
    pub probes: i64,
    pub probed_at: Option<Timestamp>,
}

impl Lane {
    pub fn is_on(&self) -> bool {
        self.off_reason.is_none()
    }

    pub fn switch_on(&mut self) {
        self.off_reason = None;
        self.clear_failures();
        self.start_afresh();
    }

    pub fn switch_off(&mut self, reason: DeactivatedReason, now: Timestamp) {
        if self.is_on() {
            self.last_off_at = Some(now);
        }
        self.off_reason = Some(reason);
        self.start_afresh();
    }

    /// Disowns the requests in flight, and forgets what the receiver asked for.
    pub fn start_afresh(&mut self) {
        self.epoch += 1;
        (self.held_until, self.probes, self.probed_at) = (None, 0, None);
    }

    fn clear_failures(&mut self) {
        (self.failures, self.failing_since) = (0, None);
    }

    pub fn count_success(&mut self) -> Option<AlertKind> {
        let was_failing = self.failures >= FAILING_AT;
        self.clear_failures();
        was_failing.then_some(AlertKind::Recovered)
    }

    pub fn count_failure(
        &mut self,
        policy: &Policy,
        code: Option<u16>,
        started_at: Timestamp,
        now: Timestamp,
    ) -> impl Iterator<Item = AlertKind> + use<> {
        self.failures += 1;
        self.failing_since = earliest(self.failing_since, Some(started_at));
        if policy.deactivate_on_gone && code == Some(410) {
            self.switch_off(DeactivatedReason::Gone, now);
        } else if (1..=self.failures).contains(&policy.deactivate_after.into()) {
            self.switch_off(DeactivatedReason::Failures, now);
        }
        let failing = (self.failures == FAILING_AT).then_some(AlertKind::Failing);
        failing
            .into_iter()
            .chain((!self.is_on()).then_some(AlertKind::Deactivated))
    }

    /// Notes that one of its deliveries is due then.
    pub fn owe(&mut self, due_at: Option<Timestamp>) {
        self.next_due = earliest(self.next_due, due_at);
    }

    pub fn hold_until(&mut self, time: Option<Timestamp>) {
        self.held_until = self.held_until.max(time);
    }

    pub fn has_due(&self, now: Timestamp) -> bool {
        self.next_due.is_some_and(|due_at| due_at <= now)
    }

    /// How many requests may start now, as far as the receiver's wishes go.
    pub fn allowance(&self, rate_limit: Option<Number>, now: Timestamp) -> usize {
        if !self.is_on() || self.held_until > Some(now) {
            return 0;
        }
        rate_limit.map_or(usize::MAX, |rate| {
            Pace::of(rate).allowance(self.paced_until_micros, now) as usize
        })
    }

    pub fn count_request(&mut self, rate_limit: Option<Number>, now: Timestamp) {
        if let Some(rate) = rate_limit {
            self.paced_until_micros = Pace::of(rate).spend(self.paced_until_micros, now, 1);
        }
    }

    pub fn next_probe(&self, policy: &Policy) -> Option<Timestamp> {
        let last = self
            .probed_at
            .or(self.last_off_at)
            .filter(|_| self.off_reason == Some(DeactivatedReason::Failures));
        Some(last? + policy.probe_gap(self.probes)?)
    }

    /// Sets `wake_at`. A lane that is ready keeps its place in the line, unless it was just served.
    pub fn line_up(
        &mut self,
        policy: &Policy,
        rate_limit: Option<Number>,
        was_served: bool,
        now: Timestamp,
    ) {
        let ready_at = if self.is_on() {
            let paced = rate_limit.map(|rate| Pace::of(rate).next_free(self.paced_until_micros));
            self.next_due
                .and(self.next_due.max(self.held_until).max(paced))
        } else {
            self.next_probe(policy)
        };
        let place = self
            .wake_at
            .filter(|place| !was_served && *place <= now)
            .unwrap_or(now);
        self.wake_at = ready_at.map(|ready_at| if ready_at > now { ready_at } else { place });
    }

    pub async fn save<'a>(
        conn: Conn<'_>,
        lanes: impl IntoIterator<Item = &'a Self>,
    ) -> sqlx::Result<()> {
        const COLUMNS: &str = "off_reason, last_off_at, failures, failing_since, epoch, next_due, wake_at, held_until, \
            paced_until_micros, probes, probed_at";
        let row = |lane: &Self| {
            row![
                lane.endpoint_id,
                lane.off_reason,
                lane.last_off_at,
                lane.failures,
                lane.failing_since,
                lane.epoch,
                lane.next_due,
                lane.wake_at,
                lane.held_until,
                lane.paced_until_micros,
                lane.probes,
                lane.probed_at
            ]
        };
        let values = COLUMNS.replace(", ", ", batch.");
        let update = format!(
            "UPDATE lanes SET ({COLUMNS}) = (batch.{values}) FROM batch WHERE endpoint_id = batch.id"
        );
        let batch = Batch::of(&format!("id, {COLUMNS}"), lanes.into_iter().map(row));
        batch.run(&update, conn).await.map(drop)
    }
}

fn earliest(one: Option<Timestamp>, other: Option<Timestamp>) -> Option<Timestamp> {
    one.into_iter().chain(other).min()
}
