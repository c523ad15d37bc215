//! Telling a frame from a tab, and what becomes of a visit whose cookie the browser refuses.

use hookpost_engine::Engine;
use hookpost_model::Secret;
use http::request::Parts;
use leptos::prelude::with_context;

use super::Cookie;
use crate::calls::Scope;

/// In the query of a frame's first page.
pub(crate) const SPARE_LINK: &str = "spare";

fn is_loaded_into(destinations: &[&str]) -> bool {
    let is_one = |parts: &Parts| {
        let destination = parts.headers.get("sec-fetch-dest");
        destination.is_some_and(|own| destinations.iter().any(|wanted| own == wanted))
    };
    with_context(is_one) == Some(true)
}

/// A frame's cookie belongs to the site around it, so such a tab is not sent it.
pub(super) fn is_a_tab_of_its_own() -> bool {
    is_loaded_into(&["document"])
}

/// Where no page may frame the portal, the browser shows nothing of it, and a link must not be used up.
pub(crate) fn is_in_a_frame() -> bool {
    is_loaded_into(&["iframe", "frame"]) && !super::engine().config().portal_origins.is_empty()
}

/// Call this before a page is rendered. If the frame's cookie has come back, it ends the spare link.
/// If not, it gives the page that offers that link.
pub async fn settle_spare_link(engine: &Engine, parts: &Parts) -> Option<String> {
    let name = parts
        .uri
        .path()
        .strip_prefix("/portal/frame/")?
        .split('/')
        .next()?;
    let spare = parts
        .uri
        .query()?
        .strip_prefix(SPARE_LINK)?
        .strip_prefix('=')?;
    let token = Cookie::of(&Scope::of_frame(name)).token_in(&parts.headers, engine);
    if token.expose().is_empty() {
        return Some(format!("/portal/no-cookie/{spare}"));
    }
    // If the store is away, the page itself says so, and the link expires.
    engine
        .portal()
        .withdraw_spare_link(&Secret::from(spare))
        .await
        .ok();
    None
}
