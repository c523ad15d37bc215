//! Being a client of an OpenID Connect provider: the code flow, with PKCE, a state and a nonce.
//!
//! Nothing is remembered. Each sign-in asks the provider for its settings and keys, so a rotated key
//! needs no care, and a provider that is down is noticed before a browser is sent to it.

mod claims;
mod flow;
mod id_token;

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use claims::Claims;
pub use claims::{Roles, is_google};
pub use flow::Flow;
use hookpost_engine::Identity;
use hookpost_model::{Secret, SignInFailure, text};
use reqwest::{Certificate, Client, RequestBuilder, StatusCode, header, redirect};
use rustls::pki_types::CertificateDer;
use serde::{Deserialize, de::DeserializeOwned};
use tokio::{sync::Semaphore, time::timeout};
use url::{Url, form_urlencoded};

const PATIENCE: Duration = Duration::from_secs(10);
const ANSWER_BYTES: usize = 1 << 20;
/// Anybody can start a sign-in, and must not be able to flood the provider through us.
const REQUESTS_AT_ONCE: usize = 16;

/// What the operator has set.
pub struct Registration {
    pub issuer: Url,
    pub client_id: String,
    pub client_secret: Secret,
    pub roles: Roles,
    pub roles_claim: String,
}

pub struct Provider {
    registration: Registration,
    http: Client,
    turns: Semaphore,
}

#[derive(Deserialize)]
struct Discovery {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    jwks_uri: String,
    userinfo_endpoint: Option<String>,
    #[serde(default)]
    scopes_supported: Vec<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Tokens {
    id_token: Secret,
    access_token: Secret,
}

impl Provider {
    pub fn new(registration: Registration, roots: &[CertificateDer<'_>]) -> Result<Self> {
        let roots = roots.iter().map(|root| Certificate::from_der(root));
        let mut http = Client::builder()
            .redirect(redirect::Policy::none())
            .tls_certs_merge(roots.collect::<Result<Vec<_>, _>>()?);
        http = match registration.issuer.scheme() {
            "http" => http.no_proxy(),
            _ => http.https_only(true),
        };
        Ok(Self {
            registration,
            http: http.build()?,
            turns: Semaphore::new(REQUESTS_AT_ONCE),
        })
    }

    /// Where to send the browser. `asks_again` has the provider ask who it is, and not take whoever is signed in.
    pub async fn authorization_url(
        &self,
        flow: &Flow,
        redirect_uri: &str,
        asks_again: bool,
    ) -> Result<Url> {
        let Registration {
            client_id,
            roles_claim,
            ..
        } = &self.registration;
        let discovery = self.discover().await?;
        let mut scopes = vec!["openid", "email"];
        // Some providers give groups only under one of these, and others refuse a scope they do not know.
        let offered = discovery.scopes_supported.iter().map(String::as_str);
        scopes.extend(offered.filter(|scope| ["profile", roles_claim].contains(scope)));
        let mut url = Url::parse(&discovery.authorization_endpoint)
            .context("its authorization_endpoint is no URL")?;
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", client_id),
            ("redirect_uri", redirect_uri),
            ("scope", &scopes.join(" ")),
            ("state", &flow.state()),
            ("nonce", &flow.nonce()),
            ("code_challenge", &flow.challenge()),
            ("code_challenge_method", "S256"),
        ]);
        if asks_again {
            // Every provider must know `login`, but Google does not.
            let prompt = if is_google(&discovery.issuer) {
                "select_account"
            } else {
                "login"
            };
            url.query_pairs_mut().append_pair("prompt", prompt);
        }
        Ok(url)
    }

