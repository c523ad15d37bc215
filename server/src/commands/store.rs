//! Commands about the store as a whole: backing it up, upgrading or shrinking it, moving it, and changing its master key.

use hookpost_engine::Upgrade;
use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::{Args, Subcommand};
use hookpost_engine::{Database, MasterKey};
use hookpost_model::Secret;
use indicatif::{HumanBytes, ProgressBar, ProgressFinish};

use super::{USE_THE_SERVERS_STORE, open};
use crate::settings::StoreSettings;

const SPINNER_TICK: Duration = Duration::from_millis(100);

/// Write a consistent copy of a SQLite store, also while it is in use
#[derive(Args)]
#[command(after_help = "Example:\n  hookpost backup /var/backups/hookpost/$(date +%F).db")]
pub struct Backup {
    /// Where to write it. An existing file is never overwritten
    file: PathBuf,
    #[command(flatten)]
    store: StoreSettings,
}

impl Backup {
    pub async fn run(self) -> Result<()> {
        let database = self.store.config()?.database;
        if database.is_sqlite() && !database.holds_a_store().await? {
            return refuse_absent(&database);
        }
        let spinner = spinner("Copying the store");
        database.back_up(&self.file).await?;
        drop(spinner);
        let file = self.file.display();
        println!(
            "Copied {database} to {file}. The master key is not in it: keep a copy of that key elsewhere."
        );
        Ok(())
    }
}

/// Upgrade a store that an earlier release left, as `serve` does. Take a backup first
#[derive(Args)]
#[command(after_help = "Example:\n  hookpost migrate --data-dir /var/lib/hookpost")]
pub struct Migrate {
    #[command(flatten)]
    store: StoreSettings,
}

impl Migrate {
    pub async fn run(self) -> Result<()> {
        let database = self.store.config()?.database;
        let spinner = spinner("Upgrading the store");
        let upgrade = database.migrate().await;
        drop(spinner);
        match upgrade.with_context(|| format!("cannot upgrade the store at {database}"))? {
            Upgrade { from: 0, to } => {
                println!("Made a new store at {database}, of schema {to}. {USE_THE_SERVERS_STORE}.")
            }
            Upgrade { from, to } if from == to => {
                println!("The store at {database} is of schema {to} already.")
            }
            Upgrade { from, to } => {
                println!("Upgraded the store at {database} from schema {from} to {to}.")
            }
        }
        Ok(())
    }
}

/// Shrink a stopped SQLite store, which from then on gives freed space back by itself
#[derive(Args)]
#[command(after_help = "Example:\n  hookpost compact --data-dir /var/lib/hookpost")]
pub struct Compact {
    #[command(flatten)]
    store: StoreSettings,
}

impl Compact {
    pub async fn run(self) -> Result<()> {
        let database = self.store.config()?.database;
        if database.is_sqlite() && !database.holds_a_store().await? {
            return refuse_absent(&database);
        }
        let spinner = spinner("Rewriting the store");
        let (before, after) = database
            .compact()
            .await
            .context("cannot compact the store")?;
        drop(spinner);
        println!(
            "Compacted {database} from {} to {}.",
            HumanBytes(before),
            HumanBytes(after)
        );
        Ok(())
    }
}

/// Move a stopped SQLite store, whole, into an empty PostgreSQL database
#[derive(Args)]
#[command(
    after_help = "Example:\n  hookpost copy --to postgres://hookpost@db.example.com/hookpost"
)]
pub struct Copy {
    /// The empty database
    #[arg(long, value_name = "URL")]
    to: Secret,
    #[command(flatten)]
    store: StoreSettings,
}

impl Copy {
    pub async fn run(self) -> Result<()> {
        let target: Database = self
            .to
            .expose()
            .parse()
            .map_err(|reason| anyhow!("--to: {reason}"))?;
        let config = self.store.config()?;
        // Opening the target as the store would claim it.
        ensure!(
            config.database.is_sqlite(),
            "copy reads a SQLite store. Unset HOOKPOST_DATABASE_URL"
        );
        let _stopped = config
            .database
            .lock_for_serving()
            .context("copy needs a stopped store")?;
        let engine = open(config, refuse_absent).await?;
        let spinner = spinner("Preparing the target");
        let rows = engine
            .copy_to(&target, |table, rows| {
                spinner.set_message(format!("{rows} rows, now {table}"))
            })
            .await?;
        drop(spinner);
        engine.close().await;
        println!(
            "Copied {rows} rows. Set HOOKPOST_DATABASE_URL, and HOOKPOST_MASTER_KEY to this store's master key."
        );
        println!(
            "Then move {} away: serving it again would repeat what is pending.",
            engine.config().database
        );
        Ok(())
    }
}

/// Make or change the key that encrypts endpoints' secrets
#[derive(Args)]
#[command(after_help = "Example:\n  hookpost master-key generate")]
pub struct MasterKeys {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Print a new key
    #[command(after_help = "Example:\n  (umask 077; hookpost master-key generate > new.key)")]
    Generate,
    /// Re-encrypt everything under the current key. Restart every server with both keys first. Safe to interrupt
    #[command(
        after_help = "Example:\n  HOOKPOST_MASTER_KEY=$NEW HOOKPOST_MASTER_KEY_PREVIOUS=$OLD hookpost master-key rewrap"
    )]
    Rewrap(StoreSettings),
}

impl MasterKeys {
    pub async fn run(self) -> Result<()> {
        let Action::Rewrap(store) = self.action else {
            println!("{}", MasterKey::generate().expose());
            return Ok(());
        };
        let engine = open(store.config()?, refuse_absent).await?;
        let database = &engine.config().database;
        let spinner = spinner("Re-encrypting");
        let mut done = 0;
        while let count @ 1.. = engine.rewrap_some().await? {
            done += count;
            spinner.set_message(format!("Re-encrypted {done} endpoints"));
        }
        drop(spinner);
        engine.close().await;
        println!(
            "Re-encrypted {done} endpoints. The store at {database} now needs only the key in HOOKPOST_MASTER_KEY."
        );
        println!("Check that it is the new one, and if there is a master.key, write it there.");
        Ok(())
    }
}

/// Run with the wrong settings, these commands would otherwise make an empty store and report success.
fn refuse_absent(database: &Database) -> Result<()> {
    bail!("there is no store at {database}. {USE_THE_SERVERS_STORE}")
}

/// Shown on a terminal only.
fn spinner(message: &'static str) -> ProgressBar {
    let spinner = ProgressBar::new_spinner()
        .with_message(message)
        .with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(SPINNER_TICK);
    spinner
}
