use std::time::Duration;

use axum_extra::extract::cookie::{self, CookieJar, SameSite};
use hookpost_engine::Session;
use hookpost_model::Secret;
use http::{HeaderValue, header::SET_COOKIE, request::Parts};
use leptos::prelude::{expect_context, with_context};
use leptos_axum::ResponseOptions;

use super::engine;
use crate::calls::Scope;

/// The portal has its own, so that one browser can be a user and a visitor at once.
#[derive(Clone, Copy)]
pub(crate) enum Cookie {
    Console,
    Portal,
}

impl Cookie {
    pub fn of(scope: &Scope) -> Self {
        if scope.is_portal() {
            Self::Portal
        } else {
            Self::Console
        }
    }

    /// Empty if the browser sent none.
    pub fn token(self) -> Secret {
        let find = |parts: &Parts| {
            CookieJar::from_headers(&parts.headers)
                .get(&self.name())
                .map(|found| found.value().into())
        };
        with_context(find).flatten().unwrap_or_default()
    }

    pub fn keep(self, session: &Session) {
        self.set(session.token.expose(), session.lifetime);
    }

    pub fn forget(self) {
        self.set("", Duration::ZERO);
    }

    /// Browsers let no sibling domain set a name that starts with `__Host-`.
    fn name(self) -> String {
        let name = match self {
            Self::Console => "hookpost_session",
            Self::Portal => "hookpost_portal",
        };
        if is_secure() {
            format!("__Host-{name}")
        } else {
            name.into()
        }
    }

    fn set(self, token: &str, lifetime: Duration) {
        let cookie = cookie::Cookie::build((self.name(), token))
            .path("/")
            .max_age(lifetime.try_into().expect("a session lasts days"))
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(is_secure());
        let cookie =
            HeaderValue::try_from(cookie.to_string()).expect("a token is letters and digits");
        expect_context::<ResponseOptions>().append_header(SET_COOKIE, cookie);
    }
}

fn is_secure() -> bool {
    engine().config().public_url.starts_with("https:")
}
