use std::time::Duration;

use axum_extra::extract::cookie::{self, CookieJar, SameSite};
use hookpost_engine::{Engine, Session};
use hookpost_model::{Result, Secret, limits};
use http::{
    HeaderMap, HeaderValue,
    header::{COOKIE, SET_COOKIE},
    request::Parts,
};
use leptos::prelude::{expect_context, with_context};
use leptos_axum::ResponseOptions;

use super::engine;
use crate::calls::{Scope, short_name};

const SIGN_IN_PREFIX: &str = "hookpost_sign_in_";
const FRAME_PREFIX: &str = "__Host-hookpost_frame_";
/// Each load of a product's page makes a new frame, and a proxy takes only some 8 KB of headers.
const FRAMES_KEPT: usize = 20;

/// Each has its own, so that one browser can be a user and several visitors at once.
pub enum Cookie {
    Console,
    Portal,
    Frame(String),
    /// Kept while the browser is away at an identity provider.
    SignIn(String),
}

impl Cookie {
    pub(crate) fn of(scope: &Scope) -> Self {
        match scope {
            Scope::Instance | Scope::App(_) => Self::Console,
            Scope::Portal(_) => Self::Portal,
            Scope::Frame(name) => Self::Frame(short_name(name)),
        }
    }

    /// Each tab's sign-in has its own.
    pub fn of_sign_in(state: &str) -> Self {
        Self::SignIn(short_name(state))
    }

    pub fn sign_ins_among(jar: &CookieJar) -> Vec<Self> {
        let states = jar
            .iter()
            .filter_map(|sent| sent.name().split_once(SIGN_IN_PREFIX));
        states.map(|(_, state)| Self::of_sign_in(state)).collect()
    }

    /// Empty if the browser sent none.
    pub(crate) fn token(&self) -> Secret {
        let engine = engine();
        with_context(|parts: &Parts| self.token_in(&parts.headers, &engine)).unwrap_or_default()
    }

    pub(crate) fn token_in(&self, headers: &HeaderMap, engine: &Engine) -> Secret {
        self.token_among(&CookieJar::from_headers(headers), engine)
    }

    pub fn token_among(&self, jar: &CookieJar, engine: &Engine) -> Secret {
        jar.get(&self.name(engine))
            .map(|found| found.value().into())
            .unwrap_or_default()
    }

    pub(crate) fn keep(&self, session: &Session) {
        self.set(session.token.expose(), session.lifetime);
    }

    /// The cookie outlasts a visit that has a way back to show once it has ended.
    pub(crate) async fn keep_visit(&self, mut visit: Session) -> Result<()> {
        if engine()
            .portal()
            .options(&visit.token)
            .await?
            .return_url
            .is_some()
        {
            visit.lifetime += limits::WAY_BACK;
        }
        self.keep(&visit);
        Ok(())
    }

    pub(crate) fn forget(&self) {
        self.set("", Duration::ZERO);
    }

    /// Browsers send the oldest cookie first.
    pub(crate) fn forget_oldest_frames() {
        let headers = with_context(|parts: &Parts| parts.headers.clone()).unwrap_or_default();
        let lines = headers
            .get_all(COOKIE)
            .iter()
            .filter_map(|line| line.to_str().ok());
        let sent = Vec::from_iter(lines.flat_map(cookie::Cookie::split_parse).flatten());
        let frames = sent
            .iter()
            .filter_map(|sent| sent.name().strip_prefix(FRAME_PREFIX));
        for name in frames.rev().skip(FRAMES_KEPT - 1) {
            Self::of(&Scope::Frame(name.into())).forget();
        }
    }

    /// Browsers let no sibling domain set a name that starts with `__Host-`.
    fn name(&self, engine: &Engine) -> String {
        let prefix = if is_https(engine) { "__Host-" } else { "" };
        match self {
            Self::Console => format!("{prefix}hookpost_session"),
            Self::Portal => format!("{prefix}hookpost_portal"),
            Self::Frame(name) => format!("{FRAME_PREFIX}{name}"),
            Self::SignIn(name) => format!("{prefix}{SIGN_IN_PREFIX}{name}"),
        }
    }

    fn set(&self, token: &str, lifetime: Duration) {
        let cookie = self.holding(token, lifetime, &engine()).to_string();
        let cookie = HeaderValue::try_from(cookie).expect("a token is letters and digits");
        expect_context::<ResponseOptions>().append_header(SET_COOKIE, cookie);
    }

    pub fn holding(
        &self,
        value: &str,
        lifetime: Duration,
        engine: &Engine,
    ) -> cookie::Cookie<'static> {
        let cookie = cookie::Cookie::build((self.name(engine), value.to_owned()))
            .path("/")
            .max_age(lifetime.try_into().expect("a session lasts days"))
            .http_only(true);
        let cookie = match self {
            // A partitioned cookie belongs to the site around the frame, so blocking third parties' spares it.
            Self::Frame(_) => cookie
                .same_site(SameSite::None)
                .secure(true)
                .partitioned(true),
            _ => cookie.same_site(SameSite::Lax).secure(is_https(engine)),
        };
        cookie.build()
    }
}

fn is_https(engine: &Engine) -> bool {
    engine.config().public_url.starts_with("https:")
}
