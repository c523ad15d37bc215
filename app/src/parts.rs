//! The WASM comes in two parts, so that customers never download the instance's screens.
//!
//! The second is loaded before the page hydrates, and a link between the two levels loads a new
//! document. So a tab that stays open across an upgrade never mixes the parts of two builds.

use leptos::prelude::*;

use crate::pages::instance::{self, InstanceScreen};

#[cfg(not(feature = "hydrate"))]
pub fn instance_screen(screen: InstanceScreen) -> AnyView {
    instance::view_of(screen)
}

#[cfg(feature = "hydrate")]
static VIEW_OF: std::sync::OnceLock<fn(InstanceScreen) -> AnyView> = std::sync::OnceLock::new();

#[cfg(feature = "hydrate")]
#[lazy]
fn instance_screens() -> fn(InstanceScreen) -> AnyView {
    instance::view_of
}

/// Loads what this page needs beyond the first part.
#[cfg(feature = "hydrate")]
pub async fn load_screens() {
    if instance::has_path(&location().pathname().unwrap_or_default()) {
        _ = VIEW_OF.set(instance_screens().await);
    }
}

#[cfg(feature = "hydrate")]
pub fn instance_screen(screen: InstanceScreen) -> AnyView {
    let Some(view_of) = VIEW_OF.get() else {
        request_animation_frame(|| _ = location().reload());
        return ().into_any();
    };
    view_of(screen)
}
