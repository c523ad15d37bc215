//! The links of the two levels: the instance, and one application.

use hookpost_model::Permission;
use icondata_core::Icon as IconData;
use leptos_router::hooks::use_location;

use crate::{look::Look, prelude::*};

pub fn links(console: Console) -> AnyView {
    let (scope, look) = (console.scope(), Look::get());
    let has_levels = console.peek(|visit| visit.has_home);
    let instance = |screen, label, icon| within(&Scope::Instance, screen, label, icon);
    let mut links = Vec::from_iter(
        look.way_back()
            .map(|(url, label)| away(url, label, icons::LuArrowLeft, None))
            .filter(|_| !matches!(scope, Scope::Frame(_))),
    );
    if scope == Scope::Instance && has_levels {
        links.extend([
            instance("home", "Home", icons::LuHouse),
            instance("applications", "Applications", icons::LuBuilding2),
            instance("usage", "Usage", icons::LuGauge),
            instance("event-types", "Event types", icons::LuTags),
            instance("settings", "Settings", icons::LuSettings),
        ]);
    } else {
        let app = match scope {
            Scope::Instance => Scope::App(console.application_id().to_string()),
            own => own,
        };
        let own = |screen, label, icon| within(&app, screen, label, icon);
        links.extend(has_levels.then(|| instance("home", "Home", icons::LuArrowLeft)));
        links.extend([
            own("endpoints", "Endpoints", icons::LuWebhook),
            own("log", "Log", icons::LuScrollText),
            own("overview", "Overview", icons::LuChartColumn),
        ]);
        links.extend(
            console
                .may(Permission::ManageSources)
                .then(|| own("sources", "Sources", icons::LuImport)),
        );
        links.extend(
            console
                .may(Permission::Publish)
                .then(|| own("send", "Send event", icons::LuSend)),
        );
        links.extend((!has_levels).then(|| own("event-types", "Event types", icons::LuTags)));
        links.push(own("settings", "Settings", icons::LuSettings));
        // Somebody with one application has no other way to keys and users.
        let administers = !has_levels && console.may(Permission::Administer);
        links.extend(
            administers.then(|| instance("settings", "Instance settings", icons::LuServer)),
        );
    }
    let in_a_new_tab =
        |url: &str, label: &str, icon| away(url.into(), label.into(), icon, Some("_blank"));
    links.extend(
        look.brand
            .public_docs
            .then(|| in_a_new_tab("/docs/events", "Event reference", icons::LuBookOpen)),
    );
    links.extend(
        look.brand
            .support_url
            .as_deref()
            .map(|url| in_a_new_tab(url, "Support", icons::LuLifeBuoy)),
    );
    if !look.is_branded() && !matches!(console.scope(), Scope::Frame(_)) {
        links.push(away(
            "/docs/".into(),
            "API reference".into(),
            icons::LuBookOpen,
            None,
        ));
    }
    links.into_any()
}

fn away(url: String, label: String, icon: IconData, target: Option<&'static str>) -> AnyView {
    view! {
        <a href=url target=target rel="external noopener">
            <Icon icon />
            <span class="truncate">{label}</span>
        </a>
    }
    .into_any()
}

fn within(scope: &Scope, screen: &'static str, label: &'static str, icon: IconData) -> AnyView {
    let console = Console::get();
    if *scope != console.scope() {
        return away(scope.href(screen), label.into(), icon, None);
    }
    let path = use_location().pathname;
    let is_under = move |screen: &str| path.read().starts_with(&console.href(screen));
    let is_current = move || {
        is_under(screen) || screen == "log" && (is_under("events/") || is_under("deliveries/"))
    };
    view! {
        // Its screens are in the part that this document may not have.
        <a
            href=console.href(screen)
            rel=(screen == "sources").then_some("external")
            aria-current=move || is_current().then_some("page")
        >
            <Icon icon />
            {label}
        </a>
    }
    .into_any()
}
