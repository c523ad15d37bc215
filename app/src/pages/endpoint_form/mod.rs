//! Adding an endpoint, and editing one.

mod credentials;
mod destination;
mod event_picker;
mod filter;
mod passthrough;
mod samples;
mod saving;
mod shaping;
mod template;
mod trial;

use credentials::{CertificatesFold, CredentialsFold};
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
        let (form, sources) = (
            calls::read_endpoint_form(console.scope(), id),
            calls::read_source_labels(console.scope()),
        );
        let offer = calls::read_destination_offer(console.scope());
        async { Ok((form.await?, sources.await?, offer.await?)) }
    })
    .view(|read| {
        let ((endpoint, catalogue), sources, offer) = read.get();
        view! { <EndpointForm endpoint catalogue sources offer /> }.into_any()
    })
}

#[component]
fn EndpointForm(
    endpoint: Option<Endpoint>,
    catalogue: Vec<EventType>,
    sources: Vec<calls::SourceLabel>,
    offer: hookpost_model::DestinationOffer,
) -> impl IntoView {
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
    let shown = editing.clone();
    let twin = RwSignal::new(None);
    let trial = trial::Trial::new(endpoint.as_ref(), &catalogue);
    let run = async move |fields: Fields| match id {
        Some(id) => saving::change(console, trial, id, &editing, twin, &fields).await,
        None => saving::add(console, trial, twin, &fields).await,
    };
    let typed_url = RwSignal::new(None);
    let type_url = move |event| {
        twin.set(None);
        typed_url.set(Some(event_target_value(&event)));
    };
    let move_notice = endpoint
        .as_ref()
        .map(|endpoint| credentials::move_notice(endpoint, typed_url));
    let auth_type = endpoint.as_ref().and_then(|endpoint| endpoint.auth_type);
    let details = endpoint
        .as_ref()
        .and_then(|endpoint| endpoint.auth_details.clone());
    let client = endpoint
        .as_ref()
        .and_then(|endpoint| endpoint.client_certificate_summary.clone());
    let trusted = endpoint
        .as_ref()
        .and_then(|endpoint| endpoint.trusted_certificate_summary.clone());
    let subscribed = endpoint.as_ref().map_or_else(
        || Vec::from_iter(query_parameter("events").get_untracked()),
        |endpoint| endpoint.events.to_vec(),
    );
    let linked_source = query_parameter("passthrough")
        .get_untracked()
        .and_then(|id| id.parse().ok());
    let passed_through = endpoint.as_ref().map_or_else(
        || Vec::from_iter(linked_source),
        |endpoint| endpoint.passthrough.clone(),
    );
    let stored = endpoint
        .as_ref()
        .and_then(|endpoint| endpoint.destination.clone());
    let kind = RwSignal::new(
        stored
            .as_ref()
            .and_then(|stored| stored.get("type").cloned())
            .unwrap_or_default(),
    );
    let (chosen, takes_roles) = (Memo::new(move |_| kind.get()), offer.takes_roles);
    let has_no_url = Memo::new(move |_| !chosen.read().is_empty());
    let place = move || match chosen.get() {
        kind if kind.is_empty() => view! {
            <div on:input=type_url>
                <Field
                    name="url"
                    label="URL"
                    control=Control::Line("url")
                    value=url
                    placeholder="https://example.com/webhooks"
                />
            </div>
        }
        .into_any(),
        kind => view! { <destination::DestinationFields kind stored=stored.clone() takes_roles /> }
            .into_any(),
    };
    let cancel_href = console.href(&back.1);
    view! {
        <PageHeader title back />
        <div class="card max-w-4xl p-4 sm:p-5">
            <Form action cancel_href run>
                {destination::kind_choice(&offer, kind, id.is_none())}
                {place}
                <TwinNotice twin />
                {move_notice}
                <Field
                    name="description"
                    label="Description"
                    control=Control::Lines(2)
                    value=description
                    hint="Optional. What it is for, or who looks after it."
                />
                <EventPicker catalogue=catalogue.clone() subscribed />
                <div class="border-b">
                    {shaping::shaping_folds(endpoint.as_ref(), trial)}
                    <fieldset class="min-w-0" hidden=has_no_url disabled=has_no_url>
                        {passthrough::passthrough_fold(
                            sources,
                            passed_through,
                            linked_source.is_some(),
                        )}
                        <CredentialsFold stored=auth_type details />
                    </fieldset> <CertificatesFold client trusted />
                    <AdvancedFold editing=shown is_new=id.is_none() has_no_url />
                </div>
            </Form>
        </div>
    }
}

#[component]
fn AdvancedFold(editing: Editing, is_new: bool, has_no_url: Memo<bool>) -> impl IntoView {
    let max_in_flight = editing.value("max_in_flight");
    let rate_limit = editing.value("rate_limit");
    let header_names = editing.value("headers").get_untracked();
    let has_headers = !header_names.is_empty();
    let headers_hint = match has_headers {
        true => format!(
            "It now sends {header_names}. Leave this empty to keep them; anything typed here replaces them all."
        ),
        false => "One a line. They are stored encrypted, and never shown again.".into(),
    };
    let lead = if is_new {
        "Headers, pace and a secret that you bring."
    } else {
        "Headers and pace."
    };
    view! {
        <Fold title="Advanced" lead>
            <fieldset class="min-w-0" hidden=has_no_url disabled=has_no_url>
                <Field
                    name="headers"
                    label="Custom headers"
                    control=Control::Lines(3)
                    placeholder="Authorization: Bearer …"
                    hint=headers_hint
                />
            </fieldset>
            {has_headers
                .then(|| {
                    view! { <Checkbox name="drop_headers" label="Remove the custom headers" /> }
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
            {is_new
                .then(|| {
                    view! {
                        <Field
                            name="secret"
                            label="Your own secret"
                            hint="To keep the one that another sender used. Otherwise one is made for you."
                        />
                    }
                })}
        </Fold>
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
