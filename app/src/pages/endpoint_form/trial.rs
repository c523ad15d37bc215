//! Trying a filter or a template on an event while it is typed.

use std::time::Duration;

use hookpost_model::{Endpoint, EventType, NewPreview, Preview, Problem, Template};
use leptos::task::spawn_local;

use super::samples::{self, Sample, Sources};
use crate::prelude::*;

/// Steady typing then stays within an application's previews a minute.
const PAUSE: Duration = Duration::from_millis(300);

/// Shows an event as filters and templates see it, whatever envelope the application's policy puts round it.
const AS_SEEN: &str = r#"{"type": {{ type | tojson }}, {% if subject %}"subject": {{ subject | tojson }}, {% endif %}"data": {{ data | tojson }}}"#;

/// The events to try on and the one that is picked, which both editors share.
#[derive(Clone, Copy)]
pub struct Trial {
    sources: StoredValue<Sources>,
    samples: RwSignal<Vec<Sample>>,
    /// One past the samples stands for the pasted event.
    picked: RwSignal<usize>,
    pasted: RwSignal<String>,
    as_seen: RwSignal<Option<Outcome<Preview>>>,
    /// Whether saving was refused because the template fails on the picked event.
    pub has_refused: RwSignal<bool>,
}

impl Trial {
    pub fn new(endpoint: Option<&Endpoint>, catalogue: &[EventType]) -> Self {
        let sources = Sources {
            named: query_parameter("event")
                .get_untracked()
                .and_then(|id| id.parse().ok()),
            endpoint: endpoint.map(|endpoint| endpoint.id),
            subscribed: endpoint
                .map(|endpoint| endpoint.events.to_vec())
                .unwrap_or_default(),
            catalogue: catalogue.to_vec(),
        };
        let trial = Self {
            sources: StoredValue::new(sources),
            samples: RwSignal::default(),
            picked: RwSignal::new(0),
            pasted: RwSignal::default(),
            as_seen: RwSignal::new(None),
            has_refused: RwSignal::new(false),
        };
        let template = Template::of_json(AS_SEEN);
        let as_seen = trial.preview(move |event| {
            Some(NewPreview {
                template: Some(template.clone()),
                ..event
            })
        });
        Self { as_seen, ..trial }
    }

    /// Nothing is read until an editor is opened.
    pub fn gather_when(self, is_wanted: impl Fn() -> bool + 'static) {
        let mut gathering = Some(self.sources.get_value().gather(Console::get()));
        Effect::new(move || {
            if let Some(gathering) = gathering.take_if(|_| is_wanted()) {
                spawn_local(async move {
                    self.samples.try_set(gathering.await);
                });
            }
        });
    }

    fn is_pasting(self) -> bool {
        self.picked.get() >= self.samples.read().len().max(1)
    }

    /// What stands in place of a result that has not come.
    pub fn awaiting(self) -> AnyView {
        no_result(if self.is_pasting() && self.event().is_none() {
            "Paste an event to try it on."
        } else {
            "Trying it…"
        })
    }

    fn event(self) -> Option<NewPreview> {
        match self.is_pasting() {
            true => samples::pasted(&self.pasted.read()),
            false => Some(self.samples.read().get(self.picked.get())?.event.clone()),
        }
    }

    /// A template that fails on the picked event is saved only with a tick.
    pub async fn refuse_failing(
        self,
        console: Console,
        template: Option<&Template>,
        fields: &Fields,
    ) -> Outcome {
        let picked_or_first = |samples: &Vec<Sample>| {
            untrack(|| self.event()).or_else(|| Some(samples.first()?.event.clone()))
        };
        let event = self.samples.try_with_untracked(picked_or_first).flatten();
        let (Some(template), Some(event), false) =
            (template, event, fields.is_checked("despite_preview"))
        else {
            return Ok(());
        };
        let asked = NewPreview {
            template: Some(template.clone()),
            ..event
        };
        // What is wrong with the text itself, saving says.
        let Ok(Preview {
            error: Some(error), ..
        }) = calls::read_preview(console.scope(), asked).await
        else {
            return Ok(());
        };
        self.has_refused.try_set(true);
        if self
            .samples
            .try_with_untracked(|_| untrack(|| self.event().is_none()))
            == Some(true)
        {
            self.picked.set(0);
        }
        let detail =
            format!("It fails on the event below. {error} Fix it, or tick “Save it anyway”.");
        Err(Problem::invalid("template.body", detail).into())
    }

    /// The answer to what `ask` makes of the picked event, a moment after that last changed.
    pub fn preview(
        self,
        ask: impl Fn(NewPreview) -> Option<NewPreview> + Send + Sync + 'static,
    ) -> RwSignal<Option<Outcome<Preview>>> {
        let console = Console::get();
        let question = Memo::new(move |_| ask(self.event()?));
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

/// The picked event, and beside it the children: what becomes of it.
#[component]
pub fn TrialBench(trial: Trial, name: &'static str, children: Children) -> impl IntoView {
    let picker = move || {
        let labels = trial.samples.get().into_iter().map(|sample| sample.label);
        let pasting = (labels.len() > 0).then(|| "Paste an event…".into());
        let options = labels
            .chain(pasting)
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
    let is_pasting = Memo::new(move |_| trial.is_pasting());
    let is_unreadable = move || {
        trial
            .pasted
            .with(|text| !text.trim().is_empty() && samples::pasted(text).is_none())
    };
    let paste_box = move || {
        is_pasting.get().then(|| {
            view! {
                <textarea
                    class="input"
                    rows="4"
                    aria-label="Pasted event"
                    spellcheck="false"
                    placeholder=r#"{"type": "order.paid", "data": {"id": 7}}"#
                    prop:value=trial.pasted
                    on:input=move |event| trial.pasted.set(event_target_value(&event))
                ></textarea>
                <p class="hint -mt-2">
                    {move || {
                        if is_unreadable() {
                            "This is not JSON yet."
                        } else {
                            "A whole event, or only its data. It gets a new id and timestamp."
                        }
                    }}
                </p>
            }
        })
    };
    view! {
        <div class="stack gap-3 rounded-control border bg-canvas p-3">
            <div on:change=pick>{picker}</div>
            {paste_box}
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
