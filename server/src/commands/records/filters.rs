//! The API's filters, as flags. The server checks them.

use std::time::SystemTime;

use clap::Args;
use hookpost_model::Timestamp;
use serde::Serialize;

#[derive(Args, Serialize)]
pub struct OfEvents {
    /// Only this type
    #[arg(long = "type", value_name = "TYPE")]
    #[serde(rename = "type")]
    event_type: Option<String>,
    #[arg(long)]
    subject: Option<String>,
    /// Match the subject in any letter case
    #[arg(long)]
    ignore_case: bool,
    /// Only what this source took in
    #[arg(long, visible_alias = "source", value_name = "ID")]
    source_id: Option<String>,
    /// Published from then on: an RFC 3339 time, a UTC day, or how long ago, such as 2h
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<Timestamp>,
    /// Published before then
    #[arg(long, value_name = "TIME", value_parser = moment)]
    until: Option<Timestamp>,
    /// An id, or text in the subject or the payload
    #[arg(short, long, visible_alias = "search", value_name = "TEXT")]
    q: Option<String>,
}

fn moment(text: &str) -> Result<Timestamp, &'static str> {
    let text = text.trim();
    let ago = || {
        let then = SystemTime::UNIX_EPOCH
            .elapsed()
            .ok()?
            .saturating_sub(humantime::parse_duration(&text.to_lowercase()).ok()?);
        Some(Timestamp::default() + then)
    };
    let found = text
        .parse()
        .ok()
        .or_else(|| format!("{text}T00:00:00Z").parse().ok())
        .or_else(ago);
    found.ok_or("use a time with an offset such as 2026-01-02T03:04:05Z, a day such as 2026-01-02, or how long ago, such as 2h")
}

#[cfg(test)]
mod tests {
    use super::moment;

    #[test]
    fn a_moment_is_a_time_a_day_or_an_age() {
        assert_eq!(moment(" 2026-01-02 "), moment("2026-01-02T05:30:00+05:30"));
        assert!(moment("2H").unwrap() < moment("90min").unwrap());
        assert!(moment("yesterday").is_err());
    }
}
