//! What is kept of a request beside its event's `data`, and making that request again.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use hookpost_model::{HIDDEN, ReceivedRequest, Secret, SourceId, Timestamp};
use http::Method;
use serde::Deserialize;

use super::{Key, Receiver, Request, bodies::Original};

const HEADER_BYTES: usize = 8 << 10;
/// They say what the body is, and who has sent it.
const ALWAYS_PASSED: [&str; 3] = ["content-type", "content-encoding", "user-agent"];
/// Those that are about one connection, or that proxies add. One that ends in a hyphen is the start of many.
const NEVER_PASSED: &str = "accept accept- cdn-loop cf- cloudfront- connection content-length expect fly- forwarded hookpost- host keep-alive proxy- te \
    traceparent tracestate trailer transfer-encoding true-client-ip upgrade via x-amzn-trace-id x-cloud-trace-context x-envoy- x-forwarded- \
    x-http-method-override x-original- x-real-ip x-rewrite-";
/// The ends of the names of headers that hold a credential, whoever sends them.
const SECRET_ENDINGS: &str = "api-key apikey authorization password secret signature signature-256 signature-512 signature-sha1 \
    signature-sha256 signature-sha512 token";
/// It only names a request.
const NO_SECRET_ENDING: &str = "idempotency-token";

/// It is stored without the names of its fields. Signatures and tokens are not in it: they are made again.
#[derive(Deserialize)]
pub(crate) struct Kept {
    headers: Vec<(String, String)>,
    body: Original,
}

/// A provider's request, signed for one attempt.
pub(crate) struct Relayed {
    pub request: Request,
    /// Its headers, as the log shows them.
    pub shown: BTreeMap<String, String>,
    /// The values that the log hides.
    pub secrets: Vec<Secret>,
}

impl Kept {
    pub(super) fn packed(headers: &[(String, String)], body: &Original) -> Vec<u8> {
        postcard::to_extend(&(headers, body), Vec::new())
            .expect("a vector takes whatever is written")
    }

    pub fn unpack(packed: &[u8]) -> Option<Self> {
        postcard::from_bytes(packed).ok()
    }

    /// As the API has shown it.
    pub fn of_shown(shown: ReceivedRequest) -> Option<Self> {
        let body = if shown.is_base64 {
            BASE64_STANDARD.decode(shown.body).ok()?
        } else {
            shown.body.into()
        };
        Some(Self {
            headers: shown.headers.into_iter().collect(),
            body: Original::Whole(body),
        })
    }

    pub fn shown(self, source_id: SourceId, data: &Bytes) -> ReceivedRequest {
        let body = body_of(self.body, data);
        let text = str::from_utf8(&body).ok();
        ReceivedRequest {
            source_id,
            provider: None,
            options: Default::default(),
            headers: self.headers.into_iter().collect(),
            body: text.map_or_else(|| BASE64_STANDARD.encode(&body), String::from),
            is_base64: text.is_none(),
        }
    }
}

fn body_of(original: Original, data: &Bytes) -> Bytes {
    match original {
        Original::Around(before, after) if before.is_empty() && after.is_empty() => data.clone(),
        Original::Around(before, after) => {
            [before.as_bytes(), data, after.as_bytes()].concat().into()
        }
        Original::Whole(body) => body.into(),
    }
}

impl Receiver {
    fn holds_a_secret(&self, name: &str) -> bool {
        let places = [&self.options.id, &self.options.event_type];
        let mut naming = places
            .into_iter()
            .filter_map(|place| place.as_deref()?.strip_prefix("header:"));
        let names_the_event =
            name.ends_with(NO_SECRET_ENDING) || naming.any(|own| own.eq_ignore_ascii_case(name));
        self.provider
            .signature_headers(&self.options)
            .any(|own| own.eq_ignore_ascii_case(name))
            || (!names_the_event
                && SECRET_ENDINGS
                    .split(' ')
                    .any(|ending| name.ends_with(ending)))
    }

    fn is_passed(&self, name: &str) -> bool {
        let fits = |entry: &str| name == entry || (entry.ends_with('-') && name.starts_with(entry));
        let is_its_own = match self.provider.header_prefixes {
            [] => !NEVER_PASSED.split(' ').any(fits),
            prefixes => prefixes.iter().any(|prefix| name.starts_with(prefix)),
        };
        is_its_own || ALWAYS_PASSED.contains(&name)
    }

    /// If there are too many, the provider's own come first.
    pub(super) fn headers_to_keep(&self, request: &Request, key: Key<'_>) -> Vec<(String, String)> {
        /// A shorter secret may be part of any word.
        const TELLING_BYTES: usize = 8;
        // Some senders repeat their signature under another name.
        let signatures = self
            .provider
            .signature_headers(&self.options)
            .filter_map(|name| request.header(name));
        let telling = Vec::from_iter(
            signatures
                .chain([key.secret])
                .filter(|text| text.len() >= TELLING_BYTES),
        );
        let kept = |name: &http::HeaderName| {
            let values = request
                .headers
                .get_all(name)
                .iter()
                .map(|value| String::from_utf8_lossy(value.as_bytes()));
            let value = Vec::from_iter(values).join(", ");
            let is_hidden = self.holds_a_secret(name.as_str())
                || telling.iter().any(|text| value.contains(text));
            (
                name.to_string(),
                if is_hidden { HIDDEN.into() } else { value },
            )
        };
        let mut headers = Vec::from_iter(
            request
                .headers
                .keys()
                .filter(|name| *name != "cookie")
                .map(kept),
        );
        headers.sort_by_key(|(name, _)| !self.is_passed(name));
        let mut room = HEADER_BYTES;
        headers.retain(|(name, value)| {
            room.checked_sub(name.len() + value.len())
                .map(|left| room = left)
                .is_some()
        });
        headers
    }

    /// The request as the provider would send it to this URL now.
    pub fn relay(&self, kept: Kept, data: &Bytes, url: &str, now: Timestamp) -> Relayed {
        let url = url.split('#').next().unwrap_or_default().into();
        let mut request = Request {
            method: Method::POST,
            url,
            body: body_of(kept.body, data),
            ..Request::default()
        };
        for (name, value) in kept.headers.iter().filter(|(name, _)| self.is_passed(name)) {
            request.set(name, value);
        }
        if let Some(secret) = &self.secret {
            (self.provider.sign)(&mut request, self.key(secret), now.millis());
        }
        for (name, _) in &kept.headers {
            if request.header(name) == Some(HIDDEN) {
                request.headers.remove(name);
            }
        }
        let (mut shown, mut secrets) = (BTreeMap::new(), Vec::from_iter(self.secret.clone()));
        for (name, value) in &request.headers {
            let value = String::from_utf8_lossy(value.as_bytes()).into_owned();
            match self.holds_a_secret(name.as_str()) {
                true => {
                    shown.insert(name.to_string(), HIDDEN.into());
                    secrets.push(value.into());
                }
                false => _ = shown.insert(name.to_string(), value),
            }
        }
        Relayed {
            request,
            shown,
            secrets,
        }
    }
}
