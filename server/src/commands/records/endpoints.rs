use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use hookpost_model::{CatchUp, Code, Endpoint, EndpointId, Recovery, RecoveryCount};
use reqwest::Method;
use serde::Serialize;
use serde_json::json;

use super::{Columns, Common, Listing};
use crate::commands::{
    client::{answer, code_of},
    output::say,
};

const COLUMNS: Columns = &[
    ("ID", "id"),
    ("HEALTH", "health"),
    ("FAILURES", "consecutive_failures"),
    ("URL", "url"),
    ("EVENTS", "events"),
];
const BETWEEN_LOOKS: Duration = Duration::from_millis(500);

/// List endpoints, or catch one up
#[derive(Args)]
#[command(after_help = "Example:\n  hookpost endpoints list --application '*'")]
pub struct Endpoints {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Action {
    /// List endpoints, newest first
    #[command(after_help = "Example:\n  hookpost endpoints list --application acme")]
    List(Listing<Filter>),
    /// Switch an endpoint on, and send all that it is owed. The server goes on if you interrupt this
    #[command(after_help = "Example:\n  hookpost endpoints catch-up whk_3820c4k9p00f2")]
    CatchUp {
        id: EndpointId,
        /// Count, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(Args, Serialize)]
struct Filter {
    /// Such as failing or deactivated
    #[arg(long)]
    health: Option<hookpost_model::EndpointHealth>,
    /// Part of the URL or description
    #[arg(short, long, visible_alias = "search", value_name = "TEXT")]
    q: Option<String>,
}

impl Endpoints {
    pub async fn run(self) -> Result<()> {
        match self.action {
            Action::List(listing) => listing.print(&self.common, "/webhooks", COLUMNS).await,
            Action::CatchUp { id, dry_run } => catch_up(&self.common, id, dry_run).await,
        }
    }
}

async fn catch_up(common: &Common, id: EndpointId, dry_run: bool) -> Result<()> {
    let (client, path) = (common.client()?, format!("/webhooks/{id}"));
    let tell = |json: serde_json::Value, words: String| {
        say(if common.format.json {
            json.to_string()
        } else {
            words
        })
    };
    let owed: RecoveryCount = answer(client.sending(
        Method::POST,
        &format!("{path}/catch-up"),
        &CatchUp { dry_run },
    )?)
    .await?;
    tell(
        json!(owed),
        format!("Deliveries that it is owed: {}.", owed.count),
    )?;
    if dry_run || owed.count == 0 {
        return Ok(());
    }
    let mut shown = None;
    loop {
        let progress = match client.get::<Recovery>(&format!("{path}/recover")).await {
            // Nothing was lost, and what waited is due now.
            Err(error) if code_of(&error) == Some(Code::NotFound) => break,
            progress => progress?,
        };
        if shown.as_ref() != Some(&progress) {
            tell(
                json!(progress),
                format!(
                    "What waited is due now. Queued again: {} of {} that were lost.",
                    progress.replayed, progress.count
                ),
            )?;
        }
        let is_on = client.get::<Endpoint>(&path).await?.active;
        ensure!(
            is_on,
            "the endpoint is off again. `hookpost deliveries list --endpoint {id}` shows why"
        );
        if !progress.running {
            break;
        }
        shown = Some(progress);
        tokio::time::sleep(BETWEEN_LOOKS).await;
    }
    eprintln!(
        "All are on their way. `hookpost deliveries list --endpoint {id} --status pending` shows those that have yet to arrive."
    );
    Ok(())
}
