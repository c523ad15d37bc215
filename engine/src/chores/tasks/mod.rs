//! Running the stored tasks, a step of each in turn. A step is one transaction, which also stores
//! the progress, so a task can be stopped anywhere.

mod endpoint;
mod recovery;
mod removal;

use hookpost_model::{EndpointId, Erased, Result};
use std::time::Instant;

use super::Chores;
use crate::{
    db::{Contention, Lock},
    dispatch::Edit,
    store::{
        recovery::FilterResults,
        tasks::{Plan, Task},
    },
};

/// How many tasks took a step, and how many could not yet.
#[derive(Default)]
pub(super) struct Steps {
    pub moved: usize,
    pub waiting: usize,
}

impl Chores {
    pub(super) async fn step_tasks(&self) -> Result<Steps> {
        let mut steps = Steps::default();
        let mut failure = None;
        for task in Task::runnable(self.process.db.read(), self.process.now()).await? {
            // An application's lock is mostly a round's, and soon free. Any other is held by a
            // process that is taking this very step.
            let contention = match task.lock() {
                Lock::Application(_) => Contention::Wait,
                _ => Contention::Skip,
            };
            match self.step(&task, contention).await {
                Ok(true) => steps.moved += 1,
                Ok(false) => steps.waiting += 1,
                // It holds up no other task.
                Err(problem) => failure = Some(problem),
            }
        }
        failure.filter(|_| steps.moved == 0).map_or(Ok(steps), Err)
    }

    /// Takes the steps of an erasure for a caller who waits.
    pub async fn finish_erasure(&self, id: i64) -> Result<Erased> {
        loop {
            let task = Task::owned_by(self.process.db.read(), id).await?.pop();
            let task = task.ok_or(sqlx::Error::RowNotFound)?;
            if let Plan::Erased { spared } = task.plan {
                return Ok(Erased {
                    deleted: task.done,
                    spared,
                });
            }
            self.step(&task, Contention::Wait).await?;
        }
    }

    /// Says whether the task has moved on.
    async fn step(&self, seen: &Task, contention: Contention) -> Result<bool> {
        let db = &self.process.db;
        let mut task = seen.clone();
        let prepared = match task.plan {
            Plan::Recovery(_) => self.prepare_recovery(&mut task).await?,
            _ => Some(FilterResults::NoFilter),
        };
        let Some(results) = prepared else {
            return Ok(false);
        };
        let Some(tx) = db.write_or_skip(task.lock(), contention).await? else {
            return Ok(false);
        };
        let started = Instant::now();
        let mut edit = self.edit(tx);
        if !Task::owned_by(edit.conn(), task.owner)
            .await?
            .contains(seen)
        {
            // Another process has taken this step, or somebody has changed the task.
            return Ok(true);
        }
        self.take_step(&mut edit, &mut task, &results).await?;
        if task == *seen {
            return Ok(false);
        }
        seen.delete(edit.conn()).await?;
        if task.running || task.plan.has_a_result() {
            task.save(edit.conn()).await?;
        }
        edit.commit().await?;
        if matches!(task.plan, Plan::Regrouping(_)) && task.running {
            // Nothing else slows it, and on SQLite every publish waits for its steps.
            tokio::time::sleep(started.elapsed() * 2).await;
        }
        if matches!(task.plan, Plan::Recovery(_)) && !task.running {
            let endpoint = EndpointId(task.owner);
            tracing::info!(%endpoint, replayed = task.done, "a recovery has ended");
        }
        Ok(true)
    }

    async fn take_step(
        &self,
        edit: &mut Edit<'_>,
        task: &mut Task,
        results: &FilterResults,
    ) -> Result<()> {
        match task.plan.clone() {
            Plan::Recovery(recoveries) => self.recover_some(edit, task, recoveries, results).await,
            Plan::RetryNow(plan) => self.retry_some(edit, task, plan).await,
            Plan::Regrouping(plan) => self.regroup_some(edit, task, plan).await,
            Plan::ProbeReview { after_application } => {
                endpoint::review_probes(edit, task, after_application).await
            }
            Plan::EndpointPurge {} => self.purge_endpoint(edit, task).await,
            Plan::ApplicationPurge {} => self.purge_application(edit, task).await,
            Plan::Erasure(plan) => self.erase_some(edit, task, plan).await,
            Plan::Erased { .. } => Ok(()),
        }
    }
}
