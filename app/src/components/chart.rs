//! Bars over time, with axes, and each bar's values on hover.

use crate::prelude::*;

/// In pixels. Widths are in percent, so that no text is stretched.
const TOP: i64 = 8;
const HEIGHT: i64 = 140;
const BOTTOM: i64 = TOP + HEIGHT;
/// Keeps a single attempt visible beside thousands.
const LEAST_HEIGHT: i64 = 2;
/// As many as a phone has room for.
const MOST_TICKS: usize = 5;
const FILLS: [&str; 2] = ["fill-plot", "fill-plot-bad"];

#[derive(Clone, PartialEq)]
pub struct Bar {
    /// Under the axis, if it gets a tick.
    pub tick: String,
    /// Above its values.
    pub title: String,
    /// The second stands below the first.
    pub values: [i64; 2],
}

/// The lowest round number that holds the peak, and whose half is whole.
fn ceiling(peak: i64) -> i64 {
    let candidates =
        (0..18).flat_map(|power| [2, 4, 6, 8, 10].map(|digit| digit * 10_i64.pow(power)));
    candidates
        .into_iter()
        .find(|round| *round >= peak)
        .unwrap_or(peak)
}

fn percent(columns: f64, count: usize) -> String {
    format!("{}%", (columns * 10_000.0 / count as f64).round() / 100.0)
}

/// `series` names the values that are in use.
#[component]
pub fn Chart(
    bars: Memo<Vec<Bar>>,
    series: &'static [&'static str],
    #[prop(into)] caption: Signal<String>,
) -> impl IntoView {
    let pointed_at = RwSignal::new(None::<usize>);
    let top = Memo::new(move |_| {
        ceiling(
            bars.read()
                .iter()
                .map(|bar| bar.values[0] + bar.values[1])
                .max()
                .unwrap_or(0),
        )
    });
    let gridline = move |halves: i64| {
        let y = BOTTOM - HEIGHT * halves / 2;
        view! {
            <line
                class=if halves == 0 { "stroke-edge" } else { "stroke-line" }
                x1="0"
                x2="100%"
                y1=y
                y2=y
            />
            <text x="-8" y=y + 4 text-anchor="end">
                {move || words::short(top.get() * halves / 2)}
            </text>
        }
    };
    let columns = move || {
        let bars = bars.read();
        bars.iter()
            .enumerate()
            .map(|(place, bar)| column(bar, place, bars.len(), top.get()))
            .collect_view()
    };
    let point = move |event: leptos::ev::PointerEvent| {
        let column = browser::around_target(&event, "[data-place]");
        pointed_at.set(column.and_then(|column| column.get_attribute("data-place")?.parse().ok()));
    };
    let step = move |event: leptos::ev::KeyboardEvent| {
        let last = bars.read_untracked().len().saturating_sub(1);
        pointed_at.update(|place| match event.key().as_str() {
            "ArrowLeft" => *place = Some(place.map_or(last, |place| place.saturating_sub(1))),
            "ArrowRight" => *place = Some(place.map_or(0, |place| last.min(place + 1))),
            _ => {}
        });
    };
    let values = move || {
        let (place, bars) = (pointed_at.get()?, bars.read());
        Some(tooltip(bars.get(place)?, series, place, bars.len()))
    };
    view! {
        <figure class="flex flex-col gap-2 text-xs text-muted">
            <figcaption class="cluster gap-x-4">
                <span class="grow">{caption}</span>
                {series
                    .iter()
                    .zip(FILLS)
                    .map(|(name, fill)| {
                        view! { <span class="cluster gap-1.5">{swatch(fill)}{*name}</span> }
                    })
                    .collect_view()}
            </figcaption>
            <div
                class="rounded-control pr-3 pl-10"
                role="group"
                aria-label=caption
                tabindex="0"
                on:keydown=step
                on:blur=move |_| pointed_at.set(None)
            >
                <svg
                    class="h-43 w-full overflow-visible fill-muted"
                    on:pointerover=point
                    on:pointerleave=move |_| pointed_at.set(None)
                >
                    {[0, 1, 2].map(gridline)}
                    {columns}
                    <g role="status">{values}</g>
                </svg>
            </div>
        </figure>
    }
}

fn swatch(fill: &'static str) -> impl IntoView {
    view! {
        <svg class="size-2" viewBox="0 0 1 1" aria-hidden="true">
            <rect class=fill width="1" height="1" />
        </svg>
    }
}

fn column(bar: &Bar, place: usize, count: usize, top: i64) -> AnyView {
    let at = |share: f64| percent(place as f64 + share, count);
    let [upper, lower] = bar.values.map(|value| {
        if value == 0 {
            0
        } else {
            (value * HEIGHT / top).max(LEAST_HEIGHT)
        }
    });
    let part = |fill: &'static str, y: i64, height: i64| view! { <rect class=fill x=at(0.15) y=y width=percent(0.7, count) height=height /> };
    let has_tick = (count - 1 - place).is_multiple_of(count.div_ceil(MOST_TICKS));
    view! {
        <g data-place=place class="group">
            <rect
                class="fill-transparent group-hover:fill-sunken"
                x=at(0.0)
                y=TOP
                width=percent(1.0, count)
                height=HEIGHT
            />
            {part(FILLS[0], BOTTOM - lower - upper, upper)}
            {part(FILLS[1], BOTTOM - lower, lower)}
            {has_tick
                .then(|| {
                    view! {
                        <text x=at(0.5) y=BOTTOM + 18 text-anchor="middle">
                            {bar.tick.clone()}
                        </text>
                    }
                })}
        </g>
    }
    .into_any()
}

/// It stands on the side of its bar that has more room.
fn tooltip(bar: &Bar, series: &'static [&'static str], place: usize, count: usize) -> AnyView {
    let (edge, side) = if place * 2 < count {
        (place + 1, "")
    } else {
        (place, "-translate-x-44")
    };
    let line = |((name, fill), value): ((&&'static str, &'static str), i64)| {
        view! {
            <p class="flex items-center gap-1.5">
                {swatch(fill)}{*name}" "
                <b class="ml-auto text-ink tabular-nums">{words::number(value)}</b>
            </p>
        }
    };
    let lines = series
        .iter()
        .zip(FILLS)
        .zip(bar.values)
        .map(line)
        .collect_view();
    view! {
        <foreignObject
            class=format!("pointer-events-none overflow-visible {side}")
            x=percent(edge as f64, count)
            y=TOP
            width="176"
            height="96"
        >
            <div class="card mx-1.5 flex flex-col gap-1 p-2 shadow-lg">
                <p class="font-medium text-ink">{bar.title.clone()}</p>
                {lines}
            </div>
        </foreignObject>
    }
    .into_any()
}
