//! The catalogue of event types.

mod alerts;
mod checks;
mod openapi;

use hookpost_model::{
    AlertKind, AppId, CatalogueImport, Code, EventType, EventTypeEntry, NewEvent, Page, Paging,
    Problem, Result, event_type, json::RawJson, limits,
};

use self::checks::{breach, object, validator_for};
pub(super) use self::openapi::document_of;
pub use self::{
    checks::check_entry,
    openapi::{OpenApiType, OpenApiTypes, json_of_document},
};
use crate::{
    db::{Conn, Lock},
    operations::{Can, can, nouns::Catalogue},
    store::{
        catalogue, catalogue::CatalogueRecord, imports::Imported, instance::Outdated, paging::Span,
    },
};

/// An application's entry of this name.
pub(super) async fn entry_for<P: can::AboutApplication>(
    conn: Conn<'_>,
    can: &Can<P>,
    name: &str,
) -> sqlx::Result<Option<EventType>> {
    match can.app() {
        AppId::SYSTEM => Ok(alerts::catalogue()
            .into_iter()
            .find(|entry| entry.name.eq_ignore_ascii_case(name))),
        _ => catalogue::find(conn, can.caller().is_a_customer(), name).await,
    }
}

async fn check_room_for(conn: Conn<'_>, more: usize) -> Result<()> {
    if catalogue::count(conn, false).await? + more as i64 <= limits::EVENT_TYPES {
        return Ok(());
    }
    let detail = format!(
        "There can be at most {} event types. Delete one first.",
        limits::EVENT_TYPES
    );
    Err(Problem::new(Code::Invalid, detail))
}

