use std::{
    io,
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use futures_util::future::BoxFuture;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use super::Rules;

/// Finds a name's addresses.
pub trait Lookup: Send + Sync {
    fn addresses<'a>(&'a self, name: &'a str) -> BoxFuture<'a, io::Result<Vec<IpAddr>>>;
}

pub(super) struct SystemLookup;

impl Lookup for SystemLookup {
    fn addresses<'a>(&'a self, name: &'a str) -> BoxFuture<'a, io::Result<Vec<IpAddr>>> {
        Box::pin(async move { Ok(tokio::net::lookup_host((name, 0)).await?.map(|found| found.ip()).collect()) })
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Unresolved {
    #[error("The host name was not found.")]
    Unknown(#[source] io::Error),
    #[error("The host name resolves to an address that is not public.")]
    Forbidden,
}

/// Hands the client only addresses that it has checked, so no second look-up can differ from the first.
#[derive(Clone)]
pub(super) struct CheckedResolver {
    pub rules: Arc<Rules>,
    pub lookup: Arc<dyn Lookup>,
}

impl CheckedResolver {
    pub async fn dialable(&self, name: &str) -> Result<Vec<IpAddr>, Unresolved> {
        let found = self.lookup.addresses(name).await.map_err(Unresolved::Unknown)?;
        self.rules.dialable(name, found).ok_or(Unresolved::Forbidden)
    }
}

impl Resolve for CheckedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let resolver = self.clone();
        Box::pin(async move {
            let addresses = resolver.dialable(name.as_str()).await?;
            Ok(Box::new(addresses.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}
