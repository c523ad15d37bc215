//! Event types. One that is archived, or behind a feature flag, is internal in the catalogue.

use hookpost_engine::OpenApiType;
use std::collections::{BTreeMap, HashSet};

use axum::{Json, http::StatusCode, routing::get};
use hookpost_engine::{Can, CatalogueRecord, Engine, can};
use hookpost_model::{
    EventTypeEntry, Problem, Result, Timestamp,
    json::{RawJson, present},
    text,
};
use serde::{Deserialize, Serialize};

use super::{
    Refusal, Reply, Routes,
    call::{Call, Input},
    paging::{List, Order, Paging},
    unless_empty,
};

pub fn routes() -> Routes {
    vec![
        ("/event-type", get(list).post(create)),
        (
            "/event-type/{name}",
            get(read).put(upsert).patch(patch).delete(delete),
        ),
    ]
}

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

fn is_internal_anyway(record: &CatalogueRecord) -> bool {
    let annotations = Annotations::of(record);
    if annotations.hide_it() {
        annotations.is_internal_anyway
    } else {
        record.entry.internal
    }
}

impl EventTypeFields {
    /// Gives each field that is absent the value that it has.
    fn over(self, old: &CatalogueRecord) -> Self {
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
struct EventTypeOut {
    name: String,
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
    fn new(record: &CatalogueRecord, with_schemas: bool) -> Self {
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

async fn find(call: &Call, name: &str) -> Result<Option<CatalogueRecord>> {
    call.engine
        .catalogue()
        .record(&call.can().await?, name)
        .await
}

async fn existing(call: &Call, name: &str) -> Result<CatalogueRecord> {
    find(call, name)
        .await?
        .ok_or_else(|| Problem::not_found("event type"))
}

async fn save(
    engine: &Engine,
    can: &Can<can::Administer>,
    name: &str,
    fields: EventTypeFields,
    old: Option<&CatalogueRecord>,
) -> Result<()> {
    let (entry, annotations) = fields.into_entry(old)?;
    engine
        .catalogue()
        .put_annotated(can, name, entry, Some(annotations))
        .await
        .map(drop)
}

pub async fn save_imported(
    call: &Call,
    OpenApiType {
        name,
        entry,
        feature_flags,
        group_name,
    }: OpenApiType,
) -> Result<()> {
    let fields = EventTypeFields {
        description: Some(entry.description),
        deprecated: entry.deprecated,
        schemas: Some(entry.schema.map(|schema| [("1".into(), schema)].into())),
        feature_flags: Some(Some(feature_flags)),
        group_name: Some(group_name),
        ..EventTypeFields::default()
    };
    let (translated, annotations) = fields.into_entry(find(call, &name).await?.as_ref())?;
    let entry = EventTypeEntry {
        example: entry.example,
        ..translated
    };
    call.engine
        .catalogue()
        .put_annotated(&call.can().await?, &name, entry, Some(annotations))
        .await
        .map(drop)
}

/// `kept` are in lower case.
pub async fn archive_all_but(call: &Call, kept: &HashSet<String>) -> Result<()> {
    let (can, records) = (
        call.can().await?,
        call.engine.catalogue().records(&call.can().await?).await?,
    );
    for old in records
        .iter()
        .filter(|old| !kept.contains(&old.entry.name.to_ascii_lowercase()))
    {
        let archived = EventTypeFields {
            archived: Some(true),
            ..EventTypeFields::default()
        };
        save(
            &call.engine,
            &can,
            &old.entry.name,
            archived.over(old),
            Some(old),
        )
        .await?;
    }
    Ok(())
}

async fn shown(call: &Call, name: &str) -> Reply<Json<EventTypeOut>> {
    Ok(Json(EventTypeOut::new(&existing(call, name).await?, true)))
}

#[derive(Deserialize)]
struct Listing {
    #[serde(default)]
    include_archived: bool,
    #[serde(default)]
    with_content: bool,
}

/// A name as an iterator. One that starts with `-` would ask for the page before, so it gets a `~` in front.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct NameKey(String);

impl std::fmt::Display for NameKey {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let guard = if self.0.starts_with('-') { "~" } else { "" };
        write!(formatter, "{guard}{}", self.0)
    }
}

impl std::str::FromStr for NameKey {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(Self(text.trim_start_matches('~').into()))
    }
}

async fn list(call: Call) -> Reply<Json<List<EventTypeOut>>> {
    let records = call.engine.catalogue().records(&call.can().await?).await?;
    let Listing {
        include_archived,
        with_content,
    } = call.query()?;
    let all = records
        .iter()
        .map(|record| EventTypeOut::new(record, with_content));
    let listed = all.filter(|out| include_archived || !out.archived);
    let page =
        Paging::of(&call, Order::Ascending)?.page(listed, |out| NameKey(out.name.clone()), None);
    Ok(Json(page.extent.list(page.rows)))
}

/// An archived one is brought back.
async fn create(
    call: Call,
    Input(fields): Input<EventTypeFields>,
) -> Reply<(StatusCode, Json<EventTypeOut>)> {
    if let Some(name) = call.done() {
        return Ok((StatusCode::CREATED, shown(&call, name).await?));
    }
    let can = call.can_once().await?;
    let name = fields.name.clone();
    let old = find(&call, &name).await?;
    if old
        .as_ref()
        .is_some_and(|old| !Annotations::of(old).archived)
    {
        let detail = "An event type has this name, in this or another letter case.";
        return Err(Refusal::coded(
            StatusCode::CONFLICT,
            "event_type_exists",
            detail,
        ));
    }
    save(&call.engine, &can, &name, fields, old.as_ref()).await?;
    Ok((StatusCode::CREATED, shown(&call, &name).await?))
}

async fn read(call: Call) -> Reply<Json<EventTypeOut>> {
    shown(&call, call.segment("name")).await
}

async fn upsert(
    call: Call,
    Input(fields): Input<EventTypeFields>,
) -> Reply<(StatusCode, Json<EventTypeOut>)> {
    let can = call.can().await?;
    let name = call.segment("name");
    let old = find(&call, name).await?;
    save(&call.engine, &can, name, fields, old.as_ref()).await?;
    let status = if old.is_some() {
        StatusCode::OK
    } else {
        StatusCode::CREATED
    };
    Ok((status, shown(&call, name).await?))
}

async fn patch(call: Call, Input(fields): Input<EventTypeFields>) -> Reply<Json<EventTypeOut>> {
    change(&call, fields).await?;
    shown(&call, call.segment("name")).await
}

async fn change(call: &Call, fields: EventTypeFields) -> Result<()> {
    let can = call.can().await?;
    let old = existing(call, call.segment("name")).await?;
    save(
        &call.engine,
        &can,
        &old.entry.name,
        fields.over(&old),
        Some(&old),
    )
    .await
}

#[derive(Deserialize)]
struct Deletion {
    #[serde(default)]
    expunge: bool,
}

async fn delete(call: Call) -> Reply<StatusCode> {
    match call.query::<Deletion>()?.expunge {
        true => {
            call.engine
                .catalogue()
                .delete(&call.can().await?, call.segment("name"))
                .await?
        }
        false => {
            change(
                &call,
                EventTypeFields {
                    archived: Some(true),
                    ..EventTypeFields::default()
                },
            )
            .await?
        }
    }
    Ok(StatusCode::NO_CONTENT)
}

/// An endpoint may subscribe only to types that are listed, which also rules out patterns.
pub async fn check_are_listed(call: &Call, names: &[String]) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    let records = call.engine.catalogue().records(&call.can().await?).await?;
    let current = records
        .iter()
        .filter(|record| !Annotations::of(record).archived);
    let listed =
        HashSet::<_>::from_iter(current.map(|record| record.entry.name.to_ascii_lowercase()));
    match names
        .iter()
        .find(|name| !listed.contains(&name.trim().to_ascii_lowercase()))
    {
        Some(name) => {
            let name = text::excerpt(name, 60);
            Err(Problem::invalid(
                "events",
                format!("{name:?} is no event type, or is archived. Create it first."),
            ))
        }
        None => Ok(()),
    }
}

/// From its schema's `examples`, or else the catalogue's own.
pub async fn example_of(call: &Call, name: &str, index: usize) -> Reply<RawJson> {
    #[derive(Default, Deserialize)]
    struct Schema {
        examples: Vec<RawJson>,
    }

    let entry = existing(call, name).await?.entry;
    let schema = entry
        .schema
        .and_then(|schema| serde_json::from_str(schema.as_str()).ok());
    let Schema { examples } = schema.unwrap_or_default();
    let example = examples.into_iter().chain(entry.example).nth(index);
    example.ok_or_else(|| {
        Refusal::coded(
            StatusCode::BAD_REQUEST,
            "invalid_scheme",
            "This event type has no such example. Add one to its schema's examples.",
        )
    })
}
