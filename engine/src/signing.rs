//! The two signature schemes: Stripe's, and Standard Webhooks.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use hookpost_model::{Problem, Result, Secret, Timestamp, limits};
use rand::distr::{Alphanumeric, SampleString};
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

fn hex_mac(secret: &Secret, lead: &str, body: &[u8]) -> String {
    hex::encode(
        mac(secret.expose().as_bytes(), lead, body)
            .finalize()
            .into_bytes(),
    )
}

/// `t=…,v1=…`, with one `v1` for each secret, in their order.
pub(crate) fn timestamped(secrets: &[&Secret], seconds: i64, body: &[u8]) -> String {
    let lead = format!("{seconds}.");
    secrets
        .iter()
        .fold(format!("t={seconds}"), |header, secret| {
            header + ",v1=" + &hex_mac(secret, &lead, body)
        })
}

pub(crate) fn of_body(secret: &Secret, body: &[u8]) -> String {
    hex_mac(secret, "", body)
}

/// The value of `webhook-signature`, if any of the secrets has the form that Standard Webhooks asks for.
pub(crate) fn standard(secrets: &[&Secret], id: &str, seconds: i64, body: &[u8]) -> Option<String> {
    let lead = format!("{id}.{seconds}.");
    let sign = |secret: &&Secret| {
        let key = standard_key(secret)?;
        Some(format!(
            "v1,{}",
            BASE64_STANDARD.encode(mac(&key, &lead, body).finalize().into_bytes())
        ))
    };
    secrets
        .iter()
        .filter_map(sign)
        .reduce(|header, signature| header + " " + &signature)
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
