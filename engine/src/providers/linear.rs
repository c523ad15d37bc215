//! Linear's time is in the body.

use super::{Key, Mac, Provider, Request, Signed, bodies::member};

const SIGNATURE: &str = "linear-signature";
const TIME_FIELD: &str = "webhookTimestamp";
const TIME_HEADER: &str = "linear-timestamp";

pub(super) const PROVIDER: Provider = Provider {
    name: "linear",
    title: "Linear",
    secret_is_at: "In Settings, under API, open the webhook.",
    url_goes_to: "In Settings, under API, add a webhook with this URL, or give it to the one that you have.",
    header_prefixes: &["linear-"],
    signature_headers: &[SIGNATURE],
    verify,
    sign,
    identify: |event| {
        let name = event.header("linear-event").or_else(|| event.field("type"));
        (event.header("linear-delivery"), event.with_action(name))
    },
    ..Provider::USUAL
};

fn verify(request: &Request, key: Key<'_>) -> Option<Signed> {
    let is_valid = Mac::sha256(key.secret, "", &request.body).is_hex(request.header(SIGNATURE)?);
    is_valid.then(|| {
        request
            .field(TIME_FIELD)
            .and_then(|millis| millis.parse().ok())
            .map_or(Signed::AnyTime, Signed::AtMillis)
    })
}

/// Every other byte stays as it is.
fn renewed(body: &[u8], millis: i64) -> Option<String> {
    let body = str::from_utf8(body).ok()?;
    let time = member(body, TIME_FIELD)?;
    let start = time.as_ptr().addr() - body.as_ptr().addr();
    Some(format!(
        "{}{millis}{}",
        &body[..start],
        &body[start + time.len()..]
    ))
}

fn sign(request: &mut Request, key: Key<'_>, millis: i64) {
    if let Some(body) = renewed(&request.body, millis) {
        request.body = body.into();
    }
    if request.has(TIME_HEADER) {
        request.set(TIME_HEADER, millis.to_string());
    }
    request.set(SIGNATURE, Mac::sha256(key.secret, "", &request.body).hex());
}
