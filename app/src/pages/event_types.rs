use hookpost_model::json::RawJson;

use crate::prelude::*;

#[component]
pub fn EventTypesPage() -> impl IntoView {
    let console = Console::get();
    Remote::new(Refresh::AfterChanges, move |_| calls::read_catalogue(console.scope())).view(move |catalogue| {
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
                {console
                    .may(Permission::Administer)
                    .then(|| view! { <Editor entry=Signal::stored(None) /> })}
            </PageHeader>
            <div class="card divide-y">
                {none}
                {keyed(
                    move || catalogue.get(),
                    |entry| entry.name.clone(),
                    |entry| view! { <Entry entry /> }.into_any(),
                )}
            </div>
        }
        .into_any()
    })
}

#[component]
fn Entry(entry: Memo<EventType>) -> impl IntoView {
    let (console, name) = (Console::get(), StoredValue::new(entry.get_untracked().name));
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
    let remove = async move || calls::delete_event_type(console.scope(), name.get_value()).await;
    view! {
        <details class="px-4 py-3">
            <summary>
                <code class="font-medium">{name.get_value()}</code>
                <bdi class="ml-3 text-muted">{move || entry.get().description}</bdi>
            </summary>
            <div class="mt-3 grid gap-3 lg:grid-cols-2">
                {move || json("Example", entry.get().example)}
                {move || json("Schema", entry.get().schema)}
            </div>
            <div class="cluster mt-3">
                {console
                    .may(Permission::Publish)
                    .then(|| {
                        view! {
                            <a
                                class="button"
                                href=console.href(format!("send?type={}", name.get_value()))
                            >
                                "Send one"
                            </a>
                        }
                    })}
                {console
                    .may(Permission::Administer)
                    .then(|| {
                        view! {
                            <Editor entry=Signal::derive(move || Some(entry.get())) />
                            <Confirm label="Remove" title="Remove this event type?" run=remove>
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
    let (console, open, is_new) = (
        Console::get(),
        RwSignal::new(false),
        entry.read_untracked().is_none(),
    );
    let save = async move |fields: Fields| {
        let name = entry
            .get_untracked()
            .map_or_else(|| fields.text("name"), |entry| entry.name);
        let (description, schema, example) = (
            fields.text("description"),
            fields.json("schema")?,
            fields.json("example")?,
        );
        calls::save_event_type(
            console.scope(),
            name,
            EventTypeEntry {
                description,
                schema,
                example,
            },
        )
        .await
    };
    let text = move |pick: fn(EventType) -> Option<String>| {
        entry.get_untracked().and_then(pick).unwrap_or_default()
    };
    let (title, label, class) = if is_new {
        ("Add event type", "Add event type", "primary")
    } else {
        ("Edit event type", "Edit", "")
    };
    view! {
        <Toggle flag=open class>
            {label}
        </Toggle>
        <Dialog open title wide=true>
            <Form action="Save" run=save>
                {is_new
                    .then(|| {
                        view! {
                            <Field
                                name="name"
                                label="Name"
                                placeholder="order.paid"
                                hint="A name that is already listed is replaced."
                            />
                        }
                    })}
                <Field
                    name="description"
                    label="Description"
                    control=Control::Lines(2)
                    value=text(|entry| Some(entry.description))
                />
                <div class="grid gap-4 sm:grid-cols-2">
                    <Field
                        name="example"
                        label="Example"
                        control=Control::Lines(10)
                        hint="Optional. A JSON object."
                        value=text(|entry| Some(indented(entry.example?.as_str())))
                    />
                    <Field
                        name="schema"
                        label="Schema"
                        control=Control::Lines(10)
                        hint="Optional. A JSON Schema that the example must fit."
                        value=text(|entry| Some(indented(entry.schema?.as_str())))
                    />
                </div>
            </Form>
        </Dialog>
    }
}
