use crate::drafts::may_discard;
use leptos::context::Provider;

use super::list::EnclosingLists;
use crate::prelude::*;

/// What a form shares with the dialog that it is in.
#[derive(Clone, Copy)]
pub(super) struct OpenDialog {
    pub open: RwSignal<bool>,
    pub is_unsaved: RwSignal<bool>,
}

/// Its content exists only while it is open.
#[component]
pub fn Dialog(
    open: RwSignal<bool>,
    #[prop(into)] title: Signal<String>,
    #[prop(optional)] wide: bool,
    /// Neither Escape nor a click outside closes it.
    #[prop(optional)]
    insists: bool,
    children: ChildrenFn,
) -> impl IntoView {
    let EnclosingLists(lists) = use_context().unwrap_or_default();
    for open_dialogs in lists {
        open_dialogs.count_while(move || open.get());
    }
    let element: NodeRef<leptos::html::Dialog> = NodeRef::new();
    let show = move || element.get_untracked().map(|dialog| dialog.show_modal());
    // Opened a moment later, when its content is there to take the focus. Closing hands the focus back.
    let sync = move |is_open: &bool| match is_open {
        true => request_animation_frame(move || {
            if open.try_get_untracked() == Some(true) {
                show();
            }
        }),
        false => element
            .get_untracked()
            .into_iter()
            .for_each(|dialog| dialog.close()),
    };
    Effect::watch(
        move || open.get(),
        move |is_open, _, _| sync(is_open),
        false,
    );
    let is_unsaved = RwSignal::new(false);
    let closed = move |_| match open.try_get_untracked() {
        Some(true) if insists || is_unsaved.get_untracked() && !may_discard() => {
            show();
        }
        Some(true) => open.set(false),
        _ => {}
    };
    let content = move || {
        let children = children.clone();
        open.get().then(|| {
            is_unsaved.set(false);
            view! {
                <Provider value=OpenDialog { open, is_unsaved }>
                    <div class="stack">
                        <h2>{title}</h2>
                        {children()}
                    </div>
                </Provider>
            }
        })
    };
    view! {
        <dialog
            node_ref=element
            class=if wide { "dialog wide" } else { "dialog" }
            aria-label=title
            on:close=closed
            on:cancel=move |event: leptos::ev::Event| {
                if insists {
                    event.prevent_default()
                }
            }
        >
            {content}
        </dialog>
    }
}

/// A button that asks first. The children say what will happen.
#[component]
pub fn Confirm(
    label: &'static str,
    #[prop(into)] title: String,
    #[prop(into)] run: Task,
    #[prop(default = "danger")] class: &'static str,
    children: ChildrenFn,
) -> impl IntoView {
    let open = RwSignal::new(false);
    let run = StoredValue::new(run);
    let children = StoredValue::new(children);
    view! {
        <Toggle flag=open class>
            {label}
        </Toggle>
        <Dialog open title>
            <Form
                action=label
                class="danger"
                run=async move |_: Fields| run.get_value().start().await
            >
                <p>{children.get_value()()}</p>
            </Form>
        </Dialog>
    }
}
