//! The two signature schemes: Stripe's, and Standard Webhooks.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use hookpost_model::{Problem, Result, Secret, SignatureScheme, Timestamp, limits};
use rand::distr::{Alphanumeric, SampleString};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

const SECRET_PREFIX: &str = "whsec_";
const TOLERANCE_SECONDS: u64 = 300;

/// A prefix and 48 random letters and digits, which are also valid base64.
pub(crate) fn random_token(prefix: &str) -> Secret {
    format!(
        "{prefix}{}",
        Alphanumeric.sample_string(&mut rand::rng(), 48)
    )
    .into()
}

pub(crate) fn new_secret() -> Secret {
    random_token(SECRET_PREFIX)
}

/// The secret that someone brought, or else a new one. `needs_standard` is for a receiver that knows no other scheme.
pub(crate) fn brought_or_new(brought: Option<Secret>, needs_standard: bool) -> Result<Secret> {
    let Some(secret) = brought else {
        return Ok(new_secret());
    };
    let text = secret.expose();
    if text.trim() != text {
        return Err(Problem::invalid(
            "secret",
            "The secret starts or ends with white space. Remove it.",
        ));
    }
    if !limits::SECRET_CHARS.contains(&text.len())
        || !text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
    {
        return Err(Problem::invalid(
            "secret",
            "Use 16 to 256 printable ASCII characters.",
        ));
    }
    if needs_standard && standard_key(&secret).is_none() {
        return Err(Problem::invalid(
            "secret",
            "This endpoint needs whsec_ and a key in padded base64.",
        ));
    }
    Ok(secret)
}

fn standard_key(secret: &Secret) -> Option<Vec<u8>> {
    BASE64_STANDARD
        .decode(secret.expose().strip_prefix(SECRET_PREFIX)?)
        .ok()
}

fn mac(key: &[u8], lead: &str, body: &[u8]) -> Hmac<Sha256> {
    Hmac::<Sha256>::new_from_slice(key)
        .expect("HMAC takes keys of any length")
        .chain_update(lead)
        .chain_update(body)
}

type Digest = [u8; 32];

/// One body's signatures under both schemes: for each, one a secret, in the secrets' order.
#[derive(Serialize, Deserialize)]
pub(crate) struct Signatures {
    pub seconds: i64,
    pub is_timestamped: bool,
    pub own: Vec<Digest>,
    /// By those secrets that have the form that Standard Webhooks asks for.
    pub standard: Vec<Digest>,
}

impl Signatures {
    /// `secrets` is never empty, and has the oldest last.
    pub fn of(
        body: &[u8],
        id: &str,
        secrets: &[&Secret],
        scheme: SignatureScheme,
        seconds: i64,
    ) -> Self {
        let digest = |key: &[u8], lead: &str| mac(key, lead, body).finalize().into_bytes().into();
        let (signers, lead) = match scheme {
            SignatureScheme::Timestamped => (secrets, format!("{seconds}.")),
            // Its header has room for one.
            SignatureScheme::Body => (&secrets[secrets.len() - 1..], String::new()),
        };
        let standard_lead = format!("{id}.{seconds}.");
        Self {
            seconds,
            is_timestamped: scheme == SignatureScheme::Timestamped,
            own: signers
                .iter()
                .map(|secret| digest(secret.expose().as_bytes(), &lead))
                .collect(),
            standard: secrets
                .iter()
                .filter_map(|secret| Some(digest(&standard_key(secret)?, &standard_lead)))
                .collect(),
        }
    }

    /// `t=…,v1=…`, or the bare digest.
    pub fn own_header(&self) -> String {
        let digests = self.own.iter().map(hex::encode);
        match self.is_timestamped {
            true => digests.fold(format!("t={}", self.seconds), |header, digest| {
                [&header, ",v1=", &digest].concat()
            }),
            false => digests.collect(),
        }
    }

    /// The value of `webhook-signature`.
    pub fn standard_header(&self) -> Option<String> {
        let signatures = self
            .standard
            .iter()
            .map(|digest| ["v1,", &BASE64_STANDARD.encode(digest)].concat());
        signatures.reduce(|header, signature| header + " " + &signature)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verification {
    Valid,
    Stale,
    Wrong,
}

/// Verifies the value of a `<Prefix>-Signature` header, in either of its forms, as a receiver would.
pub fn verify(secret: &Secret, header: &str, body: &[u8], now: Timestamp) -> Verification {
    let signs = |lead: &str, signature: &str| {
        hex::decode(signature).is_ok_and(|bytes| {
            mac(secret.expose().as_bytes(), lead, body)
                .verify_slice(&bytes)
                .is_ok()
        })
    };
    let values = |name: &'static str| {
        header
            .split(',')
            .filter_map(move |part| part.strip_prefix(name))
    };
    match values("t=").find_map(|seconds| seconds.parse::<i64>().ok()) {
        None if signs("", header) => Verification::Valid,
        Some(seconds)
            if values("v1=").any(|signature| signs(&format!("{seconds}."), signature)) =>
        {
            if seconds.abs_diff(now.seconds()) > TOLERANCE_SECONDS {
                Verification::Stale
            } else {
                Verification::Valid
            }
        }
        _ => Verification::Wrong,
    }
}
