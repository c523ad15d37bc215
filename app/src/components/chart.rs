use hookpost_model::{HOUR, Stats};

use crate::prelude::*;

const HEIGHT: i64 = 1000;
/// Keeps a single attempt visible beside thousands.
const LEAST_HEIGHT: i64 = 12;
/// A bar and the gaps beside it.
const COLUMN_WIDTH: usize = 10;

/// Success rate, volume and latency, and the attempts as stacked bars.
#[component]
pub fn Activity(stats: Stats, days: u8) -> impl IntoView {
    let total = stats.succeeded + stats.failed;
    let rate = words::percent(stats.succeeded, total);
    let figures = [
        ("Success rate of attempts", rate),
        ("Attempts", Some(words::number(total))),
        ("Failed", Some(words::number(stats.failed))),
        (
            "Median latency",
            stats.latency_ms.p50.map(words::milliseconds),
        ),
        (
            "95th percentile",
            stats.latency_ms.p95.map(words::milliseconds),
        ),
    ];
    let figure = |(label, value): (_, Option<String>)| {
        view! {
            <Fact label>
                <span class="text-xl font-semibold tabular-nums">
                    {value.unwrap_or_else(|| "–".into())}
                </span>
            </Fact>
        }
    };
    view! {
        <dl class="grid grid-cols-2 gap-3 sm:grid-cols-5">{figures.map(figure).collect_view()}</dl>
        <Bars stats days />
    }
}

#[component]
fn Bars(stats: Stats, days: u8) -> impl IntoView {
    let (hours_per_bar, each) = match days {
        1 => (1, "hour"),
        ..=7 => (6, "6 hours"),
        _ => (24, "day"),
    };
    let now = untrack(|| Console::get().now()).start_of_hour();
    // One more, since the range starts on the hour.
    let mut bars = vec![(0, 0); usize::from(days) * 24 / hours_per_bar + 1];
    for hour in &stats.hours {
        if let Some((good, bad)) =
            bars.get_mut(now.since(hour.hour).as_secs() as usize / 3600 / hours_per_bar)
        {
            *good += hour.succeeded;
            *bad += hour.failed;
        }
    }
    let count = bars.len();
    let peak = bars.iter().map(|(good, bad)| good + bad).max().unwrap_or(0);
    let height = |attempts: i64| {
        if attempts == 0 {
            0
        } else {
            (attempts * HEIGHT / peak).max(LEAST_HEIGHT)
        }
    };
    let bar = |(age, (good, bad)): (usize, (i64, i64))| {
        let x = (count - 1 - age) * COLUMN_WIDTH + 1;
        let when = if age == 0 {
            "Now".into()
        } else {
            words::roughly(HOUR * (age * hours_per_bar) as u32) + " ago"
        };
        view! {
            <g>
                <title>
                    {format!(
                        "{when}: {} succeeded, {} failed",
                        words::number(good),
                        words::number(bad),
                    )}
                </title>
                <rect class="fill-canvas" x=x y="0" width="8" height=HEIGHT />
                <rect
                    class="fill-plot"
                    x=x
                    y=HEIGHT - height(good) - height(bad)
                    width="8"
                    height=height(good)
                />
                <rect
                    class="fill-plot-bad"
                    x=x
                    y=HEIGHT - height(bad)
                    width="8"
                    height=height(bad)
                />
            </g>
        }
    };
    let span = if days == 1 {
        "24 hours".into()
    } else {
        format!("{days} days")
    };
    let summary = format!(
        "{} attempts succeeded and {} failed in the last {span}",
        stats.succeeded, stats.failed
    );
    view! {
        <figure class="flex flex-col gap-1.5 text-xs text-muted">
            <figcaption class="cluster gap-x-4">
                <span class="grow">
                    {format!("Attempts per {each}, at most {}", words::number(peak))}
                </span>
                <span class="cluster gap-1.5">
                    <span class="size-2 bg-plot"></span>
                    "Succeeded"
                </span>
                <span class="cluster gap-1.5">
                    <span class="size-2 bg-plot-bad"></span>
                    "Failed (lower part)"
                </span>
            </figcaption>
            <svg
                class="h-28 w-full border-b border-edge"
                viewBox=format!("0 0 {} {HEIGHT}", count * COLUMN_WIDTH)
                preserveAspectRatio="none"
                role="img"
                aria-label=summary
            >
                {bars.iter().copied().enumerate().map(bar).collect_view()}
            </svg>
            <div class="flex justify-between">
                <span>{span}" ago"</span>
                <span>"Now"</span>
            </div>
        </figure>
    }
}
