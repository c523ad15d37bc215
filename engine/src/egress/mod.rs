//! The way out: which addresses may be reached, and one HTTP exchange with one of them.

mod addresses;
mod exchange;
mod resolver;
mod rules;

use std::{sync::Arc, time::Duration};

pub(crate) use exchange::{Exchange, Outgoing};
use reqwest::{Certificate, Client, Proxy, redirect};
pub use resolver::Lookup;
use resolver::{CheckedResolver, SystemLookup};
pub use rules::Rules;
use url::Url;

#[derive(Clone)]
pub struct EgressConfig {
    /// What the operator allows to trusted applications.
    pub allowances: Rules,
    /// Roots trusted beside the system's.
    pub roots: Vec<Certificate>,
    pub proxy: Option<Url>,
    pub lookup: Arc<dyn Lookup>,
}

impl Default for EgressConfig {
    fn default() -> Self {
        Self { allowances: Rules::default(), roots: Vec::new(), proxy: None, lookup: Arc::new(SystemLookup) }
    }
}

/// Two clients, because a pooled connection skips the resolver: one pool would lend trusted applications'
/// connections to the others.
pub(crate) struct Egress {
    strict: Gate,
    trusted: Gate,
}

struct Gate {
    client: Client,
    resolver: CheckedResolver,
    is_proxied: bool,
}

impl Egress {
    pub fn new(config: &EgressConfig) -> reqwest::Result<Self> {
        Ok(Self {
            strict: Gate::new(config, Rules::default())?,
            trusted: Gate::new(config, config.allowances.clone())?,
        })
    }
}

impl Gate {
    fn new(config: &EgressConfig, rules: Rules) -> reqwest::Result<Self> {
        let resolver = CheckedResolver { rules: Arc::new(rules), lookup: config.lookup.clone() };
        let builder = Client::builder()
            .no_proxy()
            .redirect(redirect::Policy::none())
            .retry(reqwest::retry::never())
            .http1_only()
            // Many receivers close an idle connection after five seconds, and a request racing that would fail.
            .pool_idle_timeout(Duration::from_secs(4))
            .tls_certs_merge(config.roots.clone());
        let builder = match &config.proxy {
            // The client then resolves only the proxy's name, which the operator chose.
            Some(proxy) => builder.proxy(Proxy::all(proxy.clone())?),
            None => builder.dns_resolver(resolver.clone()),
        };
        Ok(Self { client: builder.build()?, resolver, is_proxied: config.proxy.is_some() })
    }
}
