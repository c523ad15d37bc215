//! An event type as Svix spells it. One that is archived, or behind a feature flag, is internal in the catalogue.

use std::collections::BTreeMap;

use hookpost_engine::{CatalogueRecord, OpenApiType};
use hookpost_model::{
    EventTypeEntry, Problem, Result, Timestamp,
    json::{RawJson, present},
};
use serde::{Deserialize, Serialize};

use super::unless_empty;

/// By version.
type Schemas = BTreeMap<String, RawJson>;

/// In a patch, null clears a field and its absence keeps it. Elsewhere the two mean the same.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EventTypeFields {
    #[serde(default)]
    pub name: String,
    description: Option<String>,
    archived: Option<bool>,
    deprecated: Option<bool>,
    #[serde(default, deserialize_with = "present")]
    schemas: Option<Option<Schemas>>,
    #[serde(default, deserialize_with = "present")]
    feature_flag: Option<Option<String>>,
    #[serde(default, deserialize_with = "present")]
    feature_flags: Option<Option<Vec<String>>>,
    #[serde(default, deserialize_with = "present")]
    group_name: Option<Option<String>>,
}

/// What the catalogue has no place for.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Annotations {
    archived: bool,
    feature_flags: Vec<String>,
    group_name: Option<String>,
    /// That of the catalogue's schema, which is the latest.
    version: Option<String>,
    older_schemas: Schemas,
    /// Whether it was internal before anything here hid it.
    is_internal_anyway: bool,
}

impl Annotations {
    fn of(record: &CatalogueRecord) -> Self {
        let read = |json: &RawJson| serde_json::from_str(json.as_str()).ok();
        record
            .annotations
            .as_ref()
            .and_then(read)
            .unwrap_or_default()
    }

    fn hide_it(&self) -> bool {
        self.archived || !self.feature_flags.is_empty()
    }
}

pub fn is_archived(record: &CatalogueRecord) -> bool {
    Annotations::of(record).archived
}

fn is_internal_anyway(record: &CatalogueRecord) -> bool {
    let annotations = Annotations::of(record);
    if annotations.hide_it() {
        annotations.is_internal_anyway
    } else {
        record.entry.internal
    }
}

impl EventTypeFields {
    /// The patch that archives one.
    pub fn archiving() -> Self {
        Self {
            archived: Some(true),
            ..Self::default()
        }
    }

    /// What an OpenAPI document says of one, but for its example.
    pub fn imported(read: OpenApiType) -> Self {
        Self {
            name: read.name,
            description: Some(read.entry.description),
            deprecated: read.entry.deprecated,
            schemas: Some(
                read.entry
                    .schema
                    .map(|schema| [("1".into(), schema)].into()),
            ),
            feature_flags: Some(Some(read.feature_flags)),
            group_name: Some(read.group_name),
            ..Self::default()
        }
    }

    /// Gives each field that is absent the value that it has.
    pub fn over(self, old: &CatalogueRecord) -> Self {
        let old = EventTypeOut::new(old, true);
        let has_flags = self.feature_flag.is_some() || self.feature_flags.is_some();
        Self {
            description: self.description.or(Some(old.description)),
            archived: self.archived.or(Some(old.archived)),
            deprecated: self.deprecated.or(Some(old.deprecated)),
            schemas: self.schemas.or(Some(old.schemas)),
            feature_flags: if has_flags {
                self.feature_flags
            } else {
                Some(old.feature_flags)
            },
            group_name: self.group_name.or(Some(old.group_name)),
            ..self
        }
    }

    /// The catalogue's entry, and its annotations.
    pub fn into_entry(self, old: Option<&CatalogueRecord>) -> Result<(EventTypeEntry, RawJson)> {
        let mut schemas = self.schemas.flatten().unwrap_or_default();
        let latest = schemas
            .keys()
            .max_by_key(|version| (version.len(), *version))
            .cloned();
        let schema = latest.as_ref().and_then(|version| schemas.remove(version));
        let annotations = Annotations {
            archived: self.archived.unwrap_or(false),
            feature_flags: self
                .feature_flags
                .flatten()
                .unwrap_or(Vec::from_iter(self.feature_flag.flatten())),
            group_name: self.group_name.flatten(),
            version: latest,
            older_schemas: schemas,
            is_internal_anyway: old.is_some_and(is_internal_anyway),
        };

        let entry = EventTypeEntry {
            description: self
                .description
                .ok_or_else(|| Problem::invalid("description", "This is required."))?,
            example: old
                .filter(|old| old.entry.schema == schema)
                .and_then(|old| old.entry.example.clone()),
            schema,
            deprecated: Some(self.deprecated.unwrap_or(false)),
            internal: Some(annotations.hide_it() || annotations.is_internal_anyway),
        };
        let annotations = serde_json::to_string(&annotations).expect("they are only JSON");
        Ok((entry, RawJson::parse("schemas", &annotations)?))
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EventTypeOut {
    pub name: String,
    description: String,
    archived: bool,
    deprecated: bool,
    schemas: Option<Schemas>,
    feature_flag: Option<String>,
    feature_flags: Option<Vec<String>>,
    group_name: Option<String>,
    created_at: Timestamp,
    updated_at: Timestamp,
}

impl EventTypeOut {
    pub fn new(record: &CatalogueRecord, with_schemas: bool) -> Self {
        let Annotations {
            archived,
            feature_flags,
            group_name,
            version,
            older_schemas: mut schemas,
            ..
        } = Annotations::of(record);
        let entry = record.entry.clone();
        schemas.extend(
            entry
                .schema
                .map(|schema| (version.unwrap_or("1".into()), schema)),
        );
        Self {
            name: entry.name,
            description: entry.description,
            archived,
            deprecated: entry.deprecated,
            schemas: (with_schemas && !schemas.is_empty()).then_some(schemas),
            feature_flag: feature_flags.first().cloned(),
            feature_flags: unless_empty(feature_flags),
            group_name,
            created_at: record.created_at(),
            updated_at: record.updated_at(),
        }
    }
}
