//! What all customers have used, by month.

use hookpost_model::{DAY, Period, Timestamp, UsageCounts, UsageFilter, views::NamedUsage};

use crate::{
    calls::{Download, HEAVIEST_SHOWN, MonthOfUse},
    prelude::*,
};

/// Usage is kept for 400 days.
const MONTHS: usize = 13;

/// The starts of the months that are kept, oldest first.
fn months_until(now: Timestamp) -> Vec<Timestamp> {
    let back = std::iter::successors(Some(now.start_of_month()), |month| {
        Some((*month - DAY).start_of_month())
    });
    let mut months = Vec::from_iter(back.take(MONTHS));
    months.reverse();
    months
}

fn counts_at(periods: &[(Timestamp, UsageCounts)], start: Timestamp) -> UsageCounts {
    periods
        .iter()
        .find(|(own, _)| *own == start)
        .map(|(_, counts)| *counts)
        .unwrap_or_default()
}

fn bars(
    starts: Vec<Timestamp>,
    periods: &[(Timestamp, UsageCounts)],
    name: fn(&str) -> String,
) -> Vec<Bar> {
    let bar = |start: Timestamp| {
        let title = name(&start.to_string());
        Bar {
            // A year would not fit on a phone.
            tick: title.split(" 20").next().unwrap_or_default().into(),
            title,
            values: [counts_at(periods, start).deliveries, 0],
        }
    };
    starts.into_iter().map(bar).collect()
}

#[component]
pub fn UsagePage() -> impl IntoView {
    let console = Console::get();
    let asked = query_parameter("month");
    let month = move || format!("{}-01T00:00:00Z", asked.get()?).parse().ok();
    let usage = Remote::new(Refresh::EveryFewSeconds, move |_| {
        calls::read_usage(console.scope(), month())
    });
    usage.view(|usage| view! { <Month usage /> }.into_any())
}

#[component]
fn Month(usage: Memo<MonthOfUse>) -> impl IntoView {
    let console = Console::get();
    let start = Memo::new(move |_| usage.read().starts_at);
    let end = move || Period::Month.start_of_next(start.get());
    let months = Memo::new(move |_| months_until(console.now()));
    let choices = months
        .get_untracked()
        .into_iter()
        .rev()
        .map(|month| (Period::Month.name(month), words::month(&month.to_string())));
    let choices = Control::Choice(choices.collect());
    let choose = move |event| console.go_to(format!("usage?month={}", event_target_value(&event)));
    let download = Signal::derive(move || {
        Some(Download::Usage(UsageFilter {
            since: Some(start.get()),
            until: Some(end()),
            period: None,
        }))
    });
    let figures = move || {
        let UsageCounts {
            events,
            deliveries,
            attempts,
            bytes,
        } = counts_at(&usage.read().months, start.get());
        [
            ("Deliveries", words::number(deliveries)),
            ("Events", words::number(events)),
            ("Attempts", words::number(attempts)),
            ("Event data", words::bytes(bytes)),
        ]
        .map(|(label, value)| view! { <Figure label value /> })
    };
    let by_day = Memo::new(move |_| {
        let days = (0..)
            .map(|day| start.get() + DAY * day)
            .take_while(|day| *day < end());
        bars(days.collect(), &usage.read().days, words::day)
    });
    let by_month = Memo::new(move |_| bars(months.get(), &usage.read().months, words::month));
    let heaviest = Memo::new(move |_| usage.read().heaviest.clone());
    view! {
        <PageHeader
            title="Usage"
            lead="By UTC month, tests aside. It outlives retention and deletion."
        >
            <div class="[&_label]:sr-only" on:change=choose>
                <Field
                    name="month"
                    label="Month"
                    control=choices
                    value=Signal::derive(move || Period::Month.name(start.get()))
                />
            </div>
            <DownloadLink what=download label="Download CSV" />
        </PageHeader>
        <section class="card stack p-4" aria-label="Totals">
            <dl class="grid grid-cols-2 gap-3 sm:grid-cols-4">{figures}</dl>
            <div class="grid gap-x-8 gap-y-4 xl:grid-cols-2">
                <Chart
                    bars=by_day
                    series=&["Deliveries"]
                    caption=Signal::derive(move || {
                        format!("By day, in {}", words::month(&start.get().to_string()))
                    })
                />
                <Chart bars=by_month series=&["Deliveries"] caption="By month" />
            </div>
        </section>
        <Section title="By application" lead="Those with the most deliveries first." flush=true>
            {move || table(heaviest.get())}
        </Section>
    }
}

fn table(rows: Vec<NamedUsage>) -> AnyView {
    if rows.is_empty() {
        return view! {
            <EmptyState
                icon=icons::LuGauge
                title="No use in this month"
                text="It is counted as events are published."
            />
        }
        .into_any();
    }
    let is_cut = rows.len() == HEAVIEST_SHOWN;
    let row = |NamedUsage { name, usage }| {
        let counts = usage.counts;
        let title = match name {
            Some(name) => view! {
                <AppLink app=usage.application_id screen="overview" class="link font-medium">
                    <bdi>{name}</bdi>
                </AppLink>
            }
            .into_any(),
            None => view! { <span class="text-muted">"Deleted"</span> }.into_any(),
        };
        let cells = [
            ("Deliveries", words::number(counts.deliveries)),
            ("Events", words::number(counts.events)),
            ("Attempts", words::number(counts.attempts)),
            ("Event data", words::bytes(counts.bytes)),
        ];
        view! {
            <tr>
                <td class="elastic md:h-13">
                    {title} <p class="truncate font-mono text-xs text-muted">{usage.client_id}</p>
                </td>
                {cells
                    .map(|(label, value)| {
                        view! {
                            <td class="snug tabular-nums md:min-w-30" data-label=label>
                                {value}
                            </td>
                        }
                    })}
            </tr>
        }
    };
    view! {
        <Table headings=&[
            "Application",
            "Deliveries",
            "Events",
            "Attempts",
            "Event data",
        ]>{rows.into_iter().map(row).collect_view()}</Table>
        {is_cut
            .then(|| {
                view! {
                    <p class="hint border-t px-4 py-2.5">"The download has every application."</p>
                }
            })}
    }
    .into_any()
}
