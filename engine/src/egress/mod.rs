//! The way out: which addresses may be reached, and one HTTP exchange with one of them.

mod addresses;
mod client;
mod exchange;
mod failure;
mod resolver;
mod rules;

use std::{error::Error, sync::Arc};

use client::Client;
pub(crate) use exchange::{Exchange, Outgoing};
pub use resolver::Lookup;
use resolver::{CheckedResolver, SystemLookup};
pub use rules::Rules;
use rustls::pki_types::CertificateDer;
use url::Url;

#[derive(Clone)]
pub struct EgressConfig {
    /// What the operator allows to trusted applications.
    pub allowances: Rules,
    /// Roots trusted beside the system's.
    pub roots: Vec<CertificateDer<'static>>,
    pub proxy: Option<Url>,
    pub lookup: Arc<dyn Lookup>,
}

impl Default for EgressConfig {
    fn default() -> Self {
        Self {
            allowances: Rules::default(),
            roots: Vec::new(),
            proxy: None,
            lookup: Arc::new(SystemLookup),
        }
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
}

impl Egress {
    pub fn new(config: &EgressConfig) -> Result<Self, Box<dyn Error + Send + Sync>> {
        let tls = client::tls(&config.roots)?;
        let gate = |rules: Rules| {
            let resolver = CheckedResolver {
                rules: Arc::new(rules),
                lookup: config.lookup.clone(),
            };
            let client = match &config.proxy {
                Some(proxy) => Client::proxied(tls.clone(), proxy)?,
                None => Client::direct(tls.clone(), resolver.clone()),
            };
            reqwest::Result::Ok(Gate { client, resolver })
        };
        Ok(Self {
            strict: gate(Rules::default())?,
            trusted: gate(config.allowances.clone())?,
        })
    }
}
