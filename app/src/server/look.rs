//! Which pages are for customers, and how those look.

use hookpost_engine::Engine;
use hookpost_model::Secret;
use http::request::Parts;

use super::Cookie;
use crate::{calls::Scope, look::Look};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Console,
    PublicDocs,
    Portal,
    Frame,
}

impl Place {
    pub fn of(path: &str) -> Self {
        match steps(path)[..] {
            ["portal", "embed" | "frame" | "no-cookie", ..] => Self::Frame,
            ["portal", ..] => Self::Portal,
            ["docs", "events"] => Self::PublicDocs,
            _ => Self::Console,
        }
    }
}

fn steps(path: &str) -> Vec<&str> {
    path.trim_matches('/').splitn(4, '/').collect()
}

/// Call this before a page is rendered. If the store is away, the page itself says so.
pub async fn add_look(engine: &Engine, parts: &mut Parts) {
    if Place::of(parts.uri.path()) == Place::Console {
        return;
    }
    let options = match portal_token(engine, parts) {
        Some(token) => engine.portal().options(&token).await.unwrap_or_default(),
        None => Default::default(),
    };
    let brand = engine.branding().brand().await.unwrap_or_default();
    parts.extensions.insert(Look { brand, options });
}

fn portal_token(engine: &Engine, parts: &Parts) -> Option<Secret> {
    let token_of = |scope: &Scope| Cookie::of(scope).token_in(&parts.headers, engine);
    let has_cookie = |scope: &Scope| !token_of(scope).expose().is_empty();
    let scope = match steps(parts.uri.path())[..] {
        ["portal", "embed", link] if has_cookie(&Scope::of_frame(link)) => Scope::of_frame(link),
        ["portal", "enter" | "embed" | "no-cookie", link] => return Some(link.into()),
        ["portal", "frame", name, ..] => Scope::of_frame(name),
        ["portal", ..] => Scope::Portal(None),
        _ => return None,
    };
    Some(token_of(&scope))
}
