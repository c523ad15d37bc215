//! The certificates that an endpoint's owner gives in PEM. No refusal quotes any of it.

use std::sync::Arc;

use hookpost_model::{
    CertificateSummary, ClientCertificate, Problem, Result, Timestamp, limits, text,
};
use rustls::{
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::CertifiedKey,
};
use x509_parser::{certificate::X509Certificate, prelude::FromDer};

const SUBJECT_CHARS: usize = 200;

pub(crate) struct Certificate {
    pub(super) der: CertificateDer<'static>,
    pub summary: CertificateSummary,
    public_key: Vec<u8>,
}

/// A chain of certificates, and the key of its first.
pub(crate) struct Identity {
    pub(super) key: Arc<CertifiedKey>,
    pub summary: CertificateSummary,
}

/// Without the indentation that PEM gets in a configuration file.
fn tidied(field: &str, pem: &str) -> Result<String> {
    if pem.len() > limits::PEM_BYTES {
        return Err(Problem::invalid(field, "Use at most 32 KiB of PEM."));
    }
    let lines = text::without_byte_order_mark(pem).lines().map(str::trim);
    Ok(Vec::from_iter(lines).join("\n"))
}

impl Certificate {
    /// There is at least one.
    pub fn all_in(field: &str, pem: &str) -> Result<Vec<Self>> {
        let pem = tidied(field, pem)?;
        let found = CertificateDer::pem_slice_iter(pem.as_bytes()).map(|der| Self::read(der.ok()?));
        let found: Option<Vec<Self>> = found.collect();
        let detail = "This is no certificate in PEM. Give all of it, from the line -----BEGIN CERTIFICATE----- on.";
        found
            .filter(|found| !found.is_empty())
            .ok_or_else(|| Problem::invalid(field, detail))
    }

    fn read(der: CertificateDer<'static>) -> Option<Self> {
        let (_, parsed) = X509Certificate::from_der(&der).ok()?;
        let summary = CertificateSummary {
            subject: text::excerpt(&parsed.subject().to_string(), SUBJECT_CHARS),
            expires_at: Timestamp::from_millis(parsed.validity().not_after.timestamp() * 1000),
        };
        let public_key = parsed.public_key().raw.to_vec();
        Some(Self {
            der,
            summary,
            public_key,
        })
    }
}

impl Identity {
    pub fn read(given: &ClientCertificate) -> Result<Self> {
        const KEY: &str = "client_certificate.private_key";
        let chain = Certificate::all_in("client_certificate.certificate", &given.certificate)?;
        let pem = tidied(KEY, given.private_key.expose())?;
        if pem.contains("ENCRYPTED") {
            return Err(Problem::invalid(
                KEY,
                "This key has a passphrase. Remove it with `openssl pkey`.",
            ));
        }
        let key = PrivateKeyDer::from_pem_slice(pem.as_bytes()).map_err(|_| {
            Problem::invalid(KEY, "This is no private key in PEM. Give all of it, from the line that begins with -----BEGIN on.")
        })?;
        let key = aws_lc_rs::sign::any_supported_type(&key).map_err(|_| {
            Problem::invalid(
                KEY,
                "Use an RSA key of at least 2,048 bits, or an ECDSA or Ed25519 key.",
            )
        })?;
        // rustls's own comparison refuses version 1 certificates, which `openssl x509 -req` makes.
        if key.public_key().as_deref() != Some(&chain[0].public_key) {
            let detail = "This key does not belong to the certificate. In a chain, the key's own certificate comes first.";
            return Err(Problem::invalid(KEY, detail));
        }
        let summary = chain[0].summary.clone();
        let chain = chain
            .into_iter()
            .map(|certificate| certificate.der)
            .collect();
        Ok(Self {
            key: CertifiedKey::new(chain, key).into(),
            summary,
        })
    }
}
