use clap::{Args, Subcommand};
use hookpost_engine::OUTBOX_SCHEMA;

/// Publish from your own PostgreSQL transactions, through a table that `serve` drains
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct Outbox {
    #[command(subcommand)]
    action: Action,
}

const EXAMPLE: &str = "Example:\n  hookpost outbox schema | psql postgres://localhost/shop";

#[derive(Subcommand)]
enum Action {
    /// Print the SQL that makes the table
    #[command(after_help = EXAMPLE)]
    Schema,
}

impl Outbox {
    pub fn run(self) -> anyhow::Result<()> {
        match self.action {
            Action::Schema => print!("{OUTBOX_SCHEMA}"),
        }
        Ok(())
    }
}
