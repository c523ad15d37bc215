//! The command line.

mod apply;
mod client;
mod completions;
mod import;
mod keys;
mod listen;
mod outbox;
pub mod output;
mod records;
mod send;
mod serve;
mod store;
mod users;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser, Subcommand};
use hookpost_engine::{Caller, Can, Config, Database, Engine, can};

const USE_THE_SERVERS_STORE: &str =
    "For a server's store, set its HOOKPOST_DATA_DIR or HOOKPOST_DATABASE_URL";

/// Hookpost signs, sends and retries your product's webhooks.
#[derive(Parser)]
#[command(
    name = "hookpost",
    version,
    max_term_width = 110,
    after_help = "Example:\n  hookpost serve --dev"
)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Serve(Box<serve::Serve>),
    Send(send::Send),
    Tail(records::Tail),
    Applications(records::Applications),
    Endpoints(records::Endpoints),
    Events(records::Events),
    Deliveries(records::Deliveries),
    Config(apply::Config),
    Apply(apply::Apply),
    Listen(listen::Listen),
    Outbox(outbox::Outbox),
    Keys(keys::Keys),
    Users(users::Users),
    Import(import::Import),
    Backup(store::Backup),
    Migrate(store::Migrate),
    Compact(store::Compact),
    Copy(store::Copy),
    MasterKey(store::MasterKeys),
    Completions(completions::Completions),
}

impl Cli {
    pub fn logs_json(&self) -> bool {
        matches!(&self.command, Command::Serve(serve) if serve.logs_json())
    }

    pub async fn run(self) -> Result<()> {
        match self.command {
            Command::Serve(command) => command.run().await,
            Command::Send(command) => command.run().await,
            Command::Tail(command) => command.run().await,
            Command::Applications(command) => command.run().await,
            Command::Endpoints(command) => command.run().await,
            Command::Events(command) => command.run().await,
            Command::Deliveries(command) => command.run().await,
            Command::Config(command) => command.run().await,
            Command::Completions(command) => command.run(Self::command()),
            Command::Apply(command) => command.run().await,
            Command::Listen(command) => command.run().await,
            Command::Outbox(command) => command.run(),
            Command::Keys(command) => command.run().await,
            Command::Users(command) => command.run().await,
            Command::Import(command) => command.run().await,
            Command::Backup(command) => command.run().await,
            Command::Migrate(command) => command.run().await,
            Command::Compact(command) => command.run().await,
            Command::Copy(command) => command.run().await,
            Command::MasterKey(command) => command.run().await,
        }
    }
}

/// `if_absent` speaks up or refuses before a new store is made, since wrong settings lead there too.
async fn open(config: Config, if_absent: impl FnOnce(&Database) -> Result<()>) -> Result<Engine> {
    let database = config.database.clone();
    let failed = || format!("cannot open the store at {database}");
    if !database.holds_a_store().await.with_context(failed)? {
        if_absent(&database)?;
    }
    Engine::open(config).await.with_context(failed)
}

/// Runs a command's work on the store, with the rights that access to the store implies.
async fn administer(
    config: Config,
    may_make_a_store: bool,
    work: impl AsyncFnOnce(&Engine, &Can<can::Administer>) -> Result<()>,
) -> Result<()> {
    let engine = open(config, |database| {
        anyhow::ensure!(
            may_make_a_store,
            "there is no store at {database}. {USE_THE_SERVERS_STORE}"
        );
        eprintln!("Making a new store at {database}. {USE_THE_SERVERS_STORE}.");
        Ok(())
    })
    .await?;
    let done = work(&engine, &engine.permit(&Caller::command(), None).await?).await;
    engine.close().await;
    done
}
