//! Configuration in a file: printing it, and bringing the server into line with it.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use hookpost_model::{
    Branding, BrandingChange, EventType, EventTypeEntry, InstanceOverrides, Overrides, Policy,
    json::indented, limits,
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::{
    client::{Client, Server, answer, succeed},
    output::{harmless, say, say_json},
};
use crate::profile::{self, Profile};

/// Print the policy's overrides, the catalogue and the brand, as `apply` takes them
#[derive(Args)]
#[command(after_help = "Example:\n  hookpost config > hookpost.json")]
pub struct Config {
    /// Print it on one line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: Server,
}

impl Config {
    pub async fn run(self) -> Result<()> {
        let client = self.server.client()?;
        let policy = client
            .get::<InstanceOverrides>("/policy/overrides")
            .await?
            .overrides;
        let written = profile::written(
            policy,
            client.all("/event-types").await?,
            client.get("/branding").await?,
        );
        match self.json {
            true => say_json(&written),
            false => say(indented(&serde_json::to_string(&written)?)),
        }
    }
}

/// Set the instance's policy and brand, and add or update event types, from a file
#[derive(Args)]
#[command(after_help = "Example:\n  hookpost apply --dry-run examples/hands-off.json")]
pub struct Apply {
    /// JSON or YAML with policy, event_types and branding, each optional. Or an OpenAPI 3 document with webhooks
    file: PathBuf,
    /// Print what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Also delete the event types that the file lacks
    #[arg(long)]
    prune: bool,
    /// Print one JSON object for each change, and nothing else
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: Server,
}

/// One request, and what it changes.
struct Step {
    request: RequestBuilder,
    changes: Vec<String>,
}

impl Apply {
    pub async fn run(self) -> Result<()> {
        let Profile {
            policy,
            event_types,
            branding,
            notes,
            is_openapi,
        } = Profile::read(&self.file)?;
        ensure!(
            !self.prune || event_types.is_some(),
            "the file has no event_types, so --prune would delete them all. To mean that, give an empty list"
        );
        notes
            .iter()
            .for_each(|note| eprintln!("{}", harmless(note)));

        let client = self.server.client()?;
        let mut steps = Vec::new();
        if let Some(policy) = policy {
            steps.push(policy_step(&client, policy).await?);
        }
        if let Some(branding) = branding {
            steps.push(branding_step(&client, Branding::default().changed_by(branding)?).await?);
        }
        if let Some(event_types) = event_types {
            // A public document lacks the internal types, and deleting one shows its events to customers.
            let is_pruned = |entry: &EventType| self.prune && !(is_openapi && entry.internal);
            steps.extend(catalogue_steps(&client, event_types, is_pruned).await?);
        }
        steps.retain(|step| !step.changes.is_empty());
        let count: usize = steps.iter().map(|step| step.changes.len()).sum();
        for Step { request, changes } in steps {
            if !self.dry_run {
                succeed(request).await?;
            }
            // A reader that has gone must not leave the file half applied.
            _ = changes.iter().try_for_each(|change| match self.json {
                true => say_json(&json!({ "change": change, "applied": !self.dry_run })),
                false => say(harmless(change)),
            });
        }
        if self.json {
            return Ok(());
        }
        let changes = if count == 1 { "change" } else { "changes" };
        say(match (count, self.dry_run) {
            (0, _) => "Nothing to change.".into(),
            (_, true) => format!("{count} {changes} would be made. This was a dry run."),
            (_, false) => format!("Applied {count} {changes}."),
        })
    }
}

/// The fields that the file leaves out go back to their defaults, but for those of the server's own file.
async fn policy_step(client: &Client, mut change: Overrides) -> Result<Step> {
    let InstanceOverrides {
        overrides: before,
        set_by_file,
    } = client.get("/policy/overrides").await?;
    for field in before.0.keys().filter(|field| !set_by_file.contains(field)) {
        change.0.entry(field).or_insert(Value::Null);
    }
    let after = before.clone().changed_by(&change)?;
    let (old, new) = (
        Policy::default().with(&before)?.fields(),
        Policy::default().with(&after)?.fields(),
    );
    let mut changes = Vec::new();
    for (field, value) in new
        .iter()
        .filter(|(field, _)| before.0.get(*field) != after.0.get(*field))
    {
        ensure!(
            !set_by_file.contains(field),
            "policy.{field}: the server's HOOKPOST_POLICY_FILE sets this. Change it there, and restart"
        );
        let origin = if after.0.contains_key(field) {
            ""
        } else {
            ", the default"
        };
        changes.push(format!(
            "~ policy.{field}: {} -> {value}{origin}",
            old[field]
        ));
    }
    Ok(Step {
        request: client.sending(Method::PATCH, "/policy", &change)?,
        changes,
    })
}

async fn branding_step(client: &Client, branding: Branding) -> Result<Step> {
    let (old, new) = (
        json!(answer::<Branding>(client.request(Method::GET, "/branding")).await?),
        json!(branding),
    );
    let changed = new
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(field, value)| old[field] != **value);
    let changes = changed.map(|(field, value)| match field.as_str() {
        "logo" => "~ branding.logo".into(),
        _ => format!("~ branding.{field}: {} -> {value}", old[field]),
    });
    Ok(Step {
        changes: changes.collect(),
        request: client.sending(Method::PATCH, "/branding", &BrandingChange::from(branding))?,
    })
}

/// Deletions come first, so that there is room.
async fn catalogue_steps(
    client: &Client,
    wanted: Vec<(String, EventTypeEntry)>,
    is_pruned: impl Fn(&EventType) -> bool,
) -> Result<Vec<Step>> {
    let path = |name: &str| {
        format!(
            "/event-types/{}",
            utf8_percent_encode(name, NON_ALPHANUMERIC)
        )
    };
    let listed = client.all::<EventType>("/event-types").await?;
    let mut others = BTreeMap::from_iter(
        listed
            .into_iter()
            .map(|entry| (entry.name.to_ascii_lowercase(), entry)),
    );
    let mut saves = Vec::new();
    for (name, entry) in &wanted {
        let change = match others
            .remove(&name.to_ascii_lowercase())
            .map(|old| entry.differences_from(name, &old))
        {
            None => format!("+ event type {name}"),
            Some(fields) if fields.is_empty() => continue,
            Some(fields) => format!("~ event type {name}: {}", fields.join(", ")),
        };
        saves.push(Step {
            request: client.sending(Method::PUT, &path(name), entry)?,
            changes: vec![change],
        });
    }
    let (pruned, kept): (Vec<_>, Vec<_>) = others.into_values().partition(is_pruned);
    let count = wanted.len() + kept.len();
    ensure!(
        count <= limits::EVENT_TYPES as usize,
        "there would be {count} event types, and there can be {}. Use --prune",
        limits::EVENT_TYPES
    );
    let delete = |entry: EventType| Step {
        request: client.request(Method::DELETE, &path(&entry.name)),
        changes: vec![format!(
            "- event type {}{}",
            entry.name,
            if entry.internal {
                ": it is internal, and customers then see its events"
            } else {
                ""
            }
        )],
    };
    Ok(pruned.into_iter().map(delete).chain(saves).collect())
}
