//! The attempts of a range of time.

use std::{ops::Range, time::Duration};

use hookpost_model::{DAY, HOUR, Stats, Timestamp};

use crate::prelude::*;

const MOST_BARS: u64 = 62;

/// How long one bar is, and what that is called.
fn bar_length(range: Duration) -> (Duration, String) {
    let fitting = [HOUR, 6 * HOUR, DAY]
        .into_iter()
        .find(|length| range.as_secs() / length.as_secs() < MOST_BARS);
    let length = fitting.unwrap_or_else(|| {
        7 * DAY * range.as_secs().div_ceil(7 * DAY.as_secs() * MOST_BARS) as u32
    });
    (
        length,
        words::exactly(length).trim_start_matches("1 ").into(),
    )
}

/// Success rate, volume and latency, and the attempts as stacked bars. The range starts and ends on the hour.
#[component]
pub fn Activity(stats: Memo<Stats>, range: Memo<Range<Timestamp>>) -> impl IntoView {
    let tab = Console::get().tab;
    let figures =
        move || {
            let stats = stats.read();
            let total = stats.succeeded + stats.failed;
            [
            ("Success rate of attempts", words::percent(stats.succeeded, total)),
            ("Attempts", Some(words::number(total))),
            ("Failed", Some(words::number(stats.failed))),
            ("Median latency", stats.latency_ms.p50.map(words::milliseconds)),
            ("95th percentile", stats.latency_ms.p95.map(words::milliseconds)),
        ]
        .map(|(label, value)| view! { <Figure label value=value.unwrap_or_else(|| "–".into()) /> })
        };
    let length = Memo::new(move |_| range.with(|range| bar_length(range.end.since(range.start))));
    let bars = Memo::new(move |_| {
        let (Range { start, end }, (length, _)) = (range.get(), length.get());
        let empty = |place| {
            let time = tab.wall_time(start + length * place);
            let tick = if end.since(start) <= DAY + HOUR {
                words::time_of_day(&time)
            } else {
                words::day(&time)
            };
            Bar {
                tick,
                title: format!("From {}", words::day_and_time(&time)),
                values: [0; 2],
            }
        };
        let mut bars = Vec::from_iter(
            (0..end.since(start).as_secs().div_ceil(length.as_secs()) as u32).map(empty),
        );
        for hour in stats.read().hours.iter().filter(|hour| hour.hour >= start) {
            if let Some(bar) =
                bars.get_mut((hour.hour.since(start).as_secs() / length.as_secs()) as usize)
            {
                bar.values[0] += hour.succeeded;
                bar.values[1] += hour.failed;
            }
        }
        bars
    });
    view! {
        <dl class="grid grid-cols-2 gap-3 sm:grid-cols-5">{figures}</dl>
        <Chart
            bars
            series=&["Succeeded", "Failed"]
            caption=Signal::derive(move || format!("Attempts per {}", length.read().1))
        />
    }
}

/// The whole hours that cover the last days, this one included.
pub fn last_days(days: u8, now: Timestamp) -> Range<Timestamp> {
    (now - DAY * days.into()).start_of_hour()..now.start_of_hour() + HOUR
}
