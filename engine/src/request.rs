//! The body and headers of a request to a receiver.

use std::collections::{BTreeMap, HashSet};

use bytes::Bytes;
use hookpost_model::{
    ContentType, CustomHeaders, DeliveryId, EventId, HIDDEN, Policy, Problem, Result, Secret,
    SignatureScheme, Timestamp, VERSION, json::RawJson, limits, text,
};
use http::{HeaderMap, HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};

use crate::{signing, traces::TraceParent};

/// What follows the prefix in the names of Hookpost's own headers.
const OWN_SUFFIXES: [&str; 6] = [
    "signature",
    "event-id",
    "event",
    "delivery",
    "attempt",
    "test",
];

const STANDARD_SUFFIXES: [&str; 3] = ["id", "timestamp", "signature"];
/// The other names that Hookpost, or HTTP itself, sets.
const RESERVED: &str = "content-type user-agent webhook-id webhook-timestamp webhook-signature connection \
    content-encoding content-length expect host keep-alive proxy-authorization proxy-connection te trailer \
    transfer-encoding upgrade";

/// What surrounds an event's `data`.
pub(crate) struct Envelope<'a> {
    pub id: EventId,
    pub event_type: &'a str,
    pub timestamp: Timestamp,
    pub client_id: &'a str,
    pub test: bool,
}

impl Envelope<'_> {
    pub fn body(&self, data: &str, policy: &Policy) -> Bytes {
        if !policy.envelope {
            return Bytes::copy_from_slice(data.as_bytes());
        }
        // Types and client ids are checked to hold nothing that JSON would escape.
        let Self {
            id,
            event_type,
            timestamp,
            client_id,
            test,
        } = self;
        let test = if *test { r#""test":true,"# } else { "" };
        let head = format!(
            r#"{{"id":"{id}","type":"{event_type}","timestamp":"{timestamp}","client_id":"{client_id}",{test}"data":"#
        );
        [&head, data, "}"].concat().into()
    }
}

