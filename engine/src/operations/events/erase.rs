use hookpost_model::{Binding, Erased, Erasure, Result, text};

use crate::{
    db::Lock,
    operations::{Can, Engine, can},
    store::{
        instance,
        tasks::{ErasurePlan, Plan, Task},
    },
};

impl Engine {
    /// Deletes a subject's events, with their deliveries and attempts. Once it is audited it is a
    /// stored task, which ends without its caller too. The audit entry leaves the subject out.
    pub async fn erase(&self, can: &Can<can::Erase>, erasure: &Erasure) -> Result<Erased> {
        let subject = text::line("subject", erasure.subject.trim())?;
        let application = (!erasure.all_applications).then_some(can.app());
        let id = self.new_id();
        let mut change = self.begin_change(Lock::Task(id)).await?;
        let last_event: i64 = sql!("SELECT COALESCE(max(id), 0) FROM events")
            .value(change.conn())
            .await?;
        let left = sql!(
            "SELECT count(*) FROM events WHERE subject = $1 AND id + 0 <= $2",
            &subject,
            last_event
        );
        let left = left.and("application_id + 0 = ?", application);
        let plan = ErasurePlan {
            subject,
            application,
            keep_pending: erasure.keep_pending,
            last_event,
        };
        Task::new(id, Plan::Erasure(plan))
            .save(change.conn())
            .await?;
        instance::raise_event_id_floor(change.conn(), last_event).await?;
        change
            .commit(
                can.caller(),
                "subject.erased",
                Binding(application),
                application,
            )
            .await?;
        let deleted = self.chores.finish_erasure(id).await?;
        Ok(Erased {
            deleted,
            spared: left.value(self.db.read()).await?,
        })
    }
}
