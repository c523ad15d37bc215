mod endpoints;
mod importer;
mod report;
mod source;

use std::collections::HashSet;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use hookpost_engine::{Config, Engine};
use hookpost_model::Secret;
use importer::Importer;
use report::Report;
use source::Source;

use super::administer;
use crate::settings::{AllowanceSettings, StoreSettings};

/// Copy event types, applications and endpoints from another sender
#[derive(Args)]
#[command(after_help = "Example:\n  hookpost import svix --from https://api.eu.svix.com --dry-run")]
pub struct Import {
    #[command(subcommand)]
    sender: Sender,
    #[command(flatten)]
    store: StoreSettings,
}

#[derive(Subcommand)]
enum Sender {
    /// From a server with Svix's API. Running it again adds what is new, and changes nothing else
    #[command(
        after_help = "Example:\n  SVIX_AUTH_TOKEN=$(cat token.txt) hookpost import svix --from http://svix.internal:8071"
    )]
    Svix {
        /// The server's URL, as its libraries take it
        #[arg(long, value_name = "URL")]
        from: String,
        /// One that may read everything, secrets included
        #[arg(long, env = "SVIX_AUTH_TOKEN", hide_env_values = true)]
        token: Secret,
        /// Say what would happen, and copy nothing
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        allowances: AllowanceSettings,
    },
}

impl Import {
    pub async fn run(self) -> Result<()> {
        let Sender::Svix {
            from,
            token,
            dry_run,
            allowances,
        } = self.sender;
        let source = Source::new(&from, &token)?;
        let mut config = self.store.config()?;
        let is_empty = !config.database.holds_a_store().await?;
        let scratch = (dry_run && is_empty)
            .then(|| throwaway_folder(&config.data_dir))
            .transpose()?;
        if let Some(scratch) = &scratch {
            eprintln!(
                "There is no store at {} yet, so the dry run uses a throwaway one.",
                config.database
            );
            config = Config::new(scratch.path().into());
            Engine::open(Config::new(scratch.path().into()))
                .await?
                .close()
                .await;
        }
        config.egress.allowances = allowances.rules()?;
        administer(config, true, async |engine, can| {
            let mut importer = Importer {
                engine,
                can,
                source,
                is_dry_run: dry_run,
                report: Report::default(),
                lookalikes: HashSet::new(),
            };
            let outcome = importer.copy_everything().await;
            importer.report.print(dry_run);
            outcome.context("the import stopped early. Run it again to go on")
        })
        .await
    }
}

/// In a container, the data folder may be all that can be written.
fn throwaway_folder(data_dir: &std::path::Path) -> Result<tempfile::TempDir> {
    let made = tempfile::tempdir().or_else(|_| {
        std::fs::create_dir_all(data_dir)?;
        tempfile::tempdir_in(data_dir)
    });
    anyhow::Context::context(
        made,
        "a dry run without a store needs a folder that it can write. Set HOOKPOST_DATA_DIR to one",
    )
}
