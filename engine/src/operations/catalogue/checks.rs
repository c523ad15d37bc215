//! Checking an entry of the catalogue.

use hookpost_model::{
    EventType, EventTypeEntry, Problem, Result, event_type, json::RawJson, text, unreadable,
};
use jsonschema::{ValidationError, Validator, error::ValidationErrorKind};
use serde_json::Value;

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

pub(super) fn validator_for(schema: &RawJson) -> Result<Validator> {
    jsonschema::validator_for(&object("schema", schema)?).map_err(|error| invalid_schema(&error))
}

/// The first way in which the value breaks the schema.
pub(super) fn breach(validator: &Validator, noun: &str, value: &Value) -> Option<String> {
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

pub(super) fn object(field: &str, json: &RawJson) -> Result<Value> {
    json.check_object(field)?;
    serde_json::from_str(json.as_str())
        .map_err(|error| Problem::invalid(field, unreadable::value(&error)))
}
