//! Finding anything by what a ticket says about it.

mod hit;
mod payloads;
mod removals;
mod search_box;

use hookpost_model::{AppId, views::Found};
use payloads::PayloadMatches;
pub use search_box::FindBox;

use crate::prelude::*;

#[component]
pub fn FindPage() -> impl IntoView {
    let console = Console::get();
    let asked = query_parameter("q");
    let reading = Remote::new(Refresh::AfterChanges, move |_| {
        read(console.scope(), asked.get())
    });
    reading.view(move |reading| {
        let text = Memo::new(move |_| reading.read().as_ref().map(|(text, _)| text.clone()));
        let found = Signal::derive(move || reading.get().map(|(_, found)| found));
        let lead = if console.scope().is_portal() {
            ""
        } else if console.application_id() == AppId::SYSTEM {
            "In this application."
        } else {
            "In every application that you can see."
        };
        view! {
            <PageHeader title="Find" lead />
            {move || text.read().is_none().then(|| view! { <Advice /> })}
            // Built anew for each search, which ends the one before.
            <For
                each=move || text.get().map(|text| (text, console.searches.get()))
                key=Clone::clone
                let:search
            >
                <Matches text=search.0.clone() found />
                {console.sees_payloads().then(|| view! { <PayloadMatches text=search.0 found /> })}
            </For>
        }
        .into_any()
    })
}

/// What was found, with the text that it is the answer to.
async fn read(scope: Scope, text: Option<String>) -> Outcome<Option<(String, Found)>> {
    let Some(text) = text else {
        return Ok(None);
    };
    let found = calls::read_found(scope, text.clone()).await?;
    Ok(Some((text, found)))
}

#[component]
fn Advice() -> impl IntoView {
    view! {
        <div class="card">
            <EmptyState
                icon=icons::LuSearch
                title="Type what you have"
                text="Press / on any screen, and type an id, a name, a subject, part of a URL, or text from a payload."
            />
        </div>
    }
}

#[component]
fn Matches(text: String, found: Signal<Option<Found>>) -> impl IntoView {
    let hits =
        removals::without_removed(move || found.get().map(|found| found.hits).unwrap_or_default());
    let note = move || {
        let found = found.get()?;
        let note = match (hits.read().is_empty(), found.has_more) {
            (true, _) => "No id, name, subject or URL matches.",
            (false, true) => {
                "There may be more. Type more of it, or filter the Log by the subject."
            }
            (false, false) => return None,
        };
        Some(view! { <p class="px-4 py-3 text-muted">{note}</p> })
    };
    view! {
        <Section
            title="Ids, names, subjects and URLs"
            lead=format!("That match “{text}”.")
            flush=true
        >
            <ul class="divide-y">{move || hits.get().into_iter().map(hit::item).collect_view()}</ul>
            {note}
        </Section>
    }
}
