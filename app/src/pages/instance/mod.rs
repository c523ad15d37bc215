//! The screens that are about the whole instance, or about the user, and about no one application.

mod account;
mod applications;
mod home;
mod settings;
mod usage;

use crate::prelude::*;

#[derive(Clone, Copy)]
pub enum InstanceScreen {
    Home,
    Applications,
    Usage,
    Settings,
    Keys,
    Users,
    Branding,
    Audit,
    Account,
    Enrolment,
}

pub fn has_path(path: &str) -> bool {
    let first_step = path
        .strip_prefix('/')
        .and_then(|rest| rest.split(['/', '?']).next());
    matches!(
        first_step,
        Some(
            "account"
                | "applications"
                | "event-types"
                | "find"
                | "home"
                | "second-factor"
                | "settings"
                | "usage"
        )
    )
}

pub fn view_of(screen: InstanceScreen) -> AnyView {
    match screen {
        InstanceScreen::Home => home::HomePage().into_any(),
        InstanceScreen::Applications => applications::ApplicationsPage().into_any(),
        InstanceScreen::Usage => usage::UsagePage().into_any(),
        InstanceScreen::Settings => settings::frame(),
        InstanceScreen::Keys => settings::KeysPage().into_any(),
        InstanceScreen::Users => settings::UsersPage().into_any(),
        InstanceScreen::Branding => settings::BrandingPage().into_any(),
        InstanceScreen::Audit => settings::AuditPage().into_any(),
        InstanceScreen::Account => account::AccountPage().into_any(),
        InstanceScreen::Enrolment => account::EnrolmentPage().into_any(),
    }
}
