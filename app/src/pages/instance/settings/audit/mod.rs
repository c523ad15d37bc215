//! Who changed, read and exported what, and who signed in.

mod entry;

use crate::prelude::*;
use hookpost_model::{AuditFilter, Permission};

/// The values of `portal` in the URL.
const SOURCES: [(Option<bool>, &str); 3] = [
    (None, "All"),
    (Some(false), "Users and keys"),
    (Some(true), "Portal visitors"),
];

const ACTIONS: [(&str, &str); 9] = [
    ("", "Any"),
    ("user.sign_in", "Sign-ins"),
    ("user.sign_in_failed", "Failed sign-ins"),
    ("event.read", "Payloads that were read"),
    ("deliveries.exported", "Exports of deliveries"),
    ("user.*", "All about users"),
    ("key.*", "All about keys"),
    ("application.*", "All about applications"),
    ("webhook.*", "All about endpoints"),
];

fn filter_in(url: &Query) -> AuditFilter {
    AuditFilter {
        actor: url.get("actor"),
        action: url.get("action"),
        application: url.get("application"),
        portal: url.get("portal").and_then(|portal| portal.parse().ok()),
        ..AuditFilter::default()
    }
}

#[component]
fn Chips(url: Memo<Query>) -> impl IntoView {
    let console = Console::get();
    let apply = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        if let Some(fields) = fields_of(&event) {
            let url = url
                .get_untracked()
                .with("cursor", None)
                .with("action", fields.optional("action"));
            close_chips();
            console.go_to(
                url.with("application", fields.optional("application"))
                    .after("settings/audit"),
            );
        }
    };
    let chip = move |name: &'static str, label, control, placeholder: &'static str| {
        let set_to = Signal::derive(move || url.read().get(name));
        let without = Signal::derive(move || {
            url.get()
                .with("cursor", None)
                .with(name, None)
                .after("settings/audit")
        });
        let value = Signal::derive(move || set_to.get().unwrap_or_default());
        view! {
            <FilterChip label set_to without>
                <Field name label control placeholder value />
            </FilterChip>
        }
    };
    view! {
        <form aria-label="Filters" class="cluster relative" on:submit=apply>
            {chip("action", "Action", Control::choice(ACTIONS), "")}
            {chip("application", "Application", Control::Line("text"), "Client id or id")}
        </form>
    }
}

fn screen(actor: Option<String>, portal: Option<bool>) -> String {
    Query::default()
        .with("actor", actor)
        .with("portal", portal.map(|portal| portal.to_string()))
        .after("settings/audit")
}

#[component]
pub fn AuditPage() -> impl IntoView {
    let console = Console::get();
    let actor = query_parameter("actor");
    let cursor = query_parameter("cursor");
    let url = Query::of_screen();
    let filter = Memo::new(move |_| filter_in(&url.read()));
    let entries = Remote::new(Refresh::AfterChanges, move |_| {
        calls::read_audit(console.scope(), filter.get(), cursor.get())
    });
    let chips = console.visit.view_or(
        move |_| {
            console
                .may(Permission::Administer)
                .then(|| view! { <Chips url /> })
                .into_any()
        },
        |_| ().into_any(),
    );
    let entries = entries.view(move |entries| {
        let everyone = move || {
            actor.get().map(|_| {
                view! {
                    <a class="button" href=console.href(screen(None, None))>
                        "Show everyone"
                    </a>
                }
            })
        };
        let tab = move |(source, label): (Option<bool>, &'static str)| {
            view! {
                <a
                    href=move || {
                        url.get()
                            .with("cursor", None)
                            .with("portal", source.map(|portal| portal.to_string()))
                            .after("/settings/audit")
                    }
                    aria-current=move || (filter.read().portal == source).then_some("page")
                >
                    {label}
                </a>
            }
        };
        let rows = move || match entries.get().data {
            none if none.is_empty() => view! {
                <EmptyState
                    icon=icons::LuScrollText
                    title="No entries"
                    text="Changes show here as they are made."
                />
            }
            .into_any(),
            some => view! {
                <Table headings=&[
                    "Who",
                    "What",
                    "Application",
                    "When",
                ]>{some.into_iter().map(entry::row).collect_view()}</Table>
            }
            .into_any(),
        };
        view! {
            <Section
                title="Audit log"
                lead="Changes, sign-ins, exports and payloads that staff have read, for 400 days. Pick a name to see only theirs."
                flush=true
                actions=move || {
                    view! {
                        {everyone}
                        <DownloadLink what=Signal::derive(move || Some(
                            calls::Download::Audit(filter.get()),
                        )) />
                    }
                }
            >
                <nav aria-label="Made by" class="tabs px-4 text-sm">
                    {SOURCES.map(tab).collect_view()}
                </nav>
                {rows}
                <Pager next=Signal::derive(move || entries.get().next_cursor) />
            </Section>
        }
        .into_any()
    });
    (chips, entries)
}
