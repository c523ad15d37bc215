//! Purges of what a deleted endpoint or application left behind, and erasures.

use hookpost_model::{EndpointId, Result};
use serde_json::json;

use crate::{
    chores::Chores,
    db::Row,
    dispatch::Edit,
    store::{
        audit::AuditRow,
        erasure::ErasurePlan,
        removal::{EventSelection, Portion, Removal},
        tasks::{Plan, Task},
    },
};

impl Chores {
    pub(super) async fn purge_endpoint(&self, edit: &mut Edit<'_>, task: &mut Task) -> Result<()> {
        self.remove_some(edit, task, Removal::DeliveriesOf(EndpointId(task.owner)))
            .await
    }

    pub(super) async fn purge_application(
        &self,
        edit: &mut Edit<'_>,
        task: &mut Task,
    ) -> Result<()> {
        let its_events = EventSelection::start().with("e.application_id = ?", task.owner);
        self.remove_some(edit, task, Removal::Events(EventSelection(its_events)))
            .await
    }

    pub(super) async fn erase_some(
        &self,
        edit: &mut Edit<'_>,
        task: &mut Task,
        plan: ErasurePlan,
    ) -> Result<()> {
        let selection = plan.selection(edit.conn()).await?;
        self.remove_some(edit, task, Removal::Events(selection))
            .await?;
        let mut counts = None;
        if !task.running {
            let spared = plan.count_left(edit.conn()).await?;
            task.plan = Plan::Erased { spared };
            let counted = |count| json!({ "from": null, "to": count });
            counts = Some(json!({ "deleted": counted(task.done), "spared": counted(spared) }));
        }
        if let Some(entry) = plan.audit.filter(|_| task.done > 0) {
            let changes = counts.map(|counts| counts.to_string());
            AuditRow::upsert([AuditRow { changes, ..*entry }])
                .run(edit.conn())
                .await?;
        }
        Ok(())
    }

    async fn remove_some(
        &self,
        edit: &mut Edit<'_>,
        task: &mut Task,
        removal: Removal,
    ) -> Result<()> {
        let process = &self.process;
        let progress = removal
            .step(
                &mut edit.tx,
                Portion::of(1, &process.db),
                process.new_id(),
                process.now(),
            )
            .await?;
        task.done += progress.count;
        // Retention may have deleted what this step chose, with more still to come.
        task.running = progress.count > 0 || progress.newest_event.is_some();
        Ok(())
    }
}
