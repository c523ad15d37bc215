//! The way out: which addresses may be reached, and one HTTP exchange or one stream with one of them.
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
mod renegotiation;
mod resolver;
mod rules;
mod streams;
mod system_lookup;
mod tls;
mod trust;

use std::sync::Arc;

pub(crate) use certificates::{Certificate, ClientIdentity};
pub(crate) use connection::Stream;
pub(crate) use exchange::{Exchange, Outgoing, Response};
pub(crate) use failure::Failure;
use health::WayOut;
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
    strict: Passage,
    trusted: Passage,
    lookup: Arc<dyn Lookup>,
    tls: Tls,
    proxy: Option<Proxy>,
    way_out: WayOut,
}

/// A pooled connection skips the check of addresses, so each set of rules has a pool of its own.
struct Passage {
    rules: Rules,
    pool: Pool,
}

impl Egress {
    /// It keeps at most `most_idle` connections open between requests.
    pub fn new(config: &EgressConfig, most_idle: usize) -> Result<Self, rustls::Error> {
        let passage = |rules| Passage {
            rules,
            pool: Pool::new(most_idle / 2),
        };
        Ok(Self {
            strict: passage(Rules::default()),
            trusted: passage(config.allowances.clone()),
            lookup: config.lookup.clone(),
            tls: Tls::new(&config.roots)?,
            proxy: config.proxy.clone().map(Proxy::new),
            way_out: WayOut::default(),
        })
    }

    fn passage(&self, is_trusted: bool) -> &Passage {
        if is_trusted {
            &self.trusted
        } else {
            &self.strict
        }
    }

    /// What keeps this process from sending to anybody, until a request gets through again.
    pub fn fault(&self) -> Option<EgressFault> {
        self.way_out.fault()
    }

    /// Closes connections that have been idle too long, or that their receivers have closed.
    pub fn close_idle_connections(&self) {
        self.strict.pool.close_stale();
        self.trusted.pool.close_stale();
    }
}

/// For every request that Hookpost makes. Firewalls turn away one that names no agent, and without
/// `identity` a server may answer in any encoding.
pub fn courtesy_headers() -> [(http::HeaderName, http::HeaderValue); 2] {
    [
        (
            http::header::USER_AGENT,
            http::HeaderValue::from_static(concat!("Hookpost/", env!("CARGO_PKG_VERSION"))),
        ),
        (
            http::header::ACCEPT_ENCODING,
            http::HeaderValue::from_static("identity"),
        ),
    ]
}
