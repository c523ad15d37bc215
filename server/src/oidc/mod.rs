//! Being a client of an OpenID Connect provider: the code flow, with PKCE, a state and a nonce.
//!
//! Nothing is remembered. Each sign-in asks the provider for its settings and keys, so a rotated key
//! needs no care, and a provider that is down is noticed before a browser is sent to it.

mod claims;
mod client;
mod flow;
mod id_token;
mod roles;
mod transport;

use anyhow::{Context, Result, anyhow, ensure};
use claims::Claims;
pub use claims::is_google;
use client::{Client, Tokens, Userinfo};
pub use flow::Flow;
use hookpost_engine::Identity;
use hookpost_model::{CredentialsIn, Secret, SignInFailure, text};
use openidconnect::{
    AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointNotSet,
    IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, RedirectUrl, RequestTokenError,
    Scope, TokenResponse, TokenUrl, UserInfoError, UserInfoUrl,
    core::{CoreAuthPrompt, CoreAuthenticationFlow, CoreJsonWebKeySet},
    http::StatusCode,
};
pub use roles::Roles;
use rustls::pki_types::CertificateDer;
use serde::Deserialize;
use transport::{Down, Transport};
use url::Url;

/// How much of a provider's own words the log repeats.
pub const QUOTED_CHARS: usize = 300;

/// What the operator has set.
pub struct Registration {
    pub issuer: Url,
    pub client_id: String,
    pub client_secret: Secret,
    pub roles: Roles,
    pub roles_claim: String,
    /// Beside `openid`.
    pub scopes: Option<Vec<String>>,
    pub trusts_email: bool,
    pub credentials_in: Option<CredentialsIn>,
}

pub struct Provider {
    registration: Registration,
    transport: Transport,
}

