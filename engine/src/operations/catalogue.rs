//! The catalogue of event types.

use hookpost_model::{
    Code, EventType, EventTypeEntry, NewEvent, Page, Paging, Problem, Result, event_type,
    json::RawJson, limits, text, unreadable,
};
use jsonschema::{ValidationError, Validator, error::ValidationErrorKind};
use serde_json::Value;

use crate::{
    db::{Conn, Lock},
    operations::{Can, can, nouns::Catalogue},
    store::{
        catalogue, catalogue::CatalogueRecord, imports::Imported, instance::Outdated, paging::Span,
    },
};

/// An entry as it is stored, or the first thing wrong with it. No `$ref` is ever fetched: the validator is built
/// without the means.
pub fn check_entry(name: &str, entry: EventTypeEntry) -> Result<EventType> {
    let (name, description) = (
        event_type::name("name", name)?,
        text::description("description", &entry.description)?,
    );
    let example = entry
        .example
        .as_ref()
        .map(|example| object("example", example))
        .transpose()?;
    if let Some(schema) = &entry.schema {
        let validator = validator_for(schema)?;
        if let Some(detail) = example.and_then(|example| breach(&validator, "example", &example)) {
            return Err(Problem::invalid("example", detail));
        }
    }
    Ok(EventType {
        name,
        description,
        schema: entry.schema,
        example: entry.example,
        deprecated: entry.deprecated.unwrap_or_default(),
        internal: entry.internal.unwrap_or_default(),
    })
}

fn validator_for(schema: &RawJson) -> Result<Validator> {
    jsonschema::validator_for(&object("schema", schema)?).map_err(|error| invalid_schema(&error))
}

/// The first way in which the value breaks the schema.
fn breach(validator: &Validator, noun: &str, value: &Value) -> Option<String> {
    let error = validator.validate(value).err()?;
    let place = place_of(&error);
    let reason = text::excerpt(&error.to_string(), 300);
    Some(format!(
        "The {noun} does not fit the schema at {place}: {reason}."
    ))
}

fn invalid_schema(error: &ValidationError<'_>) -> Problem {
    let detail = match error.kind() {
        ValidationErrorKind::Referencing(_) => {
            "A $ref must point to a part of this schema, and $schema to a published draft. Nothing is fetched.".into()
        }
        _ => format!("JSON Schema does not allow the value at {}.", place_of(error)),
    };
    Problem::invalid("schema", detail)
}

fn place_of(error: &ValidationError<'_>) -> String {
    match error.instance_path().as_str() {
        "" => "the top level".into(),
        path => text::excerpt(path, 300),
    }
}

fn object(field: &str, json: &RawJson) -> Result<Value> {
    json.check_object(field)?;
    serde_json::from_str(json.as_str())
        .map_err(|error| Problem::invalid(field, unreadable::value(&error)))
}

async fn check_room_for_one_more(conn: Conn<'_>) -> Result<()> {
    if catalogue::count(conn, false).await? < limits::EVENT_TYPES {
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

    pub async fn names(self, can: &Can<can::ReadCatalogue>) -> Result<Vec<String>> {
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
            check_room_for_one_more(change.conn()).await?;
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
