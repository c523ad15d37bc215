//! Checks of single values. Each takes the field's name for its refusal, and returns the value as it is stored.

use std::{fmt::Display, ops::RangeInclusive};

use crate::{DAY, HOUR, Number, Problem, Result, limits};

/// Text that was saved by an editor, or read from such a file, may begin with one.
pub fn without_byte_order_mark(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// A name, subject or key: trimmed, not empty, on one line.
pub fn line(field: &str, text: &str) -> Result<String> {
    if text.chars().any(char::is_control) {
        return Err(Problem::invalid(
            field,
            "Leave out line breaks, tabs and other control characters.",
        ));
    }
    match text.trim() {
        "" => Err(Problem::invalid(field, "This cannot be empty.")),
        text => at_most(field, text, limits::NAME_CHARS),
    }
}

/// A filter's value, where an empty one means no filter.
pub fn optional_line(field: &str, text: Option<&str>) -> Result<Option<String>> {
    text.map(str::trim)
        .filter(|text| !text.is_empty())
        .map(|text| line(field, text))
        .transpose()
}

pub fn description(field: &str, text: &str) -> Result<String> {
    if text.contains('\0') {
        return Err(Problem::invalid(field, "Leave out the NUL character."));
    }
    at_most(field, text.trim(), limits::DESCRIPTION_CHARS)
}

/// A name that stands for an id in a path.
pub fn alias(text: &str) -> Result<String> {
    let alias = text.trim();
    let is_plain = alias
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte));
    // Dots alone would be read as a step in the path.
    if !is_plain || alias.bytes().all(|byte| byte == b'.') {
        return Err(Problem::invalid(
            "alias",
            "Use letters, digits and - . _ ~ only.",
        ));
    }
    at_most("alias", alias, limits::ALIAS_CHARS)
}

/// A mail address, in lower case.
pub fn email(field: &str, text: &str) -> Result<String> {
    let address = line(field, text.trim())?.to_lowercase();
    let made_of = |part: &str, extra: &str| {
        part.split('.').all(|atom| {
            !atom.is_empty()
                && atom
                    .chars()
                    .all(|c| c.is_alphanumeric() || extra.contains(c))
        })
    };
    match address.split_once('@') {
        Some((user, domain)) if made_of(user, "!#$%&'*+-/=?^_`{|}~") && made_of(domain, "-") => {
            Ok(address)
        }
        _ => Err(Problem::invalid(
            field,
            "Use one plain mail address, such as dev@example.com.",
        )),
    }
}

/// Where a link in a page or a mail may lead.
pub fn web_link(field: &str, text: &str) -> Result<String> {
    let link = text.trim();
    let is_web_link = link.split_once("://").is_some_and(|(scheme, rest)| {
        matches!(scheme.to_ascii_lowercase().as_str(), "http" | "https") && !rest.is_empty()
    });
    if !is_web_link || link.contains(|c: char| c.is_whitespace() || c.is_control()) {
        return Err(Problem::invalid(
            field,
            "Use an http or https URL without spaces.",
        ));
    }
    at_most(field, link, limits::URL_CHARS)
}

pub fn within<T: PartialOrd + Display>(
    field: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<T> {
    if range.contains(&value) {
        return Ok(value);
    }
    Err(Problem::invalid(
        field,
        format!("Use a number from {} to {}.", range.start(), range.end()),
    ))
}

/// A length of time. A refusal gives the limits in the largest unit that suits them.
pub fn seconds(field: &str, value: Number, range: RangeInclusive<f64>) -> Result<Number> {
    if range.contains(&value.0) {
        return Ok(value);
    }
    let (unit, size) = [("days", DAY.as_secs_f64()), ("hours", HOUR.as_secs_f64())]
        .into_iter()
        .find(|(_, size)| range.end() > size)
        .unwrap_or(("seconds", 1.0));
    let least = range.start() / size;
    let most = range.end() / size;
    Err(Problem::invalid(
        field,
        format!("Use a length of time from {least} to {most} {unit}."),
    ))
}

pub fn count_at_most(field: &str, count: usize, most: usize) -> Result<()> {
    if count > most {
        return Err(Problem::invalid(
            field,
            format!("There are {count} of these. The most allowed is {most}."),
        ));
    }
    Ok(())
}

fn at_most(field: &str, text: &str, most: usize) -> Result<String> {
    if text.chars().nth(most).is_some() {
        return Err(Problem::invalid(
            field,
            format!("Use at most {most} characters."),
        ));
    }
    Ok(text.into())
}

/// The start of a stranger's text, for quoting in a message.
pub fn excerpt(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}
