use super::{Item, Key, Mac, Provider, Request, Signed};

/// Its newer events leave out the `x-`.
const SIGNATURES: [&str; 2] = ["x-shopify-hmac-sha256", "shopify-hmac-sha256"];

pub(super) const PROVIDER: Provider = Provider {
    name: "shopify",
    title: "Shopify",
    secret_name: "Client secret",
    secret_is_at: "In the app's settings. For a store's own webhooks, it stands below their list, under Settings, Notifications.",
    url_goes_to: "Make this the subscription's uri in shopify.app.toml, or the URL of the store's webhook.",
    header_prefixes: &["x-shopify-", "shopify-"],
    signature_headers: &SIGNATURES,
    verify,
    sign,
    identify: |event| (header(event, "webhook-id"), header(event, "topic")),
    ..Provider::USUAL
};

fn header(event: &Item<'_>, name: &str) -> Option<String> {
    PROVIDER
        .header_prefixes
        .iter()
        .find_map(|prefix| event.header(&format!("{prefix}{name}")))
}

fn verify(request: &Request, key: Key<'_>) -> Option<Signed> {
    let signature = SIGNATURES.iter().find_map(|name| request.header(name))?;
    Mac::sha256(key.secret, "", &request.body)
        .is_base64(signature)
        .then_some(Signed::AnyTime)
}

fn sign(request: &mut Request, key: Key<'_>, _: i64) {
    let signature = Mac::sha256(key.secret, "", &request.body).base64();
    for name in SIGNATURES {
        if request.has(name) {
            request.set(name, &signature);
        }
    }
}
