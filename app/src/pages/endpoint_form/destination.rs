//! A queue or a store in place of a URL: its fields, and the rights that it needs.

use hookpost_model::{DestinationDraft, DestinationOffer, NewDestination, ShownDestination};
use leptos::task::spawn_local;

use crate::prelude::*;

const PREFIX: &str = "destination.";

#[derive(Clone, Copy, PartialEq)]
enum Entry {
    Plain,
    Secret,
    SecretFile,
}

/// A field's name, label, placeholder and hint.
type Part = (
    &'static str,
    &'static str,
    &'static str,
    &'static str,
    Entry,
);

const AWS: &[Part] = &[
    (
        "destination.region",
        "Region",
        "eu-west-1",
        "",
        Entry::Plain,
    ),
    (
        "destination.role_arn",
        "Role ARN",
        "arn:aws:iam::123456789012:role/webhooks",
        "In place of access keys.",
        Entry::Plain,
    ),
    (
        "destination.access_key_id",
        "Access key id",
        "",
        "",
        Entry::Plain,
    ),
    (
        "destination.secret_access_key",
        "Secret access key",
        "",
        "",
        Entry::Secret,
    ),
    (
        "destination.endpoint_url",
        "Service URL",
        "",
        "Only for a look-alike, such as MinIO or R2.",
        Entry::Plain,
    ),
];

/// Each type, what it is called, and its fields.
const KINDS: [(&str, &str, &[Part], &[Part]); 6] = [
    (
        "sqs",
        "Amazon SQS",
        &[(
            "destination.queue_url",
            "Queue URL",
            "https://sqs.eu-west-1.amazonaws.com/123456789012/orders",
            "",
            Entry::Plain,
        )],
        AWS,
    ),
    (
        "sns",
        "Amazon SNS",
        &[(
            "destination.topic_arn",
            "Topic ARN",
            "arn:aws:sns:eu-west-1:123456789012:orders",
            "",
            Entry::Plain,
        )],
        AWS,
    ),
    (
        "eventbridge",
        "Amazon EventBridge",
        &[
            (
                "destination.event_bus",
                "Event bus",
                "default",
                "Its name or its ARN.",
                Entry::Plain,
            ),
            (
                "destination.source",
                "Source",
                "",
                "Optional. What your rules match as source.",
                Entry::Plain,
            ),
        ],
        AWS,
    ),
    (
        "s3",
        "Amazon S3",
        &[
            ("destination.bucket", "Bucket", "", "", Entry::Plain),
            (
                "destination.prefix",
                "Prefix",
                "webhooks/",
                "Optional. End it with a slash for a folder: webhooks/ gives webhooks/2026-01-02/evt_….json.",
                Entry::Plain,
            ),
        ],
        AWS,
    ),
    (
        "rabbitmq",
        "RabbitMQ",
        &[
            (
                "destination.url",
                "Broker URL",
                "amqps://broker.example.com/vhost",
                "",
                Entry::Plain,
            ),
            (
                "destination.exchange",
                "Exchange",
                "",
                "A message that no queue takes counts as failed.",
                Entry::Plain,
            ),
            ("destination.username", "User name", "", "", Entry::Plain),
            ("destination.password", "Password", "", "", Entry::Secret),
            (
                "destination.routing_key",
                "Routing key",
                "The event's type",
                "Optional.",
                Entry::Plain,
            ),
        ],
        &[],
    ),
    (
        "nats",
        "NATS JetStream",
        &[
            (
                "destination.url",
                "Server URL",
                "tls://nats.example.com:4222",
                "",
                Entry::Plain,
            ),
            (
                "destination.subject",
                "Subject",
                "webhooks",
                "A stream must take it.",
                Entry::Plain,
            ),
            (
                "destination.username",
                "User name",
                "",
                "With a password. Or give a token, or credentials.",
                Entry::Plain,
            ),
            ("destination.password", "Password", "", "", Entry::Secret),
            ("destination.token", "Token", "", "", Entry::Secret),
            (
                "destination.credentials",
                "Credentials file",
                "-----BEGIN NATS USER JWT-----",
                "",
                Entry::SecretFile,
            ),
        ],
        &[],
    ),
];

fn parts_of(kind: &str) -> impl Iterator<Item = Part> {
    KINDS
        .into_iter()
        .filter(move |(name, ..)| *name == kind)
        .flat_map(|(_, _, own, shared)| own.iter().chain(shared).copied())
}

