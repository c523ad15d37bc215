use std::time::Duration;

use hookpost_model::{
    Limits, Permission,
    views::{ROSTER_PAGE, RosterEntry, RosterGroup, RosterQuery},
};

use crate::prelude::*;

const GROUPS: [(Option<RosterGroup>, &str); 4] = [
    (None, "All"),
    (Some(RosterGroup::Troubled), "In trouble"),
    (Some(RosterGroup::NearLimit), "Near their limit"),
    (Some(RosterGroup::Suspended), "Suspended"),
];

const ORDERS: [(&str, &str); 4] = [
    ("health", "In trouble first"),
    ("volume", "Most deliveries first"),
    ("name", "By name"),
    ("newest", "Newest first"),
];

fn asked_in(url: &Query) -> RosterQuery {
    RosterQuery {
        q: url.get("search"),
        group: url.get("group").and_then(|name| name.parse().ok()),
        order: url
            .get("order")
            .and_then(|name| name.parse().ok())
            .unwrap_or_default(),
        page: url
            .get("page")
            .and_then(|number| number.parse().ok())
            .unwrap_or(1)
            .max(1),
    }
}

#[component]
pub fn ApplicationsPage() -> impl IntoView {
    let console = Console::get();
    let url = Query::of_screen();
    let asked = Memo::new(move |_| asked_in(&url.read()));
    let roster = Remote::new(Refresh::EveryFewSeconds, move |_| {
        calls::read_roster(console.scope(), asked.get())
    });
    let apply = move |event: &web_sys::Event| {
        if let Some(fields) = fields_of(event) {
            let url = url
                .get_untracked()
                .with("page", None)
                .with("search", fields.optional("search"));
            console.go_to(
                url.with("order", fields.optional("order"))
                    .after("applications"),
            );
        }
    };
    let tab = move |(group, label): (Option<RosterGroup>, &'static str)| {
        let href = move || {
            url.get()
                .with("page", None)
                .with("group", group.map(|group| group.to_string()))
                .after("/applications")
        };
        view! {
            <a href=href aria-current=move || (asked.read().group == group).then_some("page")>
                {label}
            </a>
        }
    };
    roster.view(move |roster| {
        let is_empty = Memo::new(move |_| roster.read().entries.is_empty());
        let rows = move || match is_empty.get() {
            true => view! {
                <EmptyState
                    icon=icons::LuSearch
                    title="No match"
                    text="No application fits this search and this tab."
                />
            }
            .into_any(),
            false => view! {
                <Table headings=&[
                    "Application",
                    "Health",
                    "Endpoints",
                    "Deliveries this month",
                    "Other limits",
                    "Created",
                ]>
                    {keyed(
                        move || roster.get().entries,
                        |entry| entry.application.id,
                        |entry| (move || row(entry.get())).into_any(),
                    )}
                </Table>
            }
            .into_any(),
        };
        view! {
            <PageHeader
                title="Applications"
                lead="One for each of your customers. Each owns its endpoints and events."
            >
                {console.may(Permission::Administer).then(|| view! { <Creation /> })}
            </PageHeader>
            <nav aria-label="Which" class="tabs -mt-3">
                {GROUPS.map(tab)}
            </nav>
            <form
                class="-my-2 flex flex-wrap gap-x-2 [&_label]:sr-only"
                on:change=move |event| apply(&event)
                on:submit=move |event| {
                    event.prevent_default();
                    apply(&event);
                }
            >
                <div class="min-w-0 grow basis-56">
                    <Field
                        name="search"
                        label="Search applications"
                        control=Control::Line("search")
                        placeholder="Name, client id or id"
                        value=Signal::derive(move || asked.get().q.unwrap_or_default())
                    />
                </div>
                <div class="basis-52 max-sm:grow">
                    <Field
                        name="order"
                        label="Order"
                        control=Control::choice(ORDERS)
                        value=Signal::derive(move || asked.read().order.to_string())
                    />
                </div>
            </form>
            <div class="card">
                {rows}{move || footer(url.get(), asked.read().page, roster.read().total)}
            </div>
        }
        .into_any()
    })
}

