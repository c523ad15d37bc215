//! Times, ids and code.

use hookpost_model::Timestamp;

use crate::{calls, prelude::*};

/// Relative, with the exact local time on hover.
#[component]
pub fn Time(at: Timestamp) -> impl IntoView {
    let console = Console::get();
    let exact = move || {
        if console.tab.hydrated.get() {
            browser::local_time(at)
        } else {
            at.to_string()
        }
    };
    view! {
        <time datetime=at.to_string() title=exact class="whitespace-nowrap">
            {move || words::relative(at, console.now())}
        </time>
    }
}

/// To the millisecond, for finding it in a receiver's log. That is most often in UTC, which shows on hover.
#[component]
pub fn ExactTime(at: Timestamp) -> impl IntoView {
    let tab = crate::console::Tab::get();
    let exact = move || {
        let time = tab.wall_time(at).replace('T', " ");
        let (time, zone) = time.split_at("2026-01-02 03:04:05.678".len());
        format!("{time} {}", if zone == "Z" { "UTC" } else { zone })
    };
    view! {
        <time datetime=at.to_string() title=at.to_string() class="whitespace-nowrap tabular-nums">
            {exact}
        </time>
    }
}

#[component]
pub fn Id(
    text: String,
    /// The screen that it links to.
    #[prop(optional)]
    screen: Option<String>,
) -> impl IntoView {
    let shown = match screen {
        Some(screen) => view! {
            <a class="link" href=Console::get().href(screen)>
                {text.clone()}
            </a>
        }
        .into_any(),
        None => view! { <bdi>{text.clone()}</bdi> }.into_any(),
    };
    view! {
        <span class="inline-flex max-w-full items-center gap-1">
            <code class="min-w-0 overflow-hidden text-ellipsis">{shown}</code>
            <CopyButton text what="id" />
        </span>
    }
}

/// Short names, such as channels.
pub fn chips(names: &[String]) -> AnyView {
    let chips = names
        .iter()
        .map(|name| view! { <span class="chip">{name.clone()}</span> });
    view! { <span class="cluster gap-1">{chips.collect_view()}</span> }.into_any()
}

#[component]
pub fn Captioned(title: &'static str, children: Children) -> impl IntoView {
    view! {
        <div class="stack gap-1">
            <p class="text-xs font-medium text-muted">{title}</p>
            {children()}
        </div>
    }
}

/// Text exactly as it is, with a button to copy it.
#[component]
pub fn CodeBlock(#[prop(into)] text: Signal<String>, what: &'static str) -> impl IntoView {
    view! {
        <div class="relative min-w-0">
            <pre class="code" tabindex="0" role="group" aria-label=what dir="ltr">
                <code>{text}</code>
            </pre>
            <div class="absolute top-2 right-2">
                <CopyButton text what />
            </div>
        </div>
    }
}

#[component]
pub fn EventBody(body: String, lead: &'static str) -> impl IntoView {
    if !Console::get().sees_payloads() {
        return view! { <Section title="Body" lead="Payloads are hidden from you." /> }.into_any();
    }
    if body.is_empty() {
        return view! { <Section title="Body" lead="It is empty, or was erased." /> }.into_any();
    }
    let lead = if body.chars().nth(calls::SHOWN_CHARS).is_some() {
        "This is only its start. The API gives all of it."
    } else {
        lead
    };
    let is_indented = RwSignal::new(false);
    let text = Signal::derive(move || {
        if is_indented.get() {
            indented(&body)
        } else {
            body.clone()
        }
    });
    let actions = move || {
        view! {
            <Toggle flag=is_indented class="small">
                {move || if is_indented.get() { "Show the exact bytes" } else { "Indent" }}
            </Toggle>
        }
    };
    view! {
        <Section title="Body" lead actions>
            <CodeBlock text what="body" />
        </Section>
    }
    .into_any()
}
