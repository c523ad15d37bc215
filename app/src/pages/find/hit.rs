use hookpost_model::views::{Hit, Thing};

use crate::prelude::*;

/// Its screen, within its own application.
pub fn screen(thing: &Thing) -> String {
    match thing {
        Thing::Application(_) => "endpoints".into(),
        Thing::Endpoint(endpoint) => format!("endpoints/{}", endpoint.id),
        Thing::Event(event) => format!("events/{}", event.id),
        Thing::Delivery(delivery) => format!("deliveries/{}", delivery.id),
    }
}

pub fn id(thing: &Thing) -> String {
    match thing {
        Thing::Application(application) => application.id.to_string(),
        Thing::Endpoint(endpoint) => endpoint.id.to_string(),
        Thing::Event(event) => event.id.to_string(),
        Thing::Delivery(delivery) => delivery.id.to_string(),
    }
}

struct Line {
    kind: &'static str,
    title: AnyView,
    /// Whose it is, and what tells it from its like.
    notes: Vec<String>,
    state: AnyView,
}

fn line(hit: Hit) -> Line {
    let id = id(&hit.thing);
    let owner = hit.application_name;
    let plain = |text: String| view! { <bdi>{text}</bdi> }.into_any();
    match hit.thing {
        Thing::Application(application) => Line {
            kind: "Application",
            title: plain(application.name),
            notes: vec![application.client_id],
            state: ().into_any(),
        },
        Thing::Endpoint(endpoint) => Line {
            kind: "Endpoint",
            state: endpoint_badge(Vitals::from(&*endpoint)),
            title: view! { <ShortUrl url=endpoint.url /> }.into_any(),
            notes: vec![owner, endpoint.description],
        },
        Thing::Event(event) => Line {
            kind: "Event",
            title: plain(event.event_type),
            notes: vec![owner, event.subject.or(event.alias).unwrap_or_default(), id],
            state: view! { <Time at=event.created_at /> }.into_any(),
        },
        Thing::Delivery(delivery) => Line {
            kind: "Delivery",
            state: delivery_badge(&delivery),
            title: plain(delivery.event_type),
            notes: vec![owner, delivery.subject.unwrap_or_default(), id],
        },
    }
}

pub fn item(hit: Hit) -> AnyView {
    let app = hit.application_id;
    let screen = screen(&hit.thing);
    let Line {
        kind,
        title,
        mut notes,
        state,
    } = line(hit);
    notes.retain(|note| !note.is_empty());
    let note = |(place, note): (usize, String)| {
        view! {
            {(place > 0).then_some(" · ")}
            <bdi>{note}</bdi>
        }
    };
    view! {
        <li class="flex flex-wrap items-center gap-x-3 px-4 py-2.5">
            <span class="hint w-20 shrink-0 max-sm:w-full">{kind}</span>
            <div class="min-w-0 grow basis-40">
                <AppLink app screen class="link block truncate font-medium">
                    {title}
                </AppLink>
                <p class="hint truncate">
                    {notes.into_iter().enumerate().map(note).collect_view()}
                </p>
            </div>
            <span class="hint shrink-0">{state}</span>
        </li>
    }
    .into_any()
}
