use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use clap::Args;
use hookpost_engine::{Config, Mailer};
use hookpost_model::Secret;
use rustls::pki_types::{CertificateDer, pem::PemObject};

use super::{AllowanceSettings, read, read_secret, web_url};
use crate::saved_text;

/// With fewer, one application could not have a quarter.
pub const LEAST_IN_FLIGHT: usize = 4;

#[derive(Args)]
#[command(next_help_heading = "Delivery")]
pub struct DeliverySettings {
    /// How long events are kept, such as 12h [default: 30d]
    #[arg(long, env = "HOOKPOST_RETENTION", value_name = "DURATION")]
    retention: Option<String>,
    /// The most requests to endpoints that this process has open at once [default: 8192]
    #[arg(long, env = "HOOKPOST_MAX_IN_FLIGHT", value_name = "NUMBER")]
    max_in_flight: Option<String>,
    #[command(flatten)]
    allowances: AllowanceSettings,
    /// Roots to trust beside the system's, for endpoints and for mail, as PEM
    #[arg(long, env = "HOOKPOST_CA_FILE", value_name = "FILE")]
    ca_file: Option<String>,
    /// An egress proxy. It resolves names again, so it must enforce the address rules too
    #[arg(
        long,
        env = "HOOKPOST_PROXY_URL",
        hide_env_values = true,
        value_name = "URL"
    )]
    proxy_url: Option<Secret>,
    /// For alert mails: smtps://user:password@host, or smtp://host:port?tls=required
    #[arg(
        long,
        env = "HOOKPOST_SMTP_URL",
        hide_env_values = true,
        value_name = "URL"
    )]
    smtp_url: Option<Secret>,
    /// The sender of alert mails
    #[arg(long, env = "HOOKPOST_MAIL_FROM", value_name = "ADDRESS")]
    mail_from: Option<String>,
}

impl DeliverySettings {
    pub fn apply_to(&self, config: &mut Config) -> Result<()> {
        config.retention =
            read("RETENTION", self.retention.as_deref(), retention)?.unwrap_or(config.retention);
        config.max_in_flight = read("MAX_IN_FLIGHT", self.max_in_flight.as_deref(), ceiling)?
            .unwrap_or(config.max_in_flight);
        let egress = &mut config.egress;
        egress.allowances = self.allowances.rules()?;
        egress.roots = read("CA_FILE", self.ca_file.as_deref(), roots)?.unwrap_or_default();
        egress.proxy = read_secret("PROXY_URL", &self.proxy_url, web_url)?;
        if let Some(url) = read_secret("SMTP_URL", &self.smtp_url, str::parse::<String>)? {
            let from = self.mail_from.as_deref().unwrap_or_default();
            config.mailer =
                Some(Mailer::new(&url, from, &egress.roots).map_err(anyhow::Error::msg)?);
        }
        Ok(())
    }
}

fn ceiling(text: &str) -> Result<usize> {
    let number = text.parse().ok().filter(|most| *most >= LEAST_IN_FLIGHT);
    number.ok_or_else(|| anyhow!("use a whole number of at least {LEAST_IN_FLIGHT}, such as 8192"))
}

fn retention(text: &str) -> Result<Duration> {
    let mut units = text.split(|letter: char| !letter.is_alphabetic());
    ensure!(
        units.all(|unit| unit != "M"),
        "M could be minutes or months. Use min, or days such as 180d"
    );
    let duration = humantime::parse_duration(&text.to_lowercase())
        .ok()
        .filter(|duration| duration.as_secs() > 0);
    duration.ok_or_else(|| anyhow!("use a duration of at least a second, such as 30d or 12h"))
}

pub(super) fn roots(path: &str) -> Result<Vec<CertificateDer<'static>>> {
    let pem = std::fs::read(path).map_err(|error| anyhow!("cannot read {path}: {error}"))?;
    let pem = saved_text::decode(&pem)?;
    let roots = CertificateDer::pem_slice_iter(pem.as_bytes())
        .collect::<Result<Vec<_>, _>>()
        .unwrap_or_default();
    ensure!(!roots.is_empty(), "{path} holds no PEM certificate");
    Ok(roots)
}
