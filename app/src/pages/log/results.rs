//! The log's table, kept up to date.

use hookpost_model::limits;
use leptos::task::spawn_local;

use super::{
    LogQuery, WayBack,
    cursor::RowCursor,
    footer::Footer,
    listing::{Arrivals, Listing},
    panel::Panel,
    rows::{self, Workbench},
    selection::{Selection, SelectionBar},
};
use crate::{
    calls::{LogReading, LogRow, Watch},
    prelude::*,
};

#[component]
pub fn Results(
    query: Memo<LogQuery>,
    reading: Memo<LogReading>,
    watch: StoredValue<Watch>,
) -> impl IntoView {
    let listing = RwSignal::new(Listing::of(&reading.read_untracked()));
    Effect::new(move || reading.with(|reading| listing.update(|listing| listing.refresh(reading))));
    Effect::new(move || watch.set_value(listing.read().watch()));
    follow_search(listing);

    let cursor = RowCursor::new(listing);
    let selection = Selection::new(listing);
    let way_back = WayBack::to(query);
    let start_afresh = move |_: &LogQuery, _: Option<&LogQuery>, _: Option<()>| {
        selection.clear();
        cursor.forget();
    };
    Effect::watch(move || query.get(), start_afresh, false);

    let bench = Workbench {
        cursor,
        selection,
        way_back,
    };
    let kind = Memo::new(move |_| {
        listing.with(|listing| (!listing.rows.is_empty()).then_some(listing.search.of_events))
    });
    let table = move || {
        let of_events = kind.get()?;
        let rows = keyed(
            move || listing.read().rows.clone(),
            LogRow::id,
            move |row| rows::row(row, bench),
        );
        Some(view! {
            <div class="cluster sticky top-0 z-5 min-h-10 gap-x-4 border-b bg-surface px-4 py-1.5">
                {(!of_events).then(|| view! { <SelectionBar selection /> })}
                <ArrivalsButton listing reading />
            </div>
            <Table headings=rows::headings(of_events)>{rows}</Table>
        })
    };
    view! {
        <div class="card overflow-clip">{table}<Footer query listing /></div>
        <Panel cursor way_back />
    }
}

/// Reads page after page for as long as the listing wants more rows.
fn follow_search(listing: RwSignal<Listing>) {
    let console = Console::get();
    let next_step = Memo::new(move |_| {
        listing.with(|listing| Some((listing.search.clone(), listing.searching_at()?)))
    });
    Effect::new(move || {
        let Some(step) = next_step.get() else {
            return;
        };
        let (search, cursor) = step.clone();
        let older = calls::read_log(console.scope(), search, Some(cursor), Watch::default());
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
}

#[component]
fn ArrivalsButton(listing: RwSignal<Listing>, reading: Memo<LogReading>) -> impl IntoView {
    let arrivals = Memo::new(move |_| listing.read().arrivals());
    let show = async move || {
        listing.update(|listing| listing.show_arrivals(&reading.read_untracked()));
        Ok(())
    };
    move || {
        let label = match arrivals.get() {
            Arrivals::None => {
                return view! { <span class="hint max-sm:hidden">"New rows are announced here as they come."</span> }
                    .into_any();
            }
            Arrivals::Newer(count) => format!("Show {count} new"),
            Arrivals::NowMatching(1) => "Show 1 that now matches".into(),
            Arrivals::NowMatching(count) => format!("Show {count} that now match"),
            Arrivals::AtLeastAPage => format!("Show {}+ new", limits::DEFAULT_PAGE),
        };
        view! {
            <Button class="small primary" icon=icons::LuArrowUp run=show>
                {label}
            </Button>
        }
        .into_any()
    }
}
