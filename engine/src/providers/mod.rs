//! Other senders: how each signs its webhooks, and where it keeps their ids and types. It is all pure.
//!
//! To add one, write its file, and name it in the list below.

mod bodies;
mod kept;
mod mac;
mod options;
mod receive;
mod request;
#[cfg(test)]
mod tests;

use hookpost_model::{Problem, ProviderGuide, Result, SourceOptions};

pub use self::request::{Answer, Request};
use self::{bodies::Item, mac::Mac};
pub(crate) use self::{
    kept::{Kept, Relayed},
    receive::{Received, Receiver},
};

macro_rules! providers {
    ($($file:ident),+) => {
        $(mod $file;)+

        pub(crate) const ALL: &[&Provider] = &[$(&$file::PROVIDER),+];
    };
}

providers!(
    stripe, github, gitlab, hubspot, linear, meta, paddle, sendgrid, shopify, slack, square,
    twilio, zoom, standard, hmac, token
);

pub(crate) struct Provider {
    pub name: &'static str,
    title: &'static str,
    secret_name: &'static str,
    secret_is_at: &'static str,
    url_goes_to: &'static str,
    /// Those that it takes beside `subject`.
    options: &'static [&'static str],
    /// What the names of its own headers start with. Only those are passed through.
    header_prefixes: &'static [&'static str],
    /// A request without any of these is unsigned.
    signature_headers: &'static [&'static str],
    signs_url: bool,
    /// Whether each item of an array is an event.
    sends_arrays: bool,
    /// The field that holds the JSON, where that comes in a form.
    json_field: Option<&'static str>,
    /// Gives the secret as it is stored, or says why this cannot be one.
    read_secret: fn(&str) -> Result<String, &'static str>,
    verify: fn(&Request, Key<'_>) -> Option<Signed>,
    /// Signs as the provider would at this millisecond. It writes each header that `verify` reads.
    sign: fn(&mut Request, Key<'_>, i64),
    /// An event's id, and its type.
    identify: fn(&Item<'_>) -> (Option<String>, Option<String>),
    handshake: Handshake,
    /// For a request that was stored.
    answer: Answer,
}

#[derive(Clone, Copy)]
struct Key<'a> {
    secret: &'a str,
    options: &'a SourceOptions,
}

/// What a valid signature says of its time.
#[derive(Clone, Copy)]
enum Signed {
    AnyTime,
    AtMillis(i64),
}

impl Signed {
    fn at_seconds(text: &str) -> Option<Self> {
        Some(Self::AtMillis(
            text.parse::<i64>().ok()?.saturating_mul(1000),
        ))
    }
}

/// How a provider tries a URL out. The functions give nothing for any other request.
enum Handshake {
    None,
    /// By a GET, which is not signed.
    Get(fn(&Request, &SourceOptions) -> Result<Answer>),
    /// Its answer gives nothing away, so it needs no secret until the source has one.
    Echo(fn(&Request) -> Option<Answer>),
    /// Its answer is made with the secret.
    Proof(fn(&Request, Key<'_>) -> Option<Answer>),
}

impl Provider {
    /// What most have in common. It takes no request.
    const USUAL: Self = Self {
        name: "",
        title: "",
        secret_name: "Signing secret",
        secret_is_at: "",
        url_goes_to: "",
        options: &[],
        header_prefixes: &[],
        signature_headers: &[],
        signs_url: false,
        sends_arrays: false,
        json_field: None,
        read_secret: |secret| Ok(secret.into()),
        verify: |_, _| None,
        sign: |_, _, _| {},
        identify: |_| (None, None),
        handshake: Handshake::None,
        answer: Answer::EMPTY,
    };

    pub fn named(name: &str) -> Result<&'static Self> {
        let found = ALL
            .iter()
            .find(|provider| provider.name.eq_ignore_ascii_case(name.trim()));
        found.copied().ok_or_else(|| {
            let names = Vec::from_iter(ALL.iter().map(|provider| provider.name));
            Problem::invalid("provider", format!("Use one of: {}.", names.join(", ")))
        })
    }

    pub fn guide(&self) -> ProviderGuide {
        ProviderGuide {
            name: self.name.into(),
            title: self.title.into(),
            secret_name: self.secret_name.into(),
            secret_is_at: self.secret_is_at.into(),
            url_goes_to: self.url_goes_to.into(),
            options: self.options.iter().copied().map(String::from).collect(),
        }
    }

    fn signature_headers<'a>(
        &self,
        options: &'a SourceOptions,
    ) -> impl Iterator<Item = &'a str> + use<'a> {
        options
            .header
            .as_deref()
            .into_iter()
            .chain(self.signature_headers.iter().copied())
    }
}
