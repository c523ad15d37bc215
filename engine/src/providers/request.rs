use std::borrow::Cow;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method};

/// A provider's request, on its way in or on its way through.
#[derive(Clone, Default)]
pub struct Request {
    pub method: Method,
    /// As its sender knows it, with the query.
    pub url: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Request {
    pub(super) fn header(&self, name: &str) -> Option<&str> {
        Some(
            str::from_utf8(self.headers.get(name)?.as_bytes())
                .ok()?
                .trim(),
        )
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.headers.contains_key(name)
    }

    /// What no header can hold is left out.
    pub(super) fn set(&mut self, name: &str, value: impl AsRef<str>) {
        if let (Ok(name), Ok(value)) = (
            HeaderName::try_from(name),
            HeaderValue::from_bytes(value.as_ref().as_bytes()),
        ) {
            self.headers.insert(name, value);
        }
    }

    pub(super) fn parameter(&self, wanted: &str) -> Option<Cow<'_, str>> {
        let mut pairs = form_urlencoded::parse(self.url.split_once('?')?.1.as_bytes());
        pairs.find_map(|(name, value)| (name == wanted).then_some(value))
    }

    pub(super) fn is_a_form(&self) -> bool {
        let media_type = self
            .header("content-type")
            .and_then(|text| text.split(';').next());
        media_type.is_some_and(|text| {
            text.trim()
                .eq_ignore_ascii_case("application/x-www-form-urlencoded")
        })
    }

    /// Of a body that is JSON.
    pub(super) fn field(&self, path: &str) -> Option<String> {
        super::bodies::field(str::from_utf8(&self.body).ok()?, path)
    }
}

/// What a provider gets with its 200.
#[derive(Clone)]
pub struct Answer {
    pub content_type: &'static str,
    pub body: Cow<'static, str>,
}

impl Answer {
    /// Slack would show any body to whoever typed a command.
    pub(super) const EMPTY: Self = Self {
        content_type: "text/plain; charset=utf-8",
        body: Cow::Borrowed(""),
    };

    pub(super) fn text(text: String) -> Self {
        Self {
            body: text.into(),
            ..Self::EMPTY
        }
    }
}
