//! What an attempt keeps of its request and its answer, in as few bytes as will show them again.
//! The enumerations here are stored by the places of their variants, so only add at their ends.

use crate::request::Facts;
use std::{
    collections::BTreeMap,
    time::{Duration, UNIX_EPOCH},
};

use serde::{Deserialize, Serialize};

use crate::{egress::Response, request::Stamp};

#[derive(Clone, Default)]
pub(crate) struct Transcript {
    pub(super) request: Option<Vec<u8>>,
    pub response_code: Option<i64>,
    pub(super) response_headers: Option<Vec<u8>>,
    pub(super) response_body: Option<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Sent {
    Http(Stamp),
    /// With a provider's headers, as the log shows them.
    Relayed(Stamp, BTreeMap<String, String>),
    /// To a queue or a store.
    Message(Stamp),
    /// To one that takes no attributes.
    BareMessage(Stamp),
}

impl Sent {
    pub fn stamp(&self) -> &Stamp {
        let (Self::Http(stamp)
        | Self::Relayed(stamp, _)
        | Self::Message(stamp)
        | Self::BareMessage(stamp)) = self;
        stamp
    }

    /// A provider's headers are part of its request, which not every reader of attempts may see.
    #[must_use]
    pub fn without_providers_values(mut self) -> Self {
        if let Self::Relayed(_, of_provider) = &mut self {
            of_provider
                .values_mut()
                .for_each(|value| *value = hookpost_model::HIDDEN.into());
        }
        self
    }

    pub fn headers(self, facts: &Facts<'_>, with_signatures: bool) -> BTreeMap<String, String> {
        let mut headers = self.stamp().shown(facts, with_signatures);
        match self {
            Self::Http(_) => {}
            Self::BareMessage(_) => headers.clear(),
            Self::Relayed(_, of_provider) => headers.extend(of_provider),
            Self::Message(stamp) => {
                let attributes = stamp.attributes(facts);
                headers.retain(|name, _| attributes.contains_key(name));
            }
        }
        headers
    }
}

/// Nearly every answer has the last two.
#[derive(Serialize, Deserialize)]
enum Header<'a> {
    Other(&'a str, &'a str),
    Date(u64),
    ContentLength(u64),
}

impl<'a> Header<'a> {
    /// A value in any but the usual spelling is kept as it came.
    fn of(name: &'a str, value: &'a str) -> Self {
        let short = match name {
            "date" => httpdate::parse_http_date(value)
                .ok()
                .and_then(|date| date.duration_since(UNIX_EPOCH).ok())
                .map(|since| Self::Date(since.as_secs())),
            "content-length" => value.parse().ok().map(Self::ContentLength),
            _ => None,
        };
        short
            .filter(|short| short.spelled().1 == value)
            .unwrap_or(Self::Other(name, value))
    }

    fn spelled(&self) -> (&'a str, String) {
        match *self {
            Self::Other(name, value) => (name, value.into()),
            Self::Date(seconds) => (
                "date",
                httpdate::fmt_http_date(UNIX_EPOCH + Duration::from_secs(seconds)),
            ),
            Self::ContentLength(bytes) => ("content-length", bytes.to_string()),
        }
    }
}

impl Transcript {
    pub fn of(sent: &Sent, response: Option<Response>) -> Self {
        Self {
            request: Some(pack(sent)),
            response_code: response
                .as_ref()
                .map(|response| response.status.as_u16().into()),
            response_headers: response
                .as_ref()
                .map(|response| pack_headers(&response.headers)),
            response_body: response.map(|response| response.body.into()),
        }
    }
}

fn pack(value: &impl Serialize) -> Vec<u8> {
    const USUAL_BYTES: usize = 128;
    postcard::to_extend(value, Vec::with_capacity(USUAL_BYTES))
        .expect("a vector takes whatever is written")
}

fn pack_headers(headers: &BTreeMap<String, String>) -> Vec<u8> {
    pack(&Vec::from_iter(
        headers.iter().map(|(name, value)| Header::of(name, value)),
    ))
}

pub(super) fn headers_in(packed: &[u8]) -> sqlx::Result<BTreeMap<String, String>> {
    let headers: Vec<Header<'_>> = postcard::from_bytes(packed).map_err(sqlx::Error::decode)?;
    Ok(headers
        .iter()
        .map(Header::spelled)
        .map(|(name, value)| (name.into(), value))
        .collect())
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::signing::Signatures;

    #[test]
    fn headers_come_back_as_they_were_spelled() {
        for (date, length) in [
            ("Wed, 30 Dec 2026 08:06:01 GMT", "0"),
            ("Wednesday, 30-Dec-26 08:06:01 GMT", "007"),
            ("Wed, 30 Dec 2026 08:06:01 GMT, again", "+5"),
            ("", "99999999999999999999"),
        ] {
            let headers = [("date", date), ("content-length", length), ("server", "é")];
            let headers =
                BTreeMap::from(headers.map(|(name, value)| (name.to_owned(), value.to_owned())));
            assert_eq!(headers_in(&pack_headers(&headers)).unwrap(), headers);
        }
    }

    #[test]
    fn the_stored_layout_stays_as_it_is() {
        let stamp = |prefix: &str| Stamp {
            version: "1".into(),
            prefix: prefix.into(),
            signatures: Signatures {
                seconds: 3,
                is_timestamped: true,
                own: vec![[7; 32]],
                standard: Vec::new(),
            },
            custom_names: vec!["c".into()],
            template: Some((4, "application/json".into())),
            trace: Some("t".into()),
            twin_prefix: None,
        };
        let expected = [
            b"\0\x011\x01p\x06\x01\x01".as_slice(),
            &[7; 32],
            b"\0\x01\x01c\x01\x08\x10application/json\x01\x01t\0",
        ];
        assert_eq!(pack(&Sent::Http(stamp("p"))), expected.concat());
        let usual = pack(&Sent::Http(stamp("hookpost")));
        assert!(usual.starts_with(b"\0\x011\0\x06"));
        let read: Sent = postcard::from_bytes(&usual).unwrap();
        assert_eq!(read.stamp().prefix, "hookpost");
        let headers = [
            Header::Other("a", "b"),
            Header::Date(5),
            Header::ContentLength(6),
        ];
        assert_eq!(
            pack(&headers.as_slice()),
            b"\x03\0\x01a\x01b\x01\x05\x02\x06"
        );
    }
}
