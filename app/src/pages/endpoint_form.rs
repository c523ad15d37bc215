//! Adding an endpoint, and editing one.

use std::collections::BTreeMap;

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
    let (console, id) = (
        Console::get(),
        endpoint.as_ref().map(|endpoint| endpoint.id),
    );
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
    let text = |pick: fn(&Endpoint) -> String| endpoint.as_ref().map(pick).unwrap_or_default();
    let (url, description) = (text(|it| it.url.clone()), text(|it| it.description.clone()));
    let saved_url = StoredValue::new(url.clone());
    let max_in_flight = text(|it| it.max_in_flight.to_string());
    let rate_limit = text(|it| {
        it.rate_limit
            .map(|rate| rate.0.to_string())
            .unwrap_or_default()
    });
    let header_names = text(|it| it.header_names.join(", "));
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
            <Form
                action
                cancel_href
                run=async move |fields: Fields| {
                    save(console, id, &saved_url.get_value(), &fields).await
                }
            >
                <Field
                    name="url"
                    label="URL"
                    control=Control::Line("url")
                    value=url
                    placeholder="https://example.com/webhooks"
                />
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

async fn save(
    console: Console,
    id: Option<EndpointId>,
    saved_url: &str,
    fields: &Fields,
) -> Outcome {
    let (url, description, events) = (
        fields.text("url"),
        Some(fields.text("description")),
        Some(fields.list("events")),
    );
    let headers = fields.read(
        "headers",
        "Write each header once, on a line of its own, as Name: value.",
        headers,
    )?;
    let headers = headers.or_else(|| fields.is_checked("drop_headers").then(CustomHeaders::new));
    let max_in_flight = Some(
        fields
            .number("max_in_flight")?
            .unwrap_or(DEFAULT_MAX_IN_FLIGHT),
    );
    let rate_limit = fields.fraction("rate_limit")?;
    if let Some(id) = id {
        // The rules may no longer allow the saved URL, and that must not block other changes.
        let (url, rate_limit) = (Some(url).filter(|url| url != saved_url), Some(rate_limit));
        let change = EndpointChange {
            url,
            events,
            description,
            headers,
            max_in_flight,
            rate_limit,
            active: None,
        };
        calls::change_endpoint(console.scope(), id, change).await?;
        console.done("The endpoint is saved.");
        console.go_to(format!("endpoints/{id}"));
    } else {
        let secret = fields.optional("secret").map(Secret::from);
        let new = NewEndpoint {
            url,
            events,
            description,
            secret,
            headers,
            max_in_flight,
            rate_limit,
            active: None,
        };
        let added = calls::add_endpoint(console.scope(), new).await?;
        console.reveal.set(Some(Reveal::Endpoint(added.into())));
        console.go_to("endpoints");
    }
    Ok(())
}

fn headers(text: &str) -> Option<CustomHeaders> {
    let mut headers = CustomHeaders::new();
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let (name, value) = line.split_once(':')?;
        headers
            .insert(name.trim().into(), value.trim().into())
            .is_none()
            .then_some(())?;
    }
    Some(headers)
}

/// The catalogue by the first part of each name, and a line for what it does not list.
#[component]
fn EventPicker(catalogue: Vec<EventType>, mut subscribed: Vec<String>) -> impl IntoView {
    let mut groups = BTreeMap::<String, Vec<EventType>>::new();
    for entry in catalogue {
        let pattern = entry
            .name
            .split_once('.')
            .map(|(first, _)| format!("{}.*", first.to_lowercase()));
        groups
            .entry(pattern.unwrap_or_default())
            .or_default()
            .push(entry);
    }
    let mut checkbox = |name: String, hint: String| {
        let place = subscribed
            .iter()
            .position(|entry| entry.eq_ignore_ascii_case(&name));
        let checked = place.map(|place| subscribed.remove(place)).is_some();
        view! { <Checkbox name="events" label=name.clone() value=name hint checked /> }
    };
    let group = |(pattern, entries): (String, Vec<EventType>)| {
        let all = (!pattern.is_empty())
            .then(|| checkbox(pattern, "All of these, and any added later.".into()));
        let each: Vec<_> = entries
            .into_iter()
            .map(|entry| checkbox(entry.name, entry.description))
            .collect();
        view! {
            <div class="stack mb-2 break-inside-avoid gap-2 rounded-control border p-3">
                {all}<div class="stack gap-2 not-first:pl-6">{each}</div>
            </div>
        }
    };
    let groups: Vec<_> = groups.into_iter().map(group).collect();
    let label = if groups.is_empty() {
        "Events"
    } else {
        "Other events"
    };
    view! {
        {(!groups.is_empty())
            .then(|| {
                view! {
                    <fieldset class="min-w-0">
                        <legend class="mb-1 text-sm font-medium">"Events"</legend>
                        <div class="-mb-2 gap-2 sm:columns-2">{groups}</div>
                    </fieldset>
                }
            })}
        <Field
            name="events"
            label
            value=subscribed.join(", ")
            placeholder="order.paid, user.*"
            hint="Names or patterns, separated by commas. With none chosen, it gets all events."
        />
    }
}
