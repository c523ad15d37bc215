use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use hookpost_model::{AttemptError, BulkReplay, DeliveryId, EndpointId, Replayed, limits};
use reqwest::Method;
use serde::Serialize;
use serde_json::json;

use super::{Columns, Common, Listing, filters::OfEvents};
use crate::commands::client::answer;

pub(super) const COLUMNS: Columns = &[
    ("ID", "id"),
    ("CREATED", "created_at"),
    ("ENDPOINT", "webhook_id"),
    ("STATUS", "status"),
    ("ATTEMPTS", "attempts"),
    ("CODE", "response_code"),
    ("ERROR", "error"),
    ("TYPE", "event_type"),
];

/// List deliveries, or send some again
#[derive(Args)]
#[command(after_help = "Example:\n  hookpost deliveries list --status abandoned --since 2h")]
pub struct Deliveries {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Action {
    /// List deliveries, newest first
    #[command(after_help = "Example:\n  hookpost deliveries list --status abandoned,missed --json")]
    List(Box<Listing<Filter>>),
    /// Send deliveries again. It fails if any is skipped
    #[command(after_help = "Example:\n  hookpost deliveries replay dlv_3820c4k9p00f2")]
    Replay {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<DeliveryId>,
        /// Also send those that were delivered
        #[arg(long)]
        force: bool,
    },
}

#[derive(Args, Serialize)]
struct Filter {
    /// pending, delivered, abandoned or missed, or several joined by commas
    #[arg(long)]
    status: Option<String>,
    /// Only those to this endpoint
    #[arg(long, visible_alias = "endpoint", value_name = "ID")]
    webhook_id: Option<EndpointId>,
    /// Of the latest attempt, such as 503 or 5xx
    #[arg(long, value_name = "CODE")]
    response_code: Option<String>,
    /// How the latest attempt failed, such as timeout
    #[arg(long)]
    error: Option<AttemptError>,
    /// Only tests, or none
    #[arg(long, value_name = "BOOL")]
    test: Option<bool>,
    #[command(flatten)]
    #[serde(flatten)]
    event: OfEvents,
}

impl Deliveries {
    pub async fn run(self) -> Result<()> {
        match self.action {
            Action::List(listing) => listing.print(&self.common, "/deliveries", COLUMNS).await,
            Action::Replay { ids, force } => replay(&self.common, ids, force).await,
        }
    }
}

/// The oldest go first, each once.
async fn replay(common: &Common, mut ids: Vec<DeliveryId>, force: bool) -> Result<()> {
    ids.sort_unstable();
    ids.dedup();
    let (client, mut table) = (
        common.client()?,
        common
            .format
            .table(&[("ID", "id"), ("REPLAYED", "replayed"), ("REASON", "code")]),
    );
    let mut skipped_count = 0;
    for ids in ids.chunks(*limits::PAGE.end() as usize) {
        let Replayed { skipped, .. } = answer(client.sending(
            Method::POST,
            "/deliveries/replay",
            &BulkReplay {
                ids: ids.into(),
                force,
            },
        )?)
        .await?;
        let outcome = |id: &DeliveryId| {
            let code = skipped
                .iter()
                .find(|skipped| skipped.id == *id)
                .map(|skipped| skipped.code);
            json!({ "id": id, "replayed": code.is_none(), "code": code })
        };
        // A reader that has gone must not leave the rest unsent.
        _ = table.print(&Vec::from_iter(ids.iter().map(outcome)));
        skipped_count += skipped.len();
    }
    let advice = "What was delivered needs --force, an endpoint that is off needs `hookpost endpoints catch-up`, and another application's needs --application";
    ensure!(
        skipped_count == 0,
        "skipped {skipped_count} of {}. {advice}",
        ids.len()
    );
    Ok(())
}
