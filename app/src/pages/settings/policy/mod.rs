//! The policy of the instance, or one application's overrides of it. An empty field inherits.

mod setting;

use hookpost_model::{ApplicationChange, Overrides, Permission, Policy, SignatureScheme};
use serde::{Deserialize, Serialize};
use setting::{GROUPS, Kind, Setting, settings};

use super::schedule::Timeline;
use crate::prelude::*;

/// The overrides that are being edited, and those that they stand on.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Layers {
    own: Overrides,
    inherited: Overrides,
    /// The fields that the policy file sets.
    locked: Vec<String>,
}

impl Layers {
    async fn read(scope: Scope, of_instance: bool) -> Outcome<Self> {
        let (instance, locked) = calls::read_instance_policy(scope.clone()).await?;
        if of_instance {
            return Ok(Self {
                own: instance,
                inherited: Overrides::default(),
                locked,
            });
        }
        let own = calls::read_visit(scope).await?.application.policy;
        Ok(Self {
            own,
            inherited: instance,
            locked: Vec::new(),
        })
    }

    fn is_locked(&self, name: &str) -> bool {
        self.locked.iter().any(|locked| locked == name)
    }

    fn texts(&self) -> FieldTexts {
        let text = |setting: &Setting| {
            self.own
                .0
                .get(setting.name)
                .map(|value| setting.show(value))
        };
        settings()
            .map(|setting| (setting.name, text(setting).unwrap_or_default()))
            .collect()
    }
}

#[component]
pub fn PolicyPage(of_instance: bool) -> impl IntoView {
    let console = Console::get();
    let layers = Remote::new(Refresh::AfterChanges, move |_| {
        Layers::read(console.scope(), of_instance)
    });
    layers.view(move |layers| view! { <Editor of_instance layers /> }.into_any())
}

async fn save(console: Console, of_instance: bool, editing: &Editing, fields: &Fields) -> Outcome {
    let stored = Layers::read(console.scope(), of_instance).await?;
    let texts = stored.texts();
    // A locked field is disabled, and so is not among those of the form.
    let typed = |name: &str| match fields.0.has(name) {
        true => fields.text(name),
        false => texts[name].clone(),
    };
    let edits = editing.edits(typed, &texts)?;
    let mut change = Overrides::default();
    for setting in
        settings().filter(|setting| edits.has(setting.name) && fields.0.has(setting.name))
    {
        change.0.insert(setting.name.into(), setting.read(fields)?);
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
    editing.start_over(Layers::read(console.scope(), of_instance).await?.texts());
    console.done("The policy is saved. It applies from the next attempt.");
    Ok(())
}

#[component]
fn Editor(of_instance: bool, layers: Memo<Layers>) -> impl IntoView {
    let console = Console::get();
    let inherited = Policy::default()
        .with(&layers.read_untracked().inherited)
        .unwrap_or_default();
    let inherited_fields = inherited.fields();
    let in_effect = Memo::new(move |_| {
        inherited
            .clone()
            .with(&layers.read().own)
            .unwrap_or_default()
    });
    let editing = Editing::of(layers.read_untracked().texts());
    let run = {
        let editing = editing.clone();
        async move |fields: Fields| save(console, of_instance, &editing, &fields).await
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
        let is_locked = move || layers.read().is_locked(setting.name);
        let origin = move || match layers.read().own.0.contains_key(setting.name) {
            _ if is_locked() => {
                view! { <span class="badge">{"Locked: set by the policy file"}</span> }
            }
            true => view! { <span class="badge info">{set}</span> },
            false => view! { <span class="badge">{as_is}</span> },
        };
        let Setting {
            name, label, hint, ..
        } = *setting;
        let value = editing.value(name);
        view! {
            <fieldset class="min-w-0" disabled=is_locked>
                <Field name label hint control placeholder value>
                    {origin}
                </Field>
            </fieldset>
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
            <Form action="Save policy" run read_only=!console.may(Permission::Administer)>
                {GROUPS.map(group).collect_view()}
                {replay_warning}
            </Form>
        </Section>
    }
}
