//! Trying a filter or a template on an event while it is typed.

use std::time::Duration;

use hookpost_model::{
    ContentType, DeliveryFilter, Event, EventId, EventType, NewPreview, Preview, Template,
    Timestamp, event_type,
};
use leptos::task::spawn_local;
use serde_json::json;

use crate::{
    calls::{LogRow, LogSearch, Watch},
    prelude::*,
};

/// Steady typing then stays within an application's previews a minute.
const PAUSE: Duration = Duration::from_millis(300);
const RECENT_EVENTS: usize = 15;
const QUOTED_CHARS: usize = 40;

/// Shows an event as filters and templates see it, whatever envelope the application's policy puts round it.
const AS_SEEN: &str = r#"{"type": {{ type | tojson }}, {% if subject %}"subject": {{ subject | tojson }}, {% endif %}"data": {{ data | tojson }}}"#;

#[derive(Clone, PartialEq)]
struct Sample {
    label: String,
    is_subscribed: bool,
    /// With neither a filter nor a template.
    event: NewPreview,
}

impl Sample {
    fn stored(id: EventId, label: String, is_subscribed: bool) -> Self {
        Self {
            label,
            is_subscribed,
            event: NewPreview {
                event_id: Some(id),
                ..NewPreview::default()
            },
        }
    }

    fn recent(event: &Event, subscribed: &[String], now: Timestamp) -> Self {
        let subject = event
            .subject
            .as_deref()
            .map(|subject| hookpost_model::text::excerpt(subject, QUOTED_CHARS));
        let parts = [
            Some(event.event_type.clone()),
            subject,
            Some(words::relative(event.created_at, now)),
        ];
        let label = parts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
        Self::stored(
            event.id,
            label,
            event_type::is_subscribed(subscribed, &event.event_type),
        )
    }

    fn example(entry: &EventType, subscribed: &[String]) -> Option<Self> {
        Some(Self {
            label: format!("{} · example", entry.name),
            is_subscribed: event_type::is_subscribed(subscribed, &entry.name),
            event: NewPreview {
                event_type: Some(entry.name.clone()),
                data: Some(entry.example.clone()?),
                ..NewPreview::default()
            },
        })
    }

    /// For an application that has neither events nor examples yet.
    fn made_up() -> Self {
        Self {
            label: "order.paid · made up".into(),
            is_subscribed: false,
            event: NewPreview {
                event_type: Some("order.paid".into()),
                data: Some(
                    json!({"id": 7, "amount": 120, "customer": {"name": "Ada", "country": "DE"}})
                        .into(),
                ),
                ..NewPreview::default()
            },
        }
    }
}

/// The events to try on and the one that is picked, which both editors share.
#[derive(Clone, Copy)]
pub struct Trial {
    samples: RwSignal<Vec<Sample>>,
    picked: RwSignal<usize>,
    as_seen: RwSignal<Option<Outcome<Preview>>>,
}

impl Trial {
    /// Reads nothing until `is_wanted`. The event that the URL names comes first, then those subscribed to.
    pub fn new(catalogue: &[EventType], subscribed: Vec<String>, is_wanted: Signal<bool>) -> Self {
        let console = Console::get();
        let trial = Self {
            samples: RwSignal::default(),
            picked: RwSignal::new(0),
            as_seen: RwSignal::new(None),
        };
        let named = query_parameter("event")
            .get_untracked()
            .and_then(|id| id.parse().ok());
        let named = named.map(|id| Sample::stored(id, id.to_string(), true));
        let examples: Vec<_> = catalogue
            .iter()
            .filter_map(|entry| Sample::example(entry, &subscribed))
            .collect();
        let mut gather = Some(async move {
            let now = untrack(|| console.now());
            let events = recent_events(console).await;
            let recent = events
                .iter()
                .map(|event| Sample::recent(event, &subscribed, now));
            let mut samples: Vec<_> = named.into_iter().chain(recent).chain(examples).collect();
            samples.sort_by_key(|sample| !sample.is_subscribed);
            samples.extend(samples.is_empty().then(Sample::made_up));
            trial.samples.try_set(samples);
        });
        Effect::new(move || {
            if let Some(gather) = gather.take_if(|_| is_wanted.get()) {
                spawn_local(gather);
            }
        });
        let template = Template {
            body: AS_SEEN.into(),
            content_type: ContentType::Json,
        };
        let as_seen = trial.preview(move |event| {
            Some(NewPreview {
                template: Some(template.clone()),
                ..event
            })
        });
        Self { as_seen, ..trial }
    }

    /// The answer to what `ask` makes of the picked event, a moment after that last changed.
    pub fn preview(
        self,
        ask: impl Fn(NewPreview) -> Option<NewPreview> + Send + Sync + 'static,
    ) -> RwSignal<Option<Outcome<Preview>>> {
        let console = Console::get();
        let question =
            Memo::new(move |_| ask(self.samples.read().get(self.picked.get())?.event.clone()));
        let answer = RwSignal::new(None);
        let is_current = move |asked: &NewPreview| {
            question.try_get_untracked().flatten().as_ref() == Some(asked)
        };
        let send = move |asked: NewPreview| async move {
            if !is_current(&asked) {
                return;
            }
            let outcome = calls::read_preview(console.scope(), asked.clone()).await;
            if is_current(&asked) {
                answer.set(Some(outcome));
            }
        };
        Effect::new(move || {
            let Some(asked) = question.get() else {
                return answer.set(None);
            };
            set_timeout(move || spawn_local(send(asked)), PAUSE);
        });
        answer
    }
}

/// Without them the examples still serve, so a failure is not reported.
async fn recent_events(console: Console) -> Vec<Event> {
    let search = LogSearch {
        of_events: true,
        filter: DeliveryFilter::default(),
    };
    let reading = calls::read_log(console.scope(), search, None, Watch::default()).await;
    let rows = reading.map(|reading| reading.page.data).unwrap_or_default();
    let events = rows.into_iter().filter_map(|row| match row {
        LogRow::Event(event) => Some(event),
        LogRow::Delivery(_) => None,
    });
    events.take(RECENT_EVENTS).collect()
}

/// The picked event, and beside it the children: what becomes of it.
#[component]
pub fn TrialBench(trial: Trial, name: &'static str, children: Children) -> impl IntoView {
    let picker = move || {
        let labels = trial.samples.get().into_iter().map(|sample| sample.label);
        let options = labels
            .enumerate()
            .map(|(place, label)| (place.to_string(), label));
        let control = Control::Choice(options.collect());
        let value = Signal::derive(move || trial.picked.get().to_string());
        view! { <Field name label="Try it on" control value /> }
    };
    let pick = move |event| {
        trial
            .picked
            .set(event_target_value(&event).parse().unwrap_or_default())
    };
    let event = move || {
        let body = trial.as_seen.get()?.ok()?.body?;
        Some(view! { <CodeBlock text=indented(&body) what="event" /> })
    };
    view! {
        <div class="stack gap-3 rounded-control border bg-canvas p-3">
            <div on:change=pick>{picker}</div>
            <div class="grid gap-3 md:grid-cols-2">
                <Captioned title="Event">{event}</Captioned>
                <Captioned title="Result">{children()}</Captioned>
            </div>
        </div>
    }
}

/// In place of a result. A fault of the text itself stands at its editor.
pub fn no_result(reason: impl Into<String>) -> AnyView {
    view! { <p class="hint">{reason.into()}</p> }.into_any()
}
