//! TLS to a receiver, and what its failures mean.

use std::{cell::Cell, io, sync::Arc};

use hookpost_model::TlsFault;
use rustls::{
    AlertDescription, CertificateError, ClientConfig, SignatureScheme,
    client::ResolvesClientCert,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, ServerName},
    sign::CertifiedKey,
};
use rustls_platform_verifier::Verifier;
use tokio_rustls::TlsConnector;
use url::{Host, Url};

use super::connection::Stream;

tokio::task_local! {
    /// rustls tells of a server's request for a certificate only by calling the resolver, which
    /// all connections must share if their sessions are to be resumed.
    static WAS_ASKED_FOR_CERTIFICATE: Cell<bool>;
}

pub(super) struct Tls(TlsConnector);

pub(super) struct Handshake {
    pub stream: io::Result<Stream>,
    pub was_asked_for_certificate: bool,
}

impl Tls {
    /// Trusts the system's roots and these.
    pub fn new(roots: &[CertificateDer<'static>]) -> Result<Self, rustls::Error> {
        let provider = Arc::new(aws_lc_rs::default_provider());
        let verifier = Verifier::new_with_extra_roots(roots.to_vec(), provider.clone())?;
        let config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_client_cert_resolver(Arc::new(NoCertificate));
        Ok(Self(Arc::new(config).into()))
    }

    /// Leaves the stream as it is unless the URL is `https`.
    pub async fn secure(&self, url: &Url, plain: Stream) -> Handshake {
        let securing = async {
            if url.scheme() != "https" {
                return Ok(plain);
            }
            let secured = self.0.connect(server_name(url)?, plain).await?;
            Ok(Box::new(secured) as Stream)
        };
        let watching = async {
            let stream = securing.await;
            let was_asked_for_certificate = WAS_ASKED_FOR_CERTIFICATE.with(Cell::get);
            Handshake {
                stream,
                was_asked_for_certificate,
            }
        };
        WAS_ASKED_FOR_CERTIFICATE
            .scope(Cell::new(false), watching)
            .await
    }
}

fn server_name(url: &Url) -> io::Result<ServerName<'static>> {
    match url.host() {
        Some(Host::Ipv4(address)) => Ok(address.into()),
        Some(Host::Ipv6(address)) => Ok(address.into()),
        _ => ServerName::try_from(url.host_str().unwrap_or_default().to_owned())
            .map_err(io::Error::other),
    }
}

#[derive(Debug)]
struct NoCertificate;

impl ResolvesClientCert for NoCertificate {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        WAS_ASKED_FOR_CERTIFICATE
            .try_with(|was_asked| was_asked.set(true))
            .ok();
        None
    }

    fn has_certs(&self) -> bool {
        false
    }
}

/// The failures that have a cure of their own.
pub(super) fn fault(error: &rustls::Error, was_asked_for_certificate: bool) -> Option<TlsFault> {
    use AlertDescription::{HandshakeFailure, InsufficientSecurity, ProtocolVersion};
    match error {
        rustls::Error::InvalidCertificate(error) => certificate_fault(error),
        // Under TLS 1.2 the alert for a missing certificate is the one for a missing cipher.
        rustls::Error::AlertReceived(_) if was_asked_for_certificate => {
            Some(TlsFault::ClientCertificateRequired)
        }
        rustls::Error::AlertReceived(HandshakeFailure | InsufficientSecurity | ProtocolVersion)
        | rustls::Error::PeerIncompatible(_) => Some(TlsFault::NoSharedCipher),
        _ => None,
    }
}

fn certificate_fault(error: &CertificateError) -> Option<TlsFault> {
    use CertificateError as Error;
    match error {
        Error::Expired | Error::ExpiredContext { .. } => Some(TlsFault::Expired),
        Error::NotValidYet | Error::NotValidYetContext { .. } => Some(TlsFault::NotYetValid),
        Error::NotValidForName | Error::NotValidForNameContext { .. } => Some(TlsFault::WrongName),
        Error::UnknownIssuer => Some(TlsFault::UnknownIssuer),
        Error::Other(other) => match other.0.downcast_ref() {
            Some(webpki::Error::CaUsedAsEndEntity) => Some(TlsFault::SelfSignedAuthority),
            _ => None,
        },
        _ => None,
    }
}