    /// Who the browser that has come back with this code is.
    pub async fn identify(
        &self,
        flow: &Flow,
        code: &Secret,
        redirect_uri: &str,
    ) -> Result<Identity> {
        let Registration {
            client_id,
            roles,
            roles_claim,
            ..
        } = &self.registration;
        let discovery = self.discover().await?;
        let tokens: Tokens = self
            .ask(
                "its token_endpoint",
                self.token_request(&discovery, flow, code, redirect_uri),
            )
            .await?;
        let keys = self
            .ask("its jwks_uri", self.http.get(&discovery.jwks_uri))
            .await?;
        let expected = id_token::Expected {
            issuer: &discovery.issuer,
            audience: client_id,
            nonce: &flow.nonce(),
        };
        let mut claims = id_token::verify(&tokens.id_token, &keys, &expected)?;
        if let Some(userinfo) = &discovery.userinfo_endpoint
            && !claims.are_complete(roles_claim)
        {
            let request = self
                .http
                .get(userinfo)
                .bearer_auth(tokens.access_token.expose());
            claims.complete_with(self.ask::<Claims>("its userinfo_endpoint", request).await?)?;
        }
        Ok(Identity {
            subject: claims.subject()?,
            email: claims.email(),
            is_email_verified: claims.is_email_verified(),
            role: roles.highest_for(&claims.names_in(roles_claim)),
            issuer: discovery.issuer,
        })
    }

    async fn discover(&self) -> Result<Discovery> {
        let issuer = self.registration.issuer.as_str().trim_end_matches('/');
        let request = self
            .http
            .get(format!("{issuer}/.well-known/openid-configuration"));
        let discovery: Discovery = self.ask("its discovery document", request).await?;
        let named = Url::parse(&discovery.issuer).context("its issuer is no URL")?;
        ensure!(
            named.as_str().trim_end_matches('/') == issuer,
            "it calls itself {named}, which is not HOOKPOST_OIDC_ISSUER"
        );
        Ok(discovery)
    }

    fn token_request(
        &self,
        discovery: &Discovery,
        flow: &Flow,
        code: &Secret,
        redirect_uri: &str,
    ) -> RequestBuilder {
        let Registration {
            client_id,
            client_secret,
            ..
        } = &self.registration;
        let mut request = self.http.post(&discovery.token_endpoint);
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.extend_pairs([
            ("grant_type", "authorization_code"),
            ("code", code.expose()),
            ("redirect_uri", redirect_uri),
            ("code_verifier", flow.verifier.expose()),
        ]);
        let methods = discovery.token_endpoint_auth_methods_supported.as_ref();
        if methods
            .is_none_or(|methods| methods.iter().any(|method| method == "client_secret_basic"))
        {
            // RFC 6749 has both form-encoded first.
            let encoded =
                |text: &str| String::from_iter(form_urlencoded::byte_serialize(text.as_bytes()));
            request = request.basic_auth(encoded(client_id), Some(encoded(client_secret.expose())));
        } else {
            form.extend_pairs([
                ("client_id", client_id.as_str()),
                ("client_secret", client_secret.expose()),
            ]);
        }
        request
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
            .body(form.finish())
    }

    /// No error quotes the answer, which may hold a token.
    async fn ask<T: DeserializeOwned>(&self, what: &str, request: RequestBuilder) -> Result<T> {
        #[derive(Default, Deserialize)]
        struct Refusal {
            error: String,
        }

        let answer = timeout(PATIENCE, self.exchange(request))
            .await
            .unwrap_or_else(|elapsed| Err(elapsed.into()));
        let (status, body) = answer
            .with_context(|| format!("{what} gave no answer"))
            .context(Down)?;
        if status.is_success() {
            return serde_json::from_slice(&body)
                .ok()
                .with_context(|| format!("{what} is not as OpenID Connect describes it"));
        }
        let Refusal { error } = serde_json::from_slice(&body).unwrap_or_default();
        let refusal = anyhow::anyhow!("{what} answered {status} {:?}", text::excerpt(&error, 40));
        Err(if status.is_server_error() {
            refusal.context(Down)
        } else {
            refusal
        })
    }

    async fn exchange(&self, request: RequestBuilder) -> Result<(StatusCode, Vec<u8>)> {
        let _turn = self.turns.acquire().await?;
        let mut response = request
            .header(header::ACCEPT, "application/json")
            .send()
            .await?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            body.extend(chunk);
            if body.len() > ANSWER_BYTES {
                bail!("its answer is over 1 MiB");
            }
        }
        Ok((response.status(), body))
    }
}

/// Marks the errors that waiting may cure.
#[derive(Debug, thiserror::Error)]
#[error("it is down")]
struct Down;

/// What to tell the user of an error. Its cause is for the log.
pub fn failure_of(error: &anyhow::Error) -> SignInFailure {
    match error.is::<Down>() {
        true => SignInFailure::Unreachable,
        false => SignInFailure::Untrusted,
    }
}
