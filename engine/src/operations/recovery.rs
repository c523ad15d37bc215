//! Starting, watching and cancelling an endpoint's recovery, which runs as a stored task.

use hookpost_model::{
    Code, DEFAULT_RECOVERY_RATE, EndpointId, Inclusion, NewRecovery, Number, Problem, Recovery,
    RecoveryCount, Result, event_type, first_id_at, limits, text,
};

use super::{Can, Engine, can, deliveries::endpoint_is_off};
use crate::{
    db::Lock,
    store::{
        endpoints::StoredEndpoint,
        recovery::{self, RecoveryPlan, Search},
        tasks::{Plan, Task},
    },
};

/// What becomes of a running backfill or resend when another recovery starts.
#[derive(Clone, Copy, PartialEq)]
enum Unfinished {
    IsReplaced,
    GoesOnAfter,
}

impl Engine {
    /// Replaces any recovery that is running.
    pub async fn recover(
        &self,
        can: &Can<can::Manage>,
        id: EndpointId,
        new: NewRecovery,
    ) -> Result<RecoveryCount> {
        self.start_recovery(can, id, new, Unfinished::IsReplaced)
            .await
    }

    /// Recovers all that was lost, and then goes on with a backfill or resend that is running.
    pub async fn catch_up(&self, can: &Can<can::Manage>, id: EndpointId) -> Result<RecoveryCount> {
        self.start_recovery(can, id, NewRecovery::default(), Unfinished::GoesOnAfter)
            .await
    }

    async fn start_recovery(
        &self,
        can: &Can<can::Manage>,
        id: EndpointId,
        new: NewRecovery,
        unfinished: Unfinished,
    ) -> Result<RecoveryCount> {
        let app = can.app();
        let endpoint = StoredEndpoint::find(self.db.read(), app, id).await?;
        let plan = plan_of(&new)?;
        let (count, mut plan) = Search::new(&plan, &endpoint)
            .measure(self.db.read(), &self.offloader)
            .await?;
        if new.dry_run {
            return Ok(RecoveryCount { count });
        }
        let mut change = self.begin_change(Lock::Application(app)).await?;
        if !change.lane(app, id).await?.is_on() {
            return Err(endpoint_is_off());
        }
        if unfinished == Unfinished::GoesOnAfter {
            plan.then = recovery::unfinished(change.conn(), id)
                .await?
                .and_then(RecoveryPlan::beyond_the_lost);
        }
        let task = Task {
            total: Some(count),
            running: count > 0 || plan.then.is_some(),
            ..Task::of_endpoint(app, id, Plan::Recovery(plan))
        };
        task.save(change.conn()).await?;
        change
            .commit(can.caller(), "recovery.started", id, Some(app))
            .await?;
        self.task_is_ready.notify_one();
        Ok(RecoveryCount { count })
    }

    pub async fn recovery(&self, can: &Can<can::Read>, id: EndpointId) -> Result<Recovery> {
        self.endpoint(can, id).await?;
        let latest = recovery::latest(self.db.read(), id).await?;
        let none_yet = || Problem::new(Code::NotFound, "This endpoint has had no recovery yet.");
        latest.as_ref().map(recovery::progress).ok_or_else(none_yet)
    }

    pub async fn cancel_recovery(&self, can: &Can<can::Manage>, id: EndpointId) -> Result<()> {
        let app = can.app();
        let mut change = self.begin_change(Lock::Application(app)).await?;
        change.lane(app, id).await?;
        if let Some(task) = recovery::latest(change.conn(), id).await? {
            Task {
                running: false,
                ..task
            }
            .save(change.conn())
            .await?;
        }
        Ok(change
            .commit(can.caller(), "recovery.cancelled", id, Some(app))
            .await?)
    }
}

fn plan_of(new: &NewRecovery) -> Result<RecoveryPlan> {
    let Number(rate) = new.rate.unwrap_or(DEFAULT_RECOVERY_RATE);
    let rate = Number(text::within("rate", rate, limits::RATE)?);
    if new
        .since
        .zip(new.until)
        .is_some_and(|(since, until)| since > until)
    {
        return Err(Problem::invalid(
            "until",
            "The range ends before it starts. Swap the two times.",
        ));
    }
    let from_event = new.since.map_or(0, first_id_at);
    let before_event = new.until.map_or(i64::MAX, first_id_at);
    let mut plan = RecoveryPlan::asked(from_event, before_event, rate);
    plan.types = event_type::subscriptions(new.types.as_deref().unwrap_or_default())
        .map_err(|problem| problem.at("types"))?;
    if let Some(include) = &new.include {
        plan.include = Inclusion::ALL
            .iter()
            .copied()
            .filter(|inclusion| include.contains(inclusion))
            .collect();
    }
    if plan.include.is_empty() {
        return Err(Problem::invalid(
            "include",
            "Name at least one of abandoned, missed, delivered and unsent.",
        ));
    }
    let is_not_lost =
        |inclusion: &Inclusion| matches!(inclusion, Inclusion::Delivered | Inclusion::Unsent);
    if new.since.is_none() && plan.include.iter().any(is_not_lost) {
        return Err(Problem::invalid(
            "since",
            "Say from when on delivered or unsent events should be sent.",
        ));
    }
    Ok(plan)
}
