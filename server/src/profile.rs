//! A file of policy and event types, as `apply` and `HOOKPOST_POLICY_FILE` take it.

use hookpost_model::text;
use std::path::Path;

use anyhow::{Context, Result};
use hookpost_engine::check_entry;
use hookpost_model::{EventTypeEntry, Overrides, Policy, Problem, json::RawJson, limits};
use serde::Deserialize;

use crate::saved_text::read_file;

pub struct Profile {
    /// The fields that it names.
    pub policy: Option<Overrides>,
    pub event_types: Vec<(String, EventTypeEntry)>,
}

impl Profile {
    pub fn read(path: &Path) -> Result<Self> {
        check(&read_file(path)?).with_context(|| path.display().to_string())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Saved {
    policy: Option<Overrides>,
    #[serde(default)]
    event_types: Vec<ProfileType>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProfileType {
    name: String,
    #[serde(default)]
    description: String,
    schema: Option<RawJson>,
    example: Option<RawJson>,
    deprecated: Option<bool>,
    internal: Option<bool>,
}

/// Checks all that the server would, so that a broken file changes nothing.
fn check(text: &str) -> Result<Profile> {
    let Saved {
        policy,
        event_types,
    } = serde_json::from_str(&text.replace("\r\n", "\n"))?;
    if let Some(policy) = &policy {
        Policy::default()
            .with(policy)
            .map_err(|problem| problem.within("policy"))?;
    }
    text::count_at_most(
        "event_types",
        event_types.len(),
        limits::EVENT_TYPES as usize,
    )?;
    let check_type = |ProfileType {
                          name,
                          description,
                          schema,
                          example,
                          deprecated,
                          internal,
                      }| {
        let entry = EventTypeEntry {
            description,
            schema,
            example,
            deprecated,
            internal,
        };
        if serde_json::to_vec(&entry).is_ok_and(|body| body.len() > limits::REQUEST_BYTES) {
            return Err(Problem::invalid(
                "schema",
                "An entry may be at most 256 KiB.",
            ));
        }
        Ok((check_entry(&name, entry.clone())?.name, entry))
    };
    let placed = |(index, entry)| {
        check_type(entry).map_err(|problem| problem.within(&format!("event_types[{index}]")))
    };
    let event_types = event_types
        .into_iter()
        .enumerate()
        .map(placed)
        .collect::<Result<_, _>>()?;
    Ok(Profile {
        policy,
        event_types,
    })
}
