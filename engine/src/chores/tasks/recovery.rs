//! Recovery: replaying what an endpoint lost, oldest first and at a pace.

use hookpost_model::{DeliveryId, Number, Problem, Result};

use crate::{
    chores::Chores,
    db::Conn,
    dispatch::Edit,
    pace::Pace,
    store::{
        endpoints::StoredEndpoint,
        lane::LaneKey,
        queue,
        recovery::RecoveryPlan,
        tasks::{Plan, Task},
    },
};

/// The most that one step replays.
const STEP: i64 = 1000;
/// A paced recovery may keep this much of its rate's worth waiting.
const QUEUED_SECONDS: f64 = 0.1;

impl Chores {
    /// Does what needs no lock, and says whether a step would get anywhere.
    pub(super) async fn prepare_recovery(&self, task: &mut Task) -> Result<bool> {
        let (Some(lane), Plan::Recovery(plan)) = (task.lane(), &mut task.plan) else {
            return Ok(false);
        };
        if task.total.is_none() {
            task.total = Some(plan.measure(self.process.db.read(), lane.endpoint).await?);
            return Ok(true);
        }
        Ok(self.allowance(self.process.db.read(), lane, plan).await? > 0)
    }

    /// What its rate allows, but no more than keeps the lane's queue short: new events wait behind
    /// that queue.
    async fn allowance(
        &self,
        mut conn: Conn<'_>,
        key: LaneKey,
        plan: &RecoveryPlan,
    ) -> Result<i64> {
        let now = self.process.now();
        let paced = Pace::of(plan.rate).allowance(plan.paced_until_micros, now);
        if paced == 0 {
            return Ok(0);
        }
        let StoredEndpoint { row, lane } =
            StoredEndpoint::find(conn.again(), key.app, key.endpoint).await?;
        let short_queue = match row.rate_limit {
            _ if !lane.is_on() => 0,
            Some(Number(limit)) => limit.ceil() as i64,
            None if plan.follows_healing() => row.max_in_flight,
            None => row.max_in_flight.max((plan.rate.0 * QUEUED_SECONDS) as i64),
        };
        let due = queue::count_due(conn, key.endpoint, now, STEP).await?;
        Ok(paced.min(short_queue.min(STEP) - due).max(0))
    }

    pub(super) async fn recover_some(
        &self,
        edit: &mut Edit<'_>,
        task: &mut Task,
        mut plan: RecoveryPlan,
    ) -> Result<()> {
        let key = task.lane().ok_or_else(|| Problem::not_found("endpoint"))?;
        let now = self.process.now();
        let allowance = self.allowance(edit.conn(), key, &plan).await?;
        let select = plan.select(edit.conn().dialect(), key.endpoint, "id, event_id");
        let select = select.with("ORDER BY event_id LIMIT ?", allowance + 1);
        let mut next: Vec<(DeliveryId, i64)> = select.all(edit.conn()).await?;
        let resume_at = next.get(allowance as usize).map(|(_, event)| *event);
        next.truncate(allowance as usize);

        let deliveries = Vec::from_iter(next.into_iter().map(|(delivery, _)| delivery));
        let entries = queue::entries_for(edit.conn(), deliveries, now).await?;
        let replayed = entries.len() as i64;
        let mut lane = edit.lane(key.app, key.endpoint).await?;
        for entry in entries {
            edit.ledger.restart(&mut lane, entry, now);
        }
        edit.save_and_wake(lane);

        plan.from_event = resume_at.unwrap_or(plan.before_event);
        if replayed > 0 {
            plan.paced_until_micros =
                Pace::of(plan.rate).spend(plan.paced_until_micros, now, replayed);
        }
        task.plan = Plan::Recovery(plan);
        task.running = resume_at.is_some();
        task.done += replayed;
        // Deliveries that it covers may have been replayed by hand, or lost, since they were counted.
        let counted = task.total.filter(|_| task.running);
        task.total = counted.max(Some(task.done));
        Ok(())
    }
}
