use std::collections::HashSet;

use hookpost_model::{AppId, event_type};

use crate::prelude::*;

/// Warns of subscriptions that match nothing in the catalogue, which are most often misspelt.
#[component]
pub fn UnlistedWarning(#[prop(into)] subscriptions: Signal<Vec<String>>) -> impl IntoView {
    let console = Console::get();
    let unmatched = Memo::new(move |_| {
        console.visit.with(|visit| match visit.application.id {
            // Its events are alerts, which no catalogue lists.
            AppId::SYSTEM => Vec::new(),
            _ => unlisted(subscriptions.get(), &visit.listed_types),
        })
    });
    move || {
        let unmatched = unmatched.get().filter(|entries| !entries.is_empty())?;
        Some(view! {
            <Callout tone=Tone::Warn>
                <p>
                    <b>"No type in the catalogue matches "<code>{unmatched.join(", ")}</code>"."</b>
                    " Check the spelling, unless such events are published without being listed."
                </p>
            </Callout>
        })
    }
}

fn unlisted(mut subscriptions: Vec<String>, catalogue: &[String]) -> Vec<String> {
    if catalogue.is_empty() {
        return Vec::new();
    }
    let matching: HashSet<String> = catalogue
        .iter()
        .flat_map(|name| event_type::entries_covering(name))
        .collect();
    subscriptions.retain(|entry| !matching.contains(&entry.to_ascii_lowercase()));
    subscriptions
}
