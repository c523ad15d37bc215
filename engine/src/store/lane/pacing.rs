//! When a lane may send, and how much: its holds, its rate limit and its probes.

use super::Lane;
use crate::pace::Pace;
use hookpost_model::{DeactivatedReason, Number, Policy, Timestamp};
use std::time::Duration;

/// A hold lasts at least this long, twice as long if the last one did not help, and so on.
const FIRST_HOLD: Duration = Duration::from_secs(1);
const LONGEST_HOLD: Duration = Duration::from_secs(60);

impl Lane {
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

    pub(super) fn hold_for(&mut self, wait: Duration, now: Timestamp) {
        self.held_until = self.held_until.max(Some(now + wait));
        self.successes_since_hold = Some(0);
    }

    /// Nothing is let go during a hold, so whatever was let go before its end is older than it.
    pub(super) fn predates_hold(&self, granted_at: Timestamp) -> bool {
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

    /// How many requests may start now, as far as the receiver's wishes go.
    pub fn allowance(&self, rate_limit: Option<Number>, now: Timestamp) -> usize {
        if !self.is_on() || self.is_forming_lines || self.held_until > Some(now) {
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
        let last = self.probed_at.or(self.last_off_at).filter(|_| {
            self.off_reason == Some(DeactivatedReason::Failures) && !self.is_forming_lines
        });
        Some(last? + policy.probe_gap(self.probes)?).max(self.held_until)
    }

    /// The probe had nothing that it could send, so the next one need not wait.
    pub fn forget_probe(&mut self) {
        self.probes = (self.probes - 1).max(0);
        self.probed_at = None;
    }

    /// When it can next be served or probed.
    pub fn ready_at(&self, policy: &Policy, rate_limit: Option<Number>) -> Option<Timestamp> {
        if !self.is_on() || self.is_forming_lines {
            return self.next_probe(policy);
        }
        let paced = rate_limit.map(|rate| Pace::of(rate).next_free(self.paced_until_micros));
        Some(self.next_due?).max(self.held_until).max(paced)
    }
}
