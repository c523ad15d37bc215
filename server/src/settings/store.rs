use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use hookpost_engine::Config;
use hookpost_model::Secret;

use super::{read, read_secret};

#[derive(Args)]
#[command(next_help_heading = "Store")]
pub struct StoreSettings {
    /// Holds hookpost.db and master.key [default: ./data]
    #[arg(long, global = true, env = "HOOKPOST_DATA_DIR", value_name = "FOLDER")]
    data_dir: Option<String>,
    /// postgres://user:password@host/database [default: SQLite in the data folder]
    #[arg(
        long,
        global = true,
        env = "HOOKPOST_DATABASE_URL",
        hide_env_values = true,
        value_name = "URL"
    )]
    database_url: Option<Secret>,
    /// 32 bytes in base64. Required with PostgreSQL [default: master.key in the data folder]
    #[arg(
        long,
        global = true,
        env = "HOOKPOST_MASTER_KEY",
        hide_env_values = true,
        value_name = "KEY"
    )]
    master_key: Option<Secret>,
    /// Also decrypts, while the key is being changed
    #[arg(
        long,
        global = true,
        env = "HOOKPOST_MASTER_KEY_PREVIOUS",
        hide_env_values = true,
        value_name = "KEY"
    )]
    master_key_previous: Option<Secret>,
}

impl StoreSettings {
    pub fn config(&self) -> Result<Config> {
        let data_dir = read("DATA_DIR", self.data_dir.as_deref(), folder)?;
        let defaults = Config::new(data_dir.unwrap_or_else(|| "./data".into()));
        Ok(Config {
            database: read_secret("DATABASE_URL", &self.database_url, str::parse)?
                .unwrap_or(defaults.database),
            master_key: read_secret("MASTER_KEY", &self.master_key, str::parse)?,
            previous_master_key: read_secret(
                "MASTER_KEY_PREVIOUS",
                &self.master_key_previous,
                str::parse,
            )?,
            ..defaults
        })
    }
}

fn folder(text: &str) -> Result<PathBuf> {
    let path = PathBuf::from(text);
    ensure!(
        !path.is_file(),
        "{text} is a file. Name the folder that holds hookpost.db"
    );
    Ok(path)
}
