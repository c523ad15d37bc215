//! From a request to verified events, a handshake's answer, or a refusal that says what to check.

use bytes::Bytes;
use hookpost_model::{
    Code, NewEvent, Origin, Problem, Result, Secret, SourceId, SourceOptions, Timestamp,
    event_type, json::RawJson, limits, text,
};
use http::Method;
use sha2::{Digest, Sha256};

use super::{
    Answer, Handshake, Item, Kept, Key, Provider, Request, Signed,
    bodies::{self, Original},
};

const TOLERANCE_MILLIS: u64 = 300_000;
/// An unverified body is parsed, or tried in other spellings, only up to this size.
const EXAMINED_BYTES: usize = 64 << 10;
const QUOTED_URL_CHARS: usize = 300;

/// A source, as far as requests concern it.
pub(crate) struct Receiver {
    pub id: SourceId,
    pub provider: &'static Provider,
    pub type_prefix: String,
    pub options: SourceOptions,
    pub secret: Option<Secret>,
    /// Those that it has replaced, each with the end of its overlap.
    pub earlier_secrets: Vec<(Secret, Timestamp)>,
}

pub(crate) enum Received {
    Events(Vec<NewEvent>),
    Handshake(Answer),
}

impl Receiver {
    pub fn receive(&self, request: &Request, now: Timestamp) -> Result<Received> {
        match (&self.provider.handshake, &request.method) {
            (Handshake::Get(answer), &Method::GET) => {
                return answer(request, &self.options).map(Received::Handshake);
            }
            (Handshake::Echo(answer), &Method::POST)
                if self.secret.is_none() && request.body.len() <= EXAMINED_BYTES =>
            {
                if let Some(answer) = answer(request) {
                    return Ok(Received::Handshake(answer));
                }
            }
            (_, &Method::POST) => {}
            _ => {
                return Err(Problem::new(
                    Code::MethodNotAllowed,
                    "It was not a POST. Have the provider use POST.",
                ));
            }
        }
        let key = self.verify(request, now)?;
        let answer = match self.provider.handshake {
            Handshake::Echo(answer) => answer(request),
            Handshake::Proof(answer) => answer(request, key),
            Handshake::None | Handshake::Get(_) => None,
        };
        if let Some(answer) = answer {
            return Ok(Received::Handshake(answer));
        }
        let headers = self.headers_to_keep(request, key);
        let event = |(data, original)| self.event(request, data, original, &headers);
        Ok(Received::Events(
            bodies::split(request, self.provider)?
                .into_iter()
                .map(event)
                .collect(),
        ))
    }

    /// For a request that was stored, now or before.
    pub fn answer(&self) -> Answer {
        self.provider.answer.clone()
    }

    pub fn is_signed(&self, request: &Request) -> bool {
        self.provider
            .signature_headers(&self.options)
            .any(|name| request.has(name))
    }

    pub(super) fn key<'a>(&'a self, secret: &'a Secret) -> Key<'a> {
        Key {
            secret: secret.expose(),
            options: &self.options,
        }
    }

