//! From the endpoint form's fields to the call that saves them.

use super::{
    destination::{self, destination_in},
    passthrough,
};
use hookpost_model::{
    CustomHeaders, DEFAULT_MAX_IN_FLIGHT, Endpoint, EndpointChange, EndpointId, NewEndpoint,
    Number, Problem, Result, Secret, Template,
};

use super::{credentials::Credentials, trial::Trial};
use crate::prelude::*;

pub fn texts_of(endpoint: &Endpoint) -> FieldTexts {
    let rate_limit = endpoint.rate_limit.map(|Number(rate)| rate.to_string());
    let filter = endpoint
        .filter
        .as_ref()
        .map(|filter| filter.as_str().to_owned());
    let template = endpoint.template.as_ref();
    let content_type = template.map_or(Template::USUAL_CONTENT_TYPE, |template| {
        &template.content_type
    });
    FieldTexts::from([
        (
            "url",
            if endpoint.destination.is_some() {
                String::new()
            } else {
                endpoint.url.clone()
            },
        ),
        (
            "destination",
            destination::as_text(
                endpoint
                    .destination
                    .iter()
                    .flatten()
                    .map(|(name, value)| (name, value.as_str())),
            ),
        ),
        ("description", endpoint.description.clone()),
        ("events", events_text(&endpoint.events)),
        ("headers", endpoint.header_names.join(", ")),
        ("max_in_flight", endpoint.max_in_flight.to_string()),
        ("rate_limit", rate_limit.unwrap_or_default()),
        ("channels", endpoint.channels.join(", ")),
        ("passthrough", passthrough::as_text(&endpoint.passthrough)),
        ("filter", filter.unwrap_or_default()),
        (
            "template.body",
            template
                .map(|template| template.body.clone())
                .unwrap_or_default(),
        ),
        ("template.content_type", content_type.into()),
        ("ordered", if endpoint.ordered { "on" } else { "" }.into()),
    ])
}

/// The picker gives subscriptions back in its own order and letter case, and neither is an edit.
fn events_text(events: &[String]) -> String {
    let mut events: Vec<_> = events.iter().map(|entry| entry.to_lowercase()).collect();
    events.sort();
    events.join(", ")
}

pub async fn add(
    console: Console,
    trial: Trial,
    twin: RwSignal<Option<EndpointId>>,
    fields: &Fields,
) -> Outcome {
    let credentials = Credentials::of_form(fields)?;
    let destination = destination_in(fields, true);
    let new = NewEndpoint {
        url: destination.is_none().then(|| fields.text("url")),
        destination,
        events: Some(fields.list("events")),
        description: Some(fields.text("description")),
        secret: fields.optional("secret").map(Secret::from),
        headers: headers(fields)?,
        max_in_flight: fields.number("max_in_flight")?,
        rate_limit: fields.fraction("rate_limit")?,
        active: None,
        channels: Some(fields.comma_list("channels")),
        passthrough: Some(passthrough::chosen_in(fields)),
        filter: fields.json("filter")?,
        template: template(|name| fields.code(name)),
        ordered: Some(fields.is_checked("ordered")),
        auth: credentials.auth.flatten(),
        client_certificate: credentials.client_certificate.flatten(),
        trusted_certificate: credentials.trusted_certificate.flatten(),
        metadata: None,
    };
    refuse_twin(console, None, twin, fields).await?;
    trial
        .refuse_failing(console, new.template.as_ref(), fields)
        .await?;
    let added = calls::add_endpoint(console.scope(), new).await?;
    if added.webhook.passthrough.is_empty() {
        console.reveal.set(Some(Reveal::Endpoint(added.into())));
        console.go_to("endpoints");
    } else {
        console.done("The endpoint is added. Its handler keeps the provider's secret.");
        console.go_to(format!("endpoints/{}", added.webhook.id));
    }
    Ok(())
}

