use hookpost_model::{
    AppId, DeliveryId, EndpointId, EventId, KeyId, Permission, UserId, views::Hit,
};
use leptos::{
    ev::{self, KeyboardEvent, SubmitEvent},
    task::spawn_local,
};
use wasm_bindgen::JsCast;

use super::hit;
use crate::prelude::*;

/// The field that stands beside every screen.
#[component]
pub fn FindBox() -> impl IntoView {
    let console = Console::get();
    let input: NodeRef<leptos::html::Input> = NodeRef::new();
    Effect::new(move || {
        let listener = window_event_listener(ev::keydown, move |event| {
            if let Some(input) = input.get_untracked().filter(|_| is_shortcut(&event)) {
                event.prevent_default();
                _ = input.focus();
                input.select();
            }
        });
        on_cleanup(move || listener.remove());
    });
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let text = fields_of(&event).map(|fields| fields.text("q"));
        console.searches.update(|count| *count += 1);
        console.tab.changed.notify();
        spawn_local(open(console, text.unwrap_or_default()));
    };
    view! {
        <form role="search" class="relative" action=console.href("find") on:submit=submit>
            <input
                type="search"
                name="q"
                class="input peer"
                node_ref=input
                aria-label="Find an event, an endpoint or anything else"
                aria-keyshortcuts="/ Control+K Meta+K"
                placeholder="Find anything"
                autocomplete="off"
            />
            <kbd
                aria-hidden="true"
                class="chip pointer-events-none absolute top-1.5 right-1.5 hidden text-muted lg:peer-placeholder-shown:block"
            >
                "/"
            </kbd>
        </form>
    }
}

fn is_shortcut(event: &KeyboardEvent) -> bool {
    if event.ctrl_key() || event.meta_key() {
        return event.key() == "k";
    }
    event.key() == "/" && !is_typing(event)
}

fn is_typing(event: &KeyboardEvent) -> bool {
    let target = event
        .target()
        .and_then(|target| target.dyn_into::<web_sys::Element>().ok());
    target.is_some_and(|target| {
        target.matches("input:not([type=checkbox]), textarea, select") == Ok(true)
    })
}

/// Goes straight to what an id names, and otherwise to the results.
async fn open(console: Console, text: String) {
    let may_administer = console.may(Permission::Administer);
    if may_administer && text.parse::<KeyId>().is_ok() {
        browser::load("/settings/keys");
    } else if may_administer && text.parse::<UserId>().is_ok() {
        browser::load("/settings/users");
    } else if let Some(hit) = named_by_id(console, &text).await {
        console.go_within(hit.application_id, hit::screen(&hit.thing));
    } else {
        console.go_to(Query::default().with("q", Some(text)).after("find"));
    }
}

/// A failure counts as no hit: the results' screen asks again, and says what is wrong.
async fn named_by_id(console: Console, text: &str) -> Option<Hit> {
    let is_id = text.parse::<EventId>().is_ok()
        || text.parse::<DeliveryId>().is_ok()
        || text.parse::<EndpointId>().is_ok()
        || text.parse::<AppId>().is_ok();
    if !is_id {
        return None;
    }
    let found = calls::read_found(console.scope(), text.into()).await.ok()?;
    let mut hits = found.hits.into_iter();
    hits.find(|hit| hit::id(&hit.thing).eq_ignore_ascii_case(text))
}
