use anyhow::{Result, ensure};
use clap::Args;
use hookpost_engine::{Config, Database};
use hookpost_model::Secret;

use super::{flag, given, read, read_secret, web_url};

#[derive(Args)]
#[command(next_help_heading = "Your product")]
pub struct ProductSettings {
    /// The origins whose pages may frame the portal, such as https://app.example.com
    #[arg(long, env = "HOOKPOST_PORTAL_ORIGINS", value_name = "ORIGINS")]
    portal_origins: Option<String>,
    /// Your own PostgreSQL database, whose table hookpost_outbox is drained
    #[arg(
        long,
        env = "HOOKPOST_OUTBOX_URL",
        hide_env_values = true,
        value_name = "URL"
    )]
    outbox_url: Option<Secret>,
    /// Answer as Svix's server does, under /api/v1
    #[arg(long, env = "HOOKPOST_SVIX_API", value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    svix_api: Option<String>,
}

impl ProductSettings {
    pub fn serves_svix_api(&self) -> Result<bool> {
        Ok(read("SVIX_API", self.svix_api.as_deref(), flag)?.unwrap_or(false))
    }

    pub fn apply_to(&self, config: &mut Config) -> Result<()> {
        config.portal_origins =
            read("PORTAL_ORIGINS", self.portal_origins.as_deref(), origins)?.unwrap_or_default();
        config.outbox = read_secret("OUTBOX_URL", &self.outbox_url, postgres)?;
        Ok(())
    }
}

fn postgres(url: &str) -> Result<Database, String> {
    if !url.to_ascii_lowercase().starts_with("postgres") {
        return Err("use postgres://user:password@host/database".into());
    }
    url.parse()
}

fn origins(list: &str) -> Result<Vec<String>> {
    list.split([',', ' '])
        .filter_map(|entry| given(Some(entry)))
        .map(origin)
        .collect()
}

/// As it stands in a Content-Security-Policy, where a host may start with `*.`.
fn origin(text: &str) -> Result<String> {
    let url = web_url(text)?;
    let host = url.host_str().unwrap_or_default().trim_start_matches("*.");
    let is_plain = host
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte));
    ensure!(
        is_plain && &url[url::Position::BeforePath..] == "/",
        "{text:?} is not an origin. Use origins such as https://app.example.com, separated by commas"
    );
    Ok(url.origin().ascii_serialization())
}
