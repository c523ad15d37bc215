//! Twilio signs the URL with a form's fields. Of any other body, it puts a digest into the URL.

use std::borrow::Cow;

use hookpost_model::HmacAlgorithm;
use sha2::{Digest, Sha256};
use url::{Position, Url};

use super::{Answer, Key, Mac, Provider, Request, Signed, bodies::form_fields, mac::values};

const SIGNATURE: &str = "x-twilio-signature";
const DIGEST_PARAMETER: &str = "bodySHA256";

pub(super) const PROVIDER: Provider = Provider {
    name: "twilio",
    title: "Twilio",
    secret_name: "Auth token",
    secret_is_at: "On the Console's first page, under Account Info. If a webhook rule has a shared key, use that.",
    url_goes_to: "Make this the status callback or the webhook, with HTTP POST. Calls need your own answer, so leave theirs as it is.",
    header_prefixes: &["x-twilio-", "i-twilio-", "x-home-region"],
    signature_headers: &[SIGNATURE],
    signs_url: true,
    verify,
    sign,
    identify: |event| (event.header("i-twilio-idempotency-token"), None),
    // Anything but TwiML is an error in its log.
    answer: Answer {
        content_type: "text/xml",
        body: Cow::Borrowed("<Response/>"),
    },
    ..Provider::USUAL
};

fn mac(request: &Request, key: Key<'_>, url: &str) -> Option<Mac> {
    let settings = request
        .header("x-twilio-webhooks-signature-settings")
        .unwrap_or_default();
    let is_sha256 =
        values(settings, ',', "algorithm").any(|name| name.eq_ignore_ascii_case("HMAC_SHA256"));
    let mut fields = match request.parameter(DIGEST_PARAMETER) {
        Some(digest) => digest
            .eq_ignore_ascii_case(&digest_of(request))
            .then(Vec::new)?,
        // Only then is the body what the fields say.
        None if request.is_a_form() || request.body.is_empty() => form_fields(&request.body)?,
        None => return None,
    };
    fields.sort_unstable();
    fields.dedup();
    let parts = fields
        .iter()
        .flat_map(|(name, value)| [name.as_bytes(), value.as_bytes()]);
    let algorithm = if is_sha256 {
        HmacAlgorithm::Sha256
    } else {
        HmacAlgorithm::Sha1
    };
    Some(Mac::of(
        algorithm,
        key.secret,
        [url.as_bytes()].into_iter().chain(parts),
    ))
}

fn digest_of(request: &Request) -> String {
    hex::encode(Sha256::digest(&request.body))
}

/// It signs some requests with the port, and some without.
fn verify(request: &Request, key: Key<'_>) -> Option<Signed> {
    let (signature, url) = (request.header(SIGNATURE)?, Url::parse(&request.url).ok()?);
    let (host, rest) = (
        &url[..Position::AfterHost],
        request.url.strip_prefix(&url[..Position::AfterPort])?,
    );
    let urls = [
        format!("{host}{rest}"),
        format!("{host}:{}{rest}", url.port_or_known_default()?),
    ];
    urls.iter()
        .filter_map(|url| mac(request, key, url))
        .any(|mac| mac.is_base64(signature))
        .then_some(Signed::AnyTime)
}

fn sign(request: &mut Request, key: Key<'_>, _: i64) {
    if !request.is_a_form() && !request.body.is_empty() {
        let joint = if request.url.contains('?') { '&' } else { '?' };
        request.url = format!(
            "{}{joint}{DIGEST_PARAMETER}={}",
            request.url,
            digest_of(request)
        );
    }
    if let Some(mac) = mac(request, key, &request.url) {
        request.set(SIGNATURE, mac.base64());
    }
}
