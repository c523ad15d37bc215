//! The headers that an endpoint's owner may add.

use std::collections::HashSet;

use hookpost_model::{CustomHeaders, Policy, Problem, Result, Secret, limits, text};
use http::{HeaderName, HeaderValue};

/// What follows the prefix in the names of Hookpost's own headers.
const OWN_SUFFIXES: [&str; 6] = [
    "signature",
    "event-id",
    "event",
    "delivery",
    "attempt",
    "test",
];

pub(super) const STANDARD_SUFFIXES: [&str; 3] = ["id", "timestamp", "signature"];
/// The other names that Hookpost, or HTTP itself, sets.
const RESERVED: &str = "content-type user-agent webhook-id webhook-timestamp webhook-signature connection \
    content-encoding content-length expect host keep-alive proxy-authorization proxy-connection te trailer \
    transfer-encoding upgrade";

pub(super) fn is_reserved(name: &str, prefix: &str, twin_prefix: Option<&str>) -> bool {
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
