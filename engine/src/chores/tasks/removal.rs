//! Purges of what a deleted endpoint or application left behind, and erasures.

use hookpost_model::{EndpointId, Result};

use crate::{
    chores::Chores,
    db::Dialect,
    dispatch::Edit,
    store::{
        deliveries::of_event,
        removal::{EventSelection, Removal},
        tasks::{ErasurePlan, Plan, Task},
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
        let selection = EventSelection::with("e.application_id = ?", task.owner);
        self.remove_some(
            edit,
            task,
            Removal::Events {
                selection,
                portions: 1,
            },
        )
        .await
    }

    pub(super) async fn erase_some(
        &self,
        edit: &mut Edit<'_>,
        task: &mut Task,
        plan: ErasurePlan,
    ) -> Result<()> {
        let selection = to_erase(edit.conn().dialect(), plan);
        self.remove_some(
            edit,
            task,
            Removal::Events {
                selection,
                portions: 1,
            },
        )
        .await?;
        if !task.running {
            task.plan = Plan::Erased {};
        }
        Ok(())
    }

    async fn remove_some(
        &self,
        edit: &mut Edit<'_>,
        task: &mut Task,
        removal: Removal,
    ) -> Result<()> {
        let progress = removal
            .step(&mut edit.tx, self.process.new_id(), self.process.now())
            .await?;
        task.done += progress.count;
        // Retention may have deleted what this step chose, with more still to come.
        task.running = progress.count > 0 || progress.newest_event.is_some();
        Ok(())
    }
}

fn to_erase(dialect: Dialect, plan: ErasurePlan) -> EventSelection {
    let EventSelection(of_subject) = EventSelection::with("e.subject = ?", plan.subject);
    let select = of_subject
        .with("AND e.id + 0 <= ?", plan.last_event)
        .and("e.application_id + 0 = ?", plan.application);
    if !plan.keep_pending {
        return EventSelection(select);
    }
    let on_its_way = format!(
        "SELECT 1 FROM deliveries d CROSS JOIN queue q CROSS JOIN lanes l WHERE {}
        AND q.delivery_id = d.id AND q.status = 'pending' AND l.endpoint_id = d.endpoint_id LIMIT 1",
        of_event(dialect)
    );
    EventSelection(select.then(&format!("AND ({on_its_way}) IS NULL")))
}
