use serde_json::json;

use super::{Answer, Handshake, Key, Mac, Provider, Request, slack::V0};

const HEADERS: V0 = V0 {
    signature: "x-zm-signature",
    timestamp: "x-zm-request-timestamp",
};

pub(super) const PROVIDER: Provider = Provider {
    name: "zoom",
    title: "Zoom",
    secret_name: "Secret token",
    secret_is_at: "In the app's settings, beside its event subscriptions. Zoom can validate the URL only once this source has it.",
    url_goes_to: "In the app's event subscription, make this the endpoint URL, and validate it.",
    header_prefixes: &["x-zm-", "x-zoom-", "clientid"],
    signature_headers: &[HEADERS.signature],
    verify: |request, key| HEADERS.verify(request, key),
    sign: |request, key, millis| HEADERS.sign(request, key, millis),
    identify: |event| (None, event.field("event")),
    handshake: Handshake::Proof(validate_url),
    ..Provider::USUAL
};

/// This signs a text of the sender's choosing with the signing key, so it is only for verified requests.
fn validate_url(request: &Request, key: Key<'_>) -> Option<Answer> {
    request
        .field("event")
        .filter(|name| name == "endpoint.url_validation")?;
    let token = request.field("payload.plainToken")?;
    let body = json!({ "encryptedToken": Mac::sha256(key.secret, &token, &[]).hex(), "plainToken": token });
    Some(Answer {
        content_type: "application/json",
        body: body.to_string().into(),
    })
}
