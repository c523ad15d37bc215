//! TLS to a receiver, and what its failures mean.

use std::{
    cell::Cell,
    io,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use hookpost_model::{ClientCertificate, TlsFault};
use rustls::{
    AlertDescription, CertificateError, ClientConfig, SignatureScheme,
    client::{ResolvesClientCert, Resumption, danger::ServerCertVerifier},
    crypto::{CryptoProvider, aws_lc_rs},
    pki_types::{CertificateDer, ServerName},
    sign::{CertifiedKey, SingleCertAndKey},
};
use rustls_platform_verifier::Verifier;
use tokio_rustls::TlsConnector;
use url::{Host, Url};

use super::{
    certificates::{Certificate, ClientIdentity},
    connection::Stream,
    trust::Trusting,
};

/// An endpoint has one host, and one for its tokens. rustls keeps eight sessions for each.
const OWN_SESSIONS: usize = 32;

tokio::task_local! {
    /// rustls tells of a server's request for a certificate only by calling the resolver, which
    /// all connections must share if their sessions are to be resumed.
    static WAS_ASKED_FOR_CERTIFICATE: Cell<bool>;
}

pub(super) struct Tls {
    provider: Arc<CryptoProvider>,
    verifier: Arc<dyn ServerCertVerifier>,
    shared: TlsConnector,
}

/// One endpoint's certificates. It shares neither connections nor sessions with any other.
pub(crate) struct OwnTls {
    pub(super) serial: u64,
    client: Option<ClientCertificate>,
    trusted: Option<String>,
    /// Made by the first request, since reading a key takes a while. None if they cannot be read.
    connector: OnceLock<Option<TlsConnector>>,
}

impl OwnTls {
    /// None if there is nothing of its own.
    pub fn new(client: Option<ClientCertificate>, trusted: Option<String>) -> Option<Self> {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        (client.is_some() || trusted.is_some()).then(|| Self {
            serial: SERIALS.fetch_add(1, Relaxed),
            client,
            trusted,
            connector: OnceLock::new(),
        })
    }
}

fn configuration(
    provider: Arc<CryptoProvider>,
    verifier: Arc<dyn ServerCertVerifier>,
    identity: Arc<dyn ResolvesClientCert>,
) -> Result<ClientConfig, rustls::Error> {
    Ok(ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(verifier)
        .with_client_cert_resolver(identity))
}

pub(super) struct Handshake {
    pub stream: io::Result<Stream>,
    pub was_asked_for_certificate: bool,
}

impl Tls {
    /// Trusts the system's roots and these.
    pub fn new(roots: &[CertificateDer<'static>]) -> Result<Self, rustls::Error> {
        let provider = Arc::new(aws_lc_rs::default_provider());
        let verifier = Arc::new(Verifier::new_with_extra_roots(
            roots.to_vec(),
            provider.clone(),
        )?);
        let shared = configuration(provider.clone(), verifier.clone(), Arc::new(NoCertificate))?;
        Ok(Self {
            provider,
            verifier,
            shared: Arc::new(shared).into(),
        })
    }

    fn connector<'a>(&'a self, own: Option<&'a OwnTls>) -> io::Result<&'a TlsConnector> {
        let Some(own) = own else {
            return Ok(&self.shared);
        };
        let connector = own
            .connector
            .get_or_init(|| self.connector_for(own))
            .as_ref();
        connector
            .ok_or_else(|| io::Error::other("the endpoint's stored certificates cannot be read"))
    }

    fn connector_for(&self, own: &OwnTls) -> Option<TlsConnector> {
        let mut verifier = self.verifier.clone();
        if let Some(pem) = &own.trusted {
            let certificates = Certificate::all_in("trusted_certificate", pem).ok()?;
            verifier = Arc::new(Trusting::new(certificates, verifier, self.provider.clone()));
        }
        let identity: Arc<dyn ResolvesClientCert> = match &own.client {
            Some(given) => Arc::new(SingleCertAndKey::from(
                ClientIdentity::read(given).ok()?.key,
            )),
            None => Arc::new(NoCertificate),
        };
        let mut config = configuration(self.provider.clone(), verifier, identity).ok()?;
        config.resumption = Resumption::in_memory_sessions(OWN_SESSIONS);
        Some(Arc::new(config).into())
    }

    /// Leaves the stream as it is unless the URL is `https`.
    pub async fn secure(&self, url: &Url, own: Option<&OwnTls>, plain: Stream) -> Handshake {
        let securing = async {
            if url.scheme() != "https" {
                return Ok(plain);
            }
            let secured = self
                .connector(own)?
                .connect(server_name(url)?, plain)
                .await?;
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
    use AlertDescription::{
        BadCertificate, CertificateExpired, CertificateRevoked, CertificateUnknown,
        HandshakeFailure, InsufficientSecurity, ProtocolVersion, UnknownCA, UnsupportedCertificate,
    };
    match error {
        rustls::Error::InvalidCertificate(error) => certificate_fault(error),
        // Under TLS 1.2 the alert for a missing certificate is the one for a missing cipher.
        rustls::Error::AlertReceived(_) if was_asked_for_certificate => {
            Some(TlsFault::ClientCertificateRequired)
        }
        rustls::Error::AlertReceived(
            BadCertificate
            | CertificateExpired
            | CertificateRevoked
            | CertificateUnknown
            | UnknownCA
            | UnsupportedCertificate,
        ) => Some(TlsFault::ClientCertificateRefused),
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
            Some(webpki::Error::UnsupportedCertVersion) => Some(TlsFault::VersionOne),
            _ => None,
        },
        _ => None,
    }
}
