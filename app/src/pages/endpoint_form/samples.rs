//! The events that a filter or a template can be tried on.

use hookpost_model::{
    Delivery, DeliveryFilter, EndpointId, EventId, EventType, NewPreview, Timestamp, event_type,
    json::RawJson, text,
};
use serde::Deserialize;
use serde_json::json;

use crate::{
    calls::{LogRow, LogSearch, Watch},
    prelude::*,
};

const RECENT_EVENTS: usize = 15;
const QUOTED_CHARS: usize = 40;

#[derive(Clone, PartialEq)]
pub struct Sample {
    pub label: String,
    is_subscribed: bool,
    /// With neither a filter nor a template.
    pub event: NewPreview,
}

impl Sample {
    fn stored(id: EventId, label: String, is_subscribed: bool) -> Self {
        let event = NewPreview {
            event_id: Some(id),
            ..NewPreview::default()
        };
        Self {
            label,
            is_subscribed,
            event,
        }
    }

    fn of_type(name: &str, origin: &str, data: Option<RawJson>, is_subscribed: bool) -> Self {
        let event = NewPreview {
            event_type: Some(name.into()),
            data,
            ..NewPreview::default()
        };
        Self {
            label: format!("{name} · {origin}"),
            is_subscribed,
            event,
        }
    }

    fn logged(row: LogRow, subscribed: &[String], now: Timestamp) -> Self {
        let (id, name, subject) = match row {
            LogRow::Event(event) => (event.id, event.event_type, event.subject),
            LogRow::Delivery(logged) => {
                let Delivery {
                    event_id,
                    event_type,
                    subject,
                    ..
                } = logged.delivery;
                (event_id, event_type, subject)
            }
        };
        let is_subscribed = event_type::is_subscribed(subscribed, &name);
        let subject = subject.map(|subject| text::excerpt(&subject, QUOTED_CHARS));
        let parts = [
            Some(name),
            subject,
            Some(words::relative(id.created_at(), now)),
        ];
        Self::stored(
            id,
            Vec::from_iter(parts.into_iter().flatten()).join(" · "),
            is_subscribed,
        )
    }
}

/// Where samples come from.
#[derive(Clone)]
pub struct Sources {
    pub named: Option<EventId>,
    pub endpoint: Option<EndpointId>,
    pub subscribed: Vec<String>,
    pub catalogue: Vec<EventType>,
}

impl Sources {
    /// The event that the URL names, the endpoint's own, then others that it is subscribed to, and the test last.
    pub async fn gather(self, console: Console) -> Vec<Sample> {
        let now = untrack(|| console.now());
        let mut rows = match self.endpoint {
            Some(id) => newest(console, Some(id)).await,
            None => Vec::new(),
        };
        rows.extend(newest(console, None).await);
        let named = self
            .named
            .map(|id| Sample::stored(id, id.to_string(), true));
        let mut samples = Vec::from_iter(named);
        for sample in rows
            .into_iter()
            .map(|row| Sample::logged(row, &self.subscribed, now))
        {
            if samples.iter().all(|other| other.event != sample.event) {
                samples.push(sample);
            }
        }
        for EventType { name, example, .. } in self.catalogue {
            let is_subscribed = event_type::is_subscribed(&self.subscribed, &name);
            samples.extend(
                example.map(|data| Sample::of_type(&name, "example", Some(data), is_subscribed)),
            );
        }
        samples.sort_by_key(|sample| !sample.is_subscribed);
        if samples.is_empty() {
            let order =
                json!({"id": 7, "amount": 120, "customer": {"name": "Ada", "country": "DE"}});
            samples.push(Sample::of_type(
                "order.paid",
                "made up",
                Some(order.into()),
                false,
            ));
        }
        samples.push(Sample::of_type(
            event_type::TEST,
            "what Send test sends",
            None,
            false,
        ));
        samples
    }
}

/// An endpoint's deliveries, or else the application's events. Without them the examples still serve, so a
/// failure is not reported.
async fn newest(console: Console, webhook_id: Option<EndpointId>) -> Vec<LogRow> {
    let search = LogSearch {
        of_events: webhook_id.is_none(),
        filter: DeliveryFilter {
            webhook_id,
            test: Some(false),
            ..DeliveryFilter::default()
        },
    };
    let reading = calls::read_log(console.scope(), search, None, Watch::default()).await;
    let mut rows = reading.map(|reading| reading.page.data).unwrap_or_default();
    rows.truncate(RECENT_EVENTS);
    rows
}

/// An event as it is published or delivered, or only its data.
pub fn pasted(text: &str) -> Option<NewPreview> {
    #[derive(Deserialize)]
    struct Whole {
        r#type: String,
        subject: Option<String>,
        data: RawJson,
    }
    let data = RawJson::parse("event", text).ok()?;
    let whole = serde_json::from_str(data.as_str());
    let whole = whole.unwrap_or(Whole {
        r#type: "pasted.event".into(),
        subject: None,
        data,
    });
    Some(NewPreview {
        event_type: Some(whole.r#type),
        subject: whole.subject,
        data: Some(whole.data),
        ..NewPreview::default()
    })
}
