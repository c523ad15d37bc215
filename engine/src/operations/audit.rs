//! Reading the audit log. Committing a `Change` writes it.

use hookpost_model::{AuditEntry, AuditFilter, Page, Paging, Result, text};

use crate::{
    operations::Can,
    operations::Engine,
    operations::can,
    operations::paging::{Cursor, Span},
};

impl Engine {
    pub async fn audit(
        &self,
        _: &Can<can::Administer>,
        filter: &AuditFilter,
        paging: &Paging,
    ) -> Result<Page<AuditEntry>> {
        let span = Span::of(paging)?.between(filter.since, filter.until);
        let actor = text::optional_line("actor", filter.actor.as_deref())?
            .map(|actor| actor.to_lowercase());
        let key = if actor.is_some() {
            self.db.dialect().list_key("id")
        } else {
            "id".into()
        };
        let select =
            sql!("SELECT *, target_id AS target, id >> 21 AS created_at FROM audit WHERE TRUE")
                .and("actor = ?", actor);
        let entries = span.select(select, &key).all(self.db.read()).await?;
        Ok(span.page(entries, |entry: &AuditEntry| Cursor::below(entry.id.0)))
    }
}
