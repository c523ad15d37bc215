//! A file that sets up an instance, as `apply` and `HOOKPOST_POLICY_FILE` take it, and `config` prints it.

use std::{collections::HashSet, path::Path};

use anyhow::{Context, Result};
use hookpost_engine::{OpenApiTypes, check_entry, check_logo, json_of_document};
use hookpost_model::{
    Branding, BrandingChange, EventType, EventTypeEntry, Overrides, Problem, json::RawJson, limits,
    text,
};
use serde::{Deserialize, Serialize, de::IgnoredAny};

use crate::saved_text::read_file;

/// A part that is left out stays as it is.
#[derive(Default)]
pub struct Profile {
    /// The fields that it names.
    pub policy: Option<Overrides>,
    pub event_types: Option<Vec<(String, EventTypeEntry)>>,
    /// The fields that it names.
    pub branding: Option<BrandingChange>,
    pub is_openapi: bool,
    /// What an OpenAPI document has that could not be taken as it is.
    pub notes: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Saved {
    policy: Option<Overrides>,
    event_types: Option<Vec<SavedType>>,
    branding: Option<BrandingChange>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedType {
    name: String,
    #[serde(default)]
    description: String,
    schema: Option<RawJson>,
    example: Option<RawJson>,
    deprecated: Option<bool>,
    internal: Option<bool>,
}

#[derive(Deserialize)]
struct Heading {
    #[serde(alias = "swagger")]
    openapi: Option<IgnoredAny>,
}

impl Profile {
    /// Checks all that the server would, so that a broken file changes nothing.
    pub fn read(path: &Path) -> Result<Self> {
        Self::of(&read_file(path)?).with_context(|| path.display().to_string())
    }

    fn of(text: &str) -> Result<Self> {
        let json = json_of_document(text)?;
        if serde_json::from_str::<Heading>(json.as_str())?
            .openapi
            .is_some()
        {
            let OpenApiTypes { types, notes } = OpenApiTypes::of(&json)?;
            return Ok(Self {
                event_types: Some(
                    types
                        .into_iter()
                        .map(|read| (read.name, read.entry))
                        .collect(),
                ),
                notes,
                is_openapi: true,
                ..Self::default()
            });
        }
        let Saved {
            policy,
            event_types,
            branding,
        } = crate::api::parse::json(json.as_str().as_bytes())?;
        if let Some(policy) = &policy {
            Overrides::default()
                .changed_by(policy)
                .map_err(|problem| problem.within("policy"))?;
        }
        Ok(Self {
            policy,
            event_types: event_types.map(checked_types).transpose()?,
            branding: branding
                .map(checked_branding)
                .transpose()
                .map_err(|problem| problem.within("branding"))?,
            ..Self::default()
        })
    }
}

/// The same set-up gives the same text, so that it can be kept in git.
pub fn written(
    policy: Overrides,
    mut event_types: Vec<EventType>,
    branding: Branding,
) -> impl Serialize {
    #[derive(Serialize)]
    struct Written {
        policy: Overrides,
        event_types: Vec<EventType>,
        branding: Branding,
    }
    event_types.sort_by_cached_key(|entry| entry.name.to_ascii_lowercase());
    Written {
        policy,
        event_types,
        branding,
    }
}

fn checked_branding(fields: BrandingChange) -> Result<BrandingChange, Problem> {
    let branding = Branding::default().changed_by(fields.clone())?;
    branding.logo.as_deref().map(check_logo).transpose()?;
    Ok(fields)
}

fn checked_types(types: Vec<SavedType>) -> Result<Vec<(String, EventTypeEntry)>, Problem> {
    text::count_at_most("event_types", types.len(), limits::EVENT_TYPES as usize)?;
    let mut names = HashSet::new();
    let mut check = |SavedType {
                         name,
                         description,
                         schema,
                         example,
                         deprecated,
                         internal,
                     }| {
        let mut entry = EventTypeEntry {
            description,
            schema,
            example,
            deprecated,
            internal,
        };
        let is_too_large = |entry: &EventTypeEntry| {
            serde_json::to_vec(entry).is_ok_and(|body| body.len() > limits::REQUEST_BYTES)
        };
        // What `config` prints is laid out, and must go back in.
        if is_too_large(&entry) {
            (entry.schema, entry.example) = (
                entry.schema.map(RawJson::compact),
                entry.example.map(RawJson::compact),
            );
        }
        if is_too_large(&entry) {
            return Err(Problem::invalid(
                "schema",
                "An entry may be at most 256 KiB.",
            ));
        }
        let name = check_entry(&name, entry.clone())?.name;
        match names.insert(name.to_ascii_lowercase()) {
            true => Ok((name, entry)),
            false => Err(Problem::invalid("name", format!("{name} is listed twice."))),
        }
    };
    let placed = |(index, entry)| {
        check(entry).map_err(|problem| problem.within(&format!("event_types[{index}]")))
    };
    types.into_iter().enumerate().map(placed).collect()
}
