use hookpost_model::{AppId, EventType, NewEvent, Permission, Problem, json::RawJson};

use crate::{
    calls::{Publication, Published},
    prelude::*,
};

#[component]
pub fn SendEventPage() -> impl IntoView {
    let console = Console::get();
    let catalogue = Remote::new(Refresh::Never, move |_| {
        calls::read_catalogue(console.scope())
    });
    catalogue.view(move |catalogue| match console.may(Permission::Publish) {
        true => view! { <Composer catalogue=catalogue.get().into_iter().map(|(entry, _)| entry).collect() /> }.into_any(),
        false => view! {
            <ErrorState problem=Failure::from(Problem::forbidden("You may not send events here."))
                .0 />
        }
        .into_any(),
    })
}

#[derive(Clone, PartialEq)]
struct Draft {
    event_type: String,
    subject: Option<String>,
    channels: Vec<String>,
    data: String,
}

impl Draft {
    fn of_entry(entry: Option<&EventType>) -> Self {
        let example = entry.map_or(r#"{"id":7}"#, |entry| {
            entry.example.as_ref().map_or("{}", RawJson::as_str)
        });
        Self {
            event_type: entry.map_or("user.created", |entry| &entry.name).into(),
            subject: None,
            channels: Vec::new(),
            data: indented(example),
        }
    }

    fn of_form(fields: &Fields) -> Self {
        Self {
            event_type: fields.text("type"),
            subject: fields.optional("subject"),
            channels: fields.comma_list("channels"),
            data: fields.text("data").replace("\r\n", "\n"),
        }
    }

    /// Everything that was typed stands in single quotes, where a shell expands nothing.
    fn as_curl(&self, public_url: &str, app: AppId) -> String {
        let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
        let string = |text: &str| serde_json::Value::from(text).to_string();
        let subject = self
            .subject
            .as_ref()
            .map(|subject| format!(r#""subject": {}, "#, string(subject)))
            .unwrap_or_default();
        let channels = match self.channels.is_empty() {
            true => String::new(),
            false => format!(
                r#""channels": {}, "#,
                serde_json::Value::from(self.channels.clone())
            ),
        };
        let body = format!(
            r#"{{"type": {}, {subject}{channels}"data": {}}}"#,
            string(&self.event_type),
            self.data
        );
        [
            format!("curl {}", quoted(&format!("{public_url}/v1/api/events"))),
            r#"-H "Authorization: Bearer $HOOKPOST_API_KEY""#.into(),
            format!("-H 'Hookpost-Application: {app}'"),
            format!("--json {}", quoted(&body)),
        ]
        .join(" \\\n  ")
    }
}

/// An unchanged draft keeps its idempotency key, so a double click or a second try after a lost answer makes
/// one event.
fn key_for(draft: &Draft, last: StoredValue<Option<(Draft, String)>>) -> String {
    let key = match last.get_value() {
        Some((tried, key)) if tried == *draft => key,
        _ => format!("console-{}", browser::unique_text()),
    };
    last.set_value(Some((draft.clone(), key.clone())));
    key
}

fn outcome_of(published: Published) -> (Tone, String) {
    let reached = published.subscribed - published.off;
    let reached_text = words::count(reached, "endpoint");
    let off = match published.off {
        1 => "1 subscribed endpoint is off, and gets it only once it is on and caught up.".into(),
        count => format!(
            "{count} subscribed endpoints are off, and get it only once they are on and caught up."
        ),
    };
    match (reached, published.off) {
        (0, 0) => (Tone::Warn, "Published, but no endpoint wants it.".into()),
        (0, _) => (Tone::Warn, format!("Published, but not sent. {off}")),
        (_, 0) => (Tone::Good, format!("Published to {reached_text}.")),
        _ => (Tone::Warn, format!("Published to {reached_text}. {off}")),
    }
}

#[component]
fn Composer(catalogue: Vec<EventType>) -> impl IntoView {
    let console = Console::get();
    let wanted = query_parameter("type").get_untracked();
    let first = Draft::of_entry(
        catalogue
            .iter()
            .find(|entry| Some(&entry.name) == wanted.as_ref())
            .or(catalogue.first()),
    );
    let example = RwSignal::new(first.clone());
    let draft = RwSignal::new(first.clone());
    let sent = RwSignal::new(None::<Published>);
    let breaks_schema = RwSignal::new(false);
    let last_key = StoredValue::new(None::<(Draft, String)>);
    let names = Control::choice(catalogue.iter().map(|entry| (&*entry.name, &*entry.name)));
    let has_catalogue = !catalogue.is_empty();
    let pick = move |event| {
        let name = event_target_value(&event);
        example.set(Draft::of_entry(
            catalogue.iter().find(|entry| entry.name == name),
        ));
        draft.update(|draft| {
            *draft = Draft {
                subject: draft.subject.take(),
                channels: std::mem::take(&mut draft.channels),
                ..example.get_untracked()
            }
        });
    };
    let publish = async move |fields: Fields| {
        sent.try_set(None);
        let draft = Draft::of_form(&fields);
        let event = NewEvent {
            idempotency_key: Some(key_for(&draft, last_key)),
            subject: draft.subject,
            channels: Some(draft.channels),
            ..NewEvent::new(draft.event_type, RawJson::parse("data", &draft.data)?)
        };
        let despite_schema = fields.is_checked("despite_schema");
        match calls::send_event(console.scope(), event, despite_schema).await? {
            Publication::Published(published) => {
                sent.try_set(Some(published));
                Ok(())
            }
            Publication::BreaksSchema(breach) => {
                breaks_schema.try_set(true);
                Err(Problem::invalid("data", breach).into())
            }
        }
    };
    let edit = move |event: web_sys::Event| {
        if let Some(fields) = fields_of(&event) {
            draft.set(Draft::of_form(&fields));
        }
    };
    // Leave to break the schema is given for one draft.
    let distinct_draft = Memo::new(move |_| draft.get());
    Effect::watch(
        move || distinct_draft.with(|_| ()),
        move |_, _, _| breaks_schema.set(false),
        false,
    );
    let override_schema = move || {
        breaks_schema.get().then(|| {
            view! {
                <Checkbox
                    name="despite_schema"
                    label="Publish it anyway"
                    hint="Receivers that rely on the schema may fail on it."
                />
            }
        })
    };
    let start_another = async move || {
        last_key.set_value(None);
        sent.set(None);
        Ok(())
    };
    let result = move || {
        let published = sent.get()?;
        let (tone, text) = outcome_of(published);
        Some(view! {
            <Callout tone>
                <p>
                    {text}" " <a class="link" href=console.href(format!("events/{}", published.id))>
                        "Follow it"
                    </a>
                </p>
                <div class="cluster mt-2 justify-between">
                    <p class="text-sm text-ink">
                        "Publishing it again unchanged sends nothing more."
                    </p>
                    <Button class="small" run=start_another>
                        "Start another"
                    </Button>
                </div>
            </Callout>
        })
    };
    let status = NodeRef::<leptos::html::Div>::new();
    Effect::new(move || {
        if let (Some(_), Some(status)) = (sent.get(), status.get()) {
            request_animation_frame(move || browser::bring_into_view(&status));
        }
    });
    let curl = Signal::derive(move || {
        console
            .visit
            .with(|visit| {
                draft
                    .read()
                    .as_curl(&visit.public_url, visit.application.id)
            })
            .unwrap_or_default()
    });
    view! {
        <PageHeader
            title="Send event"
            lead="A real event: every endpoint gets it whose subscriptions, channels and filter let it through."
        />
        <div class="grid items-start gap-5 xl:grid-cols-2">
            <div class="card stack p-4">
                {has_catalogue
                    .then(|| {
                        view! {
                            <div on:change=pick>
                                <Field
                                    name="example"
                                    label="Start from an example"
                                    control=names
                                    value=first.event_type
                                />
                            </div>
                        }
                    })} <div on:input=edit>
                    <Form action="Publish" run=publish>
                        <Field
                            name="type"
                            label="Type"
                            value=Signal::derive(move || example.get().event_type)
                        />
                        <Field
                            name="subject"
                            label="Subject"
                            hint="Optional. Your id for the person or thing concerned, to find or erase it by."
                        />
                        <Field
                            name="channels"
                            label="Channels"
                            hint="Optional. Up to 10, separated by commas. An endpoint with channels gets it only if they share one."
                        />
                        <Field
                            name="data"
                            label="Data"
                            control=Control::Lines(10)
                            value=Signal::derive(move || example.get().data)
                            hint="A JSON object. Receivers get it byte for byte."
                        />
                        {override_schema}
                    </Form>
                </div> <div role="status" class="scroll-mb-4 empty:-mt-4" node_ref=status>
                    {result}
                </div>
            </div>
            <Section
                title="The same with curl"
                lead="Set HOOKPOST_API_KEY to a key that may publish."
            >
                <CodeBlock text=curl what="curl command" />
            </Section>
        </div>
    }
}
