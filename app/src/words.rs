//! Numbers and lengths of time as people say them.

use std::time::Duration;

use hookpost_model::{AuthType, Number, Timestamp, limits};

const UNITS: [(&str, &str, u64); 4] = [
    ("day", "d", 86_400),
    ("hour", "h", 3600),
    ("minute", "m", 60),
    ("second", "s", 1),
];

pub fn number(count: i64) -> String {
    if count < 1000 {
        count.to_string()
    } else {
        format!("{},{:03}", number(count / 1000), count % 1000)
    }
}

/// A count that was stopped just past [`limits::COUNTED`].
pub fn capped(count: i64) -> String {
    if count > limits::COUNTED {
        number(limits::COUNTED) + "+"
    } else {
        number(count)
    }
}

/// Rounded down, so that one failure never reads as 100%.
pub fn percent(part: i64, whole: i64) -> Option<String> {
    let tenths = (part * 1000).checked_div(whole)?;
    Some(format!("{}.{}%", tenths / 10, tenths % 10))
}

/// `noun` is singular.
pub fn plural(count: i64, noun: &str) -> String {
    match (count, noun.strip_suffix("ry")) {
        (1, _) => noun.into(),
        (_, Some(stem)) => format!("{stem}ries"),
        _ => format!("{noun}s"),
    }
}

pub fn count(count: i64, noun: &str) -> String {
    format!("{} {}", number(count), plural(count, noun))
}

/// To the nearest of its largest unit.
pub fn roughly(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let (name, _, size) = UNITS
        .into_iter()
        .find(|(.., size)| seconds + size / 120 >= *size)
        .unwrap_or(UNITS[3]);
    count(((seconds + size / 2) / size) as i64, name)
}

/// In the largest unit that divides it.
pub fn exactly(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let (name, _, size) = UNITS
        .into_iter()
        .find(|(.., size)| seconds.is_multiple_of(*size))
        .unwrap_or(UNITS[3]);
    count((seconds / size) as i64, name)
}

/// A whole number, whose thousands may be set apart.
pub fn read_count(text: &str) -> Option<i64> {
    let mut groups = text.split([',', ' ', '_']);
    let first = groups.next()?.to_owned();
    groups
        .try_fold(first, |digits, group| {
            (group.len() == 3).then(|| digits + group)
        })?
        .parse()
        .ok()
}

/// For an axis: `950`, `2.5k`, `40M`.
pub fn short(count: i64) -> String {
    let units = [(1_000_000_000, "B"), (1_000_000, "M"), (1000, "k")];
    let (size, letter) = units
        .into_iter()
        .find(|(size, _)| count >= *size)
        .unwrap_or((1, ""));
    format!("{}{letter}", count as f64 / size as f64)
}

pub fn bytes(bytes: i64) -> String {
    let units = [
        (1_000_000_000_000, "TB"),
        (1_000_000_000, "GB"),
        (1_000_000, "MB"),
        (1000, "kB"),
    ];
    match units.into_iter().find(|(size, _)| bytes >= *size) {
        Some((size, unit)) => format!("{}.{} {unit}", bytes / size, bytes % size * 10 / size),
        None => format!("{bytes} B"),
    }
}

/// The parts of an RFC 3339 time that are at these places, as they are written there.
fn part(time: &str, places: std::ops::Range<usize>) -> &str {
    time.get(places).unwrap_or_default()
}

fn month_name(time: &str) -> &'static str {
    const NAMES: &str = "JanFebMarAprMayJunJulAugSepOctNovDec";
    let start = 3 * part(time, 5..7)
        .parse::<usize>()
        .unwrap_or(1)
        .saturating_sub(1);
    part(NAMES, start..start + 3)
}

/// `Mar 2026`, of an RFC 3339 time.
pub fn month(time: &str) -> String {
    format!("{} {}", month_name(time), part(time, 0..4))
}

/// `14 Mar`.
pub fn day(time: &str) -> String {
    format!(
        "{} {}",
        part(time, 8..10).trim_start_matches('0'),
        month_name(time)
    )
}

/// `09:30`.
pub fn time_of_day(time: &str) -> String {
    part(time, 11..16).into()
}

/// `14 Mar, 09:30`.
pub fn day_and_time(time: &str) -> String {
    format!("{}, {}", day(time), time_of_day(time))
}

pub fn relative(time: Timestamp, now: Timestamp) -> String {
    match time.seconds() - now.seconds() {
        -4..=1 => "just now".into(),
        2.. => format!("in {}", roughly(time.since(now))),
        _ => format!("{} ago", roughly(now.since(time))),
    }
}

pub fn auth_type(kind: AuthType) -> &'static str {
    match kind {
        AuthType::Basic => "Basic",
        AuthType::OAuth2 => "OAuth2",
    }
}

pub fn milliseconds(millis: i64) -> String {
    if millis < 1000 {
        format!("{millis} ms")
    } else {
        format!("{}.{} s", millis / 1000, millis % 1000 / 100)
    }
}

/// Exactly, in the largest unit that divides it: `90s`, `2m`. [`read_seconds`] reads it back.
pub fn seconds(Number(seconds): Number) -> String {
    let divides = |(.., size): &(&str, &str, u64)| seconds > 0.0 && seconds % *size as f64 == 0.0;
    let (_, letter, size) = UNITS.into_iter().find(divides).unwrap_or(UNITS[3]);
    format!("{}{letter}", seconds / size as f64)
}

/// A number of seconds, or a number and the start of a unit's name.
pub fn read_seconds(text: &str) -> Option<Number> {
    let text = text.trim().to_ascii_lowercase();
    let (amount, unit) = text.split_at(
        text.find(|c: char| c.is_ascii_alphabetic())
            .unwrap_or(text.len()),
    );
    let size = match unit {
        "" | "s" => 1,
        "ms" => return None,
        _ => {
            UNITS
                .into_iter()
                .find(|(name, ..)| name.starts_with(unit.strip_suffix('s').unwrap_or(unit)))?
                .2
        }
    };
    Some(Number(amount.trim().parse::<f64>().ok()? * size as f64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_of_time_are_read_as_they_are_written_and_typed() {
        for length in [0.0, 0.25, 45.0, 90.0, 120.0, 5400.0, 43_200.0, 604_800.0].map(Number) {
            assert_eq!(read_seconds(&seconds(length)), Some(length));
        }
        for typed in ["120", " 2M ", "2 min", "2 Minutes", "120 secs"] {
            assert_eq!(read_seconds(typed), Some(Number(120.0)), "{typed}");
        }
        for typed in ["", "soon", "500ms", "2 months", "inf"] {
            assert_eq!(read_seconds(typed), None, "{typed}");
        }
    }

    #[test]
    fn times_are_rounded_to_their_largest_unit() {
        let at =
            |seconds: i64| relative(Timestamp::from_millis(seconds * 1000), Timestamp::default());
        let said = [-2, -59, -3590, 30, 86_399].map(at);
        assert_eq!(
            said,
            [
                "just now",
                "59 seconds ago",
                "1 hour ago",
                "in 30 seconds",
                "in 1 day"
            ]
        );
    }
}
