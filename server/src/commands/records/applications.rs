use anyhow::Result;
use clap::{Args, Subcommand};
use serde::Serialize;

use super::{Columns, Common, Listing};

const COLUMNS: Columns = &[
    ("ID", "id"),
    ("CLIENT ID", "client_id"),
    ("SUSPENDED", "suspended"),
    ("CREATED", "created_at"),
    ("NAME", "name"),
];

/// List applications
#[derive(Args)]
#[command(after_help = "Example:\n  hookpost applications list --search acme")]
pub struct Applications {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Action {
    /// List applications, newest first
    #[command(after_help = "Example:\n  hookpost applications list --json")]
    List(Listing<Filter>),
}

#[derive(Args, Serialize)]
struct Filter {
    /// Part of a name or client id
    #[arg(short, long, visible_alias = "search", value_name = "TEXT")]
    q: Option<String>,
}

impl Applications {
    pub async fn run(self) -> Result<()> {
        let Action::List(listing) = self.action;
        listing.print(&self.common, "/applications", COLUMNS).await
    }
}
