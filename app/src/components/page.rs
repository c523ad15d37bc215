use hookpost_model::Metadata;
use leptos_meta::Title;

use crate::prelude::*;

/// The children are the screen's main actions.
#[component]
pub fn PageHeader(
    title: &'static str,
    #[prop(optional, into)] lead: String,
    /// The label and the screen of the way back.
    #[prop(optional)]
    back: Option<(&'static str, String)>,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    let back = back.map(|(label, screen)| {
        view! {
            <a class="link inline-flex items-center gap-1 text-sm" href=Console::get().href(screen)>
                <Icon icon=icons::LuArrowLeft />
                {label}
            </a>
        }
    });
    view! {
        <Title text=title />
        <div class="flex flex-wrap items-end justify-between gap-3">
            <div class="min-w-0">
                {back} <h1>{title}</h1>
                {(!lead.is_empty()).then(|| view! { <p class="text-muted">{lead}</p> })}
            </div>
            {children.map(|actions| view! { <div class="cluster">{actions()}</div> })}
        </div>
    }
}

/// A card with a heading.
#[component]
pub fn Section(
    title: &'static str,
    #[prop(optional, into)] lead: String,
    #[prop(optional, into)] actions: ViewFnOnce,
    /// For a table, which reaches the card's edges.
    #[prop(optional)]
    flush: bool,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    view! {
        <section class="card" aria-label=title>
            <div class="flex flex-wrap items-start justify-between gap-3 p-4">
                <div class="min-w-0 grow basis-64">
                    <h2>{title}</h2>
                    {(!lead.is_empty()).then(|| view! { <p class="hint">{lead}</p> })}
                </div>
                <div class="cluster">{actions.run()}</div>
            </div>
            {children
                .map(|content| {
                    view! {
                        <div class=if flush {
                            "border-t"
                        } else {
                            "stack px-4 pb-4"
                        }>{content()}</div>
                    }
                })}
        </section>
    }
}

#[component]
pub fn Facts(children: Children) -> impl IntoView {
    view! { <dl class="grid gap-x-6 gap-y-3 sm:grid-cols-2 lg:grid-cols-3">{children()}</dl> }
}

pub fn alias_fact(alias: Option<String>) -> Option<AnyView> {
    alias.map(|text| {
        view! {
            <Fact label="Alias">
                <Id text />
            </Fact>
        }
        .into_any()
    })
}

pub fn metadata_fact(Metadata(pairs): Metadata) -> Option<AnyView> {
    let pairs = Vec::from_iter(pairs.iter().map(|(key, value)| format!("{key}: {value}")));
    (!pairs.is_empty()).then(|| view! { <Fact label="Metadata">{chips(&pairs)}</Fact> }.into_any())
}

#[component]
pub fn Fact(label: &'static str, children: Children) -> impl IntoView {
    view! {
        <div class="min-w-0">
            <dt class="text-xs text-muted">{label}</dt>
            <dd class="mt-0.5">{children()}</dd>
        </div>
    }
}

/// A fact that is a number.
#[component]
pub fn Figure(label: &'static str, #[prop(into)] value: String) -> impl IntoView {
    view! {
        <Fact label>
            <span class="figure">{value}</span>
        </Fact>
    }
}

/// A page for someone who is not signed in.
#[component]
pub fn StandalonePage(title: &'static str, children: Children) -> impl IntoView {
    view! {
        <Title text=title />
        <main class="standalone stack mx-auto min-h-dvh max-w-md justify-center p-4 pb-24">
            <div class="flex justify-center text-xl">
                <Wordmark />
            </div>
            <div class="card stack p-6">
                <h1>{title}</h1>
                {children()}
            </div>
        </main>
    }
}
