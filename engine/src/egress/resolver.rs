use std::{
    io,
    net::{IpAddr, SocketAddr},
    sync::Arc,
    task::{Context, Poll},
    vec,
};

use futures_util::future::BoxFuture;
use hyper_util::client::legacy::connect::dns::Name;
use tower_service::Service;

use super::Rules;

/// Finds a name's addresses.
pub trait Lookup: Send + Sync {
    fn addresses<'a>(&'a self, name: &'a str) -> BoxFuture<'a, io::Result<Vec<IpAddr>>>;
}

pub(super) struct SystemLookup;

impl Lookup for SystemLookup {
    fn addresses<'a>(&'a self, name: &'a str) -> BoxFuture<'a, io::Result<Vec<IpAddr>>> {
        Box::pin(async move {
            Ok(tokio::net::lookup_host((name, 0))
                .await?
                .map(|found| found.ip())
                .collect())
        })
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
        let found = self
            .lookup
            .addresses(name)
            .await
            .map_err(Unresolved::Unknown)?;
        self.rules
            .dialable(name, found)
            .ok_or(Unresolved::Forbidden)
    }
}

impl Service<Name> for CheckedResolver {
    type Response = vec::IntoIter<SocketAddr>;
    type Error = Unresolved;
    type Future = BoxFuture<'static, Result<Self::Response, Unresolved>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Unresolved>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, name: Name) -> Self::Future {
        let resolver = self.clone();
        Box::pin(async move {
            let addresses = resolver.dialable(name.as_str()).await?;
            Ok(Vec::from_iter(
                addresses
                    .into_iter()
                    .map(|address| SocketAddr::new(address, 0)),
            )
            .into_iter())
        })
    }
}
