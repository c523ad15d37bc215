//! The policy of the instance, or one application's overrides of it. An empty field inherits.

use serde_json::{Value, json};

use super::schedule::Timeline;
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Text,
    Number,
    Seconds,
    Waits,
    Flag,
    Signature,
}

#[derive(Clone, Copy)]
struct Setting {
    name: &'static str,
    label: &'static str,
    kind: Kind,
    hint: &'static str,
}

const fn setting(
    name: &'static str,
    label: &'static str,
    kind: Kind,
    hint: &'static str,
) -> Setting {
    Setting {
        name,
        label,
        kind,
        hint,
    }
}

static SETTINGS: [Setting; 12] = [
    setting(
        "retry_waits",
        "Waits between attempts",
        Kind::Waits,
        "Such as 30s, 2m, 1h. For a single attempt: none.",
    ),
    setting(
        "jitter",
        "Jitter",
        Kind::Number,
        "From 0 to 1. Each wait grows by a random share of up to this.",
    ),
    setting(
        "timeout_seconds",
        "Timeout",
        Kind::Seconds,
        "For the whole exchange, up to 60s.",
    ),
    setting(
        "retry_client_errors",
        "Retry after a 4xx",
        Kind::Flag,
        "If not, any 4xx but 429 abandons a delivery at once.",
    ),
    setting(
        "deactivate_after",
        "Switch off after",
        Kind::Number,
        "Failures in a row. 0: never.",
    ),
    setting(
        "deactivate_on_gone",
        "Switch off at a 410",
        Kind::Flag,
        "A receiver's way of saying that it is gone for good.",
    ),
    setting(
        "auto_recover_seconds",
        "Healing",
        Kind::Seconds,
        "How soon a switched-off endpoint is probed. 0: never.",
    ),
    setting(
        "alert_link",
        "Link in alert mails",
        Kind::Text,
        "Your own page about webhooks. Otherwise, this console.",
    ),
    setting(
        "header_prefix",
        "Header prefix",
        Kind::Text,
        "As in Hookpost-Signature. Receivers read these names.",
    ),
    setting(
        "signature",
        "Signature",
        Kind::Signature,
        "Body only is for receivers that were built that way.",
    ),
    setting(
        "envelope",
        "Envelope",
        Kind::Flag,
        "If not, the body is the data alone, with no id or type.",
    ),
    setting(
        "rotation_overlap_seconds",
        "Rotation overlap",
        Kind::Seconds,
        "How long an old secret still signs, up to 7d.",
    ),
];

impl Setting {
    fn show(&self, value: &Value) -> String {
        let seconds = |value: &Value| words::seconds(Number(value.as_f64().unwrap_or_default()));
        match (self.kind, value) {
            (Kind::Seconds, _) => seconds(value),
            (_, Value::Array(waits)) if waits.is_empty() => "none".into(),
            (_, Value::Array(waits)) => waits.iter().map(seconds).collect::<Vec<_>>().join(", "),
            (_, Value::Bool(flag)) => if *flag { "yes" } else { "no" }.into(),
            (_, Value::String(text)) => text.clone(),
            _ => value.to_string(),
        }
    }

    fn read(&self, fields: &Fields) -> Result<Value> {
        let waits = |text: &str| match text.eq_ignore_ascii_case("none") {
            true => Some(Vec::new()),
            false => text
                .split(',')
                .filter(|wait| !wait.trim().is_empty())
                .map(words::read_seconds)
                .collect(),
        };
        Ok(match self.kind {
            Kind::Text | Kind::Signature => json!(fields.optional(self.name)),
            Kind::Number => json!(fields.fraction(self.name)?),
            Kind::Seconds => json!(fields.seconds(self.name)?),
            Kind::Waits => {
                json!(fields.read(
                    self.name,
                    "Type lengths of time with commas between: 30s, 2m, 1h.",
                    waits
                )?)
            }
            Kind::Flag => json!(fields.optional(self.name).map(|answer| answer == "yes")),
        })
    }
}

