//! The routes of event types, and what other routes ask of the catalogue.

use std::collections::HashSet;

use axum::{Json, http::StatusCode, routing::get};
use hookpost_engine::{Can, CatalogueRecord, Engine, OpenApiType, can};
use hookpost_model::{EventTypeEntry, Problem, Result, json::RawJson, text};
use serde::Deserialize;

use super::{
    Refusal, Reply, Routes,
    call::{Call, Input},
    event_type_fields::{EventTypeFields, EventTypeOut, is_archived},
    paging::{List, Order, Paging},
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

pub async fn save_imported(call: &Call, mut read: OpenApiType) -> Result<()> {
    let (name, example) = (read.name.clone(), read.entry.example.take());
    let old = find(call, &name).await?;
    let (translated, annotations) = EventTypeFields::imported(read).into_entry(old.as_ref())?;
    let entry = EventTypeEntry {
        example,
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
        let archived = EventTypeFields::archiving().over(old);
        save(&call.engine, &can, &old.entry.name, archived, Some(old)).await?;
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
    let listed = records
        .iter()
        .filter(|record| include_archived || !is_archived(record))
        .map(|record| EventTypeOut::new(record, with_content));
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
    if old.as_ref().is_some_and(|old| !is_archived(old)) {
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
        false => change(&call, EventTypeFields::archiving()).await?,
    }
    Ok(StatusCode::NO_CONTENT)
}

/// An endpoint may subscribe only to types that are listed, which also rules out patterns.
pub async fn check_are_listed(call: &Call, names: &[String]) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    let records = call.engine.catalogue().records(&call.can().await?).await?;
    let current = records.iter().filter(|record| !is_archived(record));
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
