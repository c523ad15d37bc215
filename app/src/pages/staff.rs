//! The screens that no customer sees, and whose code they therefore never download.

use leptos::prelude::*;

use super::{
    instance::{self, account, applications, home, settings, usage},
    sources,
};

#[derive(Clone, Copy)]
pub enum StaffScreen {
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
    Sources,
    NewSource,
    Source,
}

#[cfg_attr(
    not(feature = "hydrate"),
    expect(dead_code, reason = "the server has every screen")
)]
pub fn has_path(path: &str) -> bool {
    instance::has_path(path) || path.split('/').any(|step| step == "sources")
}

pub fn view_of(screen: StaffScreen) -> AnyView {
    match screen {
        StaffScreen::Home => home::HomePage().into_any(),
        StaffScreen::Applications => applications::ApplicationsPage().into_any(),
        StaffScreen::Usage => usage::UsagePage().into_any(),
        StaffScreen::Settings => settings::frame(),
        StaffScreen::Keys => settings::KeysPage().into_any(),
        StaffScreen::Users => settings::UsersPage().into_any(),
        StaffScreen::Branding => settings::BrandingPage().into_any(),
        StaffScreen::Audit => settings::AuditPage().into_any(),
        StaffScreen::Account => account::AccountPage().into_any(),
        StaffScreen::Enrolment => account::EnrolmentPage().into_any(),
        StaffScreen::Sources => sources::SourcesPage().into_any(),
        StaffScreen::NewSource => sources::NewSourcePage().into_any(),
        StaffScreen::Source => super::by_id(sources::source_page).into_any(),
    }
}
