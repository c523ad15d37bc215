use hookpost_model::MINUTE;
use std::{
    net::{Ipv4Addr, SocketAddr, SocketAddrV4, ToSocketAddrs},
    time::Duration,
};

use anyhow::{Result, ensure};
use clap::Args;
use ipnet::IpNet;

use super::{networks, read, web_url};

const USUAL_SHUTDOWN_DELAY: Duration = Duration::from_secs(5);
const DEFAULT_ADDRESS: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::LOCALHOST, 3000);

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
    /// How long requests are still served after SIGTERM, while /readyz fails [default: 5s, and 0s under --dev]
    #[arg(long, env = "HOOKPOST_SHUTDOWN_DELAY", value_name = "DURATION")]
    shutdown_delay: Option<String>,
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
        Ok(read("LISTEN", self.listen.as_deref(), address)?.unwrap_or(DEFAULT_ADDRESS.into()))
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

    pub fn shutdown_delay(&self, is_dev: bool) -> Result<Duration> {
        let given = read("SHUTDOWN_DELAY", self.shutdown_delay.as_deref(), |text| {
            humantime::parse_duration(&text.to_lowercase())
                .ok()
                .filter(|delay| *delay <= 10 * MINUTE)
                .ok_or("use a duration of up to 10m, such as 5s")
        });
        Ok(given?.unwrap_or(if is_dev {
            Duration::ZERO
        } else {
            USUAL_SHUTDOWN_DELAY
        }))
    }

    pub fn trusted_proxies(&self) -> Result<Vec<IpNet>> {
        Ok(read("TRUSTED_PROXIES", self.trusted_proxies.as_deref(), networks)?.unwrap_or_default())
    }
}
