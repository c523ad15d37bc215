//! What stands below the log's rows.

use hookpost_model::Permission;

use super::{LogQuery, listing::Listing};
use crate::prelude::*;

/// How far the search has come. It says "no match" only when it has looked at everything.
#[component]
pub fn Footer(query: Memo<LogQuery>, listing: RwSignal<Listing>) -> impl IntoView {
    let state = Memo::new(move |_| {
        listing.with(|it| {
            (
                it.cursor.is_some(),
                it.searching_at().is_some(),
                it.rows.is_empty(),
            )
        })
    });
    let reach = move || {
        listing
            .read()
            .looked_back_to()
            .filter(|_| query.with(|query| *query != query.cleared()))
            .map(|at| {
                view! {
                    "Looked back to "
                    <Time at />
                    "."
                }
            })
    };
    move || {
        let (has_more, is_searching, is_empty) = state.get();
        if !has_more {
            return is_empty.then(|| nothing(&query.read())).into_any();
        }
        let switch = async move || {
            listing.update(if is_searching {
                Listing::stop
            } else {
                Listing::go_on
            });
            Ok(())
        };
        view! {
            <div class="cluster justify-between px-4 py-2.5 not-first:border-t">
                <p class="hint">{is_searching.then_some("Searching… ")}{reach}</p>
                <Button class="small" run=switch>
                    {if is_searching { "Stop" } else { "Look further back" }}
                </Button>
            </div>
        }
        .into_any()
    }
}

fn nothing(query: &LogQuery) -> AnyView {
    let console = Console::get();
    let as_events = LogQuery {
        of_events: true,
        ..query.clone()
    }
    .screen();
    let (icon, title, text) = match (*query == query.cleared(), query.of_events) {
        (true, true) => (
            icons::LuInbox,
            "No events yet",
            "Events show here as they are published.",
        ),
        (true, false) => (
            icons::LuInbox,
            "No deliveries yet",
            "Each event makes one for each endpoint that is subscribed to it.",
        ),
        (false, true) => (
            icons::LuSearch,
            "No match",
            "Nothing that is still kept fits these filters. Payload text is matched exactly, letter case included.",
        ),
        (false, false) => (
            icons::LuSearch,
            "No match",
            "No delivery fits these filters. An event that no endpoint was subscribed to has none.",
        ),
    };
    let text = if query.q.is_some() && !console.sees_payloads() {
        "No subject, type or id fits. Payloads are hidden from you, and are not searched."
    } else {
        text
    };
    let of_events = query.of_events;
    view! {
        <EmptyState icon title text>
            {(!of_events)
                .then(|| {
                    view! {
                        <a class="button" href=console.href(as_events)>
                            "Look among the events"
                        </a>
                    }
                })}
            {console
                .may(Permission::Publish)
                .then(|| {
                    view! {
                        <a class="button" href=console.href("send")>
                            "Send an event"
                        </a>
                    }
                })}
        </EmptyState>
    }
    .into_any()
}
