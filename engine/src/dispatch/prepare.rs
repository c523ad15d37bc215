//! What a request needs before it is signed: its body, and its `Authorization`. Either may take a
//! while or fail. Deliveries and receiver checks both go this way.

use std::{cmp::Reverse, sync::Arc, time::Duration};

use bytes::Bytes;
use hookpost_model::{AttemptError, ContentType, EventId, Secret, Timestamp, limits};
use http::{HeaderValue, StatusCode, header::AUTHORIZATION};
use url::Url;

use super::Route;
use crate::{
    credentials::{self, Grant, Login, TokenSource},
    egress::{Exchange, Failure, Outgoing},
    process::Process,
    request::{self, Facts, Stamp},
    store::events::Payload,
    traces::TraceParent,
};

/// How long a costly template waits for its turn. With the wait for a token, it must fit into a
/// lease's margin.
const RENDER_PATIENCE: Duration = Duration::from_secs(3);

/// A shorter header value, such as `v2`, is no secret, and may be part of any word.
const SHORTEST_CONCEALED: usize = 4;

pub(crate) struct Prepared<'a> {
    route: &'a Route,
    process: &'a Process,
    pub body: Bytes,
    pub trace: Option<TraceParent>,
    template: Option<(i64, ContentType)>,
    authorization: Option<Authorization>,
}

struct Authorization {
    scheme: &'static str,
    credential: Secret,
    grant: Option<Arc<Grant>>,
}

impl<'a> Prepared<'a> {
    /// With the usual body, and no credentials yet.
    pub fn new(route: &'a Route, process: &'a Process, body: Bytes) -> Self {
        Self {
            route,
            process,
            body,
            trace: None,
            template: None,
            authorization: None,
        }
    }

    /// Gives the body the endpoint's own form: bare, or what its template makes of the event.
    pub async fn render(
        &mut self,
        id: EventId,
        payload: &Payload,
        test: bool,
    ) -> Result<(), Failure> {
        if payload.is_erased {
            return Err(Failure::new(
                AttemptError::Erased,
                "The event's body was erased.",
            ));
        }
        if self.route.bare_body {
            self.body = self
                .body
                .slice_ref(request::without_envelope(id, &self.body));
        }
        let Route {
            app,
            template: Some(template),
            ..
        } = self.route
        else {
            return Ok(());
        };
        let event = payload.for_templates(id, &app.client_id, test);
        let rendering = template.render(&self.process.offloader, app.id, event);
        // Boxed, so that requests without a template do not carry it.
        let rendered = Box::pin(tokio::time::timeout(RENDER_PATIENCE, rendering)).await;
        let detail =
            "Too many costly templates were waiting to be rendered, so nothing was sent yet.";
        let rendered = rendered.map_err(|_| Failure::new(AttemptError::Interrupted, detail))?;
        let (body, content_type) =
            rendered.map_err(|why| Failure::new(AttemptError::Template, why))?;
        self.body = body;
        self.template = Some((template.id, content_type));
        Ok(())
    }

    pub async fn authorize(&mut self) -> Result<(), Failure> {
        let Self { route, process, .. } = *self;
        self.authorization = match &route.secrets.credentials.login {
            None => None,
            Some(Login::Basic { username, password }) => Some(Authorization {
                scheme: "Basic",
                credential: credentials::basic(username, password.expose()),
                grant: None,
            }),
            Some(Login::OAuth2(client)) => {
                let is_same_origin = Url::parse(&client.token_url)
                    .is_ok_and(|url| url.origin() == route.url.origin());
                let tls = if is_same_origin {
                    &route.tls
                } else {
                    &route.tls_elsewhere
                };
                let source = TokenSource {
                    endpoint: route.id,
                    origin: route.origin(),
                    client,
                    is_trusted: route.app.trusted,
                    tls: tls.as_ref(),
                    timeout: route.app.policy.timeout(),
                };
                let getting = process.tokens.get(&process.egress, source, process.now());
                let (credential, grant) = Box::pin(getting).await?;
                Some(Authorization {
                    scheme: "Bearer",
                    credential,
                    grant: Some(grant),
                })
            }
        };
        Ok(())
    }

    /// Signs the request with these secrets, as of that time, and makes it.
    pub async fn post(
        self,
        facts: &Facts<'_>,
        secrets: &[&Secret],
        signed_at: Timestamp,
    ) -> (Stamp, Exchange) {
        let Self { route, process, .. } = self;
        let policy = &route.app.policy;
        let mut stamp = Stamp::sign(policy, secrets, facts.event, &self.body, signed_at);
        stamp.template = self.template;
        stamp.twin_prefix = route.twin_prefix.clone();
        stamp.trace = self.trace.map(|trace| trace.to_string());
        let mut headers = stamp.headers(facts, &route.secrets.headers);
        if let Some(Authorization {
            scheme, credential, ..
        }) = &self.authorization
        {
            let value = HeaderValue::try_from(format!("{scheme} {}", credential.expose()));
            headers.insert(
                AUTHORIZATION,
                value.expect("base64 and checked tokens are ASCII"),
            );
            stamp.note_hidden(&AUTHORIZATION);
        }
        let request = Outgoing {
            url: &route.url,
            is_trusted: route.app.trusted,
            tls: route.tls.as_ref(),
            headers,
            body: self.body,
            timeout: policy.timeout(),
            kept_bytes: limits::RESPONSE_BYTES,
        };
        let mut exchange = process.egress.exchange(request).await;

        let is_telling = |value: &&Secret| value.expose().len() >= SHORTEST_CONCEALED;
        let mut secrets = Vec::from_iter(route.secrets.headers.values().filter(is_telling));
        secrets.extend(self.authorization.as_ref().map(|given| &given.credential));
        // A short one inside a longer one would spoil the longer one's match.
        secrets.sort_by_key(|secret| Reverse(secret.expose().len()));
        secrets
            .into_iter()
            .for_each(|secret| exchange.conceal(secret));
        if let Some(Authorization {
            grant: Some(grant), ..
        }) = &self.authorization
            && exchange.status() == Some(StatusCode::UNAUTHORIZED)
        {
            process.tokens.discard(route.id, grant);
        }
        (stamp, exchange)
    }
}
