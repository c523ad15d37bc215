//! A lane is the part of an endpoint that changes as it is served. Its rules are pure functions.

use std::time::Duration;

use hookpost_model::{
    AlertKind, AppId, DeactivatedReason, EndpointId, FAILING_AT, Number, Policy, Timestamp, limits,
};

use crate::{
    db::{Batch, Conn},
    pace::Pace,
};

/// A hold lasts at least this long, twice as long if the last one did not help, and so on.
const FIRST_HOLD: Duration = Duration::from_secs(1);
const LONGEST_HOLD: Duration = Duration::from_secs(60);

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
    pub holds: i64,
    pub successes_since_hold: Option<i64>,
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
        self.start_afresh();
    }

    /// A hold outlasts this, so that probes wait for it.
    pub fn switch_off(&mut self, reason: DeactivatedReason, now: Timestamp) {
        if self.is_on() {
            self.last_off_at = Some(now);
        }
        self.off_reason = Some(reason);
        self.disown_requests();
    }

    /// Switches on after a probe's success. A receiver that asked for less is not flooded at once.
    pub fn heal(&mut self) {
        let successes_since_hold = self.successes_since_hold;
        self.switch_on();
        self.successes_since_hold = successes_since_hold;
    }

    /// Forgets how the receiver has behaved, as for a new URL.
    pub fn start_afresh(&mut self) {
        self.disown_requests();
        self.held_until = None;
        self.holds = 0;
        self.successes_since_hold = None;
        self.failures = 0;
        // While it is off, this tells healing how far back to recover.
        if self.is_on() {
            self.failing_since = None;
        }
    }

    fn disown_requests(&mut self) {
        self.epoch += 1;
        self.probes = 0;
        self.probed_at = None;
    }

    /// `granted_at` is when the request was let go.
    pub fn count_success(&mut self, granted_at: Timestamp) -> Option<AlertKind> {
        let was_failing = self.failures >= FAILING_AT;
        self.failures = 0;
        self.failing_since = None;
        self.holds = 0;
        if !self.predates_hold(granted_at) {
            let successes = self.successes_since_hold.map(|successes| successes + 1);
            self.successes_since_hold =
                successes.filter(|successes| successes < limits::IN_FLIGHT.end());
        }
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

    /// Heeds a 429, and says whether that began a hold. Those of requests that were already in
    /// flight belong to the same one.
    pub fn slow_down(
        &mut self,
        granted_at: Timestamp,
        retry_after: Option<Timestamp>,
        now: Timestamp,
    ) -> bool {
        let is_new = !self.predates_hold(granted_at);
        if is_new {
            let factor = 2u32.saturating_pow(self.holds as u32);
            self.hold_for(LONGEST_HOLD.min(FIRST_HOLD * factor), now);
            self.holds += 1;
        }
        self.held_until = self.held_until.max(retry_after);
        is_new
    }

    /// Holds it briefly, and holds nothing against it.
    pub fn back_off(&mut self, now: Timestamp) {
        self.hold_for(FIRST_HOLD, now);
    }

    fn hold_for(&mut self, wait: Duration, now: Timestamp) {
        self.held_until = self.held_until.max(Some(now + wait));
        self.successes_since_hold = Some(0);
    }

    /// Nothing is let go during a hold, so whatever was let go before its end is older than it.
    fn predates_hold(&self, granted_at: Timestamp) -> bool {
        self.held_until > Some(granted_at)
    }

    /// How many requests it may have at once: after a hold one, and twice as many after each round
    /// of successes.
    pub fn concurrency(&self, max_in_flight: usize) -> usize {
        match self.successes_since_hold {
            Some(successes) => max_in_flight.min(1 << (successes + 1).ilog2()),
            None => max_in_flight,
        }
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
        Some(last? + policy.probe_gap(self.probes)?).max(self.held_until)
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
            holds, successes_since_hold, paced_until_micros, probes, probed_at";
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
                lane.holds,
                lane.successes_since_hold,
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
