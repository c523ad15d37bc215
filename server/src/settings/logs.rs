use std::io::{IsTerminal, stderr};

use anyhow::Result;
use clap::Args;
use tracing::Subscriber;
use tracing_subscriber::{EnvFilter, filter::LevelFilter, util::SubscriberInitExt};

use super::read;

/// Their warnings quote a part of the database's URL, or whatever a customer's name server or certificate said.
const SILENCED: &str =
    "sqlx_postgres::options=off,hickory_net=off,hickory_proto=off,rustls_platform_verifier=off";

#[derive(Args)]
#[command(next_help_heading = "Logs")]
pub struct LogSettings {
    /// error, warn, info, debug or trace [default: info]
    #[arg(long, env = "HOOKPOST_LOG", value_name = "LEVEL")]
    log: Option<String>,
    /// text or json [default: text]
    #[arg(long, env = "HOOKPOST_LOG_FORMAT", value_name = "FORMAT")]
    log_format: Option<String>,
}

impl LogSettings {
    pub fn is_json(&self) -> Result<bool> {
        let is_json = |text: &str| match text.to_lowercase().as_str() {
            "json" => Ok(true),
            "text" => Ok(false),
            _ => Err("use text or json"),
        };
        Ok(read("LOG_FORMAT", self.log_format.as_deref(), is_json)?.unwrap_or(false))
    }

    pub fn start_logging(&self) -> Result<()> {
        let level = read("LOG", self.log.as_deref(), str::parse::<LevelFilter>)?
            .unwrap_or(LevelFilter::INFO);
        // Libraries stay quiet below warnings, since theirs may quote URLs and values.
        let libraries = level.min(LevelFilter::WARN);
        let filter = EnvFilter::new(format!("{libraries},{SILENCED},hookpost={level}"));
        if self.is_json()? {
            json_logger(filter).init();
        } else {
            text_logger(filter).init();
        }
        Ok(())
    }
}

/// It has a logger of its own, since the error may be that logging could not start.
pub fn log_fatal_as_json(error: &anyhow::Error) {
    let _logger = json_logger(EnvFilter::new("error")).set_default();
    tracing::error!("{error:#}");
}

fn json_logger(filter: EnvFilter) -> impl Subscriber + Send + Sync {
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(stderr)
        .json()
        .flatten_event(true)
        .with_span_list(false)
        .finish()
}

fn text_logger(filter: EnvFilter) -> impl Subscriber + Send + Sync {
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(stderr)
        .with_ansi(stderr().is_terminal())
        .with_target(false)
        .finish()
}
