//! The log: all deliveries and events, filtered by what is in the URL.

mod listing;
mod query;
mod results;

pub use query::LogQuery;

use hookpost_model::{EndpointId, text};

use crate::prelude::*;

/// A longer URL would stretch the list of endpoints past the screen.
const CHOICE_CHARS: usize = 80;

#[component]
pub fn LogPage() -> impl IntoView {
    let console = Console::get();
    let url = Query::of_screen();
    let query = Memo::new(move |_| LogQuery::of_url(&url.read()));
    let endpoints = Remote::new(Refresh::Never, move |_| {
        calls::read_endpoint_urls(console.scope())
    });
    let watched = StoredValue::new(Vec::new());
    let reading = Remote::new(Refresh::EverySecond, move |_| {
        let scope = console.scope();
        let search = query.read().search();
        let watched = watched.get_value();
        async move { calls::read_log(scope, search?, None, watched).await }
    });
    let tab = move |label: &'static str, of_events: bool| {
        let href = move || {
            console.href(
                LogQuery {
                    of_events,
                    ..query.get()
                }
                .screen(),
            )
        };
        view! {
            <a
                href=href
                aria-current=move || (query.read().of_events == of_events).then_some("page")
            >
                {label}
            </a>
        }
    };
    view! {
        <PageHeader title="Log" />
        <nav aria-label="What to list" class="tabs -mt-3">
            {tab("Deliveries", false)}
            {tab("Events", true)}
        </nav>
        {endpoints
            .view_or(
                move |endpoints| view! { <Filters query endpoints=endpoints.get() /> }.into_any(),
                |_| ().into_any(),
            )}
        {reading
            .view(move |reading| view! { <results::Results query reading watched /> }.into_any())}
    }
}

#[component]
fn Filters(query: Memo<LogQuery>, endpoints: Vec<(EndpointId, String)>) -> impl IntoView {
    let console = Console::get();
    let value = move |pick: fn(LogQuery) -> Option<String>| {
        Signal::derive(move || pick(query.get()).unwrap_or_default())
    };
    let apply = move |event: &web_sys::Event| {
        let Some(fields) = fields_of(event) else {
            return;
        };
        match fields.time_range() {
            Ok(_) => LogQuery::of_form(&fields).open(console),
            Err(problem) => console.tab.announce(Tone::Bad, problem.detail),
        }
    };
    let apply_choice = move |event: web_sys::Event| {
        if event_target::<web_sys::Element>(&event).tag_name() == "SELECT" {
            apply(&event);
        }
    };
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        apply(&event);
    };
    let of_events = Memo::new(move |_| query.read().of_events);
    let endpoints = StoredValue::new(endpoints);
    let by_view = move || {
        if of_events.get() {
            return view! { <input type="hidden" name="view" value="events" /> }.into_any();
        }
        let statuses = [
            ("", "Any"),
            ("delivered", "Delivered"),
            ("pending", "Pending or retrying"),
            ("abandoned", "Abandoned"),
            ("missed", "Missed"),
        ];
        let urls = endpoints
            .get_value()
            .into_iter()
            .map(|(id, url)| (id.to_string(), text::excerpt(&url, CHOICE_CHARS)));
        let urls = Control::Choice(
            [(String::new(), "Any".into())]
                .into_iter()
                .chain(urls)
                .collect(),
        );
        view! {
            <Field
                name="status"
                label="Status"
                control=Control::choice(statuses)
                value=value(|query| query.status)
            />
            <Field
                name="endpoint"
                label="Endpoint"
                control=urls
                value=value(|query| query.endpoint)
            />
            <Field
                name="code"
                label="Response code"
                placeholder="503"
                value=value(|query| query.code)
            />
        }
        .into_any()
    };
    let clear = move || {
        let cleared = query.read().cleared();
        (query.get() != cleared).then(|| {
            view! {
                <a class="button" href=console.href(cleared.screen())>
                    "Clear"
                </a>
            }
        })
    };
    view! {
        <form
            aria-label="Filters"
            class="grid grid-cols-2 items-end gap-x-3 gap-y-1.5 md:grid-cols-5"
            on:submit=submit
            on:change=apply_choice
        >
            <div class=move || if of_events.get() { "col-span-full" } else { "col-span-2" }>
                <Field
                    name="q"
                    label="Search"
                    control=Control::Line("search")
                    placeholder="Text in the payload, or any id"
                    value=value(|query| query.q)
                />
            </div>
            {by_view}
            <Field
                name="type"
                label="Event type"
                placeholder="order.paid"
                value=value(|query| query.event_type)
            />
            <Field name="subject" label="Subject" value=value(|query| query.subject) />
            <div class="contents max-sm:*:col-span-full">
                <Field
                    name="since"
                    label="From"
                    control=Control::Time
                    value=value(|query| query.since)
                />
                <Field
                    name="until"
                    label="Until"
                    control=Control::Time
                    value=value(|query| query.until)
                />
            </div>
            <div class="cluster pb-1">
                <button class="button primary">"Search"</button>
                {clear}
            </div>
        </form>
    }
}
