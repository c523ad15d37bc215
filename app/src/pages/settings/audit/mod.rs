//! Who changed what.

mod entry;

use crate::prelude::*;

/// The values of `portal` in the URL.
const SOURCES: [(Option<bool>, &str); 3] = [
    (None, "All"),
    (Some(false), "Users and keys"),
    (Some(true), "Portal visitors"),
];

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
    let portal = query_parameter("portal");
    let portal = Memo::new(move |_| portal.get()?.parse::<bool>().ok());
    Remote::new(Refresh::AfterChanges, move |_| {
        calls::read_audit(console.scope(), actor.get(), portal.get(), cursor.get())
    })
    .view(move |entries| {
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
                    href=move || console.href(screen(actor.get(), source))
                    aria-current=move || (portal.get() == source).then_some("page")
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
                lead="Every change but a publish, for 400 days. Pick a name to see only theirs."
                flush=true
                actions=move || everyone
            >
                <nav aria-label="Made by" class="tabs px-4 text-sm">
                    {SOURCES.map(tab).collect_view()}
                </nav>
                {rows}
                <Pager next=Signal::derive(move || entries.get().next_cursor) />
            </Section>
        }
        .into_any()
    })
}
