//! One application's settings.

mod erasure;
mod general;
mod limits;
mod policy;
mod schedule;

pub use general::GeneralPage;
use hookpost_model::Permission;
use leptos_router::{components::Outlet, hooks::use_location};
pub use policy::PolicyPage;
pub use schedule::Timeline;

use crate::prelude::*;

#[component]
pub fn SettingsFrame() -> impl IntoView {
    tabbed(
        "Settings",
        &[
            ("", "General", Permission::Read),
            ("/policy", "Policy", Permission::ReadPolicy),
        ],
    )
}

/// Each tab has its path below `settings`, its label, and the permission that it needs.
pub fn tabbed(title: &'static str, tabs: &'static [(&str, &str, Permission)]) -> AnyView {
    let console = Console::get();
    let path = use_location().pathname;
    let tabs = move |_| {
        let tab = |&(screen, label, _): &(&str, &'static str, _)| {
            let href = console.href(format!("settings{screen}"));
            view! {
                <a href=href.clone() aria-current=move || (path.get() == href).then_some("page")>
                    {label}
                </a>
            }
        };
        let permitted = tabs
            .iter()
            .filter(|(.., permission)| console.may(*permission));
        view! {
            <nav aria-label="Settings" class="tabs -mt-3">
                {permitted.map(tab).collect_view()}
            </nav>
        }
        .into_any()
    };
    view! {
        <PageHeader title />
        {(!console.scope().is_portal()).then(|| console.visit.view_or(tabs, |_| ().into_any()))}
        <Outlet />
    }
    .into_any()
}
