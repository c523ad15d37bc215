//! Bodies and query strings as typed values, or a problem that names the field at fault.

use std::fmt::Display;

use hookpost_model::{Code, Problem, Result, text, unreadable};
use serde::de::{DeserializeOwned, IgnoredAny};
use url::form_urlencoded;

/// A field's path holds names that the caller chose, so a refusal quotes only this much of it.
const PATH_CHARS: usize = 300;

pub fn json<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    let body = str::from_utf8(body)
        .map(text::without_byte_order_mark)
        .map_err(|_| Problem::new(Code::MalformedJson, "Send the body in UTF-8."))?;
    let body = if body.trim_ascii().is_empty() {
        "{}"
    } else {
        body
    };
    let is_object = body.trim_ascii_start().starts_with('{');
    if is_object && let Ok(value) = serde_json::from_str(body) {
        return Ok(value);
    }

    // Only a refusal pays for finding out what is wrong, and where.
    serde_json::from_str::<IgnoredAny>(body).map_err(|error| {
        let advice = unreadable::syntax(&error);
        Problem::new(
            Code::MalformedJson,
            format!("The body is not JSON. {advice}"),
        )
    })?;
    if !is_object {
        return Err(Problem::new(
            Code::Invalid,
            "The body must be a JSON object.",
        ));
    }
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(body)).map_err(misfit)
}

/// Python writes their values as `True` and `False`.
const FLAGS: [&str; 9] = [
    "all_applications",
    "expunge",
    "get_if_exists",
    "ignore_case",
    "include_archived",
    "keep_pending",
    "portal",
    "test",
    "with_content",
];

/// The parameters whose names pass `is_wanted`. One without a value counts as absent.
pub fn query<T: DeserializeOwned>(
    query: Option<&str>,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<T> {
    let pairs = form_urlencoded::parse(query.unwrap_or_default().as_bytes());
    let pairs = pairs.filter(|(name, value)| is_wanted(name) && !value.trim().is_empty());
    let mut wanted = form_urlencoded::Serializer::new(String::new());
    for (name, value) in pairs {
        match FLAGS.contains(&&*name) {
            true => wanted.append_pair(&name, &value.trim().to_ascii_lowercase()),
            false => wanted.append_pair(&name, value.trim()),
        };
    }
    let wanted = wanted.finish();
    let pairs = serde_urlencoded::Deserializer::new(form_urlencoded::parse(wanted.as_bytes()));
    serde_path_to_error::deserialize(pairs).map_err(misfit)
}

fn misfit<E: Display>(error: serde_path_to_error::Error<E>) -> Problem {
    let message = error.inner().to_string();
    let problem = Problem::new(Code::Invalid, unreadable::value(&message));
    // serde names these fields in its message alone.
    let named = ["missing field `", "duplicate field `"]
        .iter()
        .find_map(|lead| message.strip_prefix(lead)?.split('`').next());
    let problem = named.into_iter().fold(problem, Problem::at);
    match error.path().iter().next() {
        Some(_) => problem.within(&text::excerpt(&error.path().to_string(), PATH_CHARS)),
        None => problem,
    }
}
