//! Event type names, and the patterns that subscribe to them.

use crate::{Names, Problem, Result, limits, text};

/// How much of a refused entry its refusal repeats.
const QUOTED_CHARS: usize = 60;

pub const TEST: &str = "webhook.test";

/// What may stand between the names in a type: `user.created`, `orders/create`, `repo:push`.
pub const SEPARATORS: [char; 3] = ['.', '/', ':'];

fn is_pattern(entry: &str) -> bool {
    let Some(start) = entry.strip_suffix('*') else {
        return false;
    };
    start.is_empty() || start.strip_suffix(SEPARATORS).is_some_and(is_name)
}

fn is_name(name: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
    name.len() <= limits::NAME_CHARS
        && name
            .split(SEPARATORS)
            .all(|part| !part.is_empty() && part.bytes().all(allowed))
}

pub fn name(field: &str, text: &str) -> Result<String> {
    let name = text::line(field, text)?;
    if !is_name(&name) {
        return Err(Problem::invalid(
            field,
            "Use names of letters, digits, _ and - joined by . / or :, such as user.created.",
        ));
    }
    Ok(name)
}

/// A name, whatever a provider has written after the prefix: what a name cannot hold becomes `_`.
pub fn made_fit(prefix: &str, text: &str) -> String {
    let mut name = format!("{prefix}.");
    let room = limits::NAME_CHARS.saturating_sub(name.len());
    let mut letters = text.chars().take(room).peekable();
    while let Some(letter) = letters.next() {
        let parts_two =
            SEPARATORS.contains(&letter) && !name.ends_with(SEPARATORS) && letters.peek().is_some();
        name.push(
            if parts_two || letter.is_ascii_alphanumeric() || letter == '-' {
                letter
            } else {
                '_'
            },
        );
    }
    name
}

/// Checks a list of names and patterns, and drops repeats.
pub fn subscriptions(entries: &[String]) -> Result<Names> {
    text::count_at_most("events", entries.len(), limits::SUBSCRIPTIONS)?;
    let mut kept: Vec<String> = Vec::new();
    for entry in entries.iter().map(|entry| entry.trim()) {
        if !is_name(entry) && !is_pattern(entry) {
            let entry = text::excerpt(entry, QUOTED_CHARS);
            let detail = format!(
                "{entry:?} is neither a name such as user.created nor a pattern such as user.*."
            );
            return Err(Problem::invalid("events", detail));
        }
        if !kept
            .iter()
            .any(|earlier| earlier.eq_ignore_ascii_case(entry))
        {
            kept.push(entry.into());
        }
    }
    Ok(Names(kept))
}

/// The entries that subscribe to this type, in lower case: `*`, each pattern above it, and its name.
pub fn entries_covering(name: &str) -> Vec<String> {
    let name = name.to_ascii_lowercase();
    let patterns = name
        .match_indices(SEPARATORS)
        .map(|(end, _)| format!("{}*", &name[..=end]));
    patterns.chain(["*".into(), name.clone()]).collect()
}

/// Whether an endpoint with these subscriptions gets events of this type.
pub fn is_subscribed(subscriptions: &[String], name: &str) -> bool {
    let covering = entries_covering(name);
    subscriptions.is_empty()
        || subscriptions
            .iter()
            .any(|entry| covering.contains(&entry.to_ascii_lowercase()))
}

#[cfg(test)]
mod tests {
    use hookpost_testkit::seeded;
    use proptest::prelude::*;

    use super::*;

    /// The same rule told another way.
    fn covers(pattern: &str, name: &str) -> bool {
        let pattern = pattern.to_lowercase();
        let name = name.to_lowercase();
        match pattern.strip_suffix('*') {
            Some(start) => name.starts_with(start),
            None => pattern == name,
        }
    }

    proptest! {
        #![proptest_config(seeded(2048))]

        #[test]
        fn subscriptions_match_whole_parts_at_any_depth_in_any_case(
            entries in prop::collection::vec(r"([aAb]{1,2}[./:]){0,2}([aAb]{1,2}|\*)", 0..3),
            name in r"[aAb]{1,2}([./:][aAb]{1,2}){0,3}",
        ) {
            let expected = entries.is_empty() || entries.iter().any(|entry| covers(entry, &name));
            prop_assert_eq!(is_subscribed(&subscriptions(&entries).unwrap(), &name), expected);
        }
    }

    #[test]
    fn a_star_stands_only_for_whole_last_parts() {
        for entry in [
            "user*",
            "*.created",
            "user.*.id",
            "user.",
            "a//b",
            "a:/*",
            "/*",
            "",
            "usér",
        ] {
            assert!(subscriptions(&[entry.into()]).is_err(), "{entry}");
        }
    }
}
