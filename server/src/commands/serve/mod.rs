mod lifecycle;
mod open_files;

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, CommandFactory};
use hookpost_engine::{Config, Database, Engine};
use ipnet::IpNet;
use nix::sys::signal::Signal;
use tokio::signal::unix::{SignalKind, signal};

use super::{Cli, open};
use crate::{
    http::connections,
    routes::{self, RouterConfig},
    settings::{
        Collector, DeliverySettings, FirstStartSettings, LogSettings, NetworkSettings,
        ProductSettings, SignInSettings, StoreSettings, unknown_variables,
    },
};

/// Run the console, the API and the delivery engine
#[derive(Args)]
#[command(
    after_help = "Example:\n  hookpost serve --listen 0.0.0.0:3000 --public-url https://hooks.example.com"
)]
pub struct Serve {
    /// Allow http and loopback endpoints to trusted applications, and run a sample receiver. Listens on loopback only
    #[arg(long)]
    dev: bool,
    /// Send nothing and delete nothing: for looking at a restored backup
    #[arg(long)]
    no_deliver: bool,
    #[command(flatten)]
    network: NetworkSettings,
    #[command(flatten)]
    store: StoreSettings,
    #[command(flatten)]
    delivery: DeliverySettings,
    #[command(flatten)]
    destinations: crate::settings::DestinationSettings,
    #[command(flatten)]
    product: ProductSettings,
    #[command(flatten)]
    first_start: FirstStartSettings,
    #[command(flatten)]
    sign_in: SignInSettings,
    #[command(flatten)]
    log: LogSettings,
}

impl Serve {
    pub fn logs_json(&self) -> bool {
        self.log.is_json().unwrap_or(false)
    }

    pub async fn run(self) -> Result<()> {
        self.log.start_logging()?;
        for name in unknown_variables(&Cli::command()) {
            tracing::warn!(
                "{name:?} is not a setting, and is ignored. `hookpost serve --help` lists them"
            );
        }
        let address = self.network.listen()?;
        let origin = self.network.public_url()?;
        let shutdown_delay = self.network.shutdown_delay(self.dev)?;
        let trusted_proxies = self.network.trusted_proxies()?;
        ensure!(
            !self.dev || address.ip().is_loopback(),
            "--dev listens on loopback only. Change HOOKPOST_LISTEN"
        );
        let mut config = self.config()?;
        let serves_svix_api = self.product.serves_svix_api()?;
        let provider = self.sign_in.apply_to(&mut config)?;
        let first_start = self.first_start.checked(config.ways_in)?;
        first_start.lock_policy_in(&mut config);
        let collector = Collector::from_environment().await;
        config.traces = collector
            .as_ref()
            .map(Collector::traces)
            .unwrap_or_default();
        let ceilings = open_files::raise_limit(config.max_in_flight)?;
        config.max_in_flight = ceilings.in_flight;
        let mut told_to_stop = lifecycle::StopSignals::new(shutdown_delay)?;
        // Unheard, this signal would end the process at a file-size limit, where a failed write is what we want.
        let _file_too_large = signal(SignalKind::from_raw(Signal::SIGXFSZ as i32))?;

        let _serving = config.database.lock_for_serving()?;
        let listener = connections::listen(address)
            .with_context(|| format!("cannot listen on {address} (HOOKPOST_LISTEN)"))?;
        let own_url = own_url(listener.local_addr()?);
        config.public_url = origin.clone().unwrap_or_else(|| own_url.clone());

        let announce = |store: &Database| {
            tracing::warn!("making a new store at {store}");
            Ok(())
        };
        let engine = tokio::select! {
            engine = open(config, announce) => engine?,
            _ = told_to_stop.next() => bail!("stopped before the store had opened"),
        };
        first_start.apply(&engine).await?;
        let router = routes::router(RouterConfig {
            engine: engine.clone(),
            origin,
            trusted_proxies,
            dev_url: self.dev.then_some(own_url),
            provider,
            serves_svix_api,
        })?;
        let workers = engine.start();

        announce_start(&engine, listener.local_addr()?).await?;
        let serve = |stop| connections::serve(listener, router, ceilings.clients, stop);
        lifecycle::run(workers, serve, told_to_stop).await?;
        engine.close().await;
        if let Some(collector) = collector {
            collector.finish();
        }
        Ok(())
    }

    fn config(&self) -> Result<Config> {
        let mut config = self.store.config()?;
        self.delivery.apply_to(&mut config)?;
        self.destinations.apply_to(&mut config)?;
        self.product.apply_to(&mut config)?;
        config.admin_key = self.first_start.admin_key()?;
        config.deliver = !self.no_deliver;
        config.may_upgrade = true;
        if self.dev {
            let allowances = &mut config.egress.allowances;
            allowances.http = true;
            allowances
                .networks
                .push(IpNet::new_assert(Ipv4Addr::LOCALHOST.into(), 8));
            allowances
                .networks
                .push(IpNet::new_assert(Ipv6Addr::LOCALHOST.into(), 128));
        }
        Ok(config)
    }
}

async fn announce_start(engine: &Engine, address: SocketAddr) -> Result<()> {
    let Config {
        database: store,
        public_url,
        retention,
        deliver,
        ..
    } = engine.config();
    let retention = humantime::format_duration(*retention);
    tracing::info!(%address, %store, %retention, "Hookpost is running at {public_url}");
    if !deliver {
        tracing::warn!("--no-deliver is on: nothing is sent, and publishes stay pending");
    }
    if let Some(link) = engine.users().first_owner_link().await? {
        println!(
            "\nCreate the owner by opening this link, which works once:\n\n  {}\n",
            link.url.expose()
        );
    }
    Ok(())
}

fn own_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}")
}
