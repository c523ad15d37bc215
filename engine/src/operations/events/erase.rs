use hookpost_model::{Binding, Erased, Erasure, Result, text};

use crate::{
    db::Lock,
    operations::{Can, can, nouns::Events},
    store::{
        erasure::ErasurePlan,
        events, instance,
        tasks::{Plan, Task},
    },
};

impl Events<'_> {
    /// Deletes a subject's events, with their deliveries and attempts. It is a stored task, which ends
    /// without its caller too, and writes the audit entry. That leaves the subject out.
    pub async fn erase(self, can: &Can<can::Erase>, erasure: &Erasure) -> Result<Erased> {
        let subject = text::line("subject", erasure.subject.trim())?;
        let application = (!erasure.all_applications).then_some(can.app());
        let id = self.new_id();
        let mut change = self.begin_change(Lock::Task(id)).await?;
        let last_event = events::after_newest(change.conn()).await? - 1;
        let audit = change
            .audit_entry(
                can.caller(),
                "subject.erased",
                Binding(application),
                application,
            )
            .await?;
        let plan = ErasurePlan {
            subject,
            application,
            keep_pending: erasure.keep_pending,
            last_event,
            audit: Some(audit.into()),
        };
        Task::new(id, Plan::Erasure(plan))
            .save(change.conn())
            .await?;
        instance::raise_event_id_floor(change.conn(), last_event).await?;
        change.commit_unaudited().await?;
        let erased = self.chores.finish_erasure(id).await;
        self.dispatcher.note_change();
        erased
    }
}
