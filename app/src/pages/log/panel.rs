//! A row's whole story, beside the list. It floats above the page, so that no row moves when it opens.

use hookpost_model::{DeliveryId, EventId, Problem};
use icondata_core::Icon as IconData;

use super::{
    WayBack,
    cursor::{Direction, PANEL_ID, RowCursor},
};
use crate::{
    calls::LogRow,
    pages::{delivery::delivery_panel, event::event_panel},
    prelude::*,
};

#[derive(Clone, Copy, PartialEq)]
enum Shown {
    Event(EventId),
    Delivery(DeliveryId),
}

impl Shown {
    fn of(row: &LogRow) -> Self {
        match row {
            LogRow::Event(event) => Self::Event(event.id),
            LogRow::Delivery(logged) => Self::Delivery(logged.delivery.id),
        }
    }
}

#[component]
pub fn Panel(cursor: RowCursor, way_back: WayBack) -> impl IntoView {
    let console = Console::get();
    let shown = Memo::new(move |_| cursor.row().as_ref().map(Shown::of));
    let is_open = Memo::new(move |_| shown.read().is_some());
    let title = move || match shown.get() {
        Some(Shown::Event(_)) => "Event",
        _ => "Delivery",
    };
    let page = move || {
        let screen = match shown.get()? {
            Shown::Event(id) => format!("events/{id}"),
            Shown::Delivery(id) => format!("deliveries/{id}"),
        };
        Some(console.href(way_back.via(&screen)))
    };
    let story = move |shown| match shown {
        Shown::Event(id) => event_panel(id, way_back, failed),
        Shown::Delivery(id) => delivery_panel(id, way_back, failed),
    };
    let key = |shown: &Shown| match *shown {
        Shown::Event(id) => id.0,
        Shown::Delivery(id) => id.0,
    };
    move || {
        is_open.get().then(|| {
            view! {
                <aside id=PANEL_ID class="panel" aria-label=title tabindex="-1">
                    <div class="cluster sticky top-0 z-5 border-b bg-surface px-4 py-2.5">
                        <h2 class="grow">{title}</h2>
                        <a class="button small" href=page>
                            "Open as a page"
                        </a>
                        {control(
                            "Newer",
                            icons::LuChevronUp,
                            move || cursor.step(Direction::Newer),
                        )}
                        {control(
                            "Older",
                            icons::LuChevronDown,
                            move || cursor.step(Direction::Older),
                        )}
                        {control("Close", icons::LuX, move || cursor.close())}
                    </div>
                    <div class="stack p-4 [&_details>div]:grid-cols-1 sm:[&_dl]:grid-cols-2">
                        <For each=move || shown.get() key children=story />
                    </div>
                </aside>
            }
        })
    }
}

fn control(label: &'static str, icon: IconData, press: impl Fn() + 'static) -> impl IntoView {
    view! {
        <button
            type="button"
            class="button small"
            aria-label=label
            title=label
            on:click=move |_| press()
        >
            <Icon icon />
        </button>
    }
}

fn failed(problem: Problem) -> AnyView {
    view! { <Callout tone=Tone::Bad>{problem.detail}</Callout> }.into_any()
}
