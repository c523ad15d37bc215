//! Form fields: a label, a control, a hint, and the refusal that concerns it.

use super::{dialog::OpenDialog, form::Refused};
use crate::{console::Tab, prelude::*};

pub enum Control {
    /// An `<input>` of this type.
    Line(&'static str),
    Lines(u8),
    /// Values and their labels.
    Choice(Vec<(String, String)>),
    /// In the reader's time zone. Its value is RFC 3339.
    Time,
}

impl Control {
    pub fn choice<'a>(options: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        Self::Choice(
            options
                .into_iter()
                .map(|(value, label)| (value.into(), label.into()))
                .collect(),
        )
    }
}

/// Why the enclosing form was refused, if it was for this field.
pub(super) fn refusal_of(name: &'static str) -> Memo<Option<String>> {
    let refused = use_context::<Refused>();
    Memo::new(move |_| {
        let problem = refused?.0.get()?;
        (problem.field.as_deref() == Some(name)).then_some(problem.detail)
    })
}

#[component]
pub fn Field(
    name: &'static str,
    label: &'static str,
    #[prop(default = Control::Line("text"))] control: Control,
    #[prop(optional, into)] value: Signal<String>,
    #[prop(optional, into)] placeholder: String,
    #[prop(optional, into)] hint: String,
    #[prop(default = "off")] autocomplete: &'static str,
    /// Shown beside the label.
    #[prop(optional)]
    children: Option<Children>,
) -> impl IntoView {
    let hydrated = Tab::get().hydrated;
    let refusal = refusal_of(name);
    // One screen may have the same name in a dialog and behind it.
    let id = format!(
        "{}-{name}",
        if use_context::<OpenDialog>().is_some() {
            "dialog"
        } else {
            "field"
        }
    );
    let id_again = id.clone();
    let notes = format!("{id}-notes");
    let described_by = notes.clone();
    let invalid = move || refusal.read().is_some().then_some("true");
    // Setting the value while hydrating would wipe what was typed before that.
    let line: NodeRef<leptos::html::Input> = NodeRef::new();
    Effect::watch(
        move || value.get(),
        move |value, _, _| {
            line.get_untracked()
                .filter(|line| line.value() != *value)
                .map(|line| line.set_value(value))
        },
        false,
    );

    let lines: NodeRef<leptos::html::Textarea> = NodeRef::new();
    Effect::new(move || {
        lines
            .get()
            .into_iter()
            .for_each(|lines| lines.set_value(&value.get()))
    });

    let control = match control {
        Control::Line(kind) => view! {
            <input
                class="input"
                id=id
                name=name
                type=kind
                value=value.get_untracked()
                node_ref=line
                placeholder=placeholder
                autocomplete=autocomplete
                spellcheck="false"
                aria-describedby=described_by
                aria-invalid=invalid
            />
        }
        .into_any(),
        // The server does not escape the text inside a <textarea>, so only the browser fills it.
        Control::Lines(rows) => view! {
            <textarea
                class="input"
                id=id
                name=name
                rows=rows
                node_ref=lines
                placeholder=placeholder
                spellcheck="false"
                disabled=move || !hydrated.get()
                aria-describedby=described_by
                aria-invalid=invalid
            ></textarea>
        }
        .into_any(),
        Control::Choice(options) => {
            let option = |(own, label): (String, String)| {
                view! {
                    <option value=own.clone() selected=own == value.get_untracked()>
                        {label}
                    </option>
                }
            };
            let options = options.into_iter().map(option).collect_view();
            view! {
                <select
                    class="input"
                    id=id
                    name=name
                    prop:value=value
                    aria-describedby=described_by
                    aria-invalid=invalid
                >
                    {options}
                </select>
            }
            .into_any()
        }
        Control::Time => {
            let local = move || {
                value
                    .get()
                    .parse()
                    .ok()
                    .filter(|_| hydrated.get())
                    .map(browser::to_time_input)
                    .unwrap_or_default()
            };
            view! {
                <input
                    class="input"
                    id=id
                    name=name
                    type="datetime-local"
                    prop:value=local
                    disabled=move || !hydrated.get()
                    aria-describedby=described_by
                    aria-invalid=invalid
                />
            }
            .into_any()
        }
    };
    view! {
        <div class="flex min-w-0 flex-col gap-1">
            <div class="cluster">
                <label for=id_again class="text-sm font-medium">
                    {label}
                </label>
                {children.map(|beside| beside())}
            </div>
            {control}
            <div id=notes class="hint">
                {move || {
                    refusal
                        .get()
                        .map(|detail| {
                            view! {
                                <p role="alert" class="font-medium text-bad">
                                    {detail}
                                </p>
                            }
                        })
                }}
                {(!hint.is_empty()).then_some(hint)}
            </div>
        </div>
    }
}

#[component]
pub fn Checkbox(
    name: &'static str,
    #[prop(into)] label: String,
    #[prop(optional, into)] hint: String,
    #[prop(optional)] value: Option<String>,
    #[prop(optional, into)] checked: Signal<bool>,
) -> impl IntoView {
    // Setting it while hydrating would undo a click made before that.
    let input: NodeRef<leptos::html::Input> = NodeRef::new();
    Effect::watch(
        move || checked.get(),
        move |checked, _, _| {
            input
                .get_untracked()
                .map(|input| input.set_checked(*checked))
        },
        false,
    );
    view! {
        <label class="flex min-w-0 cursor-pointer items-start gap-2">
            <input
                type="checkbox"
                name=name
                value=value
                checked=checked.get_untracked()
                node_ref=input
            />
            <span class="min-w-0 text-sm">
                <span class="font-medium">{label}</span>
                {(!hint.is_empty())
                    .then(|| {
                        view! {
                            <span class="block text-muted" dir="auto">
                                {hint}
                            </span>
                        }
                    })}
            </span>
        </label>
    }
}