#[component]
pub fn PolicyPage(of_instance: bool) -> impl IntoView {
    let console = Console::get();
    Remote::new(Refresh::AfterChanges, move |_| calls::read_instance_policy(console.scope())).view(move |instance| {
        let own = Memo::new(move |_| match of_instance {
            true => instance.get(),
            false => console.visit.with(|visit| visit.application.policy.clone()).unwrap_or_default(),
        });
        let above = if of_instance { Overrides::default() } else { instance.get() };
        view! { <Editor of_instance own inherited=Policy::default().with(&above).unwrap_or_default() /> }.into_any()
    })
}

#[component]
fn Editor(of_instance: bool, own: Memo<Overrides>, inherited: Policy) -> impl IntoView {
    let (console, inherited_fields) = (Console::get(), inherited.fields());
    let in_effect = Memo::new(move |_| inherited.clone().with(&own.read()).unwrap_or_default());
    let shown = move |setting: &Setting| {
        own.read()
            .0
            .get(setting.name)
            .map(|value| setting.show(value))
            .unwrap_or_default()
    };
    let save = async move |fields: Fields| {
        let mut change = Overrides::default();
        for setting in SETTINGS
            .iter()
            .filter(|setting| fields.text(setting.name) != untrack(|| shown(setting)))
        {
            change.0.insert(setting.name.into(), setting.read(&fields)?);
        }
        if of_instance {
            calls::change_instance_policy(console.scope(), change).await?;
        } else {
            let change = ApplicationChange {
                policy: Some(Some(change)),
                ..Default::default()
            };
            calls::change_application(console.scope(), console.application_id(), change).await?;
        }
        console.done("The policy is saved. It applies from the next attempt.");
        Ok(())
    };
    let (title, lead, as_is, set) = match of_instance {
        true => (
            "Instance policy",
            "What every application inherits. An empty field keeps its default.",
            "Default",
            "Changed",
        ),
        false => (
            "This application's policy",
            "An empty field inherits from the instance.",
            "Inherited",
            "Overridden",
        ),
    };
    let field = move |setting: &'static Setting| {
        let placeholder = setting.show(&inherited_fields[setting.name]);
        let unset = format!("{as_is}: {placeholder}");
        let control = match setting.kind {
            Kind::Flag => Control::choice([("", &*unset), ("yes", "Yes"), ("no", "No")]),
            Kind::Signature => Control::choice([
                ("", &*unset),
                ("timestamped", "Timestamped"),
                ("body", "Body only"),
            ]),
            _ => Control::Line("text"),
        };
        let origin = move || match own.read().0.contains_key(setting.name) {
            true => view! { <span class="badge info">{set}</span> },
            false => view! { <span class="badge">{as_is}</span> },
        };
        let (
            Setting {
                name, label, hint, ..
            },
            value,
        ) = (*setting, Signal::derive(move || shown(setting)));
        view! {
            <Field name label hint control placeholder value>
                {origin}
            </Field>
        }
    };
    let group = move |(legend, settings): (&'static str, &'static [Setting])| {
        view! {
            <div class="border-t pt-4">
                <h3 class="mb-3 font-semibold">{legend}</h3>
                <div class="grid gap-x-6 gap-y-4 md:grid-cols-2">
                    {settings.iter().map(&field).collect_view()}
                </div>
            </div>
        }
    };
    let replay_warning = move || {
        (in_effect.read().signature == SignatureScheme::Body).then(|| {
            view! {
                <Callout tone=Tone::Warn>
                    <b>"A signature of the body alone does not stop replays."</b>
                    " Whoever captures one request can send it again at any time."
                </Callout>
            }
        })
    };
    view! {
        <Section title lead>
            {move || view! { <Timeline waits=in_effect.get().retry_waits /> }}
            <Form action="Save policy" run=save read_only=!console.may(Permission::Administer)>
                {["Retries", "Outages", "Requests"]
                    .into_iter()
                    .zip(SETTINGS.chunks(4))
                    .map(group)
                    .collect_view()}
                {replay_warning}
            </Form>
        </Section>
    }
}
