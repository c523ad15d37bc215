//! From a URL's host to addresses that may be dialled.

use std::{io, net::IpAddr};

use futures_util::future::BoxFuture;
use hookpost_model::AttemptError;
use url::{Host, Url};

use super::{Rules, failure::Failure};

/// Finds a name's addresses.
pub trait Lookup: Send + Sync {
    fn addresses<'a>(&'a self, name: &'a str) -> BoxFuture<'a, io::Result<Vec<IpAddr>>>;
}

pub(super) async fn addresses_of(url: &Url, lookup: &dyn Lookup) -> io::Result<Vec<IpAddr>> {
    match url.host() {
        Some(Host::Domain(name)) => lookup.addresses(name).await,
        Some(Host::Ipv4(address)) => Ok(vec![address.into()]),
        Some(Host::Ipv6(address)) => Ok(vec![address.into()]),
        None => Err(io::ErrorKind::InvalidInput.into()),
    }
}

/// Only these addresses are dialled, so no second look-up can differ from the checked one.
pub(super) async fn checked_addresses_of(
    url: &Url,
    lookup: &dyn Lookup,
    rules: &Rules,
) -> Result<Vec<IpAddr>, Failure> {
    let found = addresses_of(url, lookup)
        .await
        .map_err(|error| Failure::of_lookup(&error))?;
    let name = url.host_str().unwrap_or_default();
    rules.dialable(name, found).ok_or_else(|| {
        let detail = "The host name resolves to an address that is not public.";
        Failure::new(AttemptError::Blocked, detail)
    })
}