fn footer(url: Query, page: i64, total: i64) -> impl IntoView {
    let last = ((total + ROSTER_PAGE - 1) / ROSTER_PAGE).max(1);
    let link = |label: &'static str, to: i64| {
        view! {
            <a
                class="button small"
                href=url.clone().with("page", Some(to.to_string())).after("/applications")
            >
                {label}
            </a>
        }
    };
    view! {
        <div class="cluster border-t px-4 py-2">
            <p class="hint grow">
                {words::count(total, "application")}
                {(last > 1).then(|| format!(" · page {page} of {last}"))}
            </p>
            {(page > 1).then(|| link("Previous", (page - 1).min(last)))}
            {(page < last).then(|| link("Next", page + 1))}
        </div>
    }
}

fn row(
    RosterEntry {
        application: app,
        endpoints,
        failing,
        switched_off,
        deliveries_this_month: used,
    }: RosterEntry,
) -> AnyView {
    let Limits {
        endpoints: most_endpoints,
        deliveries_per_second,
        deliveries_per_month,
        retention_seconds,
    } = app.limits;
    let is_used_up = deliveries_per_month.is_some_and(|limit| used >= limit);
    let troubles = [
        app.suspended.then(|| (Tone::Bad, "Suspended".into())),
        is_used_up.then(|| (Tone::Warn, "At its limit".into())),
        (switched_off > 0).then(|| (Tone::Bad, format!("{switched_off} deactivated"))),
        (failing > 0).then(|| (Tone::Warn, format!("{failing} failing"))),
    ];
    let mut badges = Vec::from_iter(troubles.into_iter().flatten());
    if badges.is_empty() {
        badges.push(if endpoints == 0 {
            (Tone::Plain, "No endpoints".into())
        } else {
            (Tone::Good, "Healthy".into())
        });
    }
    let others = [
        deliveries_per_second.map(|rate| format!("{} a second", rate.0)),
        retention_seconds.map(|seconds| {
            format!(
                "kept {}",
                words::exactly(Duration::from_secs(seconds.unsigned_abs()))
            )
        }),
    ];
    let others = Vec::from_iter(others.into_iter().flatten()).join(", ");
    let of = |limit: Option<i64>| {
        limit.map(|limit| view! { <span class="text-muted">" of "{words::number(limit)}</span> })
    };
    view! {
        <tr>
            <td class="elastic md:h-13">
                <AppLink app=app.id screen="endpoints" class="link font-medium">
                    <bdi>{app.name}</bdi>
                </AppLink>
                <p class="truncate font-mono text-xs text-muted">
                    {app.client_id}{app.trusted.then_some(" · trusted")}
                </p>
            </td>
            <td class="snug">
                <div class="flex flex-wrap gap-1 md:w-max md:max-w-64">
                    {badges
                        .into_iter()
                        .map(|(tone, text): (_, String)| view! { <Badge tone text /> })
                        .collect_view()}
                </div>
            </td>
            <td class="snug tabular-nums" data-label="Endpoints">
                {words::number(endpoints)}
                {of(most_endpoints)}
            </td>
            <td class="snug tabular-nums" data-label="This month">
                {words::number(used)}
                {of(deliveries_per_month)}
                {deliveries_per_month.map(|limit| limit_bar("Deliveries", used, limit))}
            </td>
            <td class="snug text-muted">{others}</td>
            <td class="snug text-muted max-md:hidden">
                <Time at=app.created_at />
            </td>
        </tr>
    }
    .into_any()
}

#[component]
fn Creation() -> impl IntoView {
    let console = Console::get();
    let open = RwSignal::new(false);
    let create = async move |fields: Fields| {
        let id = calls::create_application(
            console.scope(),
            fields.text("name"),
            fields.optional("client_id"),
        )
        .await?;
        browser::load(&Scope::App(id.to_string()).href("endpoints"));
        Ok(())
    };
    view! {
        <Toggle flag=open class="primary" icon=icons::LuPlus>
            "Create application"
        </Toggle>
        <Dialog open title="Create application">
            <Form action="Create" run=create>
                <Field name="name" label="Name" placeholder="Acme" />
                <Field
                    name="client_id"
                    label="Client id"
                    placeholder="acme"
                    hint="Optional. Your own id for this customer. It is sent in every event, and cannot change."
                />
            </Form>
        </Dialog>
    }
}
