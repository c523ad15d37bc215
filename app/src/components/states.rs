//! What a screen shows in place of its content, and what floats above it.

use hookpost_model::{Code, Problem};
use icondata_core::Icon as IconData;
use leptos_meta::Title;
use leptos_router::{NavigateOptions, components::Redirect, hooks::use_location};

use crate::{console::Tab, look::Look, prelude::*};

#[component]
pub fn Loading() -> impl IntoView {
    view! {
        <div role="status" aria-label="Loading" class="stack motion-safe:animate-pulse">
            <div class="h-7 w-1/3 rounded-control bg-line"></div>
            <div class="h-32 rounded-card bg-sunken"></div>
        </div>
    }
}

/// The children teach the next step.
#[component]
pub fn EmptyState(
    icon: IconData,
    #[prop(into)] title: String,
    #[prop(into)] text: String,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    view! {
        <div class="flex flex-col items-center gap-2 px-4 py-10 text-center">
            <div class="mb-1 rounded-full bg-accent-soft p-3 text-accent">
                <Icon icon />
            </div>
            <h2>{title}</h2>
            <p class="max-w-md text-muted">{text}</p>
            {children
                .map(|actions| {
                    view! { <div class="cluster mt-2 justify-center">{actions()}</div> }
                })}
        </div>
    }
}

#[component]
pub fn ErrorState(problem: Problem) -> impl IntoView {
    let console = use_context::<Console>();
    let is_portal = console.is_some_and(|console| console.scope().is_portal());
    if problem.code == Code::Unauthenticated && !is_portal {
        let here = Query::of_screen()
            .read_untracked()
            .after(&use_location().pathname.read_untracked());
        let options = NavigateOptions {
            replace: true,
            ..Default::default()
        };
        return view! { <Redirect path=Query::default().with("next", Some(here)).after("/sign-in") options /> }
            .into_any();
    }
    if problem.code == Code::SecondFactorNeeded {
        return view! { <Leave to="/second-factor" /> }.into_any();
    }
    let way_on = match (problem.status, console) {
        (401 | 410, _) => Look::get()
            .way_back()
            .map(|(url, label)| (url, label, Some("_top"))),
        (500.., _) => Some((String::new(), "Try again".into(), None)),
        (_, Some(console)) if is_portal => Some((
            console.href("endpoints"),
            "Go to the endpoints".into(),
            None,
        )),
        _ if Look::get().is_branded() => None,
        _ => Some(("/".into(), "Go to the console".into(), None)),
    };
    let title = if problem.status == 401 {
        "You are signed out".into()
    } else {
        problem.title
    };
    view! {
        <Title text=title.clone() />
        <div role="alert" class="card">
            <EmptyState icon=icons::LuCircleAlert title text=problem.detail>
                {way_on
                    .map(|(href, label, target)| {
                        view! {
                            <a class="button" rel="external" href=href target=target>
                                {label}
                            </a>
                        }
                    })}
            </EmptyState>
        </div>
    }
    .into_any()
}

/// Goes to a screen of another level, which is another document.
#[component]
pub fn Leave(#[prop(into)] to: String) -> impl IntoView {
    #[cfg(feature = "ssr")]
    return view! { <Redirect path=to /> };
    #[cfg(not(feature = "ssr"))]
    Effect::new(move || _ = location().replace(&to));
}

#[component]
pub fn Toast() -> impl IntoView {
    let tab = Tab::get();
    let offline = move || {
        tab.unanswered.any().then(|| {
            (
                Tone::Warn,
                "The server is not answering. This screen may be out of date.".into(),
            )
        })
    };
    let shown = move || {
        let (tone, message) = tab.notice.get().or_else(offline)?;
        Some(view! {
            <div class="card max-w-md shadow-lg">
                <Callout tone>{message}</Callout>
            </div>
        })
    };
    view! {
        <div
            role="status"
            data-hydrated=tab.hydrated
            class="toast pointer-events-none fixed inset-x-4 bottom-4 z-20 flex justify-center"
        >
            {shown}
        </div>
    }
}
