//! The instance's policy, and the one in effect for an application.

use hookpost_model::{Overrides, Policy, Result};

use super::{Can, Engine, can};
use crate::store::{
    applications::settings_of,
    instance::{self, Outdated},
    tasks::{Plan, Task},
};

/// The owner of the task that follows a change of the instance's policy.
const INSTANCE: i64 = 0;

impl Engine {
    pub async fn instance_policy(&self, can: &Can<can::ReadPolicy>) -> Result<Policy> {
        Policy::default().with(&self.instance_overrides(can).await?)
    }

    /// Where the instance's policy was set, and does not follow the defaults.
    pub async fn instance_overrides(&self, _: &Can<can::ReadPolicy>) -> Result<Overrides> {
        Ok(instance::overrides(self.db.read()).await?)
    }

    /// Whether the instance's own policy heals endpoints.
    pub async fn heals(&self) -> Result<bool> {
        let overrides = instance::overrides(self.db.read()).await?;
        Ok(Policy::default()
            .with(&overrides)
            .is_ok_and(|policy| policy.heals()))
    }

    pub async fn policy_in_effect(&self, can: &Can<can::Read>) -> Result<Policy> {
        Ok(settings_of(self.db.read(), can.app()).await?.policy)
    }

    pub async fn change_instance_policy(
        &self,
        can: &Can<can::Administer>,
        fields: &Overrides,
    ) -> Result<Policy> {
        // The review's own lock, so that a step of an earlier review cannot undo the new one.
        let review = Task::new(
            INSTANCE,
            Plan::ProbeReview {
                after_application: 0,
            },
        );
        let mut change = self.begin_change(review.lock()).await?;
        let before = instance::overrides(change.conn()).await?;
        let after = before.clone().changed_by(fields)?;
        if after != before {
            sql!("UPDATE instance SET policy = $1", &after)
                .run(change.conn())
                .await?;
            change.compare(&before, &after);
            review.save(change.conn()).await?;
            change.outdate(Outdated::Everything);
            change
                .commit(can.caller(), "policy.changed", "policy", None)
                .await?;
            self.task_is_ready.notify_one();
        }
        Policy::default().with(&after)
    }
}
