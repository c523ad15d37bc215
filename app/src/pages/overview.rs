//! How one application is doing.

use hookpost_model::{
    AlertKind, AlertSubject, AppId, Timestamp,
    views::{Overview, PlanUse, RecentAlert, TroubledEndpoint},
};
use std::ops::Range;

use crate::prelude::*;

const RANGES: [(u8, &str); 3] = [(1, "24 hours"), (7, "7 days"), (30, "30 days")];

#[component]
pub fn OverviewPage() -> impl IntoView {
    let console = Console::get();
    let query = Query::of_screen();
    let time = move |name| {
        query
            .read()
            .get(name)
            .and_then(|text| text.parse::<Timestamp>().ok())
    };
    let days = move || {
        let named = RANGES
            .into_iter()
            .find(|(days, _)| query.read().get("days") == Some(days.to_string()));
        named.map_or(1, |(days, _)| days)
    };
    let is_custom = move || time("since").or(time("until")).is_some();
    let overview = Remote::new(Refresh::EverySecond, move |_| {
        calls::read_overview(console.scope(), days(), time("since"), time("until"))
    });
    let plan = Remote::new(Refresh::EveryFewSeconds, move |_| {
        calls::read_plan(console.scope())
    });
    let tab = move |(range, label)| {
        view! {
            <a
                href=console.href(format!("overview?days={range}"))
                aria-current=move || (!is_custom() && days() == range).then_some("page")
            >
                {label}
            </a>
        }
    };
    let apply = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        match fields_of(&event).map(|fields| fields.time_range()) {
            Some(Ok((since, until))) => {
                let text = |time: Option<Timestamp>| time.map(|time| time.to_string());
                close_chips();
                console.go_to(
                    Query::default()
                        .with("since", text(since))
                        .with("until", text(until))
                        .after("overview"),
                );
            }
            Some(Err(problem)) => console.tab.announce(Tone::Bad, problem.detail),
            None => {}
        }
    };
    let value = move |name| Signal::derive(move || query.read().get(name).unwrap_or_default());
    let set_to = Signal::derive(move || {
        range_in_words(query.read().get("since"), query.read().get("until"))
    });
    let limits = |plan: Memo<PlanUse>| {
        view! {
            <Section title="Limits and use">
                <PlanMeters plan />
            </Section>
        }
        .into_any()
    };
    view! {
        <PageHeader title="Overview" />
        <div class="tabs relative -mt-3 items-center">
            <nav aria-label="Range" class="flex gap-x-5">
                {RANGES.map(tab).collect_view()}
            </nav>
            <form aria-label="Another range" class="py-1" on:submit=apply>
                <FilterChip label="Any range" set_to without="overview">
                    <Field name="since" label="From" control=Control::Time value=value("since") />
                    <Field
                        name="until"
                        label="Until"
                        control=Control::Time
                        value=value("until")
                        hint="Empty: now."
                    />
                </FilterChip>
            </form>
        </div>
        {overview.view(|read| view! { <Sections read /> }.into_any())}
        {plan.view_or(limits, |_| ().into_any())}
    }
}

