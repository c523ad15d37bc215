//! Delivering by a signed POST.

use crate::{providers::Relayed, store::attempts::Sent};
use std::{
    cmp::Reverse,
    sync::Arc,
    time::{Duration, UNIX_EPOCH},
};

use hookpost_model::{
    AttemptError, CustomHeaders, EndpointId, HOUR, Number, Secret, Timestamp, limits,
};
use http::{HeaderValue, StatusCode, header::AUTHORIZATION};
use url::{Position, Url};

use super::{Message, Reception, Report};
use crate::{
    credentials::{self, Credentials, Login, TokenFetch, TokenSource},
    egress::{Exchange, Failure, Outgoing, OwnTls, Response},
    process::Process,
    request::Stamp,
    store::{applications::AppSettings, attempts::Transcript},
};

/// A shorter header value, such as `v2`, is no secret, and may be part of any word.
const SHORTEST_CONCEALED: usize = 4;

pub(crate) struct HttpDestination {
    endpoint: EndpointId,
    pub(super) url: Url,
    headers: CustomHeaders,
    login: Option<Login>,
    twin_prefix: Option<String>,
    tls: Option<OwnTls>,
    /// For a token URL on another origin, which is never shown the client certificate.
    tls_elsewhere: Option<OwnTls>,
}

pub(crate) struct Authorized<'a> {
    destination: &'a HttpDestination,
    app: &'a AppSettings,
    process: &'a Process,
    authorization: Option<Authorization>,
}

struct Authorization {
    scheme: &'static str,
    credential: Secret,
    fetch: Option<Arc<TokenFetch>>,
}

impl HttpDestination {
    pub fn new(
        endpoint: EndpointId,
        url: Url,
        headers: CustomHeaders,
        credentials: Credentials,
        twin_prefix: Option<String>,
    ) -> Self {
        let Credentials {
            login,
            client_certificate,
            trusted_certificate,
            destination: _,
        } = credentials;
        Self {
            endpoint,
            url,
            headers,
            login,
            twin_prefix,
            tls: OwnTls::new(client_certificate, trusted_certificate.clone()),
            tls_elsewhere: OwnTls::new(None, trusted_certificate),
        }
    }

    pub(super) fn origin(&self) -> &str {
        &self.url[..Position::AfterPort]
    }

    pub async fn authorize<'a>(
        &'a self,
        app: &'a AppSettings,
        process: &'a Process,
    ) -> Result<Authorized<'a>, Failure> {
        let authorization = match &self.login {
            None => None,
            Some(Login::Basic { username, password }) => Some(Authorization {
                scheme: "Basic",
                credential: credentials::basic(username, password.expose()),
                fetch: None,
            }),
            Some(Login::OAuth2(client)) => {
                let is_same_origin = Url::parse(&client.token_url)
                    .is_ok_and(|url| url.origin() == self.url.origin());
                let tls = if is_same_origin {
                    &self.tls
                } else {
                    &self.tls_elsewhere
                };
                let source = TokenSource {
                    endpoint: self.endpoint,
                    origin: self.origin(),
                    client,
                    is_trusted: app.trusted,
                    tls: tls.as_ref(),
                    timeout: app.policy.timeout(),
                };
                let (credential, fetch) =
                    Box::pin(process.tokens.get(&process.egress, source, process.now())).await?;
                Some(Authorization {
                    scheme: "Bearer",
                    credential,
                    fetch: Some(fetch),
                })
            }
        };
        Ok(Authorized {
            destination: self,
            app,
            process,
            authorization,
        })
    }
}

