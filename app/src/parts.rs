//! The WASM comes in two parts, so that customers never download the staff's screens.
//!
//! The second is loaded before the page hydrates, and a link to one of its screens loads a new
//! document. So a tab that stays open across an upgrade never mixes the parts of two builds.

use leptos::prelude::*;

use crate::pages::staff::{self, StaffScreen};

#[cfg(not(feature = "hydrate"))]
pub fn staff_screen(screen: StaffScreen) -> AnyView {
    staff::view_of(screen)
}

#[cfg(feature = "hydrate")]
static VIEW_OF: std::sync::OnceLock<fn(StaffScreen) -> AnyView> = std::sync::OnceLock::new();

#[cfg(feature = "hydrate")]
#[lazy]
fn staff_screens() -> fn(StaffScreen) -> AnyView {
    staff::view_of
}

/// Loads what this page needs beyond the first part.
#[cfg(feature = "hydrate")]
pub async fn load_screens() {
    if staff::has_path(&location().pathname().unwrap_or_default()) {
        _ = VIEW_OF.set(staff_screens().await);
    }
}

#[cfg(feature = "hydrate")]
pub fn staff_screen(screen: StaffScreen) -> AnyView {
    let Some(view_of) = VIEW_OF.get() else {
        request_animation_frame(|| _ = location().reload());
        return ().into_any();
    };
    view_of(screen)
}
