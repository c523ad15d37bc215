//! The body and headers of a request to a receiver.

use bytes::Bytes;
use hookpost_model::{EventId, Timestamp, json::RawJson};

mod custom_headers;
mod stamp;

pub(crate) use custom_headers::custom_headers;
pub(crate) use stamp::{Facts, Stamp};

/// What surrounds an event's `data`.
pub(crate) struct Envelope<'a> {
    pub id: EventId,
    pub event_type: &'a str,
    pub timestamp: Timestamp,
    pub client_id: &'a str,
    pub test: bool,
}

impl Envelope<'_> {
    pub fn around(&self, data: &[u8]) -> Bytes {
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
        [head.as_bytes(), data, b"}"].concat().into()
    }

    /// The data that [`Self::around`] was given, without a copy.
    pub fn inside(body: &Bytes, data_bytes: usize) -> Bytes {
        let end = body.len() - "}".len();
        body.slice(end - data_bytes..end)
    }
}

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
