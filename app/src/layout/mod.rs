//! What stands around every screen of the console and the portal.

mod navigation;

use hookpost_model::{Role, Standing};
use leptos_router::{
    components::Outlet,
    hooks::{use_location, use_params_map},
};

use crate::{calls::Visit, look::Look, pages::FindBox, prelude::*};

#[component]
pub fn Layout() -> impl IntoView {
    let params = use_params_map().get_untracked();
    around(match (params.get_str("app"), params.get_str("frame")) {
        (Some(app), _) => Scope::of_path(app),
        (_, Some(frame)) => Scope::of_frame(frame),
        (None, None) => Scope::Portal(None),
    })
}

#[component]
pub fn InstanceLayout() -> impl IntoView {
    around(Scope::Instance)
}

fn around(scope: Scope) -> AnyView {
    let console = Console::provide(scope);
    let page = match console.scope() {
        Scope::Frame(_) => framed(console),
        _ => whole_page(console),
    };
    view! {
        {page}
        <RevealDialog />
    }
    .into_any()
}

/// The product around the frame has the name, the account and the way out.
fn framed(console: Console) -> AnyView {
    let tabs = move |_| {
        view! {
            <nav
                aria-label="Webhooks"
                class="tabs grow [&_a]:flex [&_a]:items-center [&_a]:gap-1.5 [&_svg]:hidden"
            >
                {navigation::links(console)}
            </nav>
        }
        .into_any()
    };
    view! {
        <header class="px-4 pt-2">{console.visit.view_or(tabs, |_| ().into_any())}</header>
        <main id="screen" class="stack gap-5 p-4">
            {banner(console)}
            <Outlet />
        </main>
    }
    .into_any()
}

fn whole_page(console: Console) -> AnyView {
    let sidebar = console.visit.view_or(
        |visit| view! { <Sidebar visit /> }.into_any(),
        |_| ().into_any(),
    );
    let banner = banner(console);
    view! {
        <a
            href="#screen"
            class="button primary absolute top-2 left-2 z-10 not-focus:sr-only"
            rel="external"
        >
            "Skip to content"
        </a>
        <div class="min-h-dvh lg:flex">
            <header class="flex shrink-0 gap-3 border-b bg-surface p-3 max-lg:h-14 max-lg:items-center lg:sticky lg:top-0 lg:h-dvh lg:w-60 lg:flex-col lg:border-r lg:border-b-0">
                <div
                    class="max-w-1/2 px-1 py-1 text-lg lg:max-w-full"
                    class=("max-sm:hidden", !Look::get().is_branded())
                >
                    <Wordmark />
                </div>
                {sidebar}
            </header>
            <main id="screen" class="stack mx-auto w-full max-w-6xl gap-5 p-4 lg:px-8 lg:py-7">
                {banner}
                <Outlet />
            </main>
        </div>
    }
    .into_any()
}

/// On a narrow screen, all but the application's name folds into a menu.
#[component]
fn Sidebar(visit: Memo<Visit>) -> impl IntoView {
    let console = Console::get();
    let Visit {
        sample, delivers, ..
    } = visit.get_untracked();
    let has_home = Memo::new(move |_| visit.read().has_home);
    let current = Signal::derive(move || match console.scope() {
        Scope::Instance if has_home.get() => "All applications".into(),
        _ => visit.read().application.name.clone(),
    });
    let whose = match console.scope().is_portal() {
        true => view! {
            <p class="truncate px-1 font-semibold">
                <bdi>{current}</bdi>
            </p>
        }
        .into_any(),
        false => view! { <Switcher current /> }.into_any(),
    };
    let menu = NodeRef::<leptos::html::Div>::new();
    let location = use_location();
    Effect::watch(
        move || (location.pathname.get(), location.search.get()),
        move |_, _, _| menu.get_untracked().map(|menu| menu.hide_popover().is_ok()),
        false,
    );
    view! {
        <div class="grid min-w-0 max-lg:grow">{whose}</div>
        <button type="button" class="button lg:hidden" popovertarget="menu">
            <Icon icon=icons::LuMenu />
            "Menu"
        </button>
        <div id="menu" class="menu" popover="auto" node_ref=menu>
            <FindBox />
            <nav aria-label="Main" class="navigation flex flex-col gap-0.5">
                {move || has_home.with(|_| navigation::links(console))}
            </nav>
            <div class="stack mt-auto gap-2 text-xs">
                {sample
                    .map(|_| {
                        view! {
                            <Callout tone=Tone::Info>
                                <b>"Development mode."</b>
                                " Endpoints may use http and loopback."
                            </Callout>
                        }
                    })}
                {(!delivers)
                    .then(|| {
                        view! {
                            <Callout tone=Tone::Warn>
                                <b>"Not delivering."</b>
                                " This server was started with --no-deliver."
                            </Callout>
                        }
                    })} <Whoever visit=visit.get_untracked() />
            </div>
        </div>
    }
}

#[component]
fn Whoever(visit: Visit) -> impl IntoView {
    let console = Console::get();
    let is_portal = console.scope().is_portal();
    let standing = match visit.rights.standing {
        Standing::User(role) => Role::as_str(role),
        Standing::Portal { read_only: true } => "read only",
        _ => "may manage",
    };
    let afterwards = match Look::get().options.return_url {
        Some(url) => url,
        None if is_portal => console.href("endpoints"),
        None => "/sign-in".into(),
    };
    let sign_out = async move || {
        calls::sign_out(console.scope()).await?;
        browser::load(&afterwards);
        Ok(())
    };
    let name = match is_portal {
        true => view! { <span class="font-medium">{visit.name}</span> }.into_any(),
        false => view! {
            <a class="link font-medium" href="/account" rel="external" title="Your account">
                {visit.name}
            </a>
        }
        .into_any(),
    };
    view! {
        <div class="flex items-center gap-2 px-1">
            <p class="min-w-0 grow truncate">
                {name}" "<span class="block text-muted">{standing}</span>
            </p>
            <Button class="small" run=sign_out>
                "Sign out"
            </Button>
        </div>
    }
}
