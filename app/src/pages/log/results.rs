use hookpost_model::{DeliveryId, Event, Permission, limits};
use leptos::task::spawn_local;

use super::{LogQuery, listing::Listing};
use crate::{
    calls::{LogReading, LogRow},
    prelude::*,
};

#[component]
pub fn Results(
    query: Memo<LogQuery>,
    reading: Memo<LogReading>,
    watched: StoredValue<Vec<DeliveryId>>,
) -> impl IntoView {
    let console = Console::get();
    let listing = RwSignal::new(Listing::of(&reading.read_untracked()));
    Effect::new(move || reading.with(|reading| listing.update(|listing| listing.refresh(reading))));
    Effect::new(move || watched.set_value(listing.read().unsettled()));

    let next_step = Memo::new(move |_| {
        listing.with(|listing| Some((listing.search.clone(), listing.searching_at()?)))
    });
    Effect::new(move || {
        let Some(step @ (search, cursor)) = &next_step.get() else {
            return;
        };
        let step = step.clone();
        let older = calls::read_log(
            console.scope(),
            search.clone(),
            Some(cursor.clone()),
            Vec::new(),
        );
        spawn_local(async move {
            match older.await {
                _ if next_step.try_get_untracked().flatten() != Some(step) => {}
                Ok(older) => listing.update(|listing| listing.append(older.page)),
                Err(Failure(problem)) => {
                    listing.update(Listing::stop);
                    console.tab.announce(Tone::Bad, problem.detail);
                }
            }
        });
    });

    let newer = Memo::new(move |_| listing.read().newer);
    let show_newer = async move || {
        listing.set(Listing::of(&reading.read_untracked()));
        Ok(())
    };
    let live = move || match newer.get() {
        0 => view! { <span class="hint">"New rows are announced here as they come."</span> }
            .into_any(),
        count => {
            let label = if count < limits::DEFAULT_PAGE as usize {
                format!("Show {count} new")
            } else {
                format!("Show {}+ new", limits::DEFAULT_PAGE)
            };
            view! {
                <Button class="small primary" icon=icons::LuArrowUp run=show_newer>
                    {label}
                </Button>
            }
            .into_any()
        }
    };
    let kind = Memo::new(move |_| {
        listing.with(|listing| (!listing.rows.is_empty()).then_some(listing.search.of_events))
    });
    let table = move || {
        let headings: &[_] = match kind.get()? {
            true => &["Event", "Subject", "Id", "Endpoints", "Published"],
            false => &[
                "Event", "Endpoint", "Status", "Response", "Attempts", "Created", "Next try", "",
            ],
        };
        Some(view! {
            <div class="flex h-10 items-center border-b px-4">{live}</div>
            <Table headings>{keyed(move || listing.read().rows.clone(), LogRow::id, row)}</Table>
        })
    };
    view! { <div class="card">{table}<Footer query listing /></div> }
}

fn row(row: Memo<LogRow>) -> AnyView {
    match row.get_untracked() {
        LogRow::Delivery(first) => {
            let url = first.url.clone();
            let logged = Memo::new(move |_| {
                if let LogRow::Delivery(logged) = row.get() {
                    logged
                } else {
                    first.clone()
                }
            });
            let delivery = Memo::new(move |_| logged.get().delivery);
            let readiness = Memo::new(move |_| Readiness::from(&*logged.read()));
            view! { <DeliveryRow delivery readiness url /> }.into_any()
        }
        LogRow::Event(Event {
            id,
            event_type,
            subject,
            delivery_count,
            created_at,
            ..
        }) => view! {
            <tr>
                <td class="elastic">
                    <a class="link font-mono" href=Console::get().href(format!("events/{id}"))>
                        {event_type}
                    </a>
                </td>
                <td class="elastic">
                    <bdi>{subject}</bdi>
                </td>
                <td class="snug text-muted">
                    <Id text=id.to_string() />
                </td>
                <td class="snug" data-label="Endpoints">
                    {delivery_count}
                </td>
                <td class="snug text-muted md:min-w-33">
                    <Time at=created_at />
                </td>
            </tr>
        }
        .into_any(),
    }
}

/// How far the search has come. It says "no match" only when it has looked at everything.
#[component]
fn Footer(query: Memo<LogQuery>, listing: RwSignal<Listing>) -> impl IntoView {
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
            "Nothing that is still kept fits these filters. Text is matched exactly, letter case included.",
        ),
        (false, false) => (
            icons::LuSearch,
            "No match",
            "No delivery fits these filters. An event that no endpoint was subscribed to has none.",
        ),
    };
    let of_events = query.of_events;
    // A subject is no part of the payload, so a search for text does not find one.
    let as_subject = query
        .q
        .clone()
        .filter(|_| query.subject.is_none())
        .map(|text| {
            let screen = LogQuery {
                q: None,
                subject: Some(text),
                ..query.clone()
            }
            .screen();
            view! {
                <a class="button" href=console.href(screen)>
                    "Look for it as a subject"
                </a>
            }
        });
    view! {
        <EmptyState icon title text>
            {as_subject}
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
