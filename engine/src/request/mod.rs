//! The body and headers of a request to a receiver.

use hookpost_model::{EventId, json::RawJson};

mod custom_headers;
mod envelope;
mod stamp;

pub(crate) use custom_headers::custom_headers;
pub(crate) use envelope::Envelope;
pub(crate) use stamp::{Facts, Stamp};

/// What was published, whether or not the body has the envelope. No publisher can have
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