impl Authorized<'_> {
    pub(super) async fn deliver(&self, message: Message<'_>) -> Report {
        let (sent, exchange) = self.post(message).await;
        let has_token = self
            .authorization
            .as_ref()
            .is_some_and(|given| given.fetch.is_some());
        Report {
            reception: reception_of(&exchange, has_token, self.process.now()),
            duration: exchange.duration,
            failure: exchange.failure,
            transcript: Transcript::of(&sent, exchange.response),
        }
    }

    pub async fn post(&self, message: Message<'_>) -> (Sent, Exchange) {
        let Self {
            destination,
            app,
            process,
            authorization,
        } = self;
        let mut stamp = Stamp::sign(
            &app.policy,
            &message.secrets,
            message.facts.event,
            &message.body,
            message.signed_at,
        );
        stamp.template = message.template;
        stamp.twin_prefix = destination.twin_prefix.clone();
        stamp.trace = message.trace.map(|trace| trace.to_string());
        let mut headers = stamp.headers(&message.facts, &destination.headers);
        if let Some(Authorization {
            scheme, credential, ..
        }) = authorization
        {
            let value = HeaderValue::try_from(format!("{scheme} {}", credential.expose()));
            headers.insert(
                AUTHORIZATION,
                value.expect("base64 and checked tokens are ASCII"),
            );
            stamp.note_hidden(&AUTHORIZATION);
        }
        let (sent, signed_url, of_provider) = match message.relayed.map(|relayed| *relayed) {
            Some(Relayed {
                request,
                shown,
                secrets,
            }) => {
                headers.extend(request.headers);
                // A provider may add to the query.
                (
                    Sent::Relayed(stamp, shown),
                    Url::parse(&request.url).ok(),
                    secrets,
                )
            }
            None => (Sent::Http(stamp), None, Vec::new()),
        };
        let request = Outgoing {
            method: http::Method::POST,
            url: signed_url.as_ref().unwrap_or(&destination.url),
            is_trusted: app.trusted,
            tls: destination.tls.as_ref(),
            headers,
            body: message.body,
            timeout: app.policy.timeout(),
            kept_bytes: limits::RESPONSE_BYTES,
        };
        let mut exchange = process.egress.exchange(request).await;
        self.conceal_secrets(&mut exchange, &of_provider);
        if let Some(Authorization {
            fetch: Some(fetch), ..
        }) = authorization
            && exchange.status().is_some_and(may_blame_the_token)
        {
            process.tokens.discard(destination.endpoint, fetch);
        }
        (sent, exchange)
    }

    fn conceal_secrets(&self, exchange: &mut Exchange, of_provider: &[Secret]) {
        let is_telling = |value: &&Secret| value.expose().len() >= SHORTEST_CONCEALED;
        let mut secrets = Vec::from_iter(
            self.destination
                .headers
                .values()
                .chain(of_provider)
                .filter(is_telling),
        );
        secrets.extend(self.authorization.as_ref().map(|given| &given.credential));
        // A short one inside a longer one would spoil the longer one's match.
        secrets.sort_by_key(|secret| Reverse(secret.expose().len()));
        secrets
            .into_iter()
            .for_each(|secret| exchange.conceal(secret));
    }
}

/// Gateways answer 403 to a token that has expired, or that was issued before a right was granted.
fn may_blame_the_token(status: StatusCode) -> bool {
    [StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN].contains(&status)
}

fn reception_of(exchange: &Exchange, has_token: bool, now: Timestamp) -> Reception {
    let (Some(error), Some(response)) = (exchange.error(), &exchange.response) else {
        return exchange.error().map_or(Reception::Accepted, Reception::of);
    };
    let asked_for = || retry_after(response, now);
    match response.status {
        // The answer is our proxy's.
        _ if error == AttemptError::Interrupted => Reception::OurFault { backs_off: true },
        StatusCode::TOO_MANY_REQUESTS => Reception::Throttled { until: asked_for() },
        StatusCode::SERVICE_UNAVAILABLE => Reception::Retry {
            not_before: asked_for(),
        },
        // The next attempt has a new token.
        status if has_token && may_blame_the_token(status) => Reception::Retry { not_before: None },
        status if status.is_client_error() => Reception::Rejected {
            is_gone: status == StatusCode::GONE,
        },
        _ => Reception::Retry { not_before: None },
    }
}

pub(super) fn retry_after(response: &Response, now: Timestamp) -> Option<Timestamp> {
    Some(now + asked_wait(response.retry_after.as_deref()?.trim(), now)?.min(HOUR))
}

fn asked_wait(header: &str, now: Timestamp) -> Option<Duration> {
    let is_number = header
        .bytes()
        .all(|byte| byte.is_ascii_digit() || byte == b'.');
    if is_number && let Ok(seconds) = header.parse::<f64>() {
        return Some(Number(seconds).as_duration());
    }
    let date = httpdate::parse_http_date(header)
        .ok()?
        .duration_since(UNIX_EPOCH)
        .ok()?;
    Some((Timestamp::default() + date).since(now))
}
