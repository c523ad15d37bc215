use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use hookpost_engine::check_entry;
use hookpost_model::{
    EventType, EventTypeEntry, Overrides, Policy, Problem, json::RawJson, limits,
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde::Deserialize;
use serde_json::Value;

use super::{
    HEALING_IS_OFF,
    client::{Server, answer},
};
use crate::saved_text::read_file;

/// Replace the instance's policy, and add or update event types, from a file
#[derive(Args)]
#[command(after_help = "Example:\n  hookpost apply examples/hands-off.json")]
pub struct Apply {
    /// {"policy": {…}, "event_types": [{"name": …}, …]}. Either part may be left out
    file: PathBuf,
    #[command(flatten)]
    server: Server,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Profile {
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

type Entries = Vec<(String, EventTypeEntry)>;

impl Apply {
    pub async fn run(self) -> Result<()> {
        let (policy, event_types) =
            check(&read_file(&self.file)?).with_context(|| self.file.display().to_string())?;
        if let Some(policy) = policy {
            let reading = self
                .server
                .request(Method::GET, "/policy", &Overrides::default())?;
            let before: Policy = answer(reading).await?;
            let after: Policy =
                answer(self.server.request(Method::PATCH, "/policy", &policy)?).await?;
            if before.heals() && !after.heals() {
                eprintln!("warning: with this file, {HEALING_IS_OFF}.");
            }
            let before = before.fields();
            let after = after.fields();
            for (field, value) in after
                .iter()
                .filter(|(field, value)| before.get(*field) != Some(value))
            {
                println!("{field} is now {value}");
            }
        }
        for (name, entry) in &event_types {
            let name = utf8_percent_encode(name, NON_ALPHANUMERIC);
            answer::<EventType>(self.server.request(
                Method::PUT,
                &format!("/event-types/{name}"),
                entry,
            )?)
            .await?;
        }
        println!("Applied it, with {} event types.", event_types.len());
        Ok(())
    }
}

/// Checks all that the server would, so that a broken file changes nothing.
fn check(text: &str) -> Result<(Option<Overrides>, Entries)> {
    let Profile {
        mut policy,
        event_types,
    } = serde_json::from_str(&text.replace("\r\n", "\n"))?;
    if let Some(policy) = &mut policy {
        for field in Policy::default()
            .with(policy)
            .map_err(|problem| problem.within("policy"))?
            .fields()
            .keys()
        {
            policy.0.entry(field).or_insert(Value::Null);
        }
    }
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
    Ok((
        policy,
        event_types
            .into_iter()
            .enumerate()
            .map(placed)
            .collect::<Result<_, _>>()?,
    ))
}