/// None for a URL. A secret that is left empty stays as it is.
pub fn destination_in(fields: &Fields, with_secrets: bool) -> Option<NewDestination> {
    let kind = fields.optional("destination.type")?;
    let parts = parts_of(&kind).filter(|(name, .., entry)| {
        fields.optional(name).is_some() && (with_secrets || *entry == Entry::Plain)
    });
    let mut typed = NewDestination::from_iter(
        parts.map(|(name, ..)| (name[PREFIX.len()..].into(), Some(fields.password(name)))),
    );
    typed.insert("type".into(), Some(kind.into()));
    Some(typed)
}

/// What is shown of one, for telling whether it has changed.
pub fn as_text<'a>(fields: impl Iterator<Item = (&'a String, &'a str)>) -> String {
    let typed = fields.filter(|(name, value)| *name != "external_id" && !value.is_empty());
    Vec::from_iter(typed.map(|(name, value)| format!("{name} {}", value.trim()))).join(", ")
}

/// `kind` is empty for a URL. An endpoint that exists keeps its kind.
pub fn kind_choice(offer: &DestinationOffer, kind: RwSignal<String>, is_new: bool) -> AnyView {
    if !is_new || offer.types.is_empty() {
        return view! { <input type="hidden" name="destination.type" value=kind.get_untracked() /> }.into_any();
    }
    let offered = KINDS
        .into_iter()
        .filter(|(name, ..)| offer.types.iter().any(|offered| offered == name))
        .map(|(name, title, ..)| (name, title));
    let control = Control::choice([("", "A URL")].into_iter().chain(offered));
    // It may have been chosen before hydration.
    Effect::new(move || {
        let select = document().get_element_by_id("field-destination.type");
        kind.set(
            select
                .and_then(|select| {
                    js_sys::Reflect::get(&select, &"value".into())
                        .ok()?
                        .as_string()
                })
                .unwrap_or_default(),
        );
    });
    view! {
        <div class="sm:w-64" on:change=move |event| kind.set(event_target_value(&event))>
            <Field name="destination.type" label="Send to" control value=kind />
        </div>
    }
    .into_any()
}

#[component]
pub fn DestinationFields(
    kind: String,
    stored: Option<ShownDestination>,
    takes_roles: bool,
) -> impl IntoView {
    let console = Console::get();
    let secret_hint = if stored.is_some() {
        "Empty keeps what is stored, unless the host, the user name or the key id changes."
    } else {
        "Stored encrypted, and never shown again."
    };
    let stored = stored.unwrap_or_default();
    let field = |(name, label, placeholder, hint, entry): Part| {
        let value = stored
            .get(&name[PREFIX.len()..])
            .cloned()
            .unwrap_or_default();
        let (control, hint, autocomplete) = match entry {
            Entry::Plain => (Control::Line("text"), hint, "off"),
            Entry::Secret => (Control::Line("password"), secret_hint, "new-password"),
            Entry::SecretFile => (Control::Lines(2), secret_hint, "off"),
        };
        view! { <Field name label control value placeholder hint autocomplete /> }
    };
    let is_offered = |(name, ..): &Part| {
        *name != "destination.role_arn" || takes_roles || stored.contains_key("role_arn")
    };
    let fields = parts_of(&kind).filter(is_offered).map(field).collect_view();

    let mut first = NewDestination::from_iter(
        stored
            .iter()
            .map(|(name, value)| (name.clone(), Some(value.as_str().into()))),
    );
    first.insert("type".into(), Some(kind.into()));
    let (typed, draft) = (
        RwSignal::new(first),
        RwSignal::new(DestinationDraft::default()),
    );
    Effect::new(move || {
        let asked = typed.get();
        let reading = calls::read_destination_draft(console.scope(), asked.clone());
        spawn_local(async move {
            if let (Ok(answer), true) = (reading.await, typed.try_get_untracked() == Some(asked)) {
                draft.set(answer);
            }
        });
    });
    let follow = move |event: web_sys::Event| {
        if let Some(now) = fields_of(&event)
            .and_then(|fields| destination_in(&fields, false))
            .filter(|now| *now != typed.get_untracked())
        {
            typed.set(now);
        }
    };
    let right = |(title, text): (String, String)| {
        view! {
            <div class="stack min-w-0 grow basis-80 gap-1">
                <p class="text-xs font-medium text-muted">{title}</p>
                <CodeBlock text what="rights" />
            </div>
        }
    };
    view! {
        <div class="grid gap-x-4 gap-y-2 sm:grid-cols-2" on:input=follow>
            {fields}
        </div>
        <section
            aria-label="The least rights that it needs"
            class="stack gap-2 rounded-control border p-3"
        >
            <p class="text-sm font-medium">"The least rights that it needs"</p>
            <div class="flex flex-wrap gap-3">
                {move || draft.get().rights.into_iter().map(right).collect_view()}
            </div>
        </section>
    }
}