#[component]
fn Sections(read: Memo<(Range<Timestamp>, Overview)>) -> impl IntoView {
    let console = Console::get();
    let stats = Memo::new(move |_| read.read().1.stats.clone());
    let troubled = Memo::new(move |_| read.read().1.troubled.clone());
    let alerts = Memo::new(move |_| read.read().1.alerts.clone());
    let backlog = move || {
        view! {
            <a class="link text-sm" href=console.href("log?status=pending&test=false")>
                {move || format!("Backlog: {} waiting", words::capped(read.read().1.backlog))}
            </a>
        }
    };
    let counts = Memo::new(move |_| read.read().1.stats.deliveries.clone());
    let range = Memo::new(move |_| read.read().0.clone());
    let attempted = move || {
        let href = move || console.href(counted_rows(None, range.get(), None));
        view! {
            <a class="link text-sm" href=href>
                "See their deliveries"
            </a>
        }
    };
    let unshown = move || {
        let count =
            read.with(|(_, overview)| overview.troubled_count - overview.troubled.len() as i64);
        (count > 0).then(|| {
            view! {
                <div class="border-t px-4 py-2.5">
                    <a class="link text-sm" href=console.href("endpoints")>
                        {format!("And {} more", words::capped(count))}
                    </a>
                </div>
            }
        })
    };
    view! {
        <Section
            title="Deliveries"
            lead="What has become of the events published in this time. Tests are left out."
            actions=backlog
        >
            <Outcomes counts range />
        </Section>
        <Section title="Attempts" lead="One delivery may take many." actions=attempted>
            <Activity stats range />
        </Section>
        <div class="grid items-start gap-5 xl:grid-cols-2">
            <Section title="Endpoints that need attention" flush=true>
                {move || {
                    troubled
                        .read()
                        .is_empty()
                        .then(|| {
                            view! {
                                <p class="px-4 py-3 text-muted">
                                    "None is deactivated, failing, stuck or behind."
                                </p>
                            }
                        })
                }}
                <ul class="divide-y">
                    {move || troubled.get().into_iter().map(troubled_item).collect_view()}
                </ul>
                {unshown}
            </Section>
            <Section title="Recent alerts" flush=true>
                {move || {
                    alerts
                        .read()
                        .is_empty()
                        .then(|| {
                            view! { <p class="px-4 py-3 text-muted">"None has been raised."</p> }
                        })
                }}
                <ul class="divide-y">
                    {move || alerts.get().into_iter().map(alert_item).collect_view()}
                </ul>
            </Section>
        </div>
    }
}

/// A line about something that may be another application's.
fn item(badge: AnyView, app: AppId, screen: String, url: String, note: AnyView) -> AnyView {
    view! {
        <li class="flex items-center gap-3 px-4 py-2.5">
            <div class="min-w-0 grow">
                <AppLink app screen class="link block font-mono text-sm">
                    <ShortUrl url />
                </AppLink>
                <p class="hint truncate">{note}</p>
            </div>
            {badge}
        </li>
    }
    .into_any()
}

fn troubled_item(endpoint: TroubledEndpoint) -> AnyView {
    let badge = trouble_badge(&endpoint);
    let cost = format!(
        "{} waiting, {} lost",
        words::capped(endpoint.waiting),
        words::capped(endpoint.lost)
    );
    let description = (!endpoint.description.is_empty()).then(|| {
        view! {
            <bdi>{endpoint.description}</bdi>
            " · "
        }
    });
    let since = endpoint.since.map(|at| {
        view! {
            " · began "
            <Time at />
        }
    });
    item(
        badge,
        endpoint.application_id,
        format!("endpoints/{}", endpoint.id),
        endpoint.url,
        (description, cost, since).into_any(),
    )
}

fn alert_item(RecentAlert { id, kind, data }: RecentAlert) -> AnyView {
    let (tone, text) = match kind {
        AlertKind::Failing => (Tone::Warn, "Began failing"),
        AlertKind::Deactivated => (Tone::Bad, "Switched off"),
        AlertKind::Recovered => (Tone::Good, "Recovered"),
        AlertKind::Abandoned => (Tone::Bad, "Delivery abandoned"),
        AlertKind::Expired => (Tone::Bad, "Expired undelivered"),
        AlertKind::SourceFailing => (Tone::Bad, "Source refusing"),
        AlertKind::QuotaNear => (Tone::Warn, "Near the limit"),
        AlertKind::QuotaReached => (Tone::Bad, "Limit reached"),
    };
    let (text, screen, title) = match data.about {
        AlertSubject::Endpoint(alert) => (
            alert.count.map_or(text.into(), |count| {
                format!("{text}: {}", words::number(count))
            }),
            match alert.delivery_id.filter(|_| kind == AlertKind::Abandoned) {
                Some(delivery) => format!("deliveries/{delivery}"),
                None => format!("endpoints/{}", alert.webhook_id),
            },
            alert.url,
        ),
        AlertSubject::Source(source) => (
            text.into(),
            format!("sources/{}", source.source_id),
            source.source_name,
        ),
        AlertSubject::Quota(quota) => (
            text.into(),
            "settings".into(),
            format!(
                "{} of {} in {}",
                words::number(quota.used),
                words::number(quota.limit),
                words::month(&quota.period)
            ),
        ),
    };
    let time = view! { <Time at=id.created_at() /> };
    item(
        view! { <Badge tone text /> }.into_any(),
        data.application_id,
        screen,
        title,
        time.into_any(),
    )
}
