//! What stands around every screen of the console and the portal.

use hookpost_model::{Brand, Permission, Standing};
use icondata_core::Icon as IconData;
use leptos_router::{
    components::Outlet,
    hooks::{use_location, use_params_map},
};

use crate::{calls::Visit, look::Look, pages::FindBox, prelude::*};

#[component]
pub fn Layout() -> impl IntoView {
    let params = use_params_map().get_untracked();
    let scope = match (params.get_str("app"), params.get_str("frame")) {
        (Some(app), _) => Scope::of_path(app),
        (_, Some(frame)) => Scope::of_frame(frame),
        (None, None) => Scope::Portal(None),
    };
    let console = Console::provide(scope);
    let page = match console.scope() {
        Scope::Frame(_) => framed(console),
        _ => whole_page(console),
    };
    view! {
        {page}
        <RevealDialog />
    }
}

/// The product around the frame has the name, the account and the way out.
fn framed(console: Console) -> AnyView {
    let tabs = |_| {
        view! {
            <nav
                aria-label="Webhooks"
                class="tabs grow [&_a]:flex [&_a]:items-center [&_a]:gap-1.5 [&_svg]:hidden"
            >
                <ScreenLinks />
                <CustomerLinks />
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
            <header class="flex shrink-0 flex-col gap-3 border-b bg-surface p-3 lg:sticky lg:top-0 lg:h-dvh lg:w-60 lg:border-r lg:border-b-0">
                <div class="px-1 py-1 text-lg" class=("max-lg:hidden", !Look::get().is_branded())>
                    <Wordmark />
                </div>
                {sidebar}
            </header>
            <main id="screen" class="stack mx-auto w-full max-w-6xl gap-5 p-4 lg:px-8 lg:py-7">
                {banner}
                <Outlet />
            </main>
        </div>
    }.into_any()
}

#[component]
fn Sidebar(visit: Memo<Visit>) -> impl IntoView {
    let console = Console::get();
    let Visit {
        name,
        standing,
        sample,
        delivers,
        ..
    } = visit.get_untracked();
    let application = move || visit.read().application.name.clone();
    let is_portal = console.scope().is_portal();
    let standing = match standing {
        Standing::User(role) => role.as_str(),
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
    let has_home = Memo::new(move |_| visit.read().has_home);
    view! {
        <div class="grid grid-cols-2 items-center gap-2 lg:grid-cols-1">
            {if is_portal {
                view! {
                    <p class="truncate px-1 font-semibold">
                        <bdi>{application}</bdi>
                    </p>
                }
                    .into_any()
            } else {
                view! { <Switcher current=Signal::derive(application) /> }.into_any()
            }} <FindBox />
        </div>
        <nav
            aria-label="Main"
            class="navigation flex flex-wrap gap-0.5 max-sm:[&_svg]:hidden lg:flex-col lg:flex-nowrap"
        >
            {Look::get()
                .way_back()
                .map(|(url, label)| {
                    view! {
                        <a href=url rel="external">
                            <Icon icon=icons::LuArrowLeft />
                            <span class="truncate">{label}</span>
                        </a>
                    }
                })}
            <Show when=move || has_home.get()>
                <NavigationLink screen="home" label="Home" icon=icons::LuHouse />
            </Show>
            <ScreenLinks />
            <CustomerLinks />
            {(!Look::get().is_branded())
                .then(|| {
                    view! {
                        <a href="/docs/" rel="external">
                            <Icon icon=icons::LuBookOpen />
                            "API reference"
                        </a>
                    }
                })}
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
                })} <div class="flex items-center gap-2 px-1">
                <p class="min-w-0 grow truncate">
                    <span class="font-medium">{name}</span>
                    " "
                    <span class="text-muted lg:block">{standing}</span>
                </p>
                <Button class="small" run=sign_out>
                    "Sign out"
                </Button>
            </div>
        </div>
    }
}

#[component]
fn ScreenLinks() -> impl IntoView {
    let console = Console::get();
    view! {
        <NavigationLink screen="endpoints" label="Endpoints" icon=icons::LuWebhook />
        <NavigationLink screen="log" label="Log" icon=icons::LuScrollText />
        <NavigationLink screen="overview" label="Overview" icon=icons::LuChartColumn />
        {console
            .may(Permission::Publish)
            .then(|| {
                view! { <NavigationLink screen="send" label="Send event" icon=icons::LuSend /> }
            })}
        <NavigationLink screen="event-types" label="Event types" icon=icons::LuTags />
        <NavigationLink screen="settings" label="Settings" icon=icons::LuSettings />
    }
}

/// The brand's own pages. The staff's console has none.
#[component]
fn CustomerLinks() -> impl IntoView {
    let Brand {
        public_docs,
        support_url,
        ..
    } = Look::get().brand;
    let links = [
        (
            public_docs.then(|| "/docs/events".to_owned()),
            "Event reference",
            icons::LuBookOpen,
        ),
        (support_url, "Support", icons::LuLifeBuoy),
    ];
    let link = |(url, label, icon): (Option<String>, &'static str, IconData)| {
        url.map(|url| {
            view! {
                <a href=url target="_blank" rel="external noopener">
                    <Icon icon />
                    {label}
                </a>
            }
        })
    };
    links.into_iter().map(link).collect_view()
}

#[component]
fn NavigationLink(screen: &'static str, label: &'static str, icon: IconData) -> impl IntoView {
    let console = Console::get();
    let path = use_location().pathname;
    let is_under = move |screen: &str| path.read().starts_with(&console.href(screen));
    let is_current = move || {
        is_under(screen) || screen == "log" && (is_under("events/") || is_under("deliveries/"))
    };
    view! {
        <a href=console.href(screen) aria-current=move || is_current().then_some("page")>
            <Icon icon />
            {label}
        </a>
    }
}
