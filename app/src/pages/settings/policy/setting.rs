//! The policy's fields: their words, and how each is shown and read.

use hookpost_model::{Number, Result};
use serde_json::{Value, json};

use crate::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Text,
    Number,
    Seconds,
    Waits,
    Flag,
    Signature,
}

#[derive(Clone, Copy)]
pub struct Setting {
    pub name: &'static str,
    pub label: &'static str,
    pub kind: Kind,
    pub hint: &'static str,
}

const fn setting(
    name: &'static str,
    label: &'static str,
    kind: Kind,
    hint: &'static str,
) -> Setting {
    Setting {
        name,
        label,
        kind,
        hint,
    }
}

pub static GROUPS: [(&str, &[Setting]); 3] = [
    ("Retries", &RETRIES),
    ("Outages", &OUTAGES),
    ("Requests", &REQUESTS),
];

static RETRIES: [Setting; 4] = [
    setting(
        "retry_waits",
        "Waits between attempts",
        Kind::Waits,
        "Such as 30s, 2m, 1h. For a single attempt: none.",
    ),
    setting(
        "jitter",
        "Jitter",
        Kind::Number,
        "From 0 to 1. Each wait grows by a random share of up to this.",
    ),
    setting(
        "timeout_seconds",
        "Timeout",
        Kind::Seconds,
        "For the whole exchange, up to 60s.",
    ),
    setting(
        "retry_client_errors",
        "Retry after a 4xx",
        Kind::Flag,
        "If not, any 4xx but 429 abandons a delivery at once.",
    ),
];

static OUTAGES: [Setting; 5] = [
    setting(
        "deactivate_after",
        "Switch off after",
        Kind::Number,
        "Failures in a row. 0: never.",
    ),
    setting(
        "deactivate_on_gone",
        "Switch off at a 410",
        Kind::Flag,
        "A receiver's way of saying that it is gone for good.",
    ),
    setting(
        "auto_recover_seconds",
        "Healing",
        Kind::Seconds,
        "Automatic recovery: how soon a switched-off endpoint is tried again. 0: never.",
    ),
    setting(
        "alert_delay_seconds",
        "Delay of alert mails",
        Kind::Seconds,
        "No mail is sent if the endpoint is well again by then. Up to 1d.",
    ),
    setting(
        "alert_link",
        "Link in alert mails",
        Kind::Text,
        "Your own page about webhooks, with {client_id} and {webhook_id} if you like. Otherwise the brand's support URL, or without a brand this console.",
    ),
];

static REQUESTS: [Setting; 4] = [
    setting(
        "header_prefix",
        "Header prefix",
        Kind::Text,
        "As in Hookpost-Signature. Receivers read these names.",
    ),
    setting(
        "signature",
        "Signature",
        Kind::Signature,
        "Body only is for receivers that were built that way.",
    ),
    setting(
        "envelope",
        "Envelope",
        Kind::Flag,
        "If not, the body is the data alone, with no id or type.",
    ),
    setting(
        "rotation_overlap_seconds",
        "Rotation overlap",
        Kind::Seconds,
        "How long an old secret still signs, up to 7d.",
    ),
];

pub fn settings() -> impl Iterator<Item = &'static Setting> {
    GROUPS.iter().flat_map(|(_, settings)| *settings)
}

impl Setting {
    pub fn show(&self, value: &Value) -> String {
        let seconds = |value: &Value| words::seconds(Number(value.as_f64().unwrap_or_default()));
        match (self.kind, value) {
            (Kind::Seconds, _) => seconds(value),
            (_, Value::Array(waits)) if waits.is_empty() => "none".into(),
            (_, Value::Array(waits)) => waits.iter().map(seconds).collect::<Vec<_>>().join(", "),
            (_, Value::Bool(flag)) => if *flag { "yes" } else { "no" }.into(),
            (_, Value::String(text)) => text.clone(),
            _ => value.to_string(),
        }
    }

    pub fn read(&self, fields: &Fields) -> Result<Value> {
        Ok(match self.kind {
            Kind::Text | Kind::Signature => json!(fields.optional(self.name)),
            Kind::Number => json!(fields.fraction(self.name)?),
            Kind::Seconds => json!(fields.seconds(self.name)?),
            Kind::Waits => json!(fields.read(self.name, WAITS_ADVICE, read_waits)?),
            Kind::Flag => json!(fields.optional(self.name).map(|answer| answer == "yes")),
        })
    }
}

const WAITS_ADVICE: &str =
    "Type lengths of time with commas between: 30s, 2m, 1h. For a single attempt, type none.";

/// Only the word makes an empty list, so that a stray comma cannot switch retries off.
fn read_waits(text: &str) -> Option<Vec<Number>> {
    if text.eq_ignore_ascii_case("none") {
        return Some(Vec::new());
    }
    let waits = text.split(',').filter(|wait| !wait.trim().is_empty());
    let waits: Vec<_> = waits.map(words::read_seconds).collect::<Option<_>>()?;
    (!waits.is_empty()).then_some(waits)
}
