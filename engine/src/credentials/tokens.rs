//! OAuth2 access tokens: getting one for an endpoint, and keeping it for as long as it serves.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use hookpost_model::{AttemptError, CredentialsIn, DAY, EndpointId, HOUR, Secret, Timestamp};
use http::{
    HeaderMap, HeaderValue,
    header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE},
};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::OnceCell;
use url::{Url, form_urlencoded};

use super::login::{OAuthClient, basic};
use crate::{
    egress::{Egress, Exchange, Failure, Outgoing, OwnTls},
    sync::lock,
};

/// With the wait for a template, it must fit into a lease's margin.
const LONGEST_WAIT: Duration = Duration::from_secs(8);
const ANSWER_BYTES: usize = 64 << 10;
/// A token is renewed this long before it expires, or after half of its life.
const RENEWED_AHEAD: Duration = Duration::from_secs(60);

/// All that is needed to ask for an endpoint's token.
pub(crate) struct TokenSource<'a> {
    pub endpoint: EndpointId,
    /// The receiver's, which alone may see the token.
    pub origin: &'a str,
    pub client: &'a OAuthClient,
    pub is_trusted: bool,
    pub tls: Option<&'a OwnTls>,
    pub timeout: Duration,
}

/// One request for a token. All attempts that need one meanwhile share its answer, even a refusal.
pub(crate) struct TokenFetch {
    client: OAuthClient,
    origin: String,
    answer: OnceCell<Result<Token, Failure>>,
}

struct Token {
    value: Secret,
    renew_at: Timestamp,
}

#[derive(Default)]
pub(crate) struct Tokens(Mutex<HashMap<EndpointId, Arc<TokenFetch>>>);

impl TokenFetch {
    fn is_spent(&self, now: Timestamp) -> bool {
        match self.answer.get() {
            Some(Ok(token)) => token.renew_at <= now,
            Some(Err(_)) => true,
            None => false,
        }
    }
}

impl Tokens {
    pub async fn get(
        &self,
        egress: &Egress,
        source: TokenSource<'_>,
        now: Timestamp,
    ) -> Result<(Secret, Arc<TokenFetch>), Failure> {
        let fetch = self.fetch_for(&source, now);
        let answer = fetch.answer.get_or_init(|| source.ask(egress, now)).await;
        let token = answer.as_ref().map_err(Failure::clone)?.value.clone();
        Ok((token, fetch))
    }

    fn fetch_for(&self, source: &TokenSource<'_>, now: Timestamp) -> Arc<TokenFetch> {
        let mut grants = lock(&self.0);
        let serves = |fetch: &&Arc<TokenFetch>| {
            fetch.client == *source.client && fetch.origin == source.origin && !fetch.is_spent(now)
        };
        if let Some(fetch) = grants.get(&source.endpoint).filter(serves) {
            return fetch.clone();
        }
        let fetch = Arc::new(TokenFetch {
            client: source.client.clone(),
            origin: source.origin.into(),
            answer: OnceCell::new(),
        });
        grants.insert(source.endpoint, fetch.clone());
        fetch
    }

    /// After a 401 or a 403. A newer token stays.
    pub fn discard(&self, endpoint: EndpointId, refused: &Arc<TokenFetch>) {
        let mut grants = lock(&self.0);
        if grants
            .get(&endpoint)
            .is_some_and(|fetch| Arc::ptr_eq(fetch, refused))
        {
            grants.remove(&endpoint);
        }
    }

    pub fn forget_expired(&self, now: Timestamp) {
        lock(&self.0).retain(|_, fetch| !fetch.is_spent(now));
    }
}

impl TokenSource<'_> {
    async fn ask(&self, egress: &Egress, now: Timestamp) -> Result<Token, Failure> {
        let url = Url::parse(&self.client.token_url)
            .map_err(|_| refusal("The stored token URL cannot be read."))?;
        let (headers, body) = request_of(self.client);
        let request = Outgoing {
            method: http::Method::POST,
            url: &url,
            is_trusted: self.is_trusted,
            tls: self.tls,
            headers,
            body: body.into(),
            timeout: self.timeout.min(LONGEST_WAIT),
            kept_bytes: ANSWER_BYTES,
        };
        token_in(egress.exchange(request).await, now)
    }
}

fn request_of(client: &OAuthClient) -> (HeaderMap, String) {
    let mut headers = HeaderMap::from_iter([
        (
            CONTENT_TYPE,
            HeaderValue::from_static("application/x-www-form-urlencoded"),
        ),
        (ACCEPT, HeaderValue::from_static("application/json")),
    ]);
    let mut form = form_urlencoded::Serializer::new(String::new());
    form.append_pair("grant_type", "client_credentials");
    for (name, value) in [
        ("scope", &client.scope),
        ("audience", &client.audience),
        ("resource", &client.resource),
    ] {
        form.extend_pairs(value.iter().map(|value| (name, value)));
    }
    match client.credentials_in {
        CredentialsIn::Body => {
            form.append_pair("client_id", &client.id);
            form.append_pair("client_secret", client.secret.expose());
        }
        CredentialsIn::Header => {
            // RFC 6749 has both form-encoded first.
            let encoded =
                |text: &str| String::from_iter(form_urlencoded::byte_serialize(text.as_bytes()));
            let pair = basic(&encoded(&client.id), &encoded(client.secret.expose()));
            let value = HeaderValue::try_from(format!("Basic {}", pair.expose()));
            headers.insert(AUTHORIZATION, value.expect("base64 is ASCII"));
        }
    }
    (headers, form.finish())
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    access_token: Secret,
    /// Some providers write the number as a string.
    expires_in: Value,
    error: Value,
}

impl Answer {
    fn lifetime(&self) -> Duration {
        let written = || self.expires_in.as_str()?.trim().parse().ok();
        let seconds = self.expires_in.as_f64().or_else(written);
        let lifetime = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        lifetime.unwrap_or(HOUR).min(DAY)
    }

    /// Such as `invalid_client`. Anything freer might repeat the secret.
    fn error_code(&self) -> Option<&str> {
        let is_code = |code: &&str| {
            code.len() <= 40
                && code
                    .bytes()
                    .all(|byte| byte.is_ascii_lowercase() || byte == b'_')
        };
        self.error.as_str().filter(is_code)
    }
}

fn refusal(detail: impl Into<String>) -> Failure {
    Failure::new(AttemptError::Auth, detail)
}

fn token_in(exchange: Exchange, now: Timestamp) -> Result<Token, Failure> {
    let response = match (exchange.response, exchange.failure) {
        (_, Some(failure)) if failure.error == AttemptError::Interrupted => return Err(failure),
        (Some(response), _) => response,
        (None, failure) => {
            let cause = failure.map(|failure| failure.detail).unwrap_or_default();
            return Err(refusal(format!("The token URL gave no answer. {cause}")));
        }
    };
    let answer: Answer = serde_json::from_slice(&response.body).unwrap_or_default();
    let status = response.status.as_u16();
    if !response.status.is_success() {
        let code = answer
            .error_code()
            .map(|code| format!(" ({code})"))
            .unwrap_or_default();
        return Err(refusal(format!("The token URL answered {status}{code}.")));
    }
    let token = answer.access_token.expose();
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(refusal(format!(
            "The token URL answered {status}, but not with JSON that holds an access_token."
        )));
    }
    let lifetime = answer.lifetime();
    Ok(Token {
        renew_at: now + (lifetime - RENEWED_AHEAD.min(lifetime / 2)),
        value: answer.access_token,
    })
}
