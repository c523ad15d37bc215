//! The instance's policy, and the one in effect for an application.

use hookpost_model::{Code, Overrides, Policy, Problem, Result};

use super::{Can, can};
use crate::{
    operations::nouns::Policies,
    store::{
        applications::settings_of,
        instance::{self, Outdated},
        tasks::{Plan, Task},
    },
};

/// The owner of the task that follows a change of the instance's policy.
const INSTANCE: i64 = 0;

impl Policies<'_> {
    pub async fn of_instance(self, can: &Can<can::ReadPolicy>) -> Result<Policy> {
        Policy::default().with(&self.instance_overrides(can).await?)
    }

    /// Where the instance's policy was set, and does not follow the defaults.
    pub async fn instance_overrides(self, _: &Can<can::ReadPolicy>) -> Result<Overrides> {
        Ok(instance::overrides(self.db.read()).await?)
    }

    /// The fields that `HOOKPOST_POLICY_FILE` sets.
    pub fn fields_set_by_file(self, _: &Can<can::ReadPolicy>) -> Vec<String> {
        self.config.policy_file.0.keys().cloned().collect()
    }

    /// Stores what the policy file sets, and logs what that has changed.
    pub async fn apply_file(self, can: &Can<can::Administer>) -> Result<()> {
        if self.config.policy_file.0.is_empty() {
            return Ok(());
        }
        let before = instance::overrides(self.db.read()).await?;
        let before = Policy::default().with(&before).unwrap_or_default().fields();
        let after = self.change(can, &self.config.policy_file).await?.fields();
        let changed = Vec::from_iter(
            after
                .keys()
                .filter(|field| before.get(*field) != after.get(*field)),
        );
        if !changed.is_empty() {
            tracing::info!(fields = ?changed, "HOOKPOST_POLICY_FILE has changed the policy");
        }
        Ok(())
    }

    fn refuse_to_overrule_the_file(self, change: &Overrides) -> Result<()> {
        let of_file = &self.config.policy_file;
        let (set, wanted) = (
            Policy::default().with(of_file)?.fields(),
            Policy::default().with(change)?.fields(),
        );
        let mut named_by_both = change
            .0
            .keys()
            .filter(|field| of_file.0.contains_key(*field));
        match named_by_both.find(|field| set.get(*field) != wanted.get(*field)) {
            Some(field) => {
                let detail = "HOOKPOST_POLICY_FILE sets this. Change it there, and restart.";
                Err(Problem::new(Code::SetByFile, detail).at(field))
            }
            None => Ok(()),
        }
    }

    pub async fn in_effect(self, can: &Can<can::Read>) -> Result<Policy> {
        Ok(settings_of(self.db.read(), can.app()).await?.policy)
    }

    pub async fn change(self, can: &Can<can::Administer>, fields: &Overrides) -> Result<Policy> {
        self.refuse_to_overrule_the_file(fields)?;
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
            instance::store_overrides(change.conn(), &after).await?;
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