    fn verify(&self, request: &Request, now: Timestamp) -> Result<Key<'_>> {
        if !self.is_signed(request) {
            let header = self
                .provider
                .signature_headers(&self.options)
                .next()
                .unwrap_or_default();
            let detail = format!(
                "It has no {header} header. Switch signing on at the provider, and check that no proxy drops that header."
            );
            return Err(Problem::new(Code::Unsigned, detail));
        }
        let in_overlap = self
            .earlier_secrets
            .iter()
            .filter(|(_, ends_at)| *ends_at > now)
            .map(|(secret, _)| secret);
        let mut keys = self
            .secret
            .iter()
            .chain(in_overlap)
            .map(|secret| self.key(secret));
        match keys.find_map(|key| Some((key, (self.provider.verify)(request, key)?))) {
            Some((_, Signed::AtMillis(time))) if time.abs_diff(now.millis()) > TOLERANCE_MILLIS => {
                let (seconds, side) = (
                    time.abs_diff(now.millis()) / 1000,
                    if time < now.millis() {
                        "behind"
                    } else {
                        "ahead of"
                    },
                );
                let detail = format!(
                    "Its time is {seconds} seconds {side} this server's, and may be 300 off. Check this server's clock. If that is right, it is an old request, sent again."
                );
                Err(Problem::new(Code::Stale, detail))
            }
            Some((key, _)) => Ok(key),
            None => Err(Problem::new(Code::BadSignature, self.diagnose(request))),
        }
    }

    fn diagnose(&self, request: &Request) -> String {
        let Provider {
            secret_name,
            verify,
            ..
        } = self.provider;
        let secret_name = secret_name.to_lowercase();
        let Some(secret) = &self.secret else {
            return format!("This source has no secret yet. Give it the provider's {secret_name}.");
        };
        let is_small = request.body.len() <= EXAMINED_BYTES;
        if is_small
            && self
                .earlier_secrets
                .iter()
                .any(|(earlier, _)| verify(request, self.key(earlier)).is_some())
        {
            return "Signed with a secret that this source had before, whose overlap has ended. Give the provider the new one.".into();
        }
        let verifies = |body| {
            verify(
                &Request {
                    body,
                    ..request.clone()
                },
                self.key(secret),
            )
            .is_some()
        };
        if is_small && respellings(&request.body).any(verifies) {
            return "The body was changed on the way: its white space differs from what was signed. Have every proxy pass it on untouched.".into();
        }
        if self.provider.signs_url {
            let url = text::excerpt(&request.url, QUOTED_URL_CHARS);
            return format!(
                "Signed with another secret, or for another URL than {url}. If the provider has another address, set HOOKPOST_PUBLIC_URL to it. If not, copy its {secret_name} again."
            );
        }
        format!(
            "Signed with another secret, unless the body was changed on the way. Copy the provider's {secret_name} again."
        )
    }

    fn event(
        &self,
        request: &Request,
        data: RawJson,
        original: Original,
        headers: &[(String, String)],
    ) -> NewEvent {
        let item = Item {
            request,
            options: &self.options,
            data: &data,
        };
        let (id, name) = (self.provider.identify)(&item);
        let subject = item
            .at(self.options.subject.as_deref())
            .and_then(|subject| {
                let fitting = String::from_iter(subject.trim().chars().take(limits::NAME_CHARS));
                text::line("subject", &fitting.replace(char::is_control, " ")).ok()
            });
        let origin = Origin {
            source: self.id,
            digest: id.map(|id| self.digest(&id)),
            request: Kept::packed(headers, &original),
        };
        let event_type = event_type::made_fit(
            &self.type_prefix,
            name.as_deref().map_or("request", str::trim),
        );
        NewEvent {
            subject,
            origin: Some(origin.into()),
            ..NewEvent::new(event_type, data)
        }
    }

    fn digest(&self, id: &str) -> [u8; 16] {
        let whole = Sha256::new_with_prefix(self.id.0.to_be_bytes())
            .chain_update(id)
            .finalize();
        std::array::from_fn(|place| whole[place])
    }
}

/// What a body may have been before a proxy or a shell tidied it.
fn respellings(body: &Bytes) -> impl Iterator<Item = Bytes> {
    let text = String::from_utf8_lossy(body);
    let (mut is_quoted, mut is_escaped) = (false, false);
    let mut compact = text.to_string();
    compact.retain(|letter| {
        is_quoted ^= letter == '"' && !is_escaped;
        is_escaped = letter == '\\' && !is_escaped;
        is_quoted || !letter.is_ascii_whitespace()
    });
    [
        text.trim().into(),
        format!("{text}\n"),
        format!("{text}\r\n"),
        text.replace("\r\n", "\n"),
        compact,
    ]
    .into_iter()
    .map(Bytes::from)
}
