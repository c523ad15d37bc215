//! The public page of event types, for a customer's developers.

use hookpost_model::{EventDocs, EventType, FieldDoc, Policy, Prose};
use leptos_meta::Title;

use super::settings::Timeline;
use crate::{look::Look, prelude::*};

#[component]
pub fn EventDocsPage() -> impl IntoView {
    let page = query_parameter("page")
        .get_untracked()
        .and_then(|page| page.parse().ok())
        .unwrap_or(1);
    let docs = Remote::new(Refresh::Never, move |_| calls::read_event_docs(page));
    let support = Look::get().brand.support_url.map(|url| {
        view! {
            <a class="link" rel="external" href=url>
                "Support"
            </a>
        }
    });
    view! {
        <header class="border-b bg-surface">
            <div class="mx-auto flex max-w-6xl items-center justify-between gap-4 px-4 py-3">
                <div class="min-w-0 text-lg">
                    <Wordmark />
                </div>
                {support}
            </div>
        </header>
        <main class="mx-auto max-w-6xl px-4 py-6">
            {docs.view(|docs| content(docs.get_untracked()))}
        </main>
    }
}

fn content(
    EventDocs {
        event_types,
        page,
        pages,
        policy,
    }: EventDocs,
) -> AnyView {
    let entry_link = |(entry, ..): &(EventType, _, _)| {
        view! {
            <a rel="external" href=format!("#{}", entry.name)>
                <code>{entry.name.clone()}</code>
            </a>
        }
    };
    let links = event_types.iter().map(entry_link).collect_view();
    let waits = policy.retry_waits.clone();
    let retries = when_retried(&policy);
    let none = event_types
        .is_empty()
        .then(|| view! { <p class="card p-4 text-muted">"No event type is described yet."</p> });
    view! {
        <Title text="Webhook events" />
        <div class="grid gap-6 lg:grid-cols-[14rem_minmax(0,1fr)]">
            <nav
                aria-label="Contents"
                class="navigation self-start overflow-y-auto max-lg:hidden lg:sticky lg:top-4 lg:max-h-[94dvh]"
            >
                {links}
                <a rel="external" href="#-retries">
                    "Retries"
                </a>
                <a rel="external" href="#-verifying">
                    "Verifying"
                </a>
            </nav>
            <div class="stack gap-5">
                <div>
                    <h1>"Webhook events"</h1>
                    <p class="text-muted">
                        {introduction(&policy)} " "
                        <a class="link" rel="external" href="/docs/events/openapi.json">
                            "As OpenAPI"
                        </a>
                    </p>
                </div>
                {none}
                {event_types.into_iter().map(event_type).collect_view()}
                {(pages > 1).then(|| pager(page, pages))}
                <div id="-retries">
                    <Section title="Retries" lead=retries>
                        <Timeline waits />
                    </Section>
                </div>
                <div id="-verifying">
                    <Section
                        title="Verifying"
                        lead="Each endpoint has a signing secret, which is shown once, when it is added."
                    >
                        <Verifying until=None policy />
                    </Section>
                </div>
            </div>
        </div>
    }.into_any()
}

fn pager(page: i64, pages: i64) -> impl IntoView {
    let link = |label: &'static str, to: i64| {
        (1..=pages).contains(&to).then(|| {
            view! {
                <a class="button small" rel="external" href=format!("?page={to}")>
                    {label}
                </a>
            }
        })
    };
    view! {
        <nav aria-label="Pages" class="cluster justify-end">
            <span class="hint">{format!("Page {page} of {pages}")}</span>
            {link("Previous", page - 1)}
            {link("Next", page + 1)}
        </nav>
    }
}

fn introduction(policy: &Policy) -> &'static str {
    match policy.envelope {
        true => {
            "Each is a POST of JSON with an id, a type, a timestamp and data. The fields below are those of data."
        }
        false => "Each is a POST of JSON with the fields below.",
    }
}

fn when_retried(policy: &Policy) -> String {
    format!(
        "Answer with a 2xx status within {}. An event may arrive twice, so skip one whose id you have seen.",
        words::roughly(policy.timeout())
    )
}

fn event_type((entry, description, fields): (EventType, Prose, Vec<FieldDoc>)) -> AnyView {
    let example = entry.example.map(|example| {
        view! {
            <div class="border-t p-4">
                <Captioned title="Example">
                    <CodeBlock text=indented(example.as_str()) what="example" />
                </Captioned>
            </div>
        }
    });
    let table = (!fields.is_empty()).then(|| {
        view! {
            <div class="border-t">
                <Table headings=&[
                    "Field",
                    "Type",
                    "Description",
                ]>{fields.into_iter().map(field).collect_view()}</Table>
            </div>
        }
    });
    view! {
        <section class="card scroll-mt-4" id=entry.name.clone() aria-label=entry.name.clone()>
            <div class="p-4">
                <div class="cluster">
                    <h2 class="font-mono">{entry.name.clone()}</h2>
                    {entry
                        .deprecated
                        .then(|| view! { <span class="badge warn">"Deprecated"</span> })}
                </div>
                <div class="prose text-muted" dir="auto" inner_html=description.html />
            </div>
            {table}
            {example}
        </section>
    }
    .into_any()
}

fn field(field: FieldDoc) -> AnyView {
    view! {
        <tr class="align-baseline">
            <td class="md:w-1/3">
                <code>{field.path}</code>
                {field
                    .is_required
                    .then(|| {
                        view! {
                            " "
                            <span class="badge">"required"</span>
                        }
                    })}
            </td>
            <td class="text-muted md:w-1/4">{field.kind}</td>
            <td class="prose max-md:w-full" dir="auto" inner_html=field.description.html />
        </tr>
    }
    .into_any()
}