/// What was published, whether or not the body was stored with the envelope. No publisher can have
/// begun it as the envelope does, since the id was not known yet.
pub(crate) fn without_envelope(event: EventId, body: &[u8]) -> &[u8] {
    const DATA: &[u8] = br#""data":"#;
    let inside = body
        .strip_prefix(format!(r#"{{"id":"{event}","#).as_bytes())
        .and_then(|rest| Some(&rest[memchr::memmem::find(rest, DATA)? + DATA.len()..]))
        .and_then(|rest| rest.strip_suffix(b"}"));
    inside.unwrap_or(body)
}

/// An event's `data`: null, if what was published is no object.
pub(crate) fn data_in(event: EventId, body: &[u8]) -> RawJson {
    let published = String::from_utf8_lossy(without_envelope(event, body));
    RawJson::object_in(&published).unwrap_or_else(|| serde_json::Value::Null.into())
}

/// What the store knows about an attempt without any help.
pub(crate) struct Facts<'a> {
    pub event: EventId,
    pub event_type: &'a str,
    pub delivery: DeliveryId,
    pub attempt: i64,
    pub test: bool,
}

/// The rest of what an attempt's headers were made from. Storing this, not the headers, takes a third of the room.
#[derive(Serialize, Deserialize)]
pub(crate) struct Stamp {
    #[serde(rename = "v")]
    version: String,
    #[serde(rename = "p")]
    prefix: String,
    #[serde(rename = "t")]
    seconds: i64,
    #[serde(rename = "s")]
    signature: String,
    #[serde(rename = "w", default, skip_serializing_if = "Option::is_none")]
    standard_signature: Option<String>,
    #[serde(rename = "c", default, skip_serializing_if = "Vec::is_empty")]
    custom_names: Vec<String>,
    /// The version of the template that made the body.
    #[serde(rename = "m", default, skip_serializing_if = "Option::is_none")]
    pub template: Option<(i64, ContentType)>,
    #[serde(rename = "r", default, skip_serializing_if = "Option::is_none")]
    pub trace: Option<String>,
    #[serde(rename = "n", default, skip_serializing_if = "Option::is_none")]
    pub twin_prefix: Option<String>,
}

impl Stamp {
    /// Signs a body. `secrets` is never empty, and has the oldest last.
    pub fn sign(
        policy: &Policy,
        secrets: &[&Secret],
        event: EventId,
        body: &[u8],
        at: Timestamp,
    ) -> Self {
        let seconds = at.seconds();
        let signature = match (policy.signature, secrets.last()) {
            (SignatureScheme::Body, Some(oldest)) => signing::of_body(oldest, body),
            _ => signing::timestamped(secrets, seconds, body),
        };
        Self {
            version: VERSION.into(),
            prefix: policy.header_prefix.to_ascii_lowercase(),
            seconds,
            signature,
            standard_signature: signing::standard(secrets, &event.to_string(), seconds, body),
            custom_names: Vec::new(),
            template: None,
            twin_prefix: None,
            trace: None,
        }
    }

    /// The headers to send. The stamp notes which custom ones are among them.
    pub fn headers(&mut self, facts: &Facts<'_>, custom: &CustomHeaders) -> HeaderMap {
        if custom
            .keys()
            .any(|name| name.eq_ignore_ascii_case(TraceParent::HEADER))
        {
            self.trace = None;
        }
        let mut headers = HeaderMap::with_capacity(12 + custom.len());
        let mut add = |name: &str, value: &str| {
            if let (Ok(name), Ok(value)) =
                (HeaderName::try_from(name), HeaderValue::try_from(value))
            {
                headers.insert(name, value);
            }
        };
        self.for_each_own(facts, &mut add);
        // A name that was free when it was saved may be ours under today's prefix.
        for (name, value) in custom
            .iter()
            .filter(|(name, _)| !is_reserved(name, &self.prefix, self.twin_prefix.as_deref()))
        {
            add(name, value.expose());
            self.custom_names.push(name.to_ascii_lowercase());
        }
        headers
    }

    /// Notes a further header, whose value the log never shows.
    pub fn note_hidden(&mut self, name: &HeaderName) {
        self.custom_names.push(name.as_str().into());
    }

    /// The headers that were sent, as the log shows them.
    pub fn shown(&self, facts: &Facts<'_>, with_signatures: bool) -> BTreeMap<String, String> {
        let mut shown: BTreeMap<_, _> = self
            .custom_names
            .iter()
            .map(|name| (name.clone(), HIDDEN.into()))
            .collect();
        self.for_each_own(facts, &mut |name, value| {
            let is_hidden = !with_signatures && name.ends_with("-signature");
            shown.insert(name.into(), if is_hidden { HIDDEN } else { value }.into());
        });
        shown
    }

    fn for_each_own(&self, facts: &Facts<'_>, header: &mut dyn FnMut(&str, &str)) {
        let prefixed = |suffix| [&self.prefix, "-", suffix].concat();
        let event = facts.event.to_string();
        let (_, content_type) = self.template.unwrap_or_default();
        header("content-type", content_type.as_str());
        header("user-agent", &["Hookpost/", &self.version].concat());
        header(&prefixed("signature"), &self.signature);
        header(&prefixed("event-id"), &event);
        header(&prefixed("event"), facts.event_type);
        header(&prefixed("delivery"), &facts.delivery.to_string());
        header(&prefixed("attempt"), &facts.attempt.to_string());
        if facts.test {
            header(&prefixed("test"), "true");
        }
        if let Some(trace) = &self.trace {
            header(TraceParent::HEADER, trace);
        }
        let Some(signature) = &self.standard_signature else {
            return;
        };
        let seconds = self.seconds.to_string();
        header("webhook-id", &event);
        header("webhook-timestamp", &seconds);
        header("webhook-signature", signature);
        if let Some(twin) = &self.twin_prefix {
            for (suffix, value) in STANDARD_SUFFIXES.iter().zip([&event, &seconds, signature]) {
                header(&[twin, "-", suffix].concat(), value);
            }
        }
    }
}

fn is_reserved(name: &str, prefix: &str, twin_prefix: Option<&str>) -> bool {
    let name = name.to_ascii_lowercase();
    let is_made_of = |prefix: &str, suffixes: &[&str]| {
        let suffix = name
            .strip_prefix(&prefix.to_ascii_lowercase())
            .and_then(|rest| rest.strip_prefix('-'));
        suffix.is_some_and(|suffix| suffixes.contains(&suffix))
    };
    RESERVED.split(' ').any(|reserved| reserved == name)
        || is_made_of(prefix, &OWN_SUFFIXES)
        || twin_prefix.is_some_and(|twin| is_made_of(twin, &STANDARD_SUFFIXES))
}

/// Custom headers as they are stored, or the first thing wrong with them. No refusal quotes a value.
pub(crate) fn custom_headers(
    given: CustomHeaders,
    policy: &Policy,
    twin_prefix: Option<&str>,
) -> Result<CustomHeaders> {
    text::count_at_most("headers", given.len(), limits::HEADERS)?;
    let mut seen = HashSet::new();
    let check = |(name, value): (String, Secret)| {
        let (name, value) = (
            name.trim_matches(' '),
            value.expose().trim_matches([' ', '\t']),
        );
        let fault = if name.len() > limits::NAME_CHARS || HeaderName::try_from(name).is_err() {
            "is not a valid header name"
        } else if is_reserved(name, &policy.header_prefix, twin_prefix) {
            "is set by the sender or by HTTP itself"
        } else if !seen.insert(name.to_ascii_lowercase()) {
            "is given twice, in different letter case"
        } else if value.len() > limits::HEADER_VALUE_CHARS
            || !value.is_ascii()
            || HeaderValue::try_from(value).is_err()
        {
            "needs a value of at most 4,096 printable ASCII characters, on one line"
        } else {
            return Ok((name.into(), value.into()));
        };
        Err(Problem::invalid(
            "headers",
            format!("{:?} {fault}.", text::excerpt(name, 60)),
        ))
    };
    given.into_iter().map(check).collect()
}
