//! Connections for protocols other than HTTP. Each is named by a web URL with its host and port, `https` if it will be
//! under TLS, and obeys the rules for that URL.

use std::time::Duration;

use hookpost_model::AttemptError;
use url::Url;

use super::{Egress, Failure, OwnTls, Passage, Stream, dial::dial, resolver::checked_addresses_of};

impl Egress {
    /// Without TLS as yet, since some servers speak first.
    pub async fn connect(
        &self,
        url: &Url,
        is_trusted: bool,
        timeout: Duration,
    ) -> Result<Stream, Failure> {
        let passage = self.passage(is_trusted);
        passage
            .rules
            .check(url)
            .map_err(|reason| Failure::new(AttemptError::Blocked, reason))?;
        self.reach(passage, url, true, timeout)
            .await
            .inspect_err(|failure| {
                failure
                    .fault
                    .into_iter()
                    .for_each(|fault| self.way_out.note_fault(fault))
            })
    }

    /// It leaves the stream as it is unless the URL is `https`.
    pub async fn secure(
        &self,
        url: &Url,
        own: Option<&OwnTls>,
        plain: Stream,
    ) -> Result<Stream, Failure> {
        let handshake = self.tls.secure(url, own, plain).await;
        handshake
            .stream
            .map_err(|error| Failure::of_handshake(&error, handshake.was_asked_for_certificate))
    }

    /// To one of the host's checked addresses, or to the proxy: through it, if it `tunnels`.
    pub(super) async fn reach(
        &self,
        passage: &Passage,
        url: &Url,
        tunnels: bool,
        timeout: Duration,
    ) -> Result<Stream, Failure> {
        let addresses = checked_addresses_of(url, &*self.lookup, &passage.rules).await?;
        let plain: Stream = match &self.proxy {
            Some(proxy) => {
                let to_proxy = proxy.connect(&*self.lookup, &self.tls, timeout).await?;
                if tunnels {
                    proxy.tunnel(to_proxy, url).await?
                } else {
                    to_proxy
                }
            }
            None => {
                let dialled = dial(
                    &addresses,
                    url.port_or_known_default().unwrap_or_default(),
                    timeout,
                )
                .await;
                Box::new(dialled.map_err(|error| Failure::of_connecting(&error))?)
            }
        };
        // The receiver may hang, and the others should not wait to hear that the way is open.
        self.way_out.note_passage();
        Ok(plain)
    }
}
