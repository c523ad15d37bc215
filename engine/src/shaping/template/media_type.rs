//! A template's content type, which decides how values are escaped.

use hookpost_model::{Problem, Result, limits};
use mime::Mime;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    Json,
    Form,
    Text,
}

pub(super) struct MediaType {
    /// Without stray spaces or capitals.
    pub written: String,
    pub syntax: Syntax,
}

impl MediaType {
    pub fn parse(given: &str) -> Result<Self> {
        let refusal = |detail| Problem::invalid("template.content_type", detail);
        let unknown = || {
            refusal(
                "As the content type, use application/json or another type that ends in +json, application/x-www-form-urlencoded, or text/plain.",
            )
        };
        let parts = given
            .split(';')
            .map(str::trim)
            .filter(|part| !part.is_empty());
        let tidy = Vec::from_iter(parts).join("; ");
        let mime: Mime = match tidy.as_str() {
            "" => mime::APPLICATION_JSON,
            written => written.parse().map_err(|_| unknown())?,
        };
        let syntax = match mime.essence_str() {
            _ if !tidy.is_ascii() || tidy.len() > limits::NAME_CHARS => return Err(unknown()),
            "application/json" => Syntax::Json,
            "application/x-www-form-urlencoded" => Syntax::Form,
            "text/plain" => Syntax::Text,
            essence if essence.ends_with("+json") && !essence.contains('*') => Syntax::Json,
            _ => return Err(unknown()),
        };
        let is_another_charset = |(name, value): (mime::Name<'_>, mime::Name<'_>)| {
            name == mime::CHARSET
                && !["utf-8", "utf8"].contains(&&*value.as_str().to_ascii_lowercase())
        };
        if mime.params().any(is_another_charset) {
            return Err(refusal(
                "A body is always in UTF-8. Write charset=utf-8, or leave it out.",
            ));
        }
        Ok(Self {
            written: mime.to_string(),
            syntax,
        })
    }

    /// Receivers take text without a charset for Latin-1.
    pub fn header(&self) -> &str {
        match self.written.as_str() {
            "text/plain" => "text/plain; charset=utf-8",
            written => written,
        }
    }
}
