use std::ops::Range;

use hookpost_model::{DeliveryCounts, DeliveryStatus, EndpointId, Timestamp};

use crate::prelude::*;

/// Each status, what it is called here, and its colour in the bar.
const OUTCOMES: [(DeliveryStatus, &str, &str); 4] = [
    (DeliveryStatus::Delivered, "Delivered", "fill-plot"),
    (DeliveryStatus::Pending, "Waiting", "fill-warn"),
    (DeliveryStatus::Abandoned, "Abandoned", "fill-plot-bad"),
    (DeliveryStatus::Missed, "Missed", "fill-edge"),
];

/// The rows that a figure counts.
pub fn counted_rows(
    status: Option<DeliveryStatus>,
    range: Range<Timestamp>,
    endpoint: Option<EndpointId>,
) -> String {
    let has_ended = range.end <= untrack(|| Console::get().now());
    Query::default()
        .with("test", Some("false".into()))
        .with("endpoint", endpoint.map(|id| id.to_string()))
        .with("status", status.map(|status| status.to_string()))
        .with("since", Some(range.start.to_string()))
        .with("until", has_ended.then(|| range.end.to_string()))
        .after("log")
}

fn count_of(counts: &DeliveryCounts, status: DeliveryStatus) -> i64 {
    match status {
        DeliveryStatus::Delivered => counts.delivered,
        DeliveryStatus::Pending => counts.pending,
        DeliveryStatus::Abandoned => counts.abandoned,
        DeliveryStatus::Missed => counts.missed,
    }
}

fn total(counts: &DeliveryCounts) -> i64 {
    counts.delivered + counts.pending + counts.abandoned + counts.missed
}

/// What became of the deliveries. Each figure links to its rows.
#[component]
pub fn Outcomes(
    counts: Memo<DeliveryCounts>,
    range: Memo<Range<Timestamp>>,
    #[prop(optional)] endpoint: Option<EndpointId>,
) -> impl IntoView {
    let console = Console::get();
    let figure = move |status: Option<DeliveryStatus>, text: Signal<String>| {
        let href = move || console.href(counted_rows(status, range.get(), endpoint));
        view! {
            <a class="link figure" href=href>
                {text}
            </a>
        }
    };
    let start = move || words::day_and_time(&console.tab.wall_time(range.read().start));
    let arrived = Signal::derive(move || {
        let share = counts.with(|counts| words::percent(counts.delivered, total(counts)));
        share.unwrap_or_else(|| "–".into())
    });
    let outcome = move |(status, label, fill): (DeliveryStatus, &'static str, &'static str)| {
        let count = Signal::derive(move || words::number(count_of(&counts.read(), status)));
        view! {
            <Fact label>
                <svg
                    class="mr-1.5 inline size-2 align-[0.2em]"
                    viewBox="0 0 1 1"
                    aria-hidden="true"
                >
                    <rect class=fill width="1" height="1" />
                </svg>
                {figure(Some(status), count)}
            </Fact>
        }
    };
    view! {
        <dl class="grid grid-cols-2 gap-3 sm:grid-cols-5">
            <Fact label="Arrived">{figure(None, arrived)}</Fact>
            {OUTCOMES.map(outcome).collect_view()}
        </dl>
        {move || bar(&counts.get())}
        <p class="hint -mt-2">"Counted in whole hours, since "{start}"."</p>
    }
}

fn bar(counts: &DeliveryCounts) -> AnyView {
    let mut end = 0;
    let parts = OUTCOMES.map(|(status, _, fill)| {
        let x = end;
        let width = count_of(counts, status);
        end += width;
        view! { <rect class=fill x=x width=width height="1" /> }
    });
    view! {
        <svg
            class="h-2 w-full rounded-full bg-sunken"
            viewBox=format!("0 0 {} 1", end.max(1))
            preserveAspectRatio="none"
            aria-hidden="true"
        >
            {parts.collect_view()}
        </svg>
    }
    .into_any()
}
