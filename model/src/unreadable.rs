//! What to tell someone whose input a parser refused. A parser's own words name Rust's types, so
//! they are never passed on.

use std::fmt::Display;

const WHOLE_NUMBER: &str = "Use a whole number, such as 10.";
const TRUE_OR_FALSE: &str = "Use true or false.";
const UNKNOWN_CAUSE: &str = "This value cannot be read. Compare it with the API reference.";

/// Where text stops being JSON.
pub fn syntax(error: &serde_json::Error) -> String {
    if error.is_eof() {
        return "It ends too early. Look for a missing quote or bracket.".into();
    }
    format!(
        "Check the quotes, commas and brackets near line {}, column {}.",
        error.line(),
        error.column()
    )
}

/// What to send in place of a value that serde refused. Its errors have no kinds, only messages.
pub fn value(error: &impl Display) -> String {
    let message = error.to_string();
    let message = without_position(&message);
    // A message may quote the input, but always before what was expected.
    let expected = message
        .rsplit_once(", expected ")
        .map(|(_, expected)| expected);
    let starts_with_any = |leads: &[&str]| leads.iter().any(|lead| message.starts_with(lead));

    // Our own types already say what they take.
    if let Some(advice) = message.strip_prefix("use ") {
        return format!("Use {advice}.");
    }
    if message.starts_with("unknown field") {
        return match expected.filter(|_| !message.ends_with("there are no fields")) {
            Some(known) => format!("There is no such field. Use {}.", known.replace('`', "")),
            None => "There is no such field.".into(),
        };
    }
    let advice = if let Some(expected) = expected {
        of_type(expected)
    } else if message.starts_with("missing field") {
        "This field is required."
    } else if message.starts_with("duplicate field") {
        "Give this field only once."
    } else if message.starts_with("invalid digit") {
        WHOLE_NUMBER
    } else if message.starts_with("provided string was not") {
        TRUE_OR_FALSE
    } else if starts_with_any(&["number too", "number out of range"]) {
        "This number has too many digits."
    } else if starts_with_any(&["lone leading surrogate", "unexpected end of hex escape"]) {
        "A \\u escape holds half of a character. Send both halves, or the character itself."
    } else {
        UNKNOWN_CAUSE
    };
    advice.into()
}

fn without_position(message: &str) -> &str {
    let is_position = |rest: &str| rest.replacen(" column ", "", 1).parse::<u128>().is_ok();
    match message.rsplit_once(" at line ") {
        Some((start, rest)) if is_position(rest) => start,
        _ => message,
    }
}

fn of_type(expected: &str) -> &'static str {
    match expected {
        "a string" => "Use text in double quotes.",
        "a boolean" => TRUE_OR_FALSE,
        "i64" => WHOLE_NUMBER,
        "u32" => "Use a whole number from 0 to 4294967295.",
        "f64" => "Use a number, without quotes.",
        "a sequence" => "Use a list in square brackets.",
        _ if expected == "a map" || expected.starts_with("struct ") => {
            "Use an object in curly brackets."
        }
        _ => UNKNOWN_CAUSE,
    }
}
