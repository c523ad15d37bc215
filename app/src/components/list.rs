use crate::console::Tab;
use std::hash::Hash;

use leptos_router::hooks::use_location;

use crate::{counter::Counter, prelude::*};

/// For each list around a component, how many dialogs are open inside that list.
#[derive(Clone, Default)]
pub(super) struct EnclosingLists(pub Vec<Counter>);

/// Views that follow their items by key, so that a changing list moves neither focus nor state between rows.
/// While a row has a dialog open, no row comes, goes or moves: that would close it. Nor does one while
/// the pointer is on its way to a row's button.
pub fn keyed<T, K>(
    items: impl Fn() -> Vec<T> + Send + Sync + 'static,
    key: fn(&T) -> K,
    view: impl Fn(Memo<T>) -> AnyView + Clone + Send + 'static,
) -> AnyView
where
    T: Clone + PartialEq + Send + Sync + 'static,
    K: Eq + Hash + Send + Sync + 'static,
{
    let items = Memo::new(move |_| items());
    let open_dialogs = Counter::default();
    let is_aiming = Tab::get().is_aiming;
    let rows = Memo::new(move |last: Option<&Vec<T>>| {
        let is_frozen =
            open_dialogs.any() || is_aiming.get() && last.is_some_and(|rows| !rows.is_empty());
        last.filter(|_| is_frozen)
            .cloned()
            .unwrap_or_else(|| items.get())
    });
    let mut lists: EnclosingLists = use_context().unwrap_or_default();
    lists.0.push(open_dialogs);
    let row = move |first: T| {
        provide_context(lists.clone());
        let own = key(&first);
        // A row that has left the list keeps its last value until it is removed.
        view(Memo::new(move |last| {
            items
                .read()
                .iter()
                .find(|item| key(item) == own)
                .or(last)
                .unwrap_or(&first)
                .clone()
        }))
    };
    view! { <For each=move || rows.get() key children=row /> }.into_any()
}

/// An empty heading is for a column of buttons.
#[component]
pub fn Table(headings: &'static [&'static str], children: Children) -> impl IntoView {
    let heading = |text: &&'static str| match *text {
        "" => view! {
            <th class="relative">
                <span class="sr-only">"Actions"</span>
            </th>
        }
        .into_any(),
        text => view! { <th>{text}</th> }.into_any(),
    };
    view! {
        <table class="rows">
            <thead>
                <tr>{headings.iter().map(heading).collect_view()}</tr>
            </thead>
            <tbody>{children()}</tbody>
        </table>
    }
}

/// Pages through a list by the `cursor` in the URL.
#[component]
pub fn Pager(
    #[prop(into)] next: Signal<Option<String>>,
    #[prop(default = "Newest")] first_label: &'static str,
    #[prop(default = "Older")] next_label: &'static str,
) -> impl IntoView {
    let path = use_location().pathname.get_untracked();
    let query = Query::of_screen();
    let link = move |label: &'static str, cursor: Option<String>| {
        view! {
            <a
                class="button small"
                data-noscroll
                href=query.get().with("cursor", cursor).after(&path)
            >
                {label}
            </a>
        }
    };
    move || {
        let newest = query.read().get("cursor").map(|_| link(first_label, None));
        let older = next.get().map(|cursor| link(next_label, Some(cursor)));
        (newest.is_some() || older.is_some()).then(
            || view! { <div class="cluster justify-end border-t px-4 py-2">{newest}{older}</div> },
        )
    }
}
