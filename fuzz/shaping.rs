//! The engine's filters and templates, on any text. Nothing may panic, hang or grow.

#![expect(dead_code, reason = "only the engine uses the rest")]

#[path = "../engine/src/request/envelope.rs"]
mod request;

#[path = "../engine/src/shaping"]
mod shaping {
    mod budget;
    mod decimal;
    mod document;
    pub mod filter;
    pub mod template;
    mod value;

    pub(crate) use budget::{Budget, Exhausted};
    pub(crate) use value::ParsedEvent;
}

use hookpost_model::{EventId, Template, Timestamp, json::RawJson};
use shaping::{
    Budget, ParsedEvent,
    filter::{self, FILTER_STEPS, Filter},
    template::CompiledTemplate,
};

const DATA: &str = r#"{"n": 1.10, "s": "Zoë \"Z\" a-b", "t": "19.99", "z": null, "e": [], "l": [3, "a", true],
    "r": [{"k": "A", "n": 2}, {"k": "b", "n": -1e3}], "o": {"x": 1, "y.z": {"w": "\ud800"}}}"#;
/// Enough for any path, and it leaves more time for other inputs.
const STEPS: usize = 50_000;

fn event() -> ParsedEvent {
    let envelope = request::Envelope {
        id: EventId(1),
        event_type: "order.paid",
        timestamp: Timestamp::default(),
        client_id: "acme",
        test: false,
    };
    ParsedEvent::for_templates(
        &envelope,
        Some("s"),
        RawJson::parse("data", DATA).expect("it is JSON"),
    )
}

pub fn template(body: &str) {
    if let Ok(template) = CompiledTemplate::compile(&Template::of_json(body)) {
        drop(template.render(&event(), &mut Budget::of(STEPS)));
    }
}

/// Putting its bare lists under `$eq` must not change what it matches.
pub fn filter(text: &str) {
    let judge = |json: &RawJson| {
        Some(
            Filter::parse(json)
                .ok()?
                .matches(&event(), &mut Budget::of(FILTER_STEPS)),
        )
    };
    let Ok(json) = RawJson::parse("filter", text) else {
        return;
    };
    drop(Filter::checked(&json));
    if let Some(verdict) = judge(&json).filter(|_| json.depth() < 20)
        && let Some(respelled) = filter::with_lists_under_eq(&json)
    {
        assert_eq!(
            judge(&RawJson::parse("filter", &respelled).expect("it is still JSON")),
            Some(verdict)
        );
    }
}
