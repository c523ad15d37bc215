use std::time::UNIX_EPOCH;

use axum::http::HeaderMap;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

/// `body` is the raw bytes, before any JSON parser.
pub fn verify(secret: &str, headers: &HeaderMap, body: &[u8]) -> Option<()> {
    let header = headers.get("hookpost-signature")?.to_str().ok()?;
    let values = |name| {
        header
            .split(',')
            .filter_map(move |part| part.strip_prefix(name))
    };
    let sent: u64 = values("t=").next()?.parse().ok()?;
    if UNIX_EPOCH.elapsed().ok()?.as_secs().abs_diff(sent) > 300 {
        return None;
    }

    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).ok()?;
    let mac = mac.chain_update(format!("{sent}.")).chain_update(body);
    // During a rotation there are two signatures. Either will do.
    values("v1=").find_map(|given| mac.clone().verify_slice(&hex::decode(given).ok()?).ok())
}
