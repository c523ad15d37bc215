//! Settings. Each is a flag and a variable.
//!
//! clap only collects their text. Reading it here lets an empty variable mean "unset", and lets a refusal name the
//! variable without quoting a value that may be secret.

mod allowances;
mod collector;
mod delivery;
mod destinations;
mod first_start;
mod logs;
mod network;
mod product;
mod secret_files;
mod sign_in;
mod store;

use std::{ffi::OsStr, fmt::Display, net::IpAddr};

pub use allowances::AllowanceSettings;
use anyhow::{Result, anyhow, bail};
use clap::Command;
pub use collector::Collector;
pub use delivery::{DeliverySettings, LEAST_IN_FLIGHT};
pub use destinations::DestinationSettings;
pub use first_start::FirstStartSettings;
use hookpost_model::text::without_byte_order_mark;
use ipnet::IpNet;
pub use logs::{LogSettings, log_fatal_as_json};
pub use network::NetworkSettings;
pub use product::ProductSettings;
pub use secret_files::read_secret;
pub use sign_in::SignInSettings;
pub use store::StoreSettings;
use url::Url;

/// The variables that look like settings, but that no command reads.
pub fn unknown_variables(program: &Command) -> Vec<String> {
    fn reads(command: &Command, name: &OsStr) -> bool {
        command.get_arguments().any(|argument| {
            argument.get_env() == Some(name) || secret_files::is_file_of(argument, name)
        }) || command.get_subcommands().any(|inner| reads(inner, name))
    }
    let unread = std::env::vars_os()
        .map(|(name, _)| name)
        .filter(|name| !reads(program, name));
    let names = unread.map(|name| name.to_string_lossy().into_owned());
    names
        .filter(|name| name.to_ascii_uppercase().starts_with("HOOKPOST_"))
        .collect()
}

pub fn given(text: Option<&str>) -> Option<&str> {
    // A value that was read from a file may have brought its byte-order mark along.
    text.map(|text| without_byte_order_mark(text).trim())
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

fn flag(text: &str) -> Result<bool> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => bail!("use true or false"),
    }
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
