//! What follows an attempt, as a pure function.

use super::{Route, lanes::OpenLane};
use std::time::{Duration, UNIX_EPOCH};

use hookpost_model::{AttemptError, DeliveryStatus, HOUR, Number, Timestamp, Trigger};

use super::send::Lease;
use crate::egress::Exchange;

/// How long to wait after a fault of our own, such as running out of file descriptors.
const AFTER_INTERRUPTION: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Delivered,
    /// It used up a wait of the schedule.
    RetryAt(Timestamp),
    Abandoned,
    /// It was not the receiver's fault, so it costs nothing.
    RepeatAt(Timestamp),
    /// An extra attempt failed, and the schedule goes on as planned.
    ResumeAt(Timestamp),
    /// Its template gave no body, and those behind it in its line must not pass it.
    AwaitsTemplate,
    /// A probe or a forced replay failed. The delivery is as it was.
    Unchanged,
}

/// `chance` is a random number from 0 to 1, for the jitter.
pub(super) fn decide(
    lease: &Lease,
    exchange: &Exchange,
    open: Option<&OpenLane>,
    now: Timestamp,
    chance: f64,
) -> Verdict {
    let entry = &lease.entry;
    let policy = &lease.route.app.policy;
    let Some(error) = exchange.error() else {
        return Verdict::Delivered;
    };
    if error == AttemptError::Template
        && entry.status == DeliveryStatus::Pending
        && let Some(open) = open.filter(|open| open.lane.ordered && !entry.test)
    {
        // A change of the template releases only what waits by then.
        let template_of = |route: &Route| route.template.as_ref().map(|template| template.id);
        return match open.route.as_deref().map(template_of) == Some(template_of(&lease.route)) {
            true => Verdict::AwaitsTemplate,
            false => Verdict::RepeatAt(now),
        };
    }
    if error.is_lack_of_a_body() && entry.status == DeliveryStatus::Pending {
        return Verdict::Abandoned;
    }
    if lease.trigger == Trigger::Probe && !entry.test {
        return Verdict::Unchanged;
    }
    if error == AttemptError::Interrupted && !entry.test {
        return Verdict::RepeatAt(now + AFTER_INTERRUPTION);
    }
    if entry.status == DeliveryStatus::Delivered {
        return Verdict::Unchanged;
    }
    if let Some(planned) = entry.resume_at {
        return Verdict::ResumeAt(planned);
    }
    // After a 401 the next attempt has a new token.
    let may_pass = |code| code == 429 || (code == 401 && lease.route.uses_tokens());
    let is_client_error = exchange
        .code()
        .is_some_and(|code| (400..500).contains(&code) && !may_pass(code));
    let may_retry = !entry.test && (policy.retry_client_errors || !is_client_error);
    match policy.retry_waits.get(entry.step as usize) {
        Some(wait) if may_retry => {
            let scheduled = now + wait.as_duration().mul_f64(1.0 + policy.jitter.0 * chance);
            Verdict::RetryAt(scheduled.max(retry_after(exchange, now).unwrap_or(now)))
        }
        _ => Verdict::Abandoned,
    }
}

/// Until when the receiver asked to be left alone.
pub(super) fn retry_after(exchange: &Exchange, now: Timestamp) -> Option<Timestamp> {
    let response = exchange
        .response
        .as_ref()
        .filter(|response| matches!(response.status.as_u16(), 429 | 503))?;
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
