//! The audit log, and what its entries say. Committing a `Change` writes one.

use std::collections::BTreeSet;

use hookpost_model::{
    AppId, AuditEntry, AuditFilter, Changes, FieldChange, Page, Paging, Result, text,
};
use serde_json::Value;

use super::{Can, can};
use crate::{operations::nouns::AuditLog, store::audit};

impl AuditLog<'_> {
    pub async fn list(
        self,
        _: &Can<can::Audit>,
        filter: &AuditFilter,
        paging: &Paging,
    ) -> Result<Page<AuditEntry>> {
        let app = match text::optional_line("application", filter.application.as_deref())? {
            // Its entries outlive it.
            Some(name) if name.parse::<AppId>().is_ok() => name.parse().ok(),
            Some(name) => Some(
                self.applications()
                    .existing(&name)
                    .await
                    .map_err(|problem| problem.at("application"))?,
            ),
            None => None,
        };
        audit::list(&self.db, app, filter, paging).await
    }
}

/// An application's policy and limits are compared field by field, as `policy.jitter`.
pub(super) fn compare(changes: &mut Changes, prefix: &str, before: &Value, after: &Value) {
    let objects = [before, after].into_iter().filter_map(Value::as_object);
    for field in BTreeSet::from_iter(objects.flat_map(|object| object.keys())) {
        let from = before[field].clone();
        let to = after[field].clone();
        if field == "policy" || field == "limits" {
            compare(changes, &format!("{field}."), &from, &to);
        } else if from != to {
            changes
                .0
                .insert(format!("{prefix}{field}"), FieldChange { from, to });
        }
    }
}
