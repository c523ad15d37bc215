//! Commands about the store as a whole: backing it up, moving it, and changing its master key.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, Subcommand};
use hookpost_engine::{Config, Database, Engine, MasterKey};
use hookpost_model::Secret;
use indicatif::{ProgressBar, ProgressFinish};

use crate::settings::StoreSettings;

/// Write a consistent copy of a SQLite store, also while it is in use
#[derive(Args)]
#[command(after_help = "Example:\n  hookpost backup /var/backups/hookpost-$(date +%F).db")]
pub struct Backup {
    /// Where to write it. An existing file is never overwritten
    file: PathBuf,
    #[command(flatten)]
    store: StoreSettings,
}

impl Backup {
    pub async fn run(self) -> Result<()> {
        let config = self.store.config()?;
        ensure!(is_sqlite(&config), "backup is for SQLite. Back up PostgreSQL with pg_dump");
        let engine = open_existing(config).await?;
        let spinner = spinner("Copying the store");
        engine.back_up(&self.file).await?;
        drop(spinner);
        engine.close().await;
        println!("Wrote {}. The master key is not in it: keep a copy of that key elsewhere.", self.file.display());
        Ok(())
    }
}

/// Move a stopped SQLite store, whole, into an empty PostgreSQL database
#[derive(Args)]
#[command(after_help = "Example:\n  hookpost copy --to postgres://hookpost@db.example.com/hookpost")]
pub struct Copy {
    /// The empty database
    #[arg(long, value_name = "URL")]
    to: Secret,
    #[command(flatten)]
    store: StoreSettings,
}

impl Copy {
    pub async fn run(self) -> Result<()> {
        let target: Database = self.to.expose().parse().map_err(|reason| anyhow!("--to: {reason}"))?;
        let config = self.store.config()?;
        // Opening the target as the store would claim it.
        ensure!(is_sqlite(&config), "copy reads a SQLite store. Unset HOOKPOST_DATABASE_URL");
        let _stopped = config.database.lock_for_serving().context("copy needs a stopped store")?;
        let engine = open_existing(config).await?;
        let spinner = spinner("Preparing the target");
        let rows =
            engine.copy_to(&target, |table, rows| spinner.set_message(format!("{rows} rows, now {table}"))).await?;
        drop(spinner);
        engine.close().await;
        println!("Copied {rows} rows. Set HOOKPOST_DATABASE_URL, and HOOKPOST_MASTER_KEY to this store's master key.");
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
    #[command(after_help = "Example:\n  hookpost master-key generate > new.key")]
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
        let config = store.config()?;
        ensure!(
            config.previous_master_key.is_some(),
            "set HOOKPOST_MASTER_KEY to the new key, and HOOKPOST_MASTER_KEY_PREVIOUS to the old one"
        );
        let engine = open_existing(config).await?;
        let (spinner, mut done) = (spinner("Re-encrypting"), 0);
        while let count @ 1.. = engine.rewrap_some().await? {
            done += count;
            spinner.set_message(format!("Re-encrypted {done} endpoints"));
        }
        drop(spinner);
        engine.close().await;
        println!("Re-encrypted {done} endpoints. HOOKPOST_MASTER_KEY_PREVIOUS is no longer needed.");
        Ok(())
    }
}

fn is_sqlite(config: &Config) -> bool {
    matches!(config.database, Database::Sqlite(_))
}

/// Run in the wrong folder, these commands would otherwise make an empty store and report success.
async fn open_existing(config: Config) -> Result<Engine> {
    if let Database::Sqlite(path) = &config.database {
        ensure!(path.exists(), "there is no store at {}. Set HOOKPOST_DATA_DIR", path.display());
    }
    Ok(Engine::open(config).await?)
}

/// Shown on a terminal only.
fn spinner(message: &'static str) -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_message(message).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}
