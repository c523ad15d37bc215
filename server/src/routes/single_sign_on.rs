//! The two steps of signing in through an identity provider: off to it, and back from it.

use crate::http::client_address;
use axum::{extract::ConnectInfo, http::HeaderMap};
use ipnet::IpNet;
use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use axum::{
    Router,
    extract::{Query, State},
    http::header,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use axum_extra::extract::CookieJar;
use hookpost_app::{Cookie, SINGLE_SIGN_ON_PATH, invitation_in, own_screen};
use hookpost_engine::{Engine, Session};
use hookpost_model::{MINUTE, Secret, SignInFailure, text};
use serde::Deserialize;
use url::form_urlencoded;

use crate::oidc::{self, Flow, Provider};

/// How long somebody may take at the provider.
const FLOW_LIFETIME: Duration = MINUTE.saturating_mul(30);
/// A proxy takes only some 8 KB of headers, and a cookie writes a byte as up to three.
const LONGEST_NEXT: usize = 400;
const FLOWS_AT_ONCE: usize = 4;

struct SingleSignOn {
    engine: Engine,
    provider: Provider,
    redirect_uri: String,
    trusted_proxies: Vec<IpNet>,
}

pub fn router(engine: Engine, provider: Provider, trusted_proxies: Vec<IpNet>) -> Router {
    let way_back = format!("{SINGLE_SIGN_ON_PATH}/callback");
    let redirect_uri = format!("{}{way_back}", engine.config().public_url);
    Router::new()
        .route(SINGLE_SIGN_ON_PATH, get(leave))
        .route(&way_back, get(come_back))
        .with_state(Arc::new(SingleSignOn {
            engine,
            provider,
            redirect_uri,
            trusted_proxies,
        }))
}

#[derive(Deserialize)]
struct Departure {
    #[serde(default)]
    next: String,
    /// Whether the provider should ask who it is.
    #[serde(default)]
    again: bool,
}

/// Where a sign-in began: at a screen of the console, or at an invitation.
fn origin(next: &str) -> &str {
    let is_own = own_screen(next).or(invitation_in(next)).is_some();
    if is_own && next.len() <= LONGEST_NEXT {
        next
    } else {
        "/"
    }
}

async fn leave(
    State(own): State<Arc<SingleSignOn>>,
    mut jar: CookieJar,
    Query(Departure { next, again }): Query<Departure>,
) -> Response {
    let next = origin(&next);
    let unfinished = Cookie::sign_ins_among(&jar);
    if unfinished.len() >= FLOWS_AT_ONCE {
        for cookie in unfinished {
            jar = jar.add(cookie.holding("", Duration::ZERO, &own.engine));
        }
    }
    let flow = Flow::begin();
    match own
        .provider
        .authorization_url(&flow, &own.redirect_uri, again)
        .await
    {
        Ok(url) => {
            let kept = format!("{} {next}", flow.verifier.expose());
            let cookie =
                Cookie::of_sign_in(&flow.state()).holding(&kept, FLOW_LIFETIME, &own.engine);
            redirect(jar.add(cookie), url.as_str())
        }
        Err(error) => refuse(jar, logged(error), next),
    }
}

#[derive(Deserialize)]
struct Arrival {
    #[serde(default)]
    state: String,
    code: Option<Secret>,
    #[serde(default)]
    error: String,
    #[serde(default)]
    error_description: String,
}

async fn come_back(
    State(own): State<Arc<SingleSignOn>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    jar: CookieJar,
    Query(arrival): Query<Arrival>,
) -> Response {
    let engine = &own.engine;
    let cookie = Cookie::of_sign_in(&arrival.state);
    let kept = cookie.token_among(&jar, engine);
    let (verifier, next) = kept.expose().split_once(' ').unwrap_or_default();
    let next = origin(next);
    let flow = Flow {
        verifier: verifier.into(),
    };
    if verifier.is_empty() || flow.state() != arrival.state {
        return refuse(jar, SignInFailure::Stale, next);
    }
    let jar = jar.add(cookie.holding("", Duration::ZERO, engine));
    match own
        .finish(
            &flow,
            arrival,
            client_address(peer.ip(), &headers, &own.trusted_proxies),
        )
        .await
    {
        Ok(Session { token, lifetime }) => redirect(
            jar.add(Cookie::Console.holding(token.expose(), lifetime, engine)),
            own_screen(next).unwrap_or("/"),
        ),
        // The invited address would have had the invitation's role.
        Err(SignInFailure::NoRole) if invitation_in(next).is_some() => {
            refuse(jar, SignInFailure::OtherAddress, next)
        }
        Err(failure) => refuse(jar, failure, next),
    }
}

impl SingleSignOn {
    async fn finish(
        &self,
        flow: &Flow,
        arrival: Arrival,
        from: IpAddr,
    ) -> Result<Session, SignInFailure> {
        let Some(code) = arrival.code else {
            let description = text::excerpt(&arrival.error_description, oidc::QUOTED_CHARS);
            let is_about_scopes = [&arrival.error, &arrival.error_description]
                .iter()
                .any(|words| words.contains("invalid_scope"));
            let advice = if is_about_scopes {
                ". List those that it allows in HOOKPOST_OIDC_SCOPES"
            } else {
                ""
            };
            tracing::warn!(error = ?text::excerpt(&arrival.error, 40), ?description, "the identity provider refused a sign-in{advice}");
            return Err(SignInFailure::Denied);
        };
        let (identity, claims) = self
            .provider
            .identify(flow, &code, &self.redirect_uri)
            .await
            .map_err(logged)?;
        let signed_in = self.engine.sessions().sign_in_as(&identity, from).await;
        let signed_in = signed_in.unwrap_or(Err(SignInFailure::Unavailable));
        signed_in.inspect_err(|reason| {
            let advice = match reason {
                SignInFailure::UnverifiedEmail => ". If the provider verifies no address, and users cannot choose theirs, set HOOKPOST_OIDC_TRUST_EMAIL=true",
                SignInFailure::NoRole => ". HOOKPOST_OIDC_ROLES_CLAIM must name one of the claims that came, in the ID token or userinfo",
                SignInFailure::TooManyGroups => ". The provider left the groups out, since there are too many. Have it send only the application's",
                _ => "",
            };
            tracing::warn!(subject = ?identity.subject, %reason, ?claims, "a sign-in was refused{advice}");
        })
    }
}

fn logged(error: anyhow::Error) -> SignInFailure {
    tracing::warn!("cannot sign anybody in through the identity provider: {error:#}");
    oidc::failure_of(&error)
}

fn refuse(jar: CookieJar, failure: SignInFailure, next: &str) -> Response {
    let mut query = form_urlencoded::Serializer::new(String::new());
    query.append_pair("failed", failure.as_str());
    query.extend_pairs(own_screen(next).map(|next| ("next", next)));
    let page = if invitation_in(next).is_some() {
        next
    } else {
        "/sign-in"
    };
    redirect(jar, &format!("{page}?{}", query.finish()))
}

fn redirect(jar: CookieJar, to: &str) -> Response {
    (jar, [(header::CACHE_CONTROL, "no-store")], Redirect::to(to)).into_response()
}
