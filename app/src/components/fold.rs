use leptos::html::Details;

use crate::prelude::*;

/// The `node_ref` and the `on:toggle` by which `open` follows a `<details>`.
pub fn follow_details(open: RwSignal<bool>) -> (NodeRef<Details>, impl Fn() + Copy) {
    let details = NodeRef::<Details>::new();
    let follow = move || {
        if let Some(details) = details.get_untracked() {
            open.set(details.has_attribute("open"));
        }
    };
    // It may have been opened before hydration.
    Effect::new(follow);
    (details, follow)
}

/// A part of a form that most people leave closed. Its fields are sent either way.
#[component]
pub fn Fold(
    title: &'static str,
    lead: &'static str,
    /// Says so beside the title, so that nobody has to open it to find out.
    #[prop(optional, into)]
    is_set: Signal<bool>,
    /// Whether it starts open. From then on it follows the reader.
    #[prop(optional)]
    open: RwSignal<bool>,
    children: Children,
) -> impl IntoView {
    let (details, follow) = follow_details(open);
    let badge = move || {
        is_set
            .get()
            .then(|| view! { <Badge tone=Tone::Info text="Set" icon=Some(icons::LuCheck) /> })
    };
    view! {
        <details
            class="fold"
            open=open.get_untracked()
            node_ref=details
            on:toggle=move |_| follow()
        >
            <summary>
                <Icon icon=icons::LuChevronRight />
                <span class="shrink-0 font-medium sm:w-24">{title}</span>
                <span class="hint min-w-0 grow max-sm:order-last max-sm:w-full max-sm:pl-6">
                    {lead}
                </span>
                {badge}
            </summary>
            <div class="stack pt-1 pb-4 sm:pl-6">{children()}</div>
        </details>
    }
}
