//! The screens that are about the whole instance, or about the user, and about no one application.

pub(super) mod account;
pub(super) mod applications;
pub(super) mod home;
pub(super) mod settings;
pub(super) mod usage;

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
