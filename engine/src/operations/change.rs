use std::{
    fmt::Display,
    ops::{Deref, DerefMut},
};

use hookpost_model::AppId;

use super::{Caller, Engine};
use crate::{
    db::{Lock, Row},
    dispatch::Edit,
    store::instance::Outdated,
};

table_row! {
    struct AuditRow in "audit" {
        id: i64,
        actor: String,
        actor_name: String,
        action: String,
        target_id: String,
        application_id: Option<AppId>,
    }
}

/// The transaction of an operation. Committing it writes the audit entry, so that none can be
/// forgotten.
pub(super) struct Change<'a> {
    engine: &'a Engine,
    edit: Edit<'a>,
    outdated: Option<Outdated>,
}

impl Engine {
    pub(super) async fn begin_change(&self, lock: Lock) -> sqlx::Result<Change<'_>> {
        let tx = self.db.write(lock).await?;
        Ok(Change {
            engine: self,
            edit: Edit::new(self, &self.dispatcher, tx),
            outdated: None,
        })
    }
}

impl Change<'_> {
    /// Makes every process read something again, once this is committed.
    pub fn outdate(&mut self, outdated: Outdated) {
        self.outdated = Some(outdated);
    }

    pub async fn commit(
        mut self,
        caller: &Caller,
        action: &str,
        target: impl Display,
        app: Option<AppId>,
    ) -> sqlx::Result<()> {
        let entry = AuditRow {
            id: self.engine.new_id(),
            actor: caller.actor(),
            actor_name: caller.name().into(),
            action: action.into(),
            target_id: target.to_string(),
            application_id: app,
        };
        AuditRow::insert([entry]).run(self.conn()).await?;
        self.commit_unaudited().await
    }

    /// For what changes nothing that anybody manages, such as signing in.
    pub async fn commit_unaudited(mut self) -> sqlx::Result<()> {
        if let Some(outdated) = self.outdated {
            outdated.announce(self.conn()).await?;
        }
        self.edit.commit().await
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
