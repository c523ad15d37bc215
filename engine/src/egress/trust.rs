//! Verifying the receiver of an endpoint that has a trusted certificate.

use std::sync::Arc;

use rustls::{
    CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::CryptoProvider,
    pki_types::{CertificateDer, ServerName, UnixTime},
};

use super::certificates::Certificate;

/// Accepts those very certificates, what they have signed for the host, and what is accepted anyway.
#[derive(Debug)]
pub(super) struct Trusting {
    /// Each with the second at which it expires.
    pinned: Vec<(CertificateDer<'static>, i64)>,
    /// None if none of them can sign.
    as_roots: Option<Arc<WebPkiServerVerifier>>,
    usual: Arc<dyn ServerCertVerifier>,
}

impl Trusting {
    pub fn new(
        certificates: Vec<Certificate>,
        usual: Arc<dyn ServerCertVerifier>,
        provider: Arc<CryptoProvider>,
    ) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(
            certificates
                .iter()
                .map(|certificate| certificate.der.clone()),
        );
        let pin =
            |certificate: Certificate| (certificate.der, certificate.summary.expires_at.seconds());
        Self {
            pinned: certificates.into_iter().map(pin).collect(),
            as_roots: WebPkiServerVerifier::builder_with_provider(roots.into(), provider)
                .build()
                .ok(),
            usual,
        }
    }
}

impl ServerCertVerifier for Trusting {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        // The bytes are compared, since webpki refuses a leaf that is marked as an authority.
        if let Some((_, expires_at)) = self.pinned.iter().find(|(pinned, _)| pinned == presented) {
            return match now.as_secs() as i64 <= *expires_at {
                true => Ok(ServerCertVerified::assertion()),
                false => Err(CertificateError::Expired.into()),
            };
        }
        let verify = |verifier: &dyn ServerCertVerifier| {
            verifier.verify_server_cert(presented, intermediates, host, ocsp, now)
        };
        match self.as_roots.as_deref().map(|own| verify(own)) {
            None | Some(Err(Error::InvalidCertificate(CertificateError::UnknownIssuer))) => {
                verify(&*self.usual)
            }
            Some(verdict) => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual
            .verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual
            .verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
