use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use hookpost_model::{EventType, Overrides, Policy};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;

use super::{
    HEALING_IS_OFF,
    client::{Server, answer},
};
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
