use leptos::{ev::KeyboardEvent, html::Details};

use crate::prelude::*;

/// A filter that takes little room until it is used. It opens to its fields, which belong to the form around it.
#[component]
pub fn FilterChip(
    label: &'static str,
    /// What it is set to, in words.
    #[prop(into)]
    set_to: Signal<Option<String>>,
    /// The screen without it.
    #[prop(into)]
    without: Signal<String>,
    children: Children,
) -> impl IntoView {
    let console = Console::get();
    let details = NodeRef::<Details>::new();
    let focus = move |selector| {
        if let Some(Ok(Some(found))) = details
            .get_untracked()
            .map(|details| details.query_selector(selector))
        {
            browser::focus(&found);
        }
    };
    let close_on_escape = move |event: KeyboardEvent| {
        if event.key() == "Escape" {
            event.stop_propagation();
            close_chips();
        }
    };
    let remove = move || {
        set_to.read().is_some().then(|| {
            view! {
                <a
                    href=move || console.href(without.get())
                    aria-label=format!("Remove the filter {label}")
                >
                    <Icon icon=icons::LuX />
                </a>
            }
        })
    };
    view! {
        <div class="filter-chip" class=("set", move || set_to.read().is_some())>
            <details
                name="filter"
                node_ref=details
                on:toggle=move |_| focus("[open] :is(input, select)")
                on:keydown=close_on_escape
            >
                <summary>
                    <Icon icon=icons::LuCirclePlus />
                    {label}
                    <bdi class="truncate text-accent empty:hidden">{move || set_to.get()}</bdi>
                </summary>
                <div class="stack gap-2">
                    {children()}<button class="button primary">"Apply"</button>
                </div>
            </details>
            {remove}
        </div>
    }
}

/// The focus goes back to the one that was open.
pub fn close_chips() {
    if let Ok(Some(summary)) = document().query_selector(".filter-chip [open] > summary") {
        summary
            .parent_element()
            .map(|details| details.remove_attribute("open"));
        browser::focus(&summary);
    }
}

/// A range of time as a chip says it.
pub fn range_in_words(since: Option<String>, until: Option<String>) -> Option<String> {
    let tab = crate::console::Tab::get();
    let in_words = |text: String| {
        text.parse()
            .map_or(text, |time| words::day_and_time(&tab.wall_time(time)))
    };
    match (since.map(in_words), until.map(in_words)) {
        (None, None) => None,
        (Some(since), None) => Some(format!("from {since}")),
        (None, Some(until)) => Some(format!("until {until}")),
        (Some(since), Some(until)) => Some(format!("{since} to {until}")),
    }
}
