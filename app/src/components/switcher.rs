use hookpost_model::{Application, Page};
use leptos::{ev::KeyboardEvent, task::spawn_local};

use crate::prelude::*;

/// Finds an application among any number, and opens it.
#[component]
pub fn Switcher(current: Signal<String>) -> impl IntoView {
    let open = RwSignal::new(false);
    view! {
        <Toggle flag=open class="relative min-w-0 justify-between">
            <span class="truncate">
                <span class="sr-only">"Application: "</span>
                <bdi>{current}</bdi>
            </span>
            <Icon icon=icons::LuChevronsUpDown />
        </Toggle>
        <Dialog open title="Switch application">
            <Matches />
            <div class="cluster">
                <a class="button" href="/applications" rel="external">
                    "All applications"
                </a>
                <Toggle flag=open>"Close"</Toggle>
            </div>
        </Dialog>
    }
}

#[component]
fn Matches() -> impl IntoView {
    let console = Console::get();
    let search = RwSignal::new(String::new());
    let found = Remote::new(Refresh::AfterChanges, move |_| {
        calls::read_applications(console.scope(), Some(search.get()))
    });
    // It asks anew, since the list may not have caught up with the typing.
    let open_single_match = move |event: KeyboardEvent| {
        if event.key() != "Enter" {
            return;
        }
        let reading = calls::read_applications(console.scope(), Some(search.get_untracked()));
        spawn_local(async move {
            if let Ok(Page { data, .. }) = reading.await
                && let [only] = &data[..]
            {
                browser::load(&Scope::App(only.id.to_string()).href("endpoints"));
            }
        });
    };
    let link = |app: Application| {
        view! {
            <a rel="external" href=Scope::App(app.id.to_string()).href("endpoints")>
                <bdi class="truncate text-ink">{app.name}</bdi>
                <code class="ml-auto max-w-1/2 truncate">{app.client_id}</code>
            </a>
        }
    };
    let list = move |found: Memo<Page<Application>>| {
        let note = move || match &*found.read() {
            Page { data, .. } if data.is_empty() => {
                Some("No application has this in its name or client id.")
            }
            Page { next_cursor, .. } => next_cursor
                .as_ref()
                .map(|_| "There are more. Type to narrow the list."),
        };
        view! {
            <div class="navigation flex max-h-80 flex-col overflow-y-auto">
                {move || found.get().data.into_iter().map(link).collect_view()}
            </div>
            <p class="hint">{note}</p>
        }
        .into_any()
    };
    view! {
        <input
            type="search"
            class="input"
            aria-label="Search applications"
            placeholder="Name, client id or id"
            on:input=move |event| search.set(event_target_value(&event))
            on:keydown=open_single_match
        />
        {found.view(list)}
    }
}
