//! What an operator watches. No label here grows with the number of endpoints.

use std::time::Duration;

use hookpost_model::{
    AttemptError, Code, DeactivatedReason, EgressFault, Problem, Result, Timestamp,
};
use metrics::{counter, histogram};

use crate::{Can, Engine, can, egress::Exchange};

/// The state of the whole store, and so the same from every process.
pub struct Gauges {
    pub backlog: i64,
    /// How long the longest-waiting delivery of an endpoint that is on has been due.
    pub oldest_due: Duration,
    pub endpoints_off: Vec<(DeactivatedReason, i64)>,
}

pub(crate) fn count_publishes(events: u64) {
    counter!("hookpost_events_published_total").increment(events);
}

pub(crate) fn count_attempt(exchange: &Exchange) {
    counter!("hookpost_attempts_total", "outcome" => exchange.error().map_or("success", AttemptError::as_str))
        .increment(1);
    histogram!("hookpost_attempt_duration_seconds").record(exchange.duration);
}

impl Engine {
    /// Whether the database answers, its secrets can be read and, unless delivery is switched off, the dispatcher is running.
    pub async fn check_ready(&self) -> Result<()> {
        let key_id: String = sql!("SELECT master_key_id FROM instance")
            .value(self.db.read())
            .await?;
        if self.vault.key(&key_id).is_none() {
            return Err(Problem::new(
                Code::Unavailable,
                "The master key has changed. Restart with the new one.",
            ));
        }
        if self.config.deliver && !self.dispatcher.is_running() {
            return Err(Problem::new(
                Code::Unavailable,
                "The dispatcher is not running. See the server's log.",
            ));
        }
        Ok(())
    }

    /// What keeps this process from sending to anybody, if anything does.
    pub fn egress_fault(&self) -> Option<EgressFault> {
        self.egress.fault()
    }

    pub async fn gauges(&self, _: &Can<can::Monitor>) -> Result<Gauges> {
        let backlog = sql!("SELECT count(*) FROM deliveries WHERE due_at IS NOT NULL");
        let oldest = "SELECT min((SELECT min(due_at) FROM deliveries d WHERE d.endpoint_id = l.endpoint_id AND due_at IS NOT NULL))
            FROM lanes l WHERE off_reason IS NULL AND next_due <= $1";
        let oldest: Option<Timestamp> = sql!(oldest, self.now()).value(self.db.read()).await?;
        let off = sql!(
            "SELECT off_reason, count(*) FROM lanes WHERE off_reason IS NOT NULL GROUP BY off_reason"
        );
        Ok(Gauges {
            backlog: backlog.value(self.db.read()).await?,
            oldest_due: oldest.map_or(Duration::ZERO, |due_at| self.now().since(due_at)),
            endpoints_off: off.all(self.db.read()).await?,
        })
    }
}
