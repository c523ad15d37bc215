//! How one application is doing.

use hookpost_model::{
    AlertKind, AppId,
    views::{Overview, RecentAlert, TroubledEndpoint},
};

use crate::prelude::*;

const RANGES: [(u8, &str); 3] = [(1, "24 hours"), (7, "7 days"), (30, "30 days")];

#[component]
pub fn OverviewPage() -> impl IntoView {
    let console = Console::get();
    let asked = query_parameter("days");
    let days = move || {
        RANGES
            .into_iter()
            .map(|(days, _)| days)
            .find(|days| asked.get() == Some(days.to_string()))
            .unwrap_or(1)
    };
    let overview = Remote::new(Refresh::EverySecond, move |_| {
        calls::read_overview(console.scope(), days())
    });
    let tab = move |(range, label)| {
        view! {
            <a
                href=console.href(format!("overview?days={range}"))
                aria-current=move || (days() == range).then_some("page")
            >
                {label}
            </a>
        }
    };
    view! {
        <PageHeader title="Overview" />
        <nav aria-label="Range" class="tabs -mt-3">
            {RANGES.map(tab).collect_view()}
        </nav>
        {overview.view(|read| view! { <Sections read /> }.into_any())}
    }
}

#[component]
fn Sections(read: Memo<(u8, Overview)>) -> impl IntoView {
    let console = Console::get();
    let stats = Memo::new(move |_| read.with(|(days, overview)| (*days, overview.stats.clone())));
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
    let since = Memo::new(move |_| start_of_range(read.read().0));
    let attempted = move || {
        let href = move || console.href(counted_rows(None, since.get(), None));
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
            <Outcomes counts since />
        </Section>
        <Section title="Attempts" lead="One delivery may take many." actions=attempted>
            {move || {
                stats.with(|(days, stats)| view! { <Activity stats=stats.clone() days=*days /> })
            }}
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
    let endpoint = format!("endpoints/{}", data.webhook_id);
    let (tone, text, screen) = match kind {
        AlertKind::Failing => (Tone::Warn, "Began failing", endpoint),
        AlertKind::Deactivated => (Tone::Bad, "Switched off", endpoint),
        AlertKind::Recovered => (Tone::Good, "Recovered", endpoint),
        AlertKind::Abandoned => (
            Tone::Bad,
            "Delivery abandoned",
            data.delivery_id
                .map_or(endpoint, |id| format!("deliveries/{id}")),
        ),
        AlertKind::Expired => (Tone::Bad, "Expired undelivered", endpoint),
    };
    let text = data.count.map_or(text.into(), |count| {
        format!("{text}: {}", words::number(count))
    });
    let badge = view! { <Badge tone text /> };
    let time = view! { <Time at=id.created_at() /> };
    item(
        badge.into_any(),
        data.application_id,
        screen,
        data.url,
        time.into_any(),
    )
}