/// Only what is used, so that a flaw elsewhere in the document shuts nobody out.
#[derive(Deserialize)]
struct Discovery {
    issuer: IssuerUrl,
    authorization_endpoint: AuthUrl,
    token_endpoint: TokenUrl,
    jwks_uri: String,
    userinfo_endpoint: Option<UserInfoUrl>,
    #[serde(default)]
    scopes_supported: Vec<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

impl Provider {
    pub fn new(registration: Registration, roots: &[CertificateDer<'_>]) -> Result<Self> {
        Ok(Self {
            transport: Transport::to(&registration.issuer, roots)?,
            registration,
        })
    }

    /// Where to send the browser. `asks_again` has the provider ask who it is, and not take whoever is signed in.
    pub async fn authorization_url(
        &self,
        flow: &Flow,
        redirect_uri: &str,
        asks_again: bool,
    ) -> Result<Url> {
        let discovery = self.discover().await?;
        let client = self.client(&discovery, CoreJsonWebKeySet::default(), redirect_uri)?;
        let (state, nonce) = (CsrfToken::new(flow.state()), Nonce::new(flow.nonce()));
        let mut request = client
            .authorize_url(
                CoreAuthenticationFlow::AuthorizationCode,
                || state,
                || nonce,
            )
            .add_scopes(self.scopes(&discovery).into_iter().map(Scope::new))
            .set_pkce_challenge(PkceCodeChallenge::from_code_verifier_sha256(
                &flow.pkce_verifier(),
            ));
        if asks_again {
            // Every provider must know `login`, but Google does not.
            request = request.add_prompt(match is_google(&discovery.issuer) {
                true => CoreAuthPrompt::SelectAccount,
                false => CoreAuthPrompt::Login,
            });
        }
        Ok(request.url().0)
    }

    /// Some providers give groups only under a scope, and others refuse a scope that they do not know.
    fn scopes(&self, discovery: &Discovery) -> Vec<String> {
        let Registration {
            scopes,
            roles_claim,
            ..
        } = &self.registration;
        let offered = discovery
            .scopes_supported
            .iter()
            .filter(|scope| *scope == "profile" || *scope == roles_claim);
        scopes.clone().unwrap_or_else(|| {
            ["email".into()]
                .into_iter()
                .chain(offered.cloned())
                .collect()
        })
    }

    /// Who the browser that has come back with this code is, and the names of the claims that say so.
    pub async fn identify(
        &self,
        flow: &Flow,
        code: &Secret,
        redirect_uri: &str,
    ) -> Result<(Identity, String)> {
        let Registration {
            client_id,
            roles,
            roles_claim,
            trusts_email,
            ..
        } = &self.registration;
        let discovery = self.discover().await?;
        let keys: CoreJsonWebKeySet = self
            .transport
            .read("its jwks_uri", &discovery.jwks_uri)
            .await?;
        let client = self.client(&discovery, keys.clone(), redirect_uri)?;
        let tokens = self.redeem(&client, flow, code).await?;
        let token = tokens
            .id_token()
            .context("its token_endpoint gave no ID token")?;
        let nonce = Nonce::new(flow.nonce());
        let mut claims = id_token::verify(
            token,
            ClientId::new(client_id.clone()),
            discovery.issuer.clone(),
            keys,
            &nonce,
        )?;

        let lacks_groups = |claims: &Claims| roles.name_a_group() && !claims.has(roles_claim);
        let (mut userinfo_failure, mut has_no_userinfo) = (None, false);
        if let Some(url) = discovery.userinfo_endpoint
            && (lacks_groups(&claims) || !claims.say_all_of_the_address(*trusts_email))
        {
            match self.userinfo(client, url, &tokens).await {
                Ok(Some(userinfo)) => claims.complete_with(userinfo)?,
                Ok(None) => has_no_userinfo = true,
                Err(error) => {
                    tracing::warn!("going on without the identity provider's userinfo: {error:#}");
                    userinfo_failure = Some(failure_of(&error));
                }
            }
        }

        let mut role = roles.highest_for(&claims.names_in(roles_claim, *trusts_email));
        let roles_are_unknown = lacks_groups(&claims)
            || roles_claim == "email" && !claims.say_all_of_the_address(*trusts_email);
        let doubt = if lacks_groups(&claims) && claims.point_elsewhere_for(roles_claim) {
            role = None;
            Some(SignInFailure::TooManyGroups)
        } else if has_no_userinfo {
            // AD FS leaves the claim out for somebody without groups, but a 401 is too little to shut anybody out.
            (roles_are_unknown && role.is_none()).then_some(SignInFailure::NoRole)
        } else {
            userinfo_failure
                .filter(|_| roles_are_unknown || !claims.say_all_of_the_address(*trusts_email))
        };
        let identity = Identity {
            issuer: discovery.issuer.to_string(),
            subject: claims.subject()?,
            email: claims.email(),
            is_email_verified: claims.is_email_verified(*trusts_email),
            role,
            doubt,
        };
        Ok((identity, claims.names()))
    }

    async fn discover(&self) -> Result<Discovery> {
        let issuer = self.registration.issuer.as_str().trim_end_matches('/');
        let url = format!("{issuer}/.well-known/openid-configuration");
        let discovery: Discovery = self.transport.read("its discovery document", &url).await?;
        let named = discovery.issuer.url();
        ensure!(
            named.as_str().trim_end_matches('/') == issuer,
            "it calls itself {named}, which is not HOOKPOST_OIDC_ISSUER"
        );
        Ok(discovery)
    }

    fn client(
        &self,
        discovery: &Discovery,
        keys: CoreJsonWebKeySet,
        redirect_uri: &str,
    ) -> Result<Client> {
        let Registration {
            client_id,
            client_secret,
            credentials_in,
            ..
        } = &self.registration;
        let offered = discovery.token_endpoint_auth_methods_supported.as_ref();
        let offers_basic = offered
            .is_none_or(|methods| methods.iter().any(|method| method == "client_secret_basic"));
        let auth_type =
            match credentials_in.map_or(offers_basic, |place| place == CredentialsIn::Header) {
                true => AuthType::BasicAuth,
                false => AuthType::RequestBody,
            };
        Ok(Client::<EndpointNotSet>::new(
            ClientId::new(client_id.clone()),
            discovery.issuer.clone(),
            keys,
        )
        .set_client_secret(ClientSecret::new(client_secret.expose().into()))
        .set_auth_type(auth_type)
        .set_redirect_uri(RedirectUrl::new(redirect_uri.into())?)
        .set_auth_uri(discovery.authorization_endpoint.clone())
        .set_token_uri(discovery.token_endpoint.clone()))
    }

    /// No error quotes an answer that may hold a token.
    async fn redeem(&self, client: &Client, flow: &Flow, code: &Secret) -> Result<Tokens> {
        let request = client.exchange_code(AuthorizationCode::new(code.expose().into()));
        let answer = request
            .set_pkce_verifier(flow.pkce_verifier())
            .request_async(&self.transport)
            .await;
        answer.map_err(|error| match error {
            RequestTokenError::Request(down) => anyhow!(down).context("its token_endpoint"),
            RequestTokenError::ServerResponse(refusal) => {
                let words = refusal.to_string().replace(self.registration.client_secret.expose(), "…");
                let advice = match refusal.error().as_ref() {
                    "invalid_client" => ". Check the client's id and secret. If it takes them only in the form, set HOOKPOST_OIDC_CREDENTIALS_IN=body",
                    _ => "",
                };
                anyhow!("its token_endpoint answered {:?}{advice}", text::excerpt(&words, QUOTED_CHARS))
            }
            RequestTokenError::Parse(error, _) => {
                anyhow!("its token_endpoint's answer is not as OpenID Connect describes it, at {}", error.path())
            }
            RequestTokenError::Other(cause) => anyhow!("its token_endpoint: {cause}"),
        })
    }

    /// None if it takes no such token, as that of AD FS does not.
    async fn userinfo(
        &self,
        client: Client,
        url: UserInfoUrl,
        tokens: &Tokens,
    ) -> Result<Option<Claims>> {
        let client = client.set_user_info_url(url);
        let request = client.user_info(tokens.access_token().clone(), None);
        let answer: Result<Userinfo, _> = request.request_async(&self.transport).await;
        match answer {
            Ok(userinfo) => Claims::of(&userinfo).map(Some),
            Err(UserInfoError::Response(StatusCode::UNAUTHORIZED, ..)) => Ok(None),
            Err(UserInfoError::Response(status, ..)) => Err(anyhow!("it answered {status}")),
            Err(UserInfoError::Request(down)) => Err(down.into()),
            Err(other) => Err(other.into()),
        }
    }
}

/// What to tell the user of an error. Its cause is for the log.
pub fn failure_of(error: &anyhow::Error) -> SignInFailure {
    match error.is::<Down>() {
        true => SignInFailure::Unreachable,
        false => SignInFailure::Untrusted,
    }
}
