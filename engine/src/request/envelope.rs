use bytes::Bytes;
use hookpost_model::{EventId, Timestamp};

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
