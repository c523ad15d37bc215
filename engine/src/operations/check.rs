//! The receiver check: a few requests, signed or missigned on purpose, and advice on what the receiver gets wrong.

use crate::dispatch::HttpDestination;
use hookpost_model::{
    AttemptError, Check, CheckName, CheckName::*, CheckReport, DeliveryId, EndpointId, EventId,
    MINUTE, Policy, Problem, Result, Secret, SignatureScheme, event_type,
};

use crate::{
    dispatch::{Destination, Message, Route},
    egress::Exchange,
    operations::{Can, can, nouns::Endpoints},
    request::{Envelope, Facts},
    signing,
    store::{applications::settings_of, endpoints::StoredEndpoint, payloads::Payload},
};

const PLAIN_DATA: &str = r#"{"test":true,"check":"plain"}"#;
/// No JSON writer gives these bytes back after parsing them.
const ODD_DATA: &str = "{ \"test\" :true,  \"z\": 1.10,\n\t\"a\": \"Grüße Привет 🧪 \\u00e9\\/\" }";

impl Endpoints<'_> {
    /// Records no delivery, and never touches the failure count.
    pub async fn check_receiver(
        self,
        can: &Can<can::Manage>,
        id: EndpointId,
    ) -> Result<CheckReport> {
        let mut change = self.begin_trial(can.app(), id).await?;
        let app = settings_of(change.conn(), can.app()).await?;
        let stored = StoredEndpoint::find(change.conn(), can.app(), id).await?;
        let route = Route::new(stored.row, app.into(), &self.vault).map_err(Problem::unreadable)?;

        let Destination::Http(receiver) = &route.destination else {
            return Err(Problem::new(
                hookpost_model::Code::Invalid,
                "The check is for a receiver at a URL. Send a test instead.",
            ));
        };
        // Its requests go one after another.
        let _slot = self
            .dispatcher
            .slot_for_trial(route.key(), ODD_DATA.len())?;
        change
            .commit(can.caller(), "webhook.checked", id, Some(can.app()))
            .await?;

        let policy = &route.app.policy;
        let first_event = EventId(self.new_id());
        let decoy = signing::new_secret();
        let mut first: Option<Exchange> = None;
        let mut checks = Vec::new();
        for &name in CheckName::ALL {
            let applies = policy.signature == SignatureScheme::Timestamped
                || !matches!(name, AcceptsRotation | RejectsStale);
            let check = match &first {
                Some(first) if first.failure.is_some() || !applies => Check {
                    name,
                    passed: None,
                    response_code: None,
                    advice: None,
                },
                Some(first) if name == AnswersQuickly => judge(name, first, policy),
                _ => {
                    let event = if matches!(name, AcceptsValid | AcceptsDuplicate) {
                        first_event
                    } else {
                        EventId(self.new_id())
                    };
                    let exchange = self.trial(name, &route, receiver, event, &decoy).await;
                    let check = judge(name, &exchange, policy);
                    first.get_or_insert(exchange);
                    check
                }
            };
            checks.push(check);
        }
        Ok(CheckReport {
            passed: checks.iter().all(|check| check.passed != Some(false)),
            checks,
        })
    }

    async fn trial(
        self,
        name: CheckName,
        route: &Route,
        receiver: &HttpDestination,
        event: EventId,
        decoy: &Secret,
    ) -> Exchange {
        let policy = &route.app.policy;
        let event_type = event_type::TEST;
        let envelope = Envelope {
            id: event,
            event_type,
            timestamp: event.created_at(),
            client_id: &route.app.client_id,
            test: true,
        };
        let data = if name == VerifiesRawBody {
            ODD_DATA
        } else {
            PLAIN_DATA
        }
        .as_bytes();
        let body = if policy.envelope {
            envelope.around(data)
        } else {
            data.into()
        };
        let payload = Payload {
            event_type: event_type.into(),
            subject: None,
            occurred_at: envelope.timestamp,
            body,
            trace: None,
            origin: None,
            is_erased: false,
        };
        // A template that needs a real event's fields leaves the usual body.
        let rendered = route.body(event, &payload, true, &self.offloader).await;
        let (body, template) =
            rendered.unwrap_or_else(|_| (route.plain_body(event, &payload), None));
        let authorized = match receiver.authorize(&route.app, &self).await {
            Ok(authorized) => authorized,
            Err(failure) => return Exchange::unsent(failure),
        };
        let now = self.now();
        let mut secrets = route.signing_secrets(now);
        match name {
            AcceptsRotation => secrets.push(decoy),
            RejectsBadSignature => secrets = vec![decoy],
            _ => {}
        }
        let signed_at = if name == RejectsStale {
            now - 10 * MINUTE
        } else {
            now
        };
        let attempt = if name == AcceptsDuplicate { 2 } else { 1 };
        let facts = Facts {
            event,
            event_type,
            delivery: DeliveryId(event.0),
            attempt,
            test: true,
        };
        let (_, exchange) = authorized
            .post(Message {
                facts,
                body,
                template,
                relayed: None,
                subject: None,
                replayed_after: 0,
                trace: None,
                secrets,
                signed_at,
            })
            .await;
        exchange
    }
}

fn judge(name: CheckName, exchange: &Exchange, policy: &Policy) -> Check {
    let passed = match name {
        RejectsBadSignature | RejectsStale => {
            exchange.response.is_some() && exchange.failure.is_some()
        }
        AnswersQuickly => exchange.duration <= policy.timeout() / 5,
        _ => exchange.failure.is_none(),
    };
    let advice = if passed {
        remark(exchange)
    } else {
        let observed = exchange
            .failure
            .as_ref()
            .map(|failure| format!("{} ", failure.detail));
        Some(observed.unwrap_or_default() + &cure(name, exchange, policy))
    };
    Check {
        name,
        passed: Some(passed),
        response_code: exchange.code().map(i64::from),
        advice,
    }
}

/// A 5xx refuses a forged or stale request, but most likely by accident.
fn remark(exchange: &Exchange) -> Option<String> {
    let code = exchange.code().filter(|code| *code >= 500)?;
    Some(format!(
        "It answered {code}, which looks like a crash rather than a refusal. Catch the verifier's error, and answer 400."
    ))
}

fn cure(name: CheckName, exchange: &Exchange, policy: &Policy) -> String {
    let prefix = &policy.header_prefix;
    match name { _ if exchange.error() == Some(AttemptError::Auth) => "Check the token URL, the client id and its secret.".into(),
 _ if exchange.response.is_none() => "Make sure that it is reachable, and answers every request.".into(),
        AcceptsValid => format!(
            "Check that it holds this endpoint's secret, reads {prefix}-Signature, and answers 2xx to event types \
            it does not know, such as webhook.test."
        ),
        AcceptsDuplicate => {
            format!("An event can arrive twice. If you have seen its {prefix}-Event-Id, skip the work and answer 2xx.")
        }
        VerifiesRawBody => {
            "Verify the bytes exactly as they arrived, before any JSON parser or middleware reads them.".into()
        }
        AcceptsRotation => {
            "During a rotation the header holds two v1 values. Accept the request if any of them matches.".into()
        }
        RejectsBadSignature => {
            format!("It accepted a forged request. Verify {prefix}-Signature, and answer 400 if it does not match.")
        }
        RejectsStale => {
            "It accepted a request signed ten minutes ago. Refuse a t that is more than five minutes off.".into()
        }
        AnswersQuickly => format!(
            "It took {} ms, and the timeout is {} ms. Store the event, answer, and do the work afterwards.",
            exchange.duration.as_millis(),
            policy.timeout().as_millis()
        ),
    }
}
