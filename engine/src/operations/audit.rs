//! The audit log, and what its entries say. Committing a `Change` writes one.

use std::collections::BTreeSet;

use hookpost_model::{AuditEntry, AuditFilter, Changes, FieldChange, Page, Paging, Result};
use serde_json::Value;

use super::{Can, can};
use crate::{operations::nouns::AuditLog, store::audit};

impl AuditLog<'_> {
    pub async fn list(
        self,
        _: &Can<can::Administer>,
        filter: &AuditFilter,
        paging: &Paging,
    ) -> Result<Page<AuditEntry>> {
        audit::list(&self.db, filter, paging).await
    }
}

/// An application's policy is compared field by field, as `policy.jitter`.
pub(super) fn compare(changes: &mut Changes, prefix: &str, before: &Value, after: &Value) {
    let objects = [before, after].into_iter().filter_map(Value::as_object);
    for field in BTreeSet::from_iter(objects.flat_map(|object| object.keys())) {
        let from = before[field].clone();
        let to = after[field].clone();
        if field == "policy" {
            compare(changes, "policy.", &from, &to);
        } else if from != to {
            changes
                .0
                .insert(format!("{prefix}{field}"), FieldChange { from, to });
        }
    }
}
