//! What follows from switching an endpoint on or changing its order, and from a change of the instance's policy.

use hookpost_model::{AppId, Problem, Result};

use crate::{
    chores::Chores,
    dispatch::Edit,
    store::{
        endpoints::StoredEndpoint,
        lane,
        regrouping::{Regrouping, Step},
        retry_now::RetryNow,
        tasks::{Plan, Task},
    },
};

const APPLICATIONS_AT_ONCE: i64 = 50;

impl Chores {
    pub(super) async fn retry_some(
        &self,
        edit: &mut Edit<'_>,
        task: &mut Task,
        mut plan: RetryNow,
    ) -> Result<()> {
        let key = task.lane().ok_or_else(|| Problem::not_found("endpoint"))?;
        let mut lane = edit.lane(key.app, key.endpoint).await?;
        task.running = edit.retry_some(&mut plan, &mut lane).await?;
        task.plan = Plan::RetryNow(plan);
        task.done += 1;
        Ok(())
    }

    pub(super) async fn regroup_some(
        &self,
        edit: &mut Edit<'_>,
        task: &mut Task,
        mut plan: Regrouping,
    ) -> Result<()> {
        let key = task.lane().ok_or_else(|| Problem::not_found("endpoint"))?;
        let mut endpoint = StoredEndpoint::find(edit.conn(), key.app, key.endpoint).await?;
        let step = edit.regroup(&mut plan, &mut endpoint).await?;
        if step != Step::Waiting {
            task.running = step != Step::Done;
            task.plan = Plan::Regrouping(plan);
            task.done += 1;
        }
        Ok(())
    }
}

pub(super) async fn review_probes(
    edit: &mut Edit<'_>,
    task: &mut Task,
    after_application: i64,
) -> Result<()> {
    let select = format!("SELECT DISTINCT application_id FROM {} AND off_reason = 'failures' AND application_id + 0 > $1
        ORDER BY application_id LIMIT $2", lane::troubled(edit.conn().dialect()));
    let apps: Vec<AppId> = sql!(select, after_application, APPLICATIONS_AT_ONCE)
        .column(edit.conn())
        .await?;
    edit.tx.lock_applications(&apps).await?;
    for &app in &apps {
        edit.review_probes(app).await?;
    }
    match apps.last() {
        Some(last) => {
            task.plan = Plan::ProbeReview {
                after_application: last.0,
            }
        }
        None => task.running = false,
    }
    Ok(())
}
