mod import;

use hookpost_model::{AppId, EventType, EventTypeEntry, Permission, Problem, Prose, json::RawJson};

use crate::prelude::*;

/// Those of `system` are the alerts, which nobody edits.
fn may_edit(console: Console) -> bool {
    console.may(Permission::Administer) && console.application_id() != AppId::SYSTEM
}

#[component]
pub fn EventTypesPage() -> impl IntoView {
    let console = Console::get();
    Remote::new(Refresh::EveryFewSeconds, move |_| calls::read_catalogue(console.scope())).view(move |catalogue| {
        let none = move || catalogue.read().is_empty().then(|| view! {
            <EmptyState
                icon=icons::LuTags
                title="The catalogue is empty"
                text="Any type can be published without being listed. Listed ones can be picked for an endpoint, and sent from an example."
            />
        });
        view! {
            <PageHeader
                title="Event types"
                lead="What can be subscribed to, and what its data looks like."
            >
                {may_edit(console)
                    .then(|| {
                        view! {
                            <import::Importer />
                            <Editor entry=Signal::stored(None) />
                        }
                    })}
            </PageHeader>
            <div class="card divide-y">
                {none}
                {keyed(
                    move || catalogue.get(),
                    |(entry, _)| entry.name.clone(),
                    |described| view! { <Entry described /> }.into_any(),
                )}
            </div>
        }
        .into_any()
    })
}

#[component]
fn Entry(described: Memo<(EventType, Prose)>) -> impl IntoView {
    let entry = Memo::new(move |_| described.get().0);
    let whole_description = move || {
        let (entry, Prose { html, summary }) = described.get();
        (summary != entry.description)
            .then(|| view! { <div class="prose mt-3" dir="auto" inner_html=html /> })
    };
    let console = Console::get();
    let name = StoredValue::new(entry.get_untracked().name);
    let json = |title: &'static str, json: Option<RawJson>| {
        json.map(|json| {
            view! {
                <div class="stack gap-1">
                    <p class="text-xs font-medium text-muted">{title}</p>
                    <CodeBlock text=indented(json.as_str()) what=title />
                </div>
            }
        })
    };
    let remove = async move || {
        let name = name.get_value();
        calls::delete_event_type(console.scope(), name.clone()).await?;
        console.done(format!("{name} is removed from the catalogue."));
        Ok(())
    };
    view! {
        <details class="px-4 py-3">
            <summary>
                <code class="font-medium">{name.get_value()}</code>
                {move || {
                    entry
                        .read()
                        .deprecated
                        .then(|| view! { <span class="badge warn ml-3">"Deprecated"</span> })
                }}
                {move || {
                    entry
                        .read()
                        .internal
                        .then(|| view! { <span class="badge ml-3">"Internal"</span> })
                }}
                <bdi class="ml-3 text-muted">{move || described.get().1.summary}</bdi>
            </summary>
            {whole_description}
            <div class="mt-3 grid gap-3 lg:grid-cols-2">
                {move || json("Example", entry.get().example)}
                {move || json("Schema", entry.get().schema)}
            </div>
            <div class="cluster mt-3">
                {console
                    .may(Permission::Publish)
                    .then(|| {
                        view! {
                            <AppLink
                                class="button"
                                app=console.application_id()
                                screen=Query::default()
                                    .with("type", Some(name.get_value()))
                                    .after("send")
                            >
                                "Send one"
                            </AppLink>
                        }
                    })}
                {may_edit(console)
                    .then(|| {
                        view! {
                            <Editor entry=Signal::derive(move || Some(entry.get())) />
                            <Confirm
                                label="Remove"
                                title=format!("Remove {}?", name.get_value())
                                run=remove
                            >
                                "It leaves the catalogue of every application. Subscriptions stay, and it can still be published."
                            </Confirm>
                        }
                    })}
            </div>
        </details>
    }
}

#[component]
fn Editor(entry: Signal<Option<EventType>>) -> impl IntoView {
    let open = RwSignal::new(false);
    let (title, label, class) = if entry.read_untracked().is_none() {
        ("Add event type", "Add event type", "primary")
    } else {
        ("Edit event type", "Edit", "")
    };
    view! {
        <Toggle flag=open class>
            {label}
        </Toggle>
        <Dialog open title wide=true>
            <EntryForm entry=entry.get_untracked() />
        </Dialog>
    }
}

