//! The catalogue of event types.

use crate::store::{imports::Imported, instance::Outdated};
use hookpost_model::{
    Code, EventType, EventTypeEntry, NewEvent, Page, Paging, Problem, Result, Timestamp,
    event_type, json::RawJson, limits, text, time_of_id, unreadable,
};
use jsonschema::{ValidationError, Validator, error::ValidationErrorKind};
use serde_json::Value;

use crate::{
    db::{Conn, Lock, Query},
    operations::{
        Caller, Can, Engine, can,
        paging::{Cursor, Span},
    },
};

/// All that is stored of an entry.
#[derive(sqlx::FromRow)]
pub struct CatalogueRecord {
    id: i64,
    #[sqlx(flatten)]
    pub entry: EventType,
    /// What a translating API must give back. Nothing acts on it.
    pub annotations: Option<RawJson>,
    updated_at: Option<Timestamp>,
}

impl CatalogueRecord {
    pub fn created_at(&self) -> Timestamp {
        time_of_id(self.id)
    }

    pub fn updated_at(&self) -> Timestamp {
        self.updated_at.unwrap_or(self.created_at())
    }
}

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

/// Selects the entries that count as listed for the caller, up to where further conditions go.
fn listed_for(caller: &Caller, columns: &str) -> Query {
    let condition = if caller.is_a_customer() {
        "NOT internal"
    } else {
        "TRUE"
    };
    sql!(format!(
        "SELECT {columns} FROM event_types WHERE {condition}"
    ))
}

pub(crate) async fn find(
    conn: Conn<'_>,
    caller: &Caller,
    name: &str,
) -> sqlx::Result<Option<EventType>> {
    Ok(record_of(conn, caller, name)
        .await?
        .map(|record| record.entry))
}

async fn record_of(
    conn: Conn<'_>,
    caller: &Caller,
    name: &str,
) -> sqlx::Result<Option<CatalogueRecord>> {
    let select = listed_for(caller, "*").with("AND lower_name = ?", name.to_ascii_lowercase());
    select.optional(conn).await
}

async fn check_room_for_one_more(conn: Conn<'_>) -> Result<()> {
    let count: i64 = sql!("SELECT count(*) FROM event_types").value(conn).await?;
    if count < limits::EVENT_TYPES {
        return Ok(());
    }
    let detail = format!(
        "There can be at most {} event types. Delete one first.",
        limits::EVENT_TYPES
    );
    Err(Problem::new(Code::Invalid, detail))
}

impl Engine {
    pub async fn event_types(
        &self,
        can: &Can<can::ReadCatalogue>,
        paging: &Paging,
    ) -> Result<Page<EventType>> {
        let span = Span::of(paging)?;
        let rows = span
            .select(listed_for(can.caller(), "*"), "id")
            .all(self.db.read())
            .await?;
        Ok(span
            .page(rows, |listed: &CatalogueRecord| Cursor::below(listed.id))
            .map(|listed| listed.entry))
    }

    /// The whole catalogue, by name.
    pub async fn catalogue(&self, can: &Can<can::ReadCatalogue>) -> Result<Vec<EventType>> {
        let records = self.catalogue_records(can).await?;
        Ok(records.into_iter().map(|record| record.entry).collect())
    }

    pub async fn catalogue_records(
        &self,
        can: &Can<can::ReadCatalogue>,
    ) -> Result<Vec<CatalogueRecord>> {
        Ok(listed_for(can.caller(), "*")
            .then("ORDER BY lower_name")
            .all(self.db.read())
            .await?)
    }

    pub async fn catalogue_record(
        &self,
        can: &Can<can::ReadCatalogue>,
        name: &str,
    ) -> Result<Option<CatalogueRecord>> {
        let Ok(name) = event_type::name("name", name) else {
            return Ok(None);
        };
        Ok(record_of(self.db.read(), can.caller(), &name).await?)
    }

    pub async fn catalogue_names(&self, can: &Can<can::ReadCatalogue>) -> Result<Vec<String>> {
        let select = listed_for(can.caller(), "name").then("ORDER BY lower_name");
        let rows: Vec<(String,)> = select.all(self.db.read()).await?;
        Ok(rows.into_iter().map(|(name,)| name).collect())
    }

    /// How an event's data breaks the schema of its type, if that has one. Publishing never checks this.
    pub async fn schema_breach(
        &self,
        can: &Can<can::ReadCatalogue>,
        event: &NewEvent,
    ) -> Result<Option<String>> {
        let entry = find(self.db.read(), can.caller(), &event.event_type).await?;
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

    pub async fn put_event_type(
        &self,
        can: &Can<can::Administer>,
        name: &str,
        entry: EventTypeEntry,
    ) -> Result<EventType> {
        self.put_annotated_event_type(can, name, entry, None).await
    }

    /// Without annotations, those that it has stay.
    pub async fn put_annotated_event_type(
        &self,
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
        if let Some(old) = record_of(change.conn(), can.caller(), &entry.name).await? {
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
        let upsert = "INSERT INTO event_types
                (lower_name, id, name, description, schema, example, deprecated, internal, annotations)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
            ON CONFLICT (lower_name) DO UPDATE SET name = $3, description = $4, schema = $5, example = $6,
                deprecated = $7, internal = $8, annotations = $9, updated_at = $10";
        let EventType {
            name,
            description,
            schema,
            example,
            deprecated,
            internal,
        } = &entry;
        let schema = schema.as_ref().map(RawJson::as_str);
        let example = example.as_ref().map(RawJson::as_str);
        sql!(
            upsert,
            name.to_ascii_lowercase(),
            self.new_id(),
            name,
            description,
            schema,
            example,
            *deprecated,
            *internal,
            annotations.as_ref().map(RawJson::as_str),
            self.now()
        )
        .run(change.conn())
        .await?;
        change
            .commit(can.caller(), "event_type.saved", name, None)
            .await?;
        Ok(entry)
    }

    pub async fn delete_event_type(&self, can: &Can<can::Administer>, name: &str) -> Result<()> {
        let name = event_type::name("name", name).map_err(|_| Problem::not_found("event type"))?;
        let mut change = self.begin_change(Lock::Instance).await?;
        let delete = sql!(
            "DELETE FROM event_types WHERE lower_name = $1 RETURNING annotations IS NOT NULL",
            name.to_ascii_lowercase()
        );
        let may_be_imported: Option<bool> = delete.column(change.conn()).await?.pop();
        if may_be_imported.ok_or_else(|| Problem::not_found("event type"))? {
            Imported::EventType(&name)
                .note_deleted(change.conn())
                .await?;
        }
        change.outdate(Outdated::Catalogue);
        Ok(change
            .commit(can.caller(), "event_type.deleted", name, None)
            .await?)
    }
}
