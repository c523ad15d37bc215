//! One row of the log.

use hookpost_model::{Delivery, Event, EventId, views::LoggedDelivery};
use leptos::ev::MouseEvent;

use super::{
    WayBack,
    cursor::{RowCursor, closest},
    selection::{RowCheckbox, Selection},
};
use crate::{calls::LogRow, prelude::*};

/// What the rows share.
#[derive(Clone, Copy)]
pub struct Workbench {
    pub cursor: RowCursor,
    pub selection: Selection,
    pub way_back: WayBack,
}

pub fn headings(of_events: bool) -> &'static [&'static str] {
    if of_events {
        &["Event", "Subject", "Id", "Endpoints", "Published"]
    } else {
        &[
            "Event", "Subject", "Endpoint", "Status", "Response", "Created", "",
        ]
    }
}

pub fn row(row: Memo<LogRow>, bench: Workbench) -> AnyView {
    let id = row.read_untracked().id();
    let cells = match row.get_untracked() {
        LogRow::Delivery(first) => {
            let logged = Memo::new(move |_| match row.get() {
                LogRow::Delivery(logged) => logged,
                LogRow::Event(_) => first.clone(),
            });
            delivery_cells(logged, bench)
        }
        LogRow::Event(first) => {
            let event = Memo::new(move |_| match row.get() {
                LogRow::Event(event) => event,
                LogRow::Delivery(_) => first.clone(),
            });
            event_cells(event, bench)
        }
    };
    let open = move |event: MouseEvent| {
        if is_plain_click(&event) {
            event.prevent_default();
            bench.cursor.open(id);
        }
    };
    view! {
        <tr
            class="cursor-pointer aria-[current]:bg-accent-soft"
            data-row=id.to_string()
            aria-current=move || bench.cursor.is_at(id).then_some("true")
            on:click=open
        >
            {cells}
        </tr>
    }
    .into_any()
}

/// With a modifier the row's link opens its page, as any link does. Its controls have their own work.
fn is_plain_click(event: &MouseEvent) -> bool {
    let has_modifier = event.ctrl_key() || event.meta_key() || event.shift_key() || event.alt_key();
    // What was clicked in a button may have been redrawn by now, and be part of no row.
    let target: web_sys::Element = event_target(event);
    let is_control = !target.is_connected()
        || closest(&target, "button, label, dialog, [data-control]").is_some();
    !has_modifier && !is_control
}

fn type_link(row: i64, event_type: String, screen: String, way_back: WayBack) -> impl IntoView {
    let console = Console::get();
    view! {
        <a
            id=RowCursor::link_id(row)
            class="link scroll-mt-16 scroll-mb-8 font-mono focus-visible:-outline-offset-2"
            title=event_type.clone()
            href=move || console.href(way_back.via(&screen))
        >
            {event_type.clone()}
        </a>
    }
}

fn event_cells(event: Memo<Event>, bench: Workbench) -> AnyView {
    let Event {
        id,
        event_type,
        subject,
        created_at,
        ..
    } = event.get_untracked();
    view! {
        <td class="elastic">
            {type_link(id.0, event_type, format!("events/{id}"), bench.way_back)}
        </td>
        {subject_cell(subject)}
        <td class="snug text-muted">
            <Id text=id.to_string() />
        </td>
        <td class="snug" data-label="Endpoints">
            {move || event.read().delivery_count}
        </td>
        <td class="snug text-muted md:min-w-33">
            <Time at=created_at />
        </td>
    }
    .into_any()
}

fn delivery_cells(logged: Memo<LoggedDelivery>, bench: Workbench) -> AnyView {
    let delivery = Memo::new(move |_| logged.get().delivery);
    let readiness = Memo::new(move |_| Readiness::from(&*logged.read()));
    let Delivery {
        id,
        event_id,
        event_type,
        subject,
        test,
        created_at,
        ..
    } = delivery.get_untracked();
    let link = type_link(id.0, event_type, format!("deliveries/{id}"), bench.way_back);
    view! {
        <td class="elastic md:h-13 md:w-54 md:min-w-48">
            <div class="flex items-center">
                <RowCheckbox id event_id selection=bench.selection />
                <div class="min-w-0 *:truncate">
                    <div>{link}</div>
                    {event_line(event_id, test)}
                </div>
            </div>
        </td>
        {subject_cell(subject)}
        <td class="elastic md:w-1/5">{move || endpoint_lines(logged.get())}</td>
        <td class="snug md:min-w-30">
            {move || delivery_badge(&delivery.read())} <div class="text-xs text-muted">
                <NextTry delivery readiness />
            </div>
        </td>
        <td class="snug md:min-w-24">
            <div class="font-mono">{move || last_response(&delivery.read())}</div>
            <div class="text-xs text-muted">
                {move || words::count(delivery.read().attempts, "attempt")}
            </div>
        </td>
        <td class="snug text-muted md:min-w-31">
            <Time at=created_at />
        </td>
        <td class="snug ml-auto md:min-w-22">
            <RowAction delivery readiness />
        </td>
    }
    .into_any()
}

fn event_line(id: EventId, is_test: bool) -> impl IntoView {
    view! {
        <div class="font-mono text-xs text-muted">{id.to_string()}{is_test.then_some(" test")}</div>
    }
}

/// The URL is the one that the last attempt went to, which an edit does not change.
fn endpoint_lines(logged: LoggedDelivery) -> impl IntoView {
    let url = logged.sent_to.unwrap_or(logged.url);
    let description = logged.description;
    let is_described = !description.is_empty();
    view! {
        {is_described
            .then(|| {
                view! {
                    <div class="truncate" title=description.clone()>
                        <bdi>{description.clone()}</bdi>
                    </div>
                }
            })}
        <div class="text-muted" class=("text-xs", is_described)>
            <ShortUrl url />
        </div>
    }
}