pub async fn change(
    console: Console,
    trial: Trial,
    id: EndpointId,
    editing: &Editing,
    twin: RwSignal<Option<EndpointId>>,
    fields: &Fields,
) -> Outcome {
    let headers = headers(fields)?;
    let max_in_flight = fields
        .number("max_in_flight")?
        .unwrap_or(DEFAULT_MAX_IN_FLIGHT);
    let rate_limit = fields.fraction("rate_limit")?;
    let filter = fields.json("filter")?;
    let credentials = Credentials::of_form(fields)?;
    let (stored, _) = calls::read_endpoint_form(console.scope(), Some(id)).await?;
    let stored = texts_of(&stored.ok_or_else(|| Problem::not_found("endpoint"))?);
    let typed = |name: &str| match name {
        "events" => events_text(&fields.list(name)),
        "channels" => fields.comma_list(name).join(", "),
        "passthrough" => passthrough::as_text(&passthrough::chosen_in(fields)),
        "destination" => destination::as_text(
            destination_in(fields, false)
                .iter()
                .flatten()
                .filter_map(|(name, value)| Some((name, value.as_ref()?.expose()))),
        ),
        // Their values are never shown, so an empty field stands for whatever is stored.
        "headers" if headers.is_none() => stored["headers"].clone(),
        _ => fields.text(name),
    };
    let edits = editing.edits(typed, &stored)?;
    if edits.has("url") {
        refuse_twin(console, Some(id), twin, fields).await?;
    }
    // A template is sent whole, so the part that was left alone is taken as it is stored now.
    let template = template(|name| match edits.has(name) {
        true => fields.code(name),
        false => stored[name].clone(),
    });
    let edits_template = edits.has("template.body") || edits.has("template.content_type");
    trial
        .refuse_failing(
            console,
            template.as_ref().filter(|_| edits_template),
            fields,
        )
        .await?;
    let change = EndpointChange {
        url: edits.has("url").then(|| fields.text("url")),
        destination: destination_in(fields, true).filter(|whole| {
            edits.has("destination") || Some(whole) != destination_in(fields, false).as_ref()
        }),
        events: edits.has("events").then(|| fields.list("events")),
        description: edits.has("description").then(|| fields.text("description")),
        headers,
        max_in_flight: edits.has("max_in_flight").then_some(max_in_flight),
        rate_limit: edits.has("rate_limit").then_some(rate_limit),
        active: None,
        channels: edits
            .has("channels")
            .then(|| Some(fields.comma_list("channels"))),
        passthrough: edits
            .has("passthrough")
            .then(|| Some(passthrough::chosen_in(fields))),
        filter: edits.has("filter").then_some(filter),
        template: edits_template.then_some(template),
        ordered: edits
            .has("ordered")
            .then(|| Some(fields.is_checked("ordered"))),
        auth: credentials.auth,
        client_certificate: credentials.client_certificate,
        trusted_certificate: credentials.trusted_certificate,
        metadata: None,
    };
    calls::change_endpoint(console.scope(), id, change).await?;
    console.done("The endpoint is saved.");
    console.go_to(format!("endpoints/{id}"));
    Ok(())
}

fn template(text_of: impl Fn(&str) -> String) -> Option<Template> {
    Some(Template {
        body: Some(text_of("template.body")).filter(|body| !body.trim().is_empty())?,
        content_type: text_of("template.content_type"),
    })
}

/// A second press after a lost answer must not make a second endpoint unnoticed.
async fn refuse_twin(
    console: Console,
    own: Option<EndpointId>,
    twin: RwSignal<Option<EndpointId>>,
    fields: &Fields,
) -> Outcome {
    if fields.is_checked("allows_twin") {
        return Ok(());
    }
    let address = match destination_in(fields, false) {
        Some(typed) => calls::read_destination_draft(console.scope(), typed)
            .await?
            .address
            .unwrap_or_default(),
        None => fields.text("url"),
    };
    let url = browser::normal_url(&address);
    let endpoints = calls::read_endpoint_labels(console.scope()).await?;
    let found = endpoints
        .into_iter()
        .find(|(id, other, _)| Some(*id) != own && browser::normal_url(other) == url);
    let Some((id, ..)) = found else {
        return Ok(());
    };
    twin.try_set(Some(id));
    Err(Problem::invalid("url", "There is already an endpoint with this URL.").into())
}

/// `None` leaves the stored ones as they are.
fn headers(fields: &Fields) -> Result<Option<CustomHeaders>> {
    let advice = "Write each header once, on a line of its own, as Name: value.";
    let typed = fields.read("headers", advice, read_headers)?;
    Ok(typed.or_else(|| fields.is_checked("drop_headers").then(CustomHeaders::new)))
}

fn read_headers(text: &str) -> Option<CustomHeaders> {
    let mut headers = CustomHeaders::new();
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let (name, value) = line.split_once(':')?;
        let earlier = headers.insert(name.trim().into(), value.trim().into());
        if earlier.is_some() {
            return None;
        }
    }
    Some(headers)
}
