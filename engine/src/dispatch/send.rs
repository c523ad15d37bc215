//! Making one attempt.

use hookpost_model::{AttemptError, limits};
use opentelemetry::KeyValue;

use super::{
    destination::{Message, Report},
    lease::{self, Attempt, Job, Lease},
};
use crate::{
    egress::Failure,
    process::Process,
    request::Facts,
    traces::{Span, TraceParent},
};

pub(super) async fn attempt(job: &Job, process: &Process) -> Attempt {
    let started_at = process.now();
    let span = process.config.traces.of_attempt(job.payload.trace);
    let report = send(job, process, span.onward())
        .await
        .unwrap_or_else(Report::unsent);
    end_span(span, &job.lease, &report);
    let delivery = job.lease.entry.delivery_id;
    tracing::debug!(%delivery, code = report.transcript.response_code, error = ?report.error(), "attempted");
    Attempt {
        report,
        started_at,
        finished_at: process.now(),
        chance: rand::random(),
    }
}

async fn send(job: &Job, process: &Process, trace: Option<TraceParent>) -> Result<Report, Failure> {
    let Job {
        lease:
            Lease {
                route,
                entry,
                granted_at,
                ..
            },
        payload,
        slot,
        ..
    } = job;
    let (body, template) = route
        .body(entry.event_id, payload, entry.test, &process.offloader)
        .await?;
    // The slot was taken for the usual body, and a template may make far more of it.
    let growth = body
        .len()
        .saturating_sub(payload.body.len() + limits::TEMPLATE_BYTES);
    let _room = slot.more_bytes(growth).ok_or_else(|| {
        interrupted("Too many large bodies were on their way, so nothing was sent yet.")
    })?;
    let ready = match route.destination.prepare(&route.app, process).await {
        Ok(ready) => ready,
        Err(unsent) => return Ok(unsent),
    };
    let now = process.now();
    if now + route.app.policy.timeout() > lease::term(route, *granted_at).end {
        // The process was paused after the claim, and another may be about to take over.
        return Err(interrupted("The sender was held up, and sent nothing."));
    }
    let relayed = route.relay(entry.event_id, payload, now).map(Box::new);
    let message = Message {
        facts: Facts {
            event: entry.event_id,
            event_type: &payload.event_type,
            delivery: entry.delivery_id,
            attempt: entry.next_attempt(),
            test: entry.test,
        },
        body: relayed
            .as_ref()
            .map_or(body, |relayed| relayed.request.body.clone()),
        template,
        relayed,
        subject: payload.subject.clone(),
        replayed_after: entry.replayed_after.unwrap_or(0),
        // A customer has no business with the ids of the product's traces.
        trace: trace.filter(|_| route.app.trusted),
        secrets: route.signing_secrets(now),
        signed_at: now,
    };
    Ok(ready.send(message).await)
}

fn interrupted(detail: &str) -> Failure {
    Failure::new(AttemptError::Interrupted, detail)
}

/// It names the receiver's host, and never the path, which may hold a token.
fn end_span(mut span: Span, Lease { route, entry, .. }: &Lease, report: &Report) {
    span.describe(|| {
        [
            KeyValue::new("hookpost.application.id", route.app.id.to_string()),
            KeyValue::new("hookpost.webhook.id", route.id.to_string()),
            KeyValue::new("hookpost.event.id", entry.event_id.to_string()),
            KeyValue::new("hookpost.delivery.id", entry.delivery_id.to_string()),
            KeyValue::new("hookpost.attempt", entry.next_attempt()),
            KeyValue::new("server.address", route.destination.host().to_owned()),
        ]
    });
    if let Some(code) = report.transcript.response_code {
        span.describe(|| [KeyValue::new("http.response.status_code", code)]);
    }
    if let Some(error) = report.error() {
        span.fail(error.as_str());
    }
}
