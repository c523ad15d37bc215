//! The settings: of this application first, then of the whole instance.

mod applications;
mod audit;
mod branding;
mod erasure;
mod general;
mod keys;
mod password;
mod policy;
mod schedule;
mod users;

pub use applications::ApplicationsPage;
pub use audit::AuditPage;
pub use branding::BrandingPage;
pub use general::GeneralPage;
use hookpost_model::Permission;
pub use keys::KeysPage;
use leptos_router::{components::Outlet, hooks::use_location};
pub use password::PasswordPage;
pub use policy::PolicyPage;
pub use schedule::Timeline;
pub use users::UsersPage;

use crate::prelude::*;

const TABS: [(&str, &str, Permission); 8] = [
    ("", "This application", Permission::Read),
    ("/policy", "Its policy", Permission::ReadPolicy),
    (
        "/instance-policy",
        "Instance policy",
        Permission::ReadPolicy,
    ),
    (
        "/applications",
        "Applications",
        Permission::ListApplications,
    ),
    ("/branding", "Branding", Permission::Administer),
    ("/keys", "API keys", Permission::Administer),
    ("/users", "Users", Permission::Administer),
    ("/audit", "Audit log", Permission::Administer),
];

#[component]
pub fn SettingsFrame() -> impl IntoView {
    let console = Console::get();
    let path = use_location().pathname;
    let tabs = move |_| {
        let tab = |(screen, label)| {
            let href = console.href(format!("settings{screen}"));
            view! {
                <a href=href.clone() aria-current=move || (path.get() == href).then_some("page")>
                    {label}
                </a>
            }
        };
        let permitted = TABS
            .into_iter()
            .filter(|(.., permission)| console.may(*permission));
        let password = console
            .peek(|visit| visit.has_password)
            .then_some(("/password", "Your password"));
        let tabs = permitted
            .map(|(screen, label, _)| (screen, label))
            .chain(password)
            .map(tab)
            .collect_view();
        view! {
            <nav aria-label="Settings" class="tabs -mt-3">
                {tabs}
            </nav>
        }
        .into_any()
    };
    view! {
        <PageHeader title="Settings" />
        {(!console.scope().is_portal()).then(|| console.visit.view_or(tabs, |_| ().into_any()))}
        <Outlet />
    }
}
