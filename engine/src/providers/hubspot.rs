use std::collections::BTreeMap;

use hookpost_model::HmacAlgorithm;
use percent_encoding::percent_decode_str;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::{Item, Key, Mac, Provider, Request, Signed};

const SIGNATURE: &str = "x-hubspot-signature-v3";
const TIMESTAMP: &str = "x-hubspot-request-timestamp";
const OLDER_SIGNATURE: &str = "x-hubspot-signature";
/// Its docs have these decoded in the URL that is signed. Its libraries decode none.
const DECODED: [&str; 12] = [
    "%3A", "%2F", "%3F", "%40", "%21", "%24", "%27", "%28", "%29", "%2A", "%2C", "%3B",
];

pub(super) const PROVIDER: Provider = Provider {
    name: "hubspot",
    title: "HubSpot",
    secret_name: "Client secret",
    secret_is_at: "In the app's settings, under Auth.",
    url_goes_to: "In the app's settings, under Webhooks, make this the Target URL.",
    header_prefixes: &["x-hubspot-"],
    signature_headers: &[SIGNATURE],
    signs_url: true,
    sends_arrays: true,
    verify,
    sign,
    identify: |event| (fingerprint(event), event.field("subscriptionType")),
    ..Provider::USUAL
};

/// Its `eventId` can repeat, so the whole item is the id, but for the count that a retry raises.
fn fingerprint(event: &Item<'_>) -> Option<String> {
    let mut fields: BTreeMap<String, &RawValue> = serde_json::from_str(event.data.as_str()).ok()?;
    fields.remove("attemptNumber");
    serde_json::to_string(&fields).ok()
}

fn mac(request: &Request, key: Key<'_>, url: &str, millis: &str) -> Mac {
    Mac::of(
        HmacAlgorithm::Sha256,
        key.secret,
        [
            b"POST".as_slice(),
            url.as_bytes(),
            &request.body,
            millis.as_bytes(),
        ],
    )
}

fn verify(request: &Request, key: Key<'_>) -> Option<Signed> {
    let (signature, millis) = (request.header(SIGNATURE)?, request.header(TIMESTAMP)?);
    let decoded = DECODED.iter().fold(request.url.clone(), |url, code| {
        url.replace(code, &percent_decode_str(code).decode_utf8_lossy())
    });
    let mut urls = vec![&request.url, &decoded];
    urls.dedup();
    urls.iter()
        .find(|url| mac(request, key, url, millis).is_base64(signature))?;
    millis.parse().ok().map(Signed::AtMillis)
}

fn sign(request: &mut Request, key: Key<'_>, millis: i64) {
    let millis = millis.to_string();
    request.set(SIGNATURE, mac(request, key, &request.url, &millis).base64());
    request.set(TIMESTAMP, millis);
    if request.has(OLDER_SIGNATURE) {
        let mut digest = Sha256::new_with_prefix(key.secret);
        if request.header("x-hubspot-signature-version") == Some("v2") {
            digest.update(format!("POST{}", request.url));
        }
        request.set(
            OLDER_SIGNATURE,
            hex::encode(digest.chain_update(&request.body).finalize()),
        );
    }
}
