//! An endpoint's recoveries. They run one after another, as one stored task.

mod healing;
mod search;

use hookpost_model::{EndpointId, Recovery, Timestamp};
pub(crate) use search::{FilterResults, Search};

use super::{
    lane::LaneKey,
    tasks::{Plan, Task},
};
pub(crate) use super::{recovery_plan::RecoveryPlan, tasks::Recoveries};
use crate::db::Conn;

impl Recoveries {
    /// Puts them into their task, whose sums then follow.
    pub fn put_into(self, task: &mut Task) {
        let left: i64 = self.plans.iter().filter_map(|plan| plan.left).sum();
        task.total = Some(task.done + left);
        task.running = !self.plans.is_empty();
        task.plan = Plan::Recovery(self);
    }
}

/// The recoveries that are running or waiting, while somebody changes them.
pub(crate) struct RecoveryQueue {
    task: Task,
    recoveries: Recoveries,
}

impl RecoveryQueue {
    /// If none is running, the sums start again.
    pub async fn of(conn: Conn<'_>, lane: LaneKey) -> sqlx::Result<Self> {
        let task = stored(conn, lane).await?.filter(|task| task.running);
        let recoveries = match task.as_ref().map(|task| &task.plan) {
            Some(Plan::Recovery(recoveries)) => recoveries.clone(),
            _ => Recoveries::default(),
        };
        let new = || {
            Task::of_endpoint(
                lane.app,
                lane.endpoint,
                Plan::Recovery(Recoveries::default()),
            )
        };
        Ok(Self {
            task: task.unwrap_or_else(new),
            recoveries,
        })
    }

    pub fn len(&self) -> usize {
        self.recoveries.plans.len()
    }

    /// From which millisecond on they may send what was lost.
    pub fn lost_since(&self) -> Option<i64> {
        let of_lost = self
            .recoveries
            .plans
            .iter()
            .filter(|plan| plan.includes_lost());
        of_lost
            .map(|plan| plan.tried_since_millis.unwrap_or(0))
            .min()
    }

    /// It runs after the others.
    pub fn push(&mut self, plan: RecoveryPlan) {
        if plan.left != Some(0) {
            self.recoveries.plans.push(plan);
        }
    }

    /// A plan of all that is lost takes the place of those that it covers, and waits for no backfill.
    pub fn catch_up(&mut self, plan: RecoveryPlan) {
        self.recoveries.plans.retain(|other| !other.is_plain());
        if plan.left != Some(0) {
            self.put_first(plan);
        }
    }

    fn put_first(&mut self, plan: RecoveryPlan) {
        self.recoveries.plans.insert(0, plan);
        self.recoveries.paced_until_micros = 0;
    }

    /// The count stays as it was, and so shows how many were not sent.
    pub async fn cancel(self, conn: Conn<'_>) -> sqlx::Result<()> {
        let plan = Plan::Recovery(Recoveries::default());
        Task {
            running: false,
            plan,
            ..self.task
        }
        .save(conn)
        .await
    }

    /// Recovers what was lost since the failures began, ahead of the other recoveries. If an earlier
    /// healing has not ended, the two become one.
    pub fn follow_healing(&mut self, since: Timestamp, before_event: i64, now: Timestamp) {
        let earlier = self
            .recoveries
            .plans
            .extract_if(.., |plan| plan.follows_healing());
        let since = earlier
            .filter_map(|plan| plan.tried_since_millis)
            .fold(since.millis(), i64::min);
        self.put_first(RecoveryPlan::of_outage(since, before_event, now));
    }

    pub fn into_task(mut self) -> Task {
        self.recoveries.put_into(&mut self.task);
        self.task
    }
}

async fn stored(conn: Conn<'_>, lane: LaneKey) -> sqlx::Result<Option<Task>> {
    let tasks = Task::owned_by(conn, lane.endpoint.0).await?;
    Ok(tasks
        .into_iter()
        .find(|task| matches!(task.plan, Plan::Recovery(_))))
}

/// None if the endpoint has had no recovery.
pub(crate) async fn progress(conn: Conn<'_>, lane: LaneKey) -> sqlx::Result<Option<Recovery>> {
    Ok(stored(conn, lane).await?.map(|task| Recovery {
        count: task.total.unwrap_or(0),
        replayed: task.done,
        running: task.running,
    }))
}

/// Of an endpoint that is off: how many of the events from this one on it has missed, and how many wait.
pub(crate) async fn count_undelivered_from(
    conn: Conn<'_>,
    endpoint: EndpointId,
    from_event: i64,
) -> sqlx::Result<(i64, i64)> {
    let select =
        "SELECT count(*) FILTER (WHERE loss = 'missed'), count(*) FILTER (WHERE loss IS NULL)
        FROM deliveries WHERE endpoint_id = $1 AND event_id >= $2 AND NOT test";
    sql!(select, endpoint, from_event).one(conn).await
}
