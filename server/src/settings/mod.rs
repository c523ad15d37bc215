//! Settings. Each is a flag and a variable.
//!
//! clap only collects their text. Reading it here lets an empty variable mean "unset", and lets a refusal name the
//! variable without quoting a value that may be secret.

use std::{
    ffi::OsStr,
    fmt::Display,
    io::IsTerminal,
    net::{IpAddr, SocketAddr, ToSocketAddrs},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Result, anyhow, bail, ensure};
use clap::{Args, Command};
use hookpost_engine::{Config, Mailer};
use hookpost_model::Secret;
use ipnet::IpNet;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use tracing_subscriber::{EnvFilter, filter::LevelFilter};
use url::Url;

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
            database: read("DATABASE_URL", exposed(&self.database_url), str::parse)?
                .unwrap_or(defaults.database),
            master_key: read("MASTER_KEY", exposed(&self.master_key), str::parse)?,
            previous_master_key: read(
                "MASTER_KEY_PREVIOUS",
                exposed(&self.master_key_previous),
                str::parse,
            )?,
            ..defaults
        })
    }
}

#[derive(Args)]
#[command(next_help_heading = "Network")]
pub struct NetworkSettings {
    /// [default: 127.0.0.1:3000]
    #[arg(long, env = "HOOKPOST_LISTEN", value_name = "ADDRESS")]
    listen: Option<String>,
    /// Where browsers reach the console, without a sub-path [default: from the listen address]
    #[arg(long, env = "HOOKPOST_PUBLIC_URL", value_name = "URL")]
    public_url: Option<String>,
    /// Proxies whose X-Forwarded-For is believed
    #[arg(long, env = "HOOKPOST_TRUSTED_PROXIES", value_name = "CIDRS")]
    trusted_proxies: Option<String>,
}

impl NetworkSettings {
    pub fn listen(&self) -> Result<SocketAddr> {
        let address = |text: &str| {
            let found = text
                .to_socket_addrs()
                .ok()
                .and_then(|mut found| found.next());
            found.ok_or("use an address and a port, such as 127.0.0.1:3000")
        };
        Ok(read("LISTEN", self.listen.as_deref(), address)?
            .unwrap_or(([127, 0, 0, 1], 3000).into()))
    }

    /// In the form of an `Origin` header.
    pub fn public_url(&self) -> Result<Option<String>> {
        read("PUBLIC_URL", self.public_url.as_deref(), |text| {
            let url = web_url(text)?;
            ensure!(
                &url[url::Position::BeforePath..] == "/",
                "Hookpost cannot run under a sub-path"
            );
            Ok(url.origin().ascii_serialization())
        })
    }

    pub fn trusted_proxies(&self) -> Result<Vec<IpNet>> {
        Ok(read("TRUSTED_PROXIES", self.trusted_proxies.as_deref(), networks)?.unwrap_or_default())
    }
}

