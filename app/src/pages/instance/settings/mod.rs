//! The instance's settings.

mod audit;
mod branding;
mod keys;
mod users;

pub use audit::AuditPage;
pub use branding::BrandingPage;
use hookpost_model::Permission;
pub use keys::KeysPage;
pub use users::UsersPage;

use crate::{pages::settings::tabbed, prelude::*};

pub fn frame() -> AnyView {
    tabbed(
        "Instance settings",
        &[
            ("", "Policy", Permission::ReadPolicy),
            ("/keys", "API keys", Permission::Administer),
            ("/users", "Users", Permission::Administer),
            ("/branding", "Branding", Permission::Administer),
            ("/audit", "Audit log", Permission::Administer),
        ],
    )
}
