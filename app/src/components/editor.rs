//! A field for code, with line numbers and a fault beside its line.

use super::inputs::refusal_of;
use crate::{console::Tab, prelude::*};

#[derive(Debug, Clone, PartialEq)]
pub struct CodeFault {
    /// Counted from 1.
    pub line: Option<usize>,
    pub detail: String,
}

/// The `<textarea>` lies over an invisible copy of its text, which gives it its height, and wraps as it does. So
/// the copy's numbers and marks stay beside their lines.
#[component]
pub fn CodeField(
    name: &'static str,
    label: &'static str,
    text: RwSignal<String>,
    fault: Memo<Option<CodeFault>>,
    placeholder: &'static str,
    /// Shown beside the label.
    #[prop(optional)]
    children: Option<Children>,
) -> impl IntoView {
    let hydrated = Tab::get().hydrated;
    let area: NodeRef<leptos::html::Textarea> = NodeRef::new();
    Effect::new(move || {
        let text = text.read();
        // Setting what is there already would lose the caret and the browser's undo.
        if let Some(area) = area.get().filter(|area| area.value() != *text) {
            area.set_value(&text);
        }
    });

    // A refusal is about the text that was sent, so typing ends it.
    let refusal = refusal_of(name);
    let standing_refusal = RwSignal::new(None);
    Effect::new(move || standing_refusal.set(refusal.get()));
    Effect::watch(
        move || text.with(|_| ()),
        move |_, _, _| standing_refusal.set(None),
        false,
    );
    let complaint = Memo::new(move |_| {
        let found = fault.get().map(|CodeFault { line, detail }| match line {
            Some(line) => format!("Line {line}: {detail}"),
            None => detail,
        });
        standing_refusal.get().or(found)
    });

    let copy = move || {
        let (text, fault) = (text.read(), fault.read());
        let line = |(content, number): (&str, usize)| {
            let remark = fault.as_ref().filter(|fault| fault.line == Some(number));
            view! {
                <div class=if remark.is_some() { "line faulty" } else { "line" }>
                    <span class="invisible">{content.to_owned()}</span>
                    {remark
                        .map(|fault| view! { <span class="remark">{fault.detail.clone()}</span> })}
                </div>
            }
        };
        text.split('\n').zip(1..).map(line).collect_view()
    };
    let id = format!("field-{name}");
    let notes = format!("{id}-notes");
    view! {
        <div class="flex min-w-0 flex-col gap-1">
            <div class="cluster justify-between">
                <label for=id.clone() class="text-sm font-medium">
                    {label}
                </label>
                {children.map(|beside| beside())}
            </div>
            <div class="editor" dir="ltr">
                <div class="relative">
                    <div class="lines" aria-hidden="true">
                        {copy}
                    </div>
                    <textarea
                        id=id
                        name=name
                        node_ref=area
                        placeholder=placeholder
                        spellcheck="false"
                        autocapitalize="off"
                        disabled=move || !hydrated.get()
                        aria-describedby=notes.clone()
                        aria-invalid=move || complaint.read().is_some().then_some("true")
                        on:input=move |event| text.set(event_target_value(&event))
                    ></textarea>
                </div>
            </div>
            <p id=notes role="status" class="text-sm font-medium text-bad">
                {move || complaint.get()}
            </p>
        </div>
    }
}
