use std::sync::Arc;

use hookpost_model::Problem;
use leptos::ev::SubmitEvent;
use wasm_bindgen::JsCast;
use web_sys::{FormData, HtmlElement, HtmlFormElement};

use super::{
    banner::sign_in_link,
    button::{Work, run_once},
    dialog::OpenDialog,
};
use crate::{console::Tab, prelude::*};

/// What a form does with its fields.
#[derive(Clone)]
pub struct Submit(Arc<dyn Fn(Fields) -> Work + Send + Sync>);

impl<F: AsyncFn(Fields) -> Outcome + Send + Sync + 'static> From<F> for Submit {
    fn from(submit: F) -> Self {
        let submit = Arc::new(submit);
        Self(Arc::new(move |fields| {
            let submit = submit.clone();
            Box::pin(async move { submit(fields).await })
        }))
    }
}

/// Why the enclosing form was refused. Its `field` is set only if the form has such a field.
#[derive(Clone, Copy)]
pub(super) struct Refused(pub RwSignal<Option<Problem>>);

/// The browser holds what is typed, so a refusal keeps it. In a dialog, success closes that.
#[component]
pub fn Form(
    #[prop(into)] run: Submit,
    #[prop(into)] action: Signal<String>,
    #[prop(default = "primary")] class: &'static str,
    /// Empties the fields after a success.
    #[prop(optional)]
    resets: bool,
    /// Shows the fields, and offers no change.
    #[prop(optional)]
    read_only: bool,
    /// For a form of several steps: whether this submission is the last.
    #[prop(into, default = true.into())]
    is_last_step: Signal<bool>,
    #[prop(optional)] cancel_href: Option<String>,
    children: Children,
) -> impl IntoView {
    let tab = Tab::get();
    let busy = RwSignal::new(false);
    let refused = RwSignal::new(None);
    let dialog = use_context::<OpenDialog>();
    provide_context(Refused(refused));
    // What fits on one line is quickly typed again.
    let is_unsaved = dialog.map_or_else(|| RwSignal::new(false), |dialog| dialog.is_unsaved);
    let note_typing = move |event: web_sys::Event| {
        if browser::around_target(&event, "textarea").is_some() && !is_unsaved.get_untracked() {
            is_unsaved.set(true);
        }
    };
    tab.drafts.keep(is_unsaved);
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let (form, Some(fields)) = (event_target::<HtmlFormElement>(&event), fields_of(&event))
        else {
            return;
        };
        let is_last_step = is_last_step.get_untracked();
        // Saving may go on to another screen, which must ask nothing.
        let was_unsaved = is_unsaved.get_untracked();
        is_unsaved.set(false);
        run_once(tab, busy, run.0(fields), move |outcome| {
            if outcome.is_err() && was_unsaved {
                is_unsaved.try_set(true);
            }
            if outcome.is_ok() && is_last_step {
                resets.then(|| form.reset());
                dialog.map(|dialog| dialog.open.try_set(false));
            }
            refused.try_set(
                outcome
                    .err()
                    .map(|Failure(problem)| point_at_field(&form, problem)),
            );
        });
    };
    let general = move || {
        let problem: Problem = refused.get()?;
        if problem.field.is_some() {
            return None;
        }
        let link = sign_in_link(&problem);
        Some(view! {
            <div role="alert">
                <Callout tone=Tone::Bad>
                    <p>{problem.detail}{link}</p>
                </Callout>
            </div>
        })
    };
    let buttons = (!read_only).then(|| {
        view! {
            <div class="cluster">
                <button
                    class=format!("button {class}")
                    disabled=move || !tab.hydrated.get()
                    aria-busy=move || busy.get().then_some("true")
                    on:click=|click| {
                        if browser::is_repeated(&click) {
                            click.prevent_default();
                        }
                    }
                >
                    {action}
                </button>
                {dialog.map(|dialog| view! { <Toggle flag=dialog.open>"Cancel"</Toggle> })}
                {cancel_href
                    .map(|href| {
                        view! {
                            <a class="button" href=href data-discards>
                                "Cancel"
                            </a>
                        }
                    })}
            </div>
        }
    });
    view! {
        <form method="post" novalidate class="stack" on:submit=submit on:input=note_typing>
            <fieldset class="stack" disabled=read_only>
                {children()}
            </fieldset>
            {general}
            {buttons}
        </form>
    }
}

/// The fields of the form in which something happened.
pub fn fields_of(event: &web_sys::Event) -> Option<Fields> {
    let form = event_target::<web_sys::Element>(event)
        .closest("form")
        .ok()??
        .unchecked_into();
    Some(Fields(FormData::new_with_form(&form).ok()?, form))
}

fn point_at_field(form: &HtmlFormElement, problem: Problem) -> Problem {
    let name = problem
        .field
        .as_deref()
        .map(|field| field.trim_start_matches("policy.").to_owned());
    let input = name.as_ref().and_then(|name| {
        // A refusal of a whole, such as `template`, stands at its first part.
        let selector =
            format!(":is([name='{name}'], [name^='{name}.']):not([type=checkbox], [type=hidden])");
        form.query_selector(&selector).ok()?
    });
    if let Some(input) = &input {
        if let Ok(Some(folded)) = input.closest("details") {
            _ = folded.set_attribute("open", "");
        }
        _ = input.unchecked_ref::<HtmlElement>().focus();
    }
    Problem {
        field: input.and_then(|input| input.get_attribute("name")),
        ..problem
    }
}
