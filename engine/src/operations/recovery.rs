//! Asking for, watching and cancelling an endpoint's recoveries, which run as a stored task.

use crate::operations::limits::refuse_while_suspended;
use hookpost_model::{
    CatchUp, Code, DEFAULT_RECOVERY_RATE, EndpointId, Inclusion, NewRecovery, Number, Problem,
    Recovery, RecoveryCount, Result, event_type, first_id_at, limits, text,
};
use serde_json::json;

use super::{Can, can, deliveries::endpoint_is_off};
use crate::{
    db::Lock,
    operations::{Readable, nouns::Recoveries},
    store::{
        endpoints::StoredEndpoint,
        events,
        lane::LaneKey,
        mails, queue,
        recovery::{self, RecoveryPlan, RecoveryQueue, Search},
    },
};

impl Recoveries<'_> {
    /// It runs after those that were asked for before.
    pub async fn start(
        self,
        can: &Can<can::Manage>,
        id: EndpointId,
        new: NewRecovery,
    ) -> Result<RecoveryCount> {
        let app = can.app();
        let endpoint = StoredEndpoint::find(self.db.read(), app, id).await?;
        let mut plan = narrowed(self.plan_of_all_lost().await?, &new)?;
        plan.hides_internal = can.caller().is_a_customer();
        if plan.includes(Inclusion::Unsent) {
            can.caller().require_payloads()?;
        }
        let plan = Search::new(&plan, &endpoint)
            .measure(self.db.read(), &self.offloader)
            .await?;
        let count = plan.left.unwrap_or(0);
        if new.dry_run {
            return Ok(RecoveryCount { count });
        }

        let mut change = self.begin_change(Lock::Application(app)).await?;
        refuse_while_suspended(change.conn(), app).await?;
        let lane = change.lane(app, id).await?;
        if !lane.is_on() {
            return Err(endpoint_is_off());
        }
        let mut recoveries = RecoveryQueue::of(change.conn(), lane.key()).await?;
        if recoveries.len() >= limits::RECOVERIES {
            let detail =
                "Too many recoveries of this endpoint are waiting. Let them end, or cancel them.";
            return Err(Problem::new(Code::RateLimited, detail));
        }
        recoveries.push(plan);
        recoveries.into_task().save(change.conn()).await?;
        change.note("count", count);
        change
            .commit(can.caller(), "recovery.started", id, Some(app))
            .await?;
        self.task_is_ready.notify_one();
        Ok(RecoveryCount { count })
    }

    /// Switches the endpoint on, makes what waits due, and recovers what was lost. It counts both.
    pub async fn catch_up(
        self,
        can: &Can<can::Manage>,
        id: EndpointId,
        asked: CatchUp,
    ) -> Result<RecoveryCount> {
        let app = can.app();
        let endpoint = StoredEndpoint::find(self.db.read(), app, id).await?;
        let all_lost = self.plan_of_all_lost().await?;
        let mut snapshot = self.db.snapshot().await?;
        let mut plan = Search::new(&all_lost, &endpoint)
            .measure(snapshot.conn(), &self.offloader)
            .await?;
        let mut waiting = queue::count_pending(snapshot.conn(), id, plan.before_event).await?;
        snapshot.commit().await?;
        let mut lost = plan.left.unwrap_or(0);
        if asked.dry_run {
            return Ok(RecoveryCount {
                count: lost + waiting,
            });
        }

        let mut change = self.begin_change(Lock::Application(app)).await?;
        refuse_while_suspended(change.conn(), app).await?;
        let mut lane = change.lane(app, id).await?;
        // It may have missed a few more since the count, even if somebody has switched it on meanwhile.
        let counted_until = plan.before_event;
        plan.before_event = events::after_newest(change.conn())
            .await?
            .max(counted_until);
        let (missed, queued) =
            recovery::count_undelivered_from(change.conn(), id, counted_until).await?;
        lost += missed;
        plan.left = Some(lost);
        if !lane.is_on() {
            waiting += queued;
            lane.switch_on();
            change.compare(&json!({ "active": false }), &json!({ "active": true }));
            mails::drop_held(change.conn(), id, self.now()).await?;
        }
        change.make_due(&mut lane).await?;
        let mut recoveries = RecoveryQueue::of(change.conn(), lane.key()).await?;
        recoveries.catch_up(plan);
        recoveries.into_task().save(change.conn()).await?;
        let count = lost + waiting;
        change.note("count", count);
        change
            .commit(can.caller(), "webhook.caught_up", id, Some(app))
            .await?;
        self.task_is_ready.notify_one();
        Ok(RecoveryCount { count })
    }

    /// It reaches no event that is published from now on.
    async fn plan_of_all_lost(self) -> sqlx::Result<RecoveryPlan> {
        Ok(RecoveryPlan::of_all_lost(
            events::after_newest(self.db.read()).await?,
            self.now(),
        ))
    }

    pub async fn progress(self, can: &Readable, id: EndpointId) -> Result<Recovery> {
        let app = self.endpoints().get(can, id).await?.application_id;
        let progress = recovery::progress(self.db.read(), LaneKey { app, endpoint: id }).await?;
        progress
            .ok_or_else(|| Problem::new(Code::NotFound, "This endpoint has had no recovery yet."))
    }

    /// Cancels the one that runs, and all that wait.
    pub async fn cancel(self, can: &Can<can::Manage>, id: EndpointId) -> Result<()> {
        let app = can.app();
        let mut change = self.begin_change(Lock::Application(app)).await?;
        let lane = change.lane(app, id).await?;
        let recoveries = RecoveryQueue::of(change.conn(), lane.key()).await?;
        if recoveries.len() == 0 {
            return Ok(());
        }
        recoveries.cancel(change.conn()).await?;
        change
            .commit(can.caller(), "recovery.cancelled", id, Some(app))
            .await
    }
}

/// The plan, as it was asked for.
fn narrowed(mut plan: RecoveryPlan, new: &NewRecovery) -> Result<RecoveryPlan> {
    let Number(rate) = new.rate.unwrap_or(DEFAULT_RECOVERY_RATE);
    plan.rate = Number(text::within("rate", rate, limits::RATE)?);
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
    plan.from_event = new.since.map_or(0, first_id_at);
    plan.before_event = plan
        .before_event
        .min(new.until.map_or(i64::MAX, first_id_at));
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
            "Name at least one of abandoned, missed, given_up, delivered and unsent.",
        ));
    }
    if new.since.is_none()
        && (plan.includes(Inclusion::Delivered) || plan.includes(Inclusion::Unsent))
    {
        return Err(Problem::invalid(
            "since",
            "Say from when on delivered or unsent events should be sent.",
        ));
    }
    Ok(plan)
}
