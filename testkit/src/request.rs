use axum::http::HeaderMap;
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

/// A request as a receiver saw it.
#[derive(Debug, Clone)]
pub struct Received {
    pub path: String,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// Tells connections apart.
    pub peer_port: u16,
}

impl Received {
    /// Empty if there is none.
    pub fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    }

    pub fn event_id(&self) -> &str {
        self.header("webhook-id")
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    /// The hex HMAC of `lead` and the body.
    pub fn hex_mac(&self, secret: &str, lead: &str) -> String {
        hex::encode(self.mac(secret.as_bytes(), lead))
    }

    /// For each `v1` of a Stripe-style header, whether this secret made it.
    pub fn signed_by(&self, header: &str, secret: &str) -> Vec<bool> {
        let mut parts = self.header(header).split(',');
        let expected = self.hex_mac(
            secret,
            &format!("{}.", parts.next().unwrap().trim_start_matches("t=")),
        );
        parts
            .map(|part| part.strip_prefix("v1=") == Some(&expected))
            .collect()
    }

    pub fn is_standard_webhook_of(&self, secret: &str) -> bool {
        let key = BASE64_STANDARD
            .decode(secret.strip_prefix("whsec_").unwrap())
            .unwrap();
        let mac = self.mac(
            &key,
            &format!("{}.{}.", self.event_id(), self.header("webhook-timestamp")),
        );
        self.header("webhook-signature")
            .split(' ')
            .any(|given| given == format!("v1,{}", BASE64_STANDARD.encode(&mac)))
    }

    fn mac(&self, key: &[u8], lead: &str) -> Vec<u8> {
        Hmac::<Sha256>::new_from_slice(key)
            .unwrap()
            .chain_update(lead)
            .chain_update(&self.body)
            .finalize()
            .into_bytes()
            .to_vec()
    }
}