/// All empty for a type that is not listed.
fn texts_of(entry: Option<&EventType>) -> FieldTexts {
    let json = |json: &Option<RawJson>| json.as_ref().map(|json| indented(json.as_str()));
    let ticked = |flag: bool| flag.then(|| "on".to_owned());
    let texts = [
        ("description", entry.map(|entry| entry.description.clone())),
        ("example", entry.and_then(|entry| json(&entry.example))),
        ("schema", entry.and_then(|entry| json(&entry.schema))),
        (
            "deprecated",
            entry.and_then(|entry| ticked(entry.deprecated)),
        ),
        ("internal", entry.and_then(|entry| ticked(entry.internal))),
    ];
    texts
        .map(|(name, text)| (name, text.unwrap_or_default()))
        .into()
}

/// Saving replaces an entry whole, so a name that is listed is refused.
async fn add(console: Console, name: String, entry: EventTypeEntry) -> Outcome {
    let catalogue = calls::read_catalogue(console.scope()).await?;
    let twin = catalogue
        .iter()
        .map(|(listed, _)| listed)
        .find(|listed| listed.name.eq_ignore_ascii_case(&name));
    if let Some(twin) = twin {
        let detail = format!(
            "{} is already listed. Edit it in the list, or pick another name.",
            twin.name
        );
        return Err(Problem::invalid("name", detail).into());
    }
    calls::save_event_type(console.scope(), name, entry).await
}

#[component]
fn EntryForm(entry: Option<EventType>) -> impl IntoView {
    let console = Console::get();
    let is_new = entry.is_none();
    let editing = Editing::of(texts_of(entry.as_ref()));
    let description = editing.value("description");
    let example = editing.value("example");
    let schema = editing.value("schema");
    let is_ticked = |name| {
        let text = editing.value(name);
        Signal::derive(move || !text.read().is_empty())
    };
    let deprecated = is_ticked("deprecated");
    let internal = is_ticked("internal");
    let save = async move |fields: Fields| {
        let mut saved = EventTypeEntry {
            description: fields.text("description"),
            schema: fields.json("schema")?,
            example: fields.json("example")?,
            deprecated: Some(fields.is_checked("deprecated")),
            internal: Some(fields.is_checked("internal")),
        };
        let Some(EventType { name, .. }) = &entry else {
            return add(console, fields.text("name"), saved).await;
        };
        // An entry is only ever replaced whole, so what was not edited is sent as it is stored now.
        let catalogue = calls::read_catalogue(console.scope()).await?;
        let stored = catalogue
            .into_iter()
            .map(|(listed, _)| listed)
            .find(|listed| listed.name.eq_ignore_ascii_case(name));
        let stored = stored.ok_or_else(|| Problem::not_found("event type"))?;
        let edits = editing.edits(|name| fields.text(name), &texts_of(Some(&stored)))?;
        if !edits.has("description") {
            saved.description = stored.description;
        }
        if !edits.has("example") {
            saved.example = stored.example;
        }
        if !edits.has("schema") {
            saved.schema = stored.schema;
        }
        saved.deprecated = saved.deprecated.filter(|_| edits.has("deprecated"));
        saved.internal = saved.internal.filter(|_| edits.has("internal"));
        calls::save_event_type(console.scope(), stored.name, saved).await
    };
    view! {
        <Form action="Save" run=save>
            {is_new
                .then(|| {
                    view! {
                        <Field
                            name="name"
                            label="Name"
                            placeholder="order.paid"
                            hint="Such as order.paid, orders/create or repo:push."
                        />
                    }
                })}
            <Field
                name="description"
                label="Description"
                control=Control::Lines(2)
                hint="Markdown, without HTML or images."
                value=description
            />
            <div class="grid gap-4 sm:grid-cols-2">
                <Field
                    name="example"
                    label="Example"
                    control=Control::Lines(10)
                    hint="Optional. A JSON object."
                    value=example
                />
                <Field
                    name="schema"
                    label="Schema"
                    control=Control::Lines(10)
                    hint="Optional. A JSON Schema that the example must fit."
                    value=schema
                />
            </div>
            <Checkbox
                name="deprecated"
                label="Deprecated"
                checked=deprecated
                hint="Customers are told not to build on it."
            />
            <Checkbox
                name="internal"
                label="Internal"
                checked=internal
                hint="Customers see neither the type nor its events, unless an endpoint of theirs gets them. One that is subscribed to everything does."
            />
        </Form>
    }
}
