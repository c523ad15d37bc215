//! Which of an endpoint's deliveries a recovery covers.

use hookpost_model::{EndpointId, Number, Recovery, Timestamp, limits};
use serde::{Deserialize, Serialize};

use super::{
    deliveries::lost,
    lane::LaneKey,
    tasks::{Plan, Task},
};
use crate::db::{Conn, Dialect, Query};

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
        }
    }

    pub fn follows_healing(&self) -> bool {
        self.tried_since_millis.is_some()
    }

    pub fn select(&self, dialect: Dialect, endpoint: EndpointId, columns: &str) -> Query {
        let select = format!(
            "SELECT {columns} FROM {} AND endpoint_id = $1 AND event_id >= $2 AND event_id < $3",
            lost(dialect)
        );
        let select = sql!(select, endpoint, self.from_event, self.before_event);
        let Some(tried_since) = self.tried_since_millis else {
            return select;
        };
        select
            .with("AND (COALESCE(tried_at, event_id >> 21) >= ?", tried_since)
            .with("OR event_id + 0 >= ?", self.asked_from)
            .with("AND event_id + 0 < ?)", self.asked_before)
    }

    /// Counts what it covers now, and draws it tight, so that what is lost later is left alone.
    /// There may be millions, so this never runs in a transaction.
    pub async fn measure(&mut self, conn: Conn<'_>, endpoint: EndpointId) -> sqlx::Result<i64> {
        let summary = "count(*), COALESCE(min(event_id), 0), COALESCE(max(event_id) + 1, 0)";
        let (count, from_event, before_event) = self
            .select(conn.dialect(), endpoint, summary)
            .one(conn)
            .await?;
        self.from_event = from_event;
        self.before_event = before_event;
        self.asked_before = self.asked_before.min(before_event);
        Ok(count)
    }
}

/// The endpoint's latest recovery.
pub(crate) async fn latest(conn: Conn<'_>, endpoint: EndpointId) -> sqlx::Result<Option<Task>> {
    let tasks = Task::owned_by(conn, endpoint.0).await?;
    Ok(tasks
        .into_iter()
        .find(|task| matches!(task.plan, Plan::Recovery(_))))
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
    let unfinished = latest(conn.again(), lane.endpoint)
        .await?
        .filter(|task| task.running);
    if let Some(Plan::Recovery(unfinished)) = unfinished.map(|task| task.plan) {
        plan.asked_from = unfinished.asked_from.max(unfinished.from_event);
        plan.asked_before = unfinished.asked_before;
        plan.rate = unfinished.rate;
        plan.tried_since_millis = unfinished
            .tried_since_millis
            .into_iter()
            .chain([since.millis()])
            .min();
    }
    Task::of_endpoint(lane.app, lane.endpoint, Plan::Recovery(plan))
        .save(conn)
        .await
}