#[derive(Args)]
#[command(next_help_heading = "Delivery")]
pub struct DeliverySettings {
    /// How long events are kept, such as 12h [default: 30d]
    #[arg(long, env = "HOOKPOST_RETENTION", value_name = "DURATION")]
    retention: Option<String>,
    /// Private networks that trusted applications' endpoints may reach
    #[arg(long, env = "HOOKPOST_ALLOW_NETWORKS", value_name = "CIDRS")]
    allow_networks: Option<String>,
    /// Let trusted applications' endpoints use plain http
    #[arg(long, env = "HOOKPOST_ALLOW_HTTP", value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    allow_http: Option<String>,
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
        let egress = &mut config.egress;
        egress.allowances.networks =
            read("ALLOW_NETWORKS", self.allow_networks.as_deref(), networks)?.unwrap_or_default();
        egress.allowances.http =
            read("ALLOW_HTTP", self.allow_http.as_deref(), flag)?.unwrap_or(false);
        egress.roots = read("CA_FILE", self.ca_file.as_deref(), roots)?.unwrap_or_default();
        egress.proxy = read("PROXY_URL", exposed(&self.proxy_url), web_url)?;
        if let Some(url) = given(exposed(&self.smtp_url)) {
            let from = self.mail_from.as_deref().unwrap_or_default();
            config.mailer =
                Some(Mailer::new(url, from, &egress.roots).map_err(anyhow::Error::msg)?);
        }
        Ok(())
    }
}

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
    pub fn start_logging(&self) -> Result<()> {
        let level = read("LOG", self.log.as_deref(), str::parse::<LevelFilter>)?
            .unwrap_or(LevelFilter::INFO);
        let is_json = read("LOG_FORMAT", self.log_format.as_deref(), |text| match text
            .to_lowercase()
            .as_str()
        {
            "json" => Ok(true),
            "text" => Ok(false),
            _ => Err("use text or json"),
        })?;
        // Libraries stay quiet below warnings, since theirs may quote URLs and values. One warning does too.
        let libraries = level.min(LevelFilter::WARN);
        let filter = EnvFilter::new(format!(
            "{libraries},sqlx_postgres::options=off,hookpost={level}"
        ));
        let logger = tracing_subscriber::fmt()
            .with_env_filter(filter)
            .with_writer(std::io::stderr);
        match is_json {
            Some(true) => logger
                .json()
                .flatten_event(true)
                .with_span_list(false)
                .init(),
            _ => logger
                .with_ansi(std::io::stderr().is_terminal())
                .with_target(false)
                .init(),
        }
        Ok(())
    }
}

/// The variables that look like settings, but that no command reads.
pub fn unknown_variables(program: &Command) -> Vec<String> {
    fn reads(command: &Command, name: &OsStr) -> bool {
        command
            .get_arguments()
            .any(|argument| argument.get_env() == Some(name))
            || command.get_subcommands().any(|inner| reads(inner, name))
    }
    let unread = std::env::vars_os()
        .map(|(name, _)| name)
        .filter(|name| !reads(program, name));
    let names = unread.map(|name| name.to_string_lossy().into_owned());
    names
        .filter(|name| name.to_ascii_uppercase().starts_with("HOOKPOST_"))
        .collect()
}

pub fn exposed(secret: &Option<Secret>) -> Option<&str> {
    secret.as_ref().map(Secret::expose)
}

pub fn given(text: Option<&str>) -> Option<&str> {
    // A value that was read from a file may have brought its byte-order mark along.
    text.map(|text| text.trim_start_matches('\u{feff}').trim())
        .filter(|text| !text.is_empty())
}

pub fn read<T, E: Display>(
    name: &str,
    text: Option<&str>,
    parse: impl Fn(&str) -> Result<T, E>,
) -> Result<Option<T>> {
    given(text)
        .map(parse)
        .transpose()
        .map_err(|reason| anyhow!("HOOKPOST_{name}: {reason}"))
}

pub fn web_url(text: &str) -> Result<Url> {
    let url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| anyhow!("use a URL that starts with http:// or https://"))
}

fn folder(text: &str) -> Result<PathBuf> {
    let path = PathBuf::from(text);
    ensure!(
        !path.is_file(),
        "{text} is a file. Name the folder that holds hookpost.db"
    );
    Ok(path)
}

fn networks(list: &str) -> Result<Vec<IpNet>> {
    let network = |text: &str| {
        let network = text
            .parse()
            .or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        network.map_err(|_| {
            anyhow!("{text:?} is not a network. Use CIDRs such as 10.0.0.0/8, separated by commas")
        })
    };
    list.split(',')
        .filter_map(|entry| given(Some(entry)))
        .map(network)
        .collect()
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

fn flag(text: &str) -> Result<bool> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => bail!("use true or false"),
    }
}

fn roots(path: &str) -> Result<Vec<CertificateDer<'static>>> {
    let pem = std::fs::read(path).map_err(|error| anyhow!("cannot read {path}: {error}"))?;
    let pem = crate::commands::decode(&pem)?;
    let roots = CertificateDer::pem_slice_iter(pem.as_bytes())
        .collect::<Result<Vec<_>, _>>()
        .unwrap_or_default();
    ensure!(!roots.is_empty(), "{path} holds no PEM certificate");
    Ok(roots)
}
