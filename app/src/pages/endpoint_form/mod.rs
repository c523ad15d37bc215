//! Adding an endpoint, and editing one.

mod event_picker;
mod saving;

use event_picker::EventPicker;
use hookpost_model::{DEFAULT_MAX_IN_FLIGHT, Endpoint, EndpointId, EventType};

use crate::prelude::*;

#[component]
pub fn NewEndpointPage() -> impl IntoView {
    form_page(None)
}

pub fn edit_endpoint_page(id: EndpointId) -> AnyView {
    form_page(Some(id))
}

fn form_page(id: Option<EndpointId>) -> AnyView {
    let console = Console::get();
    Remote::new(Refresh::Never, move |_| {
        calls::read_endpoint_form(console.scope(), id)
    })
    .view(|read| {
        let (endpoint, catalogue) = read.get();
        view! { <EndpointForm endpoint catalogue /> }.into_any()
    })
}

#[component]
fn EndpointForm(endpoint: Option<Endpoint>, catalogue: Vec<EventType>) -> impl IntoView {
    let console = Console::get();
    let id = endpoint.as_ref().map(|endpoint| endpoint.id);
    let (title, action, back) = match id {
        Some(id) => (
            "Edit endpoint",
            "Save",
            ("Endpoint", format!("endpoints/{id}")),
        ),
        None => (
            "Add endpoint",
            "Add endpoint",
            ("Endpoints", "endpoints".into()),
        ),
    };
    let editing = Editing::of(endpoint.as_ref().map(saving::texts_of).unwrap_or_default());
    let url = editing.value("url");
    let description = editing.value("description");
    let max_in_flight = editing.value("max_in_flight");
    let rate_limit = editing.value("rate_limit");
    let header_names = editing.value("headers").get_untracked();
    let twin = RwSignal::new(None);
    let run = async move |fields: Fields| match id {
        Some(id) => saving::change(console, id, &editing, twin, &fields).await,
        None => saving::add(console, twin, &fields).await,
    };
    let has_headers = !header_names.is_empty();
    let headers_hint = match has_headers {
        true => format!(
            "It now sends {header_names}. Leave this empty to keep them; anything typed here replaces them all."
        ),
        false => "One a line. They are stored encrypted, and never shown again.".into(),
    };
    let subscribed = endpoint
        .map(|endpoint| endpoint.events.0)
        .unwrap_or_default();
    let cancel_href = console.href(&back.1);
    view! {
        <PageHeader title back />
        <div class="card max-w-3xl p-4 sm:p-5">
            <Form action cancel_href run>
                <div on:input=move |_| twin.set(None)>
                    <Field
                        name="url"
                        label="URL"
                        control=Control::Line("url")
                        value=url
                        placeholder="https://example.com/webhooks"
                    />
                </div>
                <TwinNotice twin />
                <Field
                    name="description"
                    label="Description"
                    control=Control::Lines(2)
                    value=description
                    hint="Optional. What it is for, or who looks after it."
                />
                <EventPicker catalogue subscribed />
                <details class="border-t pt-3">
                    <summary class="font-medium">"Advanced"</summary>
                    <div class="stack mt-3">
                        <Field
                            name="headers"
                            label="Custom headers"
                            control=Control::Lines(3)
                            placeholder="Authorization: Bearer …"
                            hint=headers_hint
                        />
                        {has_headers
                            .then(|| {
                                view! {
                                    <Checkbox
                                        name="drop_headers"
                                        label="Remove the custom headers"
                                    />
                                }
                            })}
                        <div class="grid gap-4 sm:grid-cols-2">
                            <Field
                                name="max_in_flight"
                                label="Requests at once"
                                value=max_in_flight
                                placeholder=DEFAULT_MAX_IN_FLIGHT.to_string()
                                hint="From 1 to 256."
                            />
                            <Field
                                name="rate_limit"
                                label="Requests a second"
                                value=rate_limit
                                placeholder="No limit"
                                hint="More wait their turn, and use no attempts."
                            />
                        </div>
                        {id
                            .is_none()
                            .then(|| {
                                view! {
                                    <Field
                                        name="secret"
                                        label="Your own secret"
                                        hint="To keep the one that another sender used. Otherwise Hookpost makes one."
                                    />
                                }
                            })}
                    </div>
                </details>
            </Form>
        </div>
    }
}

/// Adding or moving an endpoint to a URL that another one has needs a tick.
#[component]
fn TwinNotice(twin: RwSignal<Option<EndpointId>>) -> impl IntoView {
    let console = Console::get();
    move || {
        let id = twin.get()?;
        Some(view! {
            <Callout tone=Tone::Warn>
                <p class="mb-2 text-ink">
                    "If you added it just now and never saw its secret, "
                    <a class="link" href=console.href(format!("endpoints/{id}"))>
                        "open that endpoint"
                    </a> " and rotate the secret."
                </p>
                <Checkbox
                    name="allows_twin"
                    label="Use this URL for a second endpoint"
                    hint="It gets an event twice if both are subscribed to it."
                />
            </Callout>
        })
    }
}
