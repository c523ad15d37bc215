//! Which of an endpoint's deliveries a recovery covers.

mod healing;
mod search;

use hookpost_model::{EndpointId, Inclusion, Names, Number, Recovery, Timestamp, limits};
pub(crate) use search::{Search, Verdicts};
use serde::{Deserialize, Serialize};

use super::{
    deliveries::lost,
    lane::LaneKey,
    tasks::{Plan, Task},
};
use crate::db::Conn;

/// Healing leaves the pace to the endpoint's own limits.
const UNPACED: Number = Number(*limits::RATE.end());

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct RecoveryPlan {
    /// The events that are left to look at.
    pub from_event: i64,
    pub before_event: i64,
    /// Of their lost deliveries, it replays those in the range that someone asked for and, after
    /// healing, those last tried or made no earlier than `tried_since_millis`.
    asked_from: i64,
    asked_before: i64,
    tried_since_millis: Option<i64>,
    pub rate: Number,
    pub paced_until_micros: i64,
    #[serde(default = "lost_ones")]
    pub include: Vec<Inclusion>,
    /// Names and patterns. None means all.
    #[serde(default)]
    pub types: Names,
    /// A recovery that healing or catching up put off, and that goes on after this one.
    #[serde(default)]
    pub then: Option<Box<RecoveryPlan>>,
}

fn lost_ones() -> Vec<Inclusion> {
    vec![Inclusion::Abandoned, Inclusion::Missed]
}

impl RecoveryPlan {
    pub fn asked(from_event: i64, before_event: i64, rate: Number) -> Self {
        Self {
            from_event,
            before_event,
            asked_from: from_event,
            asked_before: before_event,
            tried_since_millis: None,
            rate,
            paced_until_micros: 0,
            include: lost_ones(),
            types: Names::default(),
            then: None,
        }
    }

    pub fn follows_healing(&self) -> bool {
        self.tried_since_millis.is_some()
    }

    /// Whether it covers just what healing does too: all that was lost.
    fn is_plain(&self) -> bool {
        self.include == lost_ones() && self.types.is_empty()
    }

    /// What is left of it after a recovery of all that was lost.
    pub fn beyond_the_lost(self) -> Option<Box<Self>> {
        if self.is_plain() {
            self.then
        } else {
            Some(self.into())
        }
    }
}

/// The endpoint's latest recovery.
pub(crate) async fn latest(conn: Conn<'_>, endpoint: EndpointId) -> sqlx::Result<Option<Task>> {
    let tasks = Task::owned_by(conn, endpoint.0).await?;
    Ok(tasks
        .into_iter()
        .find(|task| matches!(task.plan, Plan::Recovery(_))))
}

pub(crate) async fn unfinished(
    conn: Conn<'_>,
    endpoint: EndpointId,
) -> sqlx::Result<Option<RecoveryPlan>> {
    Ok(match latest(conn, endpoint).await? {
        Some(Task {
            running: true,
            plan: Plan::Recovery(plan),
            ..
        }) => Some(plan),
        _ => None,
    })
}

pub(crate) fn progress(task: &Task) -> Recovery {
    Recovery {
        count: task.total.unwrap_or(0),
        replayed: task.done,
        running: task.running,
    }
}

/// Recovers what was lost since the failures began, and what a recovery that they interrupted still
/// had to do.
pub(crate) async fn begin_after_healing(
    mut conn: Conn<'_>,
    lane: LaneKey,
    since: Timestamp,
) -> sqlx::Result<()> {
    let last_lost = format!(
        "SELECT COALESCE(max(event_id) + 1, 0) FROM {} AND endpoint_id = $1",
        lost(conn.dialect())
    );
    let mut plan = RecoveryPlan {
        before_event: sql!(last_lost, lane.endpoint).value(conn.again()).await?,
        tried_since_millis: Some(since.millis()),
        ..RecoveryPlan::asked(0, 0, UNPACED)
    };
    if let Some(unfinished) = unfinished(conn.again(), lane.endpoint).await? {
        if unfinished.is_plain() {
            plan.asked_from = unfinished.asked_from.max(unfinished.from_event);
            plan.asked_before = unfinished.asked_before;
            plan.rate = unfinished.rate;
            plan.tried_since_millis = unfinished
                .tried_since_millis
                .into_iter()
                .chain([since.millis()])
                .min();
        }
        plan.then = unfinished.beyond_the_lost();
    }
    Task::of_endpoint(lane.app, lane.endpoint, Plan::Recovery(plan))
        .save(conn)
        .await
}
