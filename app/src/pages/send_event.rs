use hookpost_model::{AppId, Event, EventType, NewEvent, Permission, Problem, json::RawJson};

use crate::prelude::*;

#[component]
pub fn SendEventPage() -> impl IntoView {
    let console = Console::get();
    let catalogue = Remote::new(Refresh::Never, move |_| {
        calls::read_catalogue(console.scope())
    });
    catalogue.view(move |catalogue| match console.may(Permission::Publish) {
        true => view! { <Composer catalogue=catalogue.get() /> }.into_any(),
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
            data: indented(example),
        }
    }

    fn of_form(fields: &Fields) -> Self {
        Self {
            event_type: fields.text("type"),
            subject: fields.optional("subject"),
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
        let body = format!(
            r#"{{"type": {}, {subject}"data": {}}}"#,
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
    let sent = RwSignal::new(None::<Event>);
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
                ..example.get_untracked()
            }
        });
    };
    let publish = async move |fields: Fields| {
        sent.try_set(None);
        let Draft {
            event_type,
            subject,
            data,
        } = Draft::of_form(&fields);
        let event = NewEvent {
            subject,
            ..NewEvent::new(event_type, RawJson::parse("data", &data)?)
        };
        sent.try_set(Some(calls::send_event(console.scope(), event).await?));
        Ok(())
    };
    let result = move || {
        let Event {
            id, delivery_count, ..
        } = sent.get()?;
        let tone = if delivery_count == 0 {
            Tone::Warn
        } else {
            Tone::Good
        };
        Some(view! {
            <Callout tone>
                <p>
                    "Published to "{words::count(delivery_count, "endpoint")}". "
                    <a class="link" href=console.href(format!("events/{id}"))>
                        "Follow it"
                    </a>
                </p>
            </Callout>
        })
    };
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
            lead="A real event: every endpoint that is subscribed to its type gets it."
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
                    })}
                <div on:input=move |event| {
                    fields_of(&event)
                        .into_iter()
                        .for_each(|fields| draft.set(Draft::of_form(&fields)))
                }>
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
                            name="data"
                            label="Data"
                            control=Control::Lines(10)
                            value=Signal::derive(move || example.get().data)
                            hint="A JSON object. Receivers get it byte for byte."
                        />
                    </Form>
                </div> <div role="status" class="empty:-mt-4">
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
