use axum::http::HeaderMap;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

/// For `signature: "body"`. During a rotation, accept what passes with either secret.
/// `body` is the raw bytes, before any JSON parser.
pub fn verify(secret: &str, headers: &HeaderMap, body: &[u8]) -> Option<()> {
    let given = hex::decode(headers.get("hookpost-signature")?).ok()?;
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).ok()?;
    mac.chain_update(body).verify_slice(&given).ok()
}