impl Catalogue<'_> {
    pub async fn list(
        self,
        can: &Can<can::ReadCatalogue>,
        paging: &Paging,
    ) -> Result<Page<EventType>> {
        let page = catalogue::page(
            self.db.read(),
            can.caller().is_a_customer(),
            Span::of(paging)?,
        )
        .await?;
        Ok(page.map(|listed| listed.entry))
    }

    /// The whole catalogue, by name.
    pub async fn all(self, can: &Can<can::ReadCatalogue>) -> Result<Vec<EventType>> {
        let records = self.records(can).await?;
        Ok(records.into_iter().map(|record| record.entry).collect())
    }

    /// The instance's, but for `system`, whose events are the alerts.
    pub async fn of_application(self, can: &Can<can::Read>) -> Result<Vec<EventType>> {
        match can.app() {
            AppId::SYSTEM => Ok(alerts::catalogue()),
            _ => self.all(&self.permit(can.caller(), None).await?).await,
        }
    }

    pub async fn records(self, can: &Can<can::ReadCatalogue>) -> Result<Vec<CatalogueRecord>> {
        Ok(catalogue::by_name(self.db.read(), can.caller().is_a_customer()).await?)
    }

    pub async fn record(
        self,
        can: &Can<can::ReadCatalogue>,
        name: &str,
    ) -> Result<Option<CatalogueRecord>> {
        let Ok(name) = event_type::name("name", name) else {
            return Ok(None);
        };
        Ok(catalogue::record_of(self.db.read(), can.caller().is_a_customer(), &name).await?)
    }

    pub async fn names(self, can: &Can<can::Read>) -> Result<Vec<String>> {
        if can.app() == AppId::SYSTEM {
            return Ok(AlertKind::ALL.iter().map(AlertKind::to_string).collect());
        }
        Ok(catalogue::names(self.db.read(), can.caller().is_a_customer()).await?)
    }

    /// How an event's data breaks the schema of its type, if that has one. Publishing never checks this.
    pub async fn schema_breach(
        self,
        can: &Can<can::ReadCatalogue>,
        event: &NewEvent,
    ) -> Result<Option<String>> {
        let entry = catalogue::find(
            self.db.read(),
            can.caller().is_a_customer(),
            &event.event_type,
        )
        .await?;
        let Some(schema) = entry.and_then(|entry| entry.schema) else {
            return Ok(None);
        };
        let validator = validator_for(&schema)?;
        Ok(match object("data", &event.data) {
            Ok(data) => breach(&validator, "data", &data),
            Err(problem) => Some(format!(
                "The data cannot be checked against the schema. {}",
                problem.detail
            )),
        })
    }

    pub async fn put(
        self,
        can: &Can<can::Administer>,
        name: &str,
        entry: EventTypeEntry,
    ) -> Result<EventType> {
        self.put_annotated(can, name, entry, None).await
    }

    /// Without annotations, those that it has stay.
    pub async fn put_annotated(
        self,
        can: &Can<can::Administer>,
        name: &str,
        entry: EventTypeEntry,
        mut annotations: Option<RawJson>,
    ) -> Result<EventType> {
        let EventTypeEntry {
            deprecated,
            internal,
            ..
        } = entry;
        let mut entry = check_entry(name, entry)?;
        let mut change = self.begin_change(Lock::Instance).await?;
        if let Some(old) =
            catalogue::record_of(change.conn(), can.caller().is_a_customer(), &entry.name).await?
        {
            entry.deprecated = deprecated.unwrap_or(old.entry.deprecated);
            entry.internal = internal.unwrap_or(old.entry.internal);
            annotations = annotations.or(old.annotations.clone());
            if old.entry == entry && old.annotations == annotations {
                return Ok(entry);
            }
            change.compare(&old.entry, &entry);
        } else {
            check_room_for(change.conn(), 1).await?;
        }
        change.outdate(Outdated::Catalogue);
        catalogue::put(&entry, annotations.as_ref(), self.new_id(), self.now())
            .run(change.conn())
            .await?;
        change
            .commit(can.caller(), "event_type.saved", &entry.name, None)
            .await?;
        Ok(entry)
    }

    /// Adds or updates the event types of an OpenAPI document. One that has a fault changes nothing.
    pub async fn import(
        self,
        can: &Can<can::Administer>,
        document: String,
        is_dry_run: bool,
    ) -> Result<CatalogueImport> {
        let OpenApiTypes { types, notes } = self.read_document(can, document).await?;
        let mut report = CatalogueImport {
            notes,
            ..CatalogueImport::default()
        };
        let mut to_save = Vec::new();
        for OpenApiType { name, entry, .. } in types {
            let old = catalogue::find(self.db.read(), false, &name).await?;
            match old.map(|old| entry.differences_from(&name, &old)) {
                None => report.added.push(name.clone()),
                Some(fields) if !fields.is_empty() => report
                    .changed
                    .push(format!("{name}: {}", fields.join(", "))),
                Some(_) => {
                    report.unchanged += 1;
                    continue;
                }
            }
            to_save.push((name, entry));
        }
        check_room_for(self.db.read(), report.added.len()).await?;
        for (name, entry) in to_save.into_iter().filter(|_| !is_dry_run) {
            self.put(can, &name, entry).await?;
        }
        Ok(report)
    }

    pub async fn read_document(
        self,
        _: &Can<can::Administer>,
        document: String,
    ) -> Result<OpenApiTypes> {
        if document.len() > limits::DOCUMENT_BYTES {
            return Err(Problem::new(
                Code::TooLarge,
                "A document may be at most 2 MiB here. Give a larger one to `hookpost apply`.",
            ));
        }
        let reading =
            tokio::task::spawn_blocking(move || OpenApiTypes::of(&json_of_document(&document)?));
        reading
            .await
            .map_err(|_| Problem::new(Code::Unavailable, "The document was not read. Try again."))?
    }

    pub async fn delete(self, can: &Can<can::Administer>, name: &str) -> Result<()> {
        let name = event_type::name("name", name).map_err(|_| Problem::not_found("event type"))?;
        let mut change = self.begin_change(Lock::Instance).await?;
        let may_be_imported = catalogue::delete(change.conn(), &name).await?;
        if may_be_imported.ok_or_else(|| Problem::not_found("event type"))? {
            Imported::EventType(&name)
                .note_deleted(change.conn())
                .await?;
        }
        change.outdate(Outdated::Catalogue);
        change
            .commit(can.caller(), "event_type.deleted", name, None)
            .await
    }
}
