use std::{
    fmt::Display,
    ops::{Deref, DerefMut},
};

use hookpost_model::{AppId, Changes, FieldChange, HIDDEN, Standing};
use serde::Serialize;
use serde_json::json;

use super::{Caller, Engine, audit};
use crate::{
    db::{Lock, Row, json},
    dispatch::Edit,
    store::{audit::AuditRow, instance::Outdated},
};

/// The transaction of an operation. Committing it writes the audit entry, so that none can be
/// forgotten.
pub(super) struct Change<'a> {
    engine: &'a Engine,
    edit: Edit<'a>,
    outdated: Option<Outdated>,
    target_name: Option<String>,
    changes: Changes,
}

impl Engine {
    pub(super) async fn begin_change(&self, lock: Lock) -> sqlx::Result<Change<'_>> {
        let tx = self.db.write(lock).await?;
        Ok(Change {
            engine: self,
            edit: Edit::new(self, &self.dispatcher, tx),
            outdated: None,
            target_name: None,
            changes: Changes::default(),
        })
    }
}

impl Change<'_> {
    /// Makes every process read something again, once this is committed.
    pub fn outdate(&mut self, outdated: Outdated) {
        self.outdated = Some(outdated);
    }

    /// Notes what the target is called. Committing does that, which is too late for one that is deleted.
    pub async fn name_target(&mut self, target: impl Display) -> sqlx::Result<()> {
        self.target_name =
            crate::store::audit::name_of(self.edit.conn(), target.to_string()).await?;
        Ok(())
    }

    /// Notes the fields in which the two differ. Neither may hold a secret.
    pub fn compare<T: Serialize>(&mut self, before: &T, after: &T) {
        audit::compare(&mut self.changes, "", &json!(before), &json!(after));
    }

    /// Notes a fact that had no earlier value, such as a count or a new key's scope.
    pub fn note(&mut self, field: &str, value: impl Serialize) {
        self.compare(&json!({}), &json!({ field: value }));
    }

    /// Whether any field has been noted.
    pub fn has_notes(&self) -> bool {
        !self.changes.0.is_empty()
    }

    pub fn noted_fields(&self) -> impl Iterator<Item = &str> {
        self.changes.0.keys().map(String::as_str)
    }

    /// Notes that a field was replaced, but not its values: a secret, or a logo.
    pub fn note_replaced(&mut self, field: &str) {
        self.changes.0.insert(
            field.into(),
            FieldChange {
                from: HIDDEN.into(),
                to: HIDDEN.into(),
            },
        );
    }

    pub async fn commit(
        mut self,
        caller: &Caller,
        action: &str,
        target: impl Display,
        app: Option<AppId>,
    ) -> hookpost_model::Result<()> {
        self.audit(caller, action, target, app).await?;
        Ok(self.commit_unaudited().await?)
    }

    /// Writes an entry with what has been noted. What is noted from here on goes into the next.
    pub async fn audit(
        &mut self,
        caller: &Caller,
        action: &str,
        target: impl Display,
        app: Option<AppId>,
    ) -> hookpost_model::Result<()> {
        let entry = self.audit_entry(caller, action, target, app).await?;
        if let Some(claim) = &caller.claim {
            claim.note_done(self.conn(), &entry.target_id).await?;
        }
        AuditRow::insert([entry]).run(self.conn()).await?;
        self.changes = Changes::default();
        Ok(())
    }

    /// What committing writes.
    pub async fn audit_entry(
        &mut self,
        caller: &Caller,
        action: &str,
        target: impl Display,
        app: Option<AppId>,
    ) -> sqlx::Result<AuditRow> {
        let target = target.to_string();
        if self.target_name.is_none() {
            self.name_target(&target).await?;
        }
        let application_name_then = match app.map(|app| app.to_string()) {
            Some(app) if app == target => self.target_name.clone(),
            Some(app) => crate::store::audit::name_of(self.conn(), app).await?,
            None => None,
        };
        Ok(AuditRow {
            id: self.engine.new_id(),
            actor: caller.actor(),
            actor_name: caller.name().into(),
            action: action.into(),
            target_id: target,
            target_name: self.target_name.take(),
            application_name_then,
            changes: self.has_notes().then(|| json(&self.changes)),
            portal: matches!(caller.standing(), Standing::Portal { .. }),
            application_id: app,
        })
    }

    /// For what changes nothing that anybody manages, such as signing out.
    pub async fn commit_unaudited(mut self) -> sqlx::Result<()> {
        if let Some(outdated) = self.outdated {
            outdated.announce(self.conn()).await?;
        }
        let committed = self.edit.commit().await;
        // Also after an error, which may have come after the commit.
        self.engine.dispatcher.note_change();
        committed
    }
}

impl<'a> Deref for Change<'a> {
    type Target = Edit<'a>;

    fn deref(&self) -> &Edit<'a> {
        &self.edit
    }
}

impl DerefMut for Change<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.edit
    }
}
