//! Work that is too long for one transaction. Its progress is a row, so it outlives its caller and
//! its process, and any process may take the next step.

use hookpost_model::{AppId, EndpointId, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    audit::AuditRow, lane::LaneKey, recovery_plan::RecoveryPlan, regrouping::Regrouping,
    retry_now::RetryNow,
};
use crate::{
    db::{Conn, Lock, Row},
    store::task_row::TaskRow,
};

/// What is left to do. A task's owner is the endpoint or application that it is about.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "plan", rename_all = "snake_case")]
pub(crate) enum Plan {
    Recovery(Recoveries),
    #[serde(rename = "hastening")]
    RetryNow(RetryNow),
    Regrouping(Regrouping),
    /// Works out again when endpoints are probed, after a change of the instance's policy.
    ProbeReview {
        after_application: i64,
    },
    EndpointPurge {},
    ApplicationPurge {},
    Erasure(ErasurePlan),
    /// An erasure that has ended, and so no longer names anybody.
    Erased {
        spared: i64,
    },
}

/// An endpoint's recoveries that have yet to end.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Recoveries {
    /// The first is the one that runs.
    pub plans: Vec<RecoveryPlan>,
    pub paced_until_micros: i64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ErasurePlan {
    pub subject: String,
    pub application: Option<AppId>,
    pub keep_pending: bool,
    /// What is published later is not part of it, or a busy subject would keep it going for ever.
    pub last_event: i64,
    /// It is written once something has been erased.
    pub audit: Option<Box<AuditRow>>,
}

impl Plan {
    /// Whether its task is kept when it has ended, for somebody to read.
    pub fn has_a_result(&self) -> bool {
        matches!(self, Self::Recovery(_) | Self::Erased { .. })
    }
}

#[derive(Clone, PartialEq)]
pub(crate) struct Task {
    pub owner: i64,
    /// The application whose lock each step takes.
    pub application: Option<AppId>,
    pub plan: Plan,
    pub total: Option<i64>,
    pub done: i64,
    pub running: bool,
}

impl Task {
    pub fn new(owner: i64, plan: Plan) -> Self {
        Self {
            owner,
            application: None,
            plan,
            total: None,
            done: 0,
            running: true,
        }
    }

    /// One that changes an endpoint's queue. But for a regrouping, it rests while the endpoint is off.
    pub fn of_endpoint(app: AppId, endpoint: EndpointId, plan: Plan) -> Self {
        Self {
            application: Some(app),
            ..Self::new(endpoint.0, plan)
        }
    }

    /// For a task of an endpoint.
    pub fn lane(&self) -> Option<LaneKey> {
        let endpoint = EndpointId(self.owner);
        self.application.map(|app| LaneKey { app, endpoint })
    }

    pub fn lock(&self) -> Lock {
        self.application
            .map_or(Lock::Task(self.owner), Lock::Application)
    }

    /// The running ones that can take a step. A recovery rests while its application is suspended or
    /// has used up its month.
    pub async fn runnable(conn: Conn<'_>, now: Timestamp) -> sqlx::Result<Vec<Self>> {
        let select = format!(
            "SELECT * FROM tasks {} WHERE running AND (application_id IS NULL OR kind = 'regrouping' OR (SELECT off_reason IS NULL FROM lanes WHERE endpoint_id = owner_id))
            AND (kind <> 'recovery' OR (
                SELECT NOT suspended AND COALESCE(max_per_month > (
                    SELECT CASE WHEN month < $1 THEN 0 ELSE used END FROM allowances WHERE application_id = a.id
                ), TRUE) FROM applications a WHERE id = tasks.application_id
            ))
            ORDER BY owner_id",
            conn.dialect().through("tasks_running")
        );
        let rows: Vec<TaskRow> = sql!(select, now.start_of_month()).all(conn).await?;
        Ok(rows.into_iter().filter_map(TaskRow::parse).collect())
    }

    pub async fn owned_by(conn: Conn<'_>, owner: i64) -> sqlx::Result<Vec<Self>> {
        let rows: Vec<TaskRow> = sql!("SELECT * FROM tasks WHERE owner_id = $1", owner)
            .all(conn)
            .await?;
        Ok(rows.into_iter().filter_map(TaskRow::parse).collect())
    }

    /// Replaces the owner's task of the same kind, if it has one.
    pub async fn save(&self, conn: Conn<'_>) -> sqlx::Result<()> {
        TaskRow::upsert_by(2, [self.row()])
            .run(conn)
            .await
            .map(drop)
    }

    pub async fn delete(&self, conn: Conn<'_>) -> sqlx::Result<()> {
        let delete = "DELETE FROM tasks WHERE owner_id = $1 AND kind = $2";
        sql!(delete, self.owner, self.row().kind)
            .run(conn)
            .await
            .map(drop)
    }

    pub fn row(&self) -> TaskRow {
        let tagged = json!(self.plan);
        TaskRow {
            owner_id: self.owner,
            kind: tagged["kind"].as_str().unwrap_or_default().into(),
            application_id: self.application,
            plan: tagged["plan"].to_string(),
            total: self.total,
            done: self.done,
            running: self.running,
        }
    }
}

impl TaskRow {
    /// One that this release cannot read is left for one that can.
    fn parse(self) -> Option<Task> {
        let plan = serde_json::from_str(&self.plan)
            .and_then(|plan: Value| Plan::deserialize(json!({ "kind": self.kind, "plan": plan })))
            .inspect_err(
                |error| tracing::warn!(kind = self.kind, %error, "a stored task cannot be read"),
            );
        Some(Task {
            owner: self.owner_id,
            application: self.application_id,
            plan: plan.ok()?,
            total: self.total,
            done: self.done,
            running: self.running,
        })
    }
}
