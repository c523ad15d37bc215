//! Standard Webhooks, and Svix, which writes `svix-` for `webhook-`.

use super::{Key, Mac, Provider, Request, Signed, mac::from_base64};

const PREFIXES: [&str; 2] = ["webhook-", "svix-"];

pub(super) const PROVIDER: Provider = Provider {
    name: "standard",
    title: "Standard Webhooks or Svix",
    secret_is_at: "On the endpoint's page at the sender, such as Clerk, OpenAI or Resend. It starts with whsec_.",
    url_goes_to: "In the sender's webhook settings, add an endpoint with this URL, or give it to the one that you have.",
    header_prefixes: &PREFIXES,
    signature_headers: &["webhook-signature", "svix-signature"],
    read_secret: |secret| {
        key_in(secret)
            .map(|_| secret.into())
            .ok_or("Use whsec_ and a key in base64, as the sender shows it.")
    },
    verify: |request, key| verify(request, key, prefix_of(request)?),
    sign,
    identify: |event| {
        (
            prefix_of(event.request).and_then(|prefix| event.header(&format!("{prefix}id"))),
            event.field("type"),
        )
    },
    ..Provider::USUAL
};

fn key_in(secret: &str) -> Option<Vec<u8>> {
    from_base64(secret.strip_prefix("whsec_").unwrap_or(secret)).filter(|key| !key.is_empty())
}

/// That of the headers which count. The id must be the one that is signed.
fn prefix_of(request: &Request) -> Option<&'static str> {
    PREFIXES
        .into_iter()
        .find(|prefix| request.has(&format!("{prefix}signature")))
}

fn mac(request: &Request, key: Key<'_>, prefix: &str, seconds: &str) -> Option<Mac> {
    let id = request.header(&format!("{prefix}id"))?;
    Some(Mac::sha256(
        key_in(key.secret)?,
        &format!("{id}.{seconds}."),
        &request.body,
    ))
}

fn verify(request: &Request, key: Key<'_>, prefix: &str) -> Option<Signed> {
    let seconds = request.header(&format!("{prefix}timestamp"))?;
    let mac = mac(request, key, prefix, seconds)?;
    let mut signatures = request
        .header(&format!("{prefix}signature"))?
        .split(' ')
        .filter_map(|part| part.strip_prefix("v1,"));
    signatures.find(|signature| mac.is_base64(signature))?;
    Signed::at_seconds(seconds)
}

/// Under both names, so that a library that prefers `webhook-` does not find ours there.
fn sign(request: &mut Request, key: Key<'_>, millis: i64) {
    let seconds = (millis / 1000).to_string();
    let Some((prefix, mac)) =
        prefix_of(request).and_then(|prefix| Some((prefix, mac(request, key, prefix, &seconds)?)))
    else {
        return;
    };
    let id = request
        .header(&format!("{prefix}id"))
        .unwrap_or_default()
        .to_owned();
    for prefix in PREFIXES {
        if prefix == "webhook-" || request.has("svix-signature") {
            request.set(&format!("{prefix}id"), &id);
            request.set(&format!("{prefix}timestamp"), &seconds);
            request.set(
                &format!("{prefix}signature"),
                format!("v1,{}", mac.base64()),
            );
        }
    }
}
