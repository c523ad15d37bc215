//! The log: all deliveries and events, filtered by what is in the URL.

mod cursor;
mod filters;
mod footer;
mod listing;
mod panel;
mod results;
mod rows;
mod selection;

use super::{LogQuery, WayBack};

use crate::{calls::Watch, prelude::*};

#[component]
pub fn LogPage() -> impl IntoView {
    let console = Console::get();
    let url = Query::of_screen();
    let query = Memo::new(move |_| LogQuery::of_url(&url.read()));
    let endpoints = Remote::new(Refresh::EveryFewSeconds, move |_| {
        let (endpoints, sources) = (
            calls::read_endpoint_labels(console.scope()),
            calls::read_source_labels(console.scope()),
        );
        async { Ok((endpoints.await?, sources.await?)) }
    });
    let watch = StoredValue::new(Watch::default());
    let reading = Remote::new(Refresh::EverySecond, move |_| {
        let scope = console.scope();
        let search = query.read().search();
        let watch = watch.get_value();
        async move { calls::read_log(scope, search?, None, watch).await }
    });
    let tab = move |label: &'static str, of_events: bool| {
        let href = move || {
            let switched = LogQuery {
                of_events,
                ..query.get()
            };
            console.href(switched.screen())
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
    let filters = endpoints.view_or(
        move |labels| {
            let (endpoints, sources) = (
                Memo::new(move |_| labels.get().0),
                Memo::new(move |_| labels.get().1),
            );
            view! { <filters::Filters query endpoints sources /> }.into_any()
        },
        |_| ().into_any(),
    );
    let results = reading.view_or(
        move |reading| view! { <results::Results query reading watch /> }.into_any(),
        filters::refusal,
    );
    view! {
        <PageHeader title="Log">
            <DownloadLink what=Signal::derive(move || {
                query.read().search().ok().map(calls::Download::Log)
            }) />
        </PageHeader>
        <nav aria-label="What to list" class="tabs -mt-3">
            {tab("Deliveries", false)}
            {tab("Events", true)}
        </nav>
        {filters}
        {results}
    }
}
