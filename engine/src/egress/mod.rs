//! The way out: which addresses may be reached, and one HTTP exchange with one of them.
//!
//! It follows no redirect, repeats no request, and reads no proxy variable. It opens connections
//! itself, stage by stage, since who is at fault depends on the stage that failed.

mod addresses;
mod certificates;
mod conceal;
mod connection;
mod dial;
mod exchange;
mod failure;
mod health;
mod pool;
mod proxy;
mod resolver;
mod rules;
mod system_lookup;
mod tls;
mod trust;

use std::sync::Arc;

pub(crate) use certificates::{Certificate, Identity};
pub(crate) use exchange::{Exchange, Outgoing};
pub(crate) use failure::Failure;
use health::Health;
use hookpost_model::EgressFault;
use pool::Pool;
use proxy::Proxy;
pub use resolver::Lookup;
pub use rules::Rules;
use rustls::pki_types::CertificateDer;
use system_lookup::SystemLookup;
pub(crate) use tls::OwnTls;
use tls::Tls;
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
            lookup: Arc::new(SystemLookup::default()),
        }
    }
}

pub(crate) struct Egress {
    strict: Gate,
    trusted: Gate,
    lookup: Arc<dyn Lookup>,
    tls: Tls,
    proxy: Option<Proxy>,
    health: Health,
}

/// A pooled connection skips the check of addresses, so each set of rules has a pool of its own.
struct Gate {
    rules: Rules,
    pool: Pool,
}

impl Egress {
    /// It keeps at most `most_idle` connections open between requests.
    pub fn new(config: &EgressConfig, most_idle: usize) -> Result<Self, rustls::Error> {
        let gate = |rules| Gate {
            rules,
            pool: Pool::new(most_idle / 2),
        };
        Ok(Self {
            strict: gate(Rules::default()),
            trusted: gate(config.allowances.clone()),
            lookup: config.lookup.clone(),
            tls: Tls::new(&config.roots)?,
            proxy: config.proxy.clone().map(Proxy::new),
            health: Health::default(),
        })
    }

    /// What keeps this process from sending to anybody, until a request gets through again.
    pub fn fault(&self) -> Option<EgressFault> {
        self.health.fault()
    }

    /// Closes connections that have been idle too long, or that their receivers have closed.
    pub fn close_idle_connections(&self) {
        self.strict.pool.close_stale();
        self.trusted.pool.close_stale();
    }
}
