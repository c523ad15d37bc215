use std::collections::BTreeMap;

use hookpost_model::{EventType, event_type};

use crate::prelude::*;

/// The catalogue by the first part of each name, and a line for what it does not list.
#[component]
pub fn EventPicker(catalogue: Vec<EventType>, mut subscribed: Vec<String>) -> impl IntoView {
    let mut groups = BTreeMap::<String, Vec<EventType>>::new();
    for entry in catalogue {
        let pattern = widest_pattern(&entry.name);
        groups
            .entry(pattern.unwrap_or_default())
            .or_default()
            .push(entry);
    }
    let mut checkbox = |name: String, hint: String| {
        let place = subscribed
            .iter()
            .position(|entry| entry.eq_ignore_ascii_case(&name));
        let checked = place.map(|place| subscribed.remove(place)).is_some();
        view! { <Checkbox name="events" label=name.clone() value=name hint checked /> }
    };
    let group = |(pattern, entries): (String, Vec<EventType>)| {
        let all = (!pattern.is_empty())
            .then(|| checkbox(pattern, "All of these, and any added later.".into()));
        let each: Vec<_> = entries
            .into_iter()
            .map(|entry| {
                let warning = if entry.deprecated { "Deprecated. " } else { "" };
                checkbox(entry.name, format!("{warning}{}", entry.description))
            })
            .collect();
        view! {
            <div class="stack mb-2 break-inside-avoid gap-2 rounded-control border p-3">
                {all}<div class="stack gap-2 not-first:pl-6">{each}</div>
            </div>
        }
    };
    let groups: Vec<_> = groups.into_iter().map(group).collect();
    let typed = RwSignal::new(subscribed.clone());
    let read_typed = move |event: web_sys::Event| {
        if let Some(fields) = fields_of(&event) {
            typed.set(fields.list("events"));
        }
    };
    let label = if groups.is_empty() {
        "Events"
    } else {
        "Other events"
    };
    view! {
        {(!groups.is_empty())
            .then(|| {
                view! {
                    <fieldset class="min-w-0">
                        <legend class="mb-1 text-sm font-medium">"Events"</legend>
                        <div class="-mb-2 gap-2 sm:columns-2">{groups}</div>
                    </fieldset>
                }
            })}
        <div on:input=read_typed>
            <Field
                name="events"
                label
                value=subscribed.join(", ")
                placeholder="order.paid, user.*"
                hint="Names or patterns, separated by commas. With none chosen, it gets all events."
            />
        </div>
        <UnlistedWarning subscriptions=typed />
    }
}

/// The pattern for a name's first part, with that name's own separator: `orders/*` for `orders/create`.
fn widest_pattern(name: &str) -> Option<String> {
    let separator = name.find(event_type::SEPARATORS)?;
    Some(format!("{}*", name[..=separator].to_lowercase()))
}
