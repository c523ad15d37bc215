use hookpost_model::{
    AlertKind, AppId, Permission,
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
            <a class="link text-sm" href=console.href("log?status=pending")>
                {move || format!("Backlog: {} waiting", words::capped(read.read().1.backlog))}
            </a>
        }
    };
    let reach = if console.may(Permission::ListApplications) {
        "In every application."
    } else {
        "Failing or switched off."
    };
    view! {
        <Section title="Attempts" lead="Tests are left out." actions=backlog>
            {move || {
                stats.with(|(days, stats)| view! { <Activity stats=stats.clone() days=*days /> })
            }}
        </Section>
        <div class="grid items-start gap-5 xl:grid-cols-2">
            <Section title="Endpoints that need attention" lead=reach flush=true>
                {move || {
                    troubled
                        .read()
                        .is_empty()
                        .then(|| {
                            view! {
                                <p class="px-4 py-3 text-muted">"None. No endpoint is failing."</p>
                            }
                        })
                }}
                <ul class="divide-y">
                    {move || troubled.get().into_iter().map(troubled_item).collect_view()}
                </ul>
            </Section>
            <Section title="Recent alerts" lead="About this application." flush=true>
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
    let console = Console::get();
    let is_here = console.application_id() == app;
    let href = if is_here {
        console.href(screen)
    } else {
        Scope::App(app.to_string()).href(screen)
    };
    view! {
        <li class="flex items-center gap-3 px-4 py-2.5">
            <div class="min-w-0 grow">
                <a
                    class="link block truncate font-mono text-sm"
                    href=href
                    rel=(!is_here).then_some("external")
                >
                    {url}
                </a>
                <p class="hint truncate">{note}</p>
            </div>
            {badge}
        </li>
    }
    .into_any()
}

fn troubled_item(endpoint: TroubledEndpoint) -> AnyView {
    let badge = endpoint_badge(
        endpoint.deactivated_reason,
        endpoint.consecutive_failures,
        0,
    );
    let name = view! { <bdi>{endpoint.application_name}</bdi> }.into_any();
    item(
        badge,
        endpoint.application_id,
        format!("endpoints/{}", endpoint.id),
        endpoint.url,
        name,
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
            format!("deliveries/{}", data.delivery_id),
        ),
    };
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
