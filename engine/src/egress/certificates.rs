//! The certificates that an endpoint's owner gives in PEM. No refusal quotes any of it.

use std::sync::Arc;
use x509_parser::x509::X509Version;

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
    is_version_one: bool,
    is_self_signed: bool,
}

/// A chain of certificates, and the key of its first.
pub(crate) struct ClientIdentity {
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

    /// Checks what an endpoint is to trust. Of a bundle it names the first that is still valid, and
    /// how many others there are.
    pub fn summary_of_trusted(pem: &str, now: Timestamp) -> Result<CertificateSummary> {
        const FIELD: &str = "trusted_certificate";
        let all = Self::all_in(FIELD, pem)?;
        let Some(first) = all.iter().find(|found| found.summary.expires_at >= now) else {
            let detail = format!(
                "This certificate expired at {}. Give the receiver's new one.",
                all[0].summary.expires_at
            );
            return Err(Problem::invalid(FIELD, detail));
        };
        // One that signed itself may be an authority, and those may be of version 1.
        if all
            .iter()
            .all(|found| found.is_version_one && !found.is_self_signed)
        {
            let detail = "This certificate is of version 1, which no receiver can present. Issue it again with a subjectAltName.";
            return Err(Problem::invalid(FIELD, detail));
        }
        let mut summary = first.summary.clone();
        if all.len() > 1 {
            summary.subject += &format!(" and {} more", all.len() - 1);
        }
        Ok(summary)
    }

    fn read(der: CertificateDer<'static>) -> Option<Self> {
        let (_, parsed) = X509Certificate::from_der(&der).ok()?;
        let summary = CertificateSummary {
            subject: text::excerpt(&parsed.subject().to_string(), SUBJECT_CHARS),
            expires_at: Timestamp::from_millis(parsed.validity().not_after.timestamp() * 1000),
        };
        let public_key = parsed.public_key().raw.to_vec();
        let is_version_one = parsed.version() == X509Version::V1;
        let is_self_signed = parsed.subject() == parsed.issuer();
        Some(Self {
            is_version_one,
            is_self_signed,
            der,
            summary,
            public_key,
        })
    }
}

impl ClientIdentity {
    pub fn read(given: &ClientCertificate) -> Result<Self> {
        const KEY: &str = "client_certificate.private_key";
        let mut chain = Certificate::all_in("client_certificate.certificate", &given.certificate)?;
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
        let own = chain
            .iter()
            .position(|found| key.public_key().as_deref() == Some(&found.public_key));
        let own = own
            .ok_or_else(|| Problem::invalid(KEY, "This key does not belong to the certificate."))?;
        // A bundle may list it anywhere, and TLS wants it first.
        chain[..=own].rotate_right(1);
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
