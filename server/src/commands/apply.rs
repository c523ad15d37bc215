use hookpost_model::{Code, Problem};
use serde_json::Value;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use hookpost_model::{EventType, Overrides, Policy};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;

use super::client::{Server, answer};
use crate::profile::Profile;

/// Replace the instance's policy, and add or update event types, from a file
#[derive(Args)]
#[command(after_help = "Example:\n  hookpost apply examples/hands-off.json")]
pub struct Apply {
    /// {"policy": {…}, "event_types": [{"name": …}, …]}. Either part may be left out
    file: PathBuf,
    #[command(flatten)]
    server: Server,
}

impl Apply {
    pub async fn run(self) -> Result<()> {
        let Profile {
            policy,
            event_types,
        } = Profile::read(&self.file)?;
        if let Some(policy) = policy {
            let reading = self
                .server
                .request(Method::GET, "/policy", &Overrides::default())?;
            let before: Policy = answer(reading).await?;
            let after = self.replace_policy(&policy).await?;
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

    /// The fields that it leaves out go back to their defaults, but for those of the server's own file.
    async fn replace_policy(&self, named: &Overrides) -> Result<Policy> {
        let mut change = named.clone();
        for field in Policy::default().fields().keys() {
            change.0.entry(field).or_insert(Value::Null);
        }
        loop {
            let outcome = answer(self.server.request(Method::PATCH, "/policy", &change)?).await;
            let locked = outcome
                .as_ref()
                .err()
                .and_then(|error| error.downcast_ref::<Problem>());
            let locked = locked
                .filter(|problem| problem.code == Code::SetByFile)
                .and_then(|problem| problem.field.as_ref());
            if locked
                .is_none_or(|field| named.0.contains_key(field) || change.0.remove(field).is_none())
            {
                return outcome;
            }
        }
    }
}
