use hookpost_model::AuditEntry;

use crate::prelude::*;

#[component]
pub fn AuditPage() -> impl IntoView {
    let console = Console::get();
    let actor = query_parameter("actor");
    let cursor = query_parameter("cursor");
    Remote::new(Refresh::AfterChanges, move |_| {
        calls::read_audit(console.scope(), actor.get(), cursor.get())
    })
    .view(move |entries| {
        let everyone = move || {
            actor.get().map(|_| {
                view! {
                    <a class="button" href=console.href("settings/audit")>
                        "Show everyone"
                    </a>
                }
            })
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
                    "Action",
                    "Target",
                    "Application",
                    "When",
                ]>{some.into_iter().map(row).collect_view()}</Table>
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
                {rows}
                <Pager next=Signal::derive(move || entries.get().next_cursor) />
            </Section>
        }
        .into_any()
    })
}

fn row(
    AuditEntry {
        actor,
        actor_name,
        action,
        target,
        application_id,
        created_at,
        ..
    }: AuditEntry,
) -> impl IntoView {
    let theirs = Console::get().href(format!("settings/audit?actor={actor}"));
    view! {
        <tr>
            <td class="elastic">
                <a class="link" href=theirs title=actor>
                    <bdi>{actor_name}</bdi>
                </a>
            </td>
            <td class="snug font-medium">{action}</td>
            <td class="elastic font-mono" title=target.clone()>
                {target.clone()}
            </td>
            <td class="snug text-muted">
                {application_id.map(|id| view! { <Id text=id.to_string() /> })}
            </td>
            <td class="snug text-muted">
                <Time at=created_at />
            </td>
        </tr>
    }
}
