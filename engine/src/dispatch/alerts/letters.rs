//! The words of alert mails. They are plain text, so strangers' text needs no escaping.

use hookpost_model::{
    AlertKind, DeactivatedReason, EndpointId, FAILING_AT, QuotaAlert, SourceAlert,
};

use super::EndpointFacts;
use crate::{
    mailer::Letter,
    store::{applications::AppSettings, lane::Lane},
};

const ENDPOINT_PLACEHOLDER: &str = "{webhook_id}";

/// Nothing for an abandoned delivery, which goes into a digest.
pub(super) fn about_endpoint(
    kind: AlertKind,
    app: &AppSettings,
    facts: &EndpointFacts,
    public_url: &str,
) -> Option<Letter> {
    let EndpointFacts {
        description,
        data,
        lane,
    } = facts;
    let (news, story) = match kind {
        AlertKind::Abandoned
        | AlertKind::QuotaNear
        | AlertKind::QuotaReached
        | AlertKind::SourceFailing => return None,
        AlertKind::Failing if lane.failures >= FAILING_AT => (
            "is failing",
            format!("The last {} requests to it failed.", lane.failures),
        ),
        AlertKind::Failing => (
            "is failing",
            format!(
                "{} of its last 10 deliveries could not be made. Check its receiver, template and filter.",
                lane.recent_losses
            ),
        ),
        AlertKind::Recovered => ("has recovered", "It is accepting webhooks again.".into()),
        AlertKind::Deactivated => ("was switched off", story_of_switching_off(app, lane)),
        AlertKind::Expired => (
            "lost events for good",
            format!(
                "{} to it reached the end of the retention undelivered, and can no longer be sent.",
                webhooks(data.count.unwrap_or_default())
            ),
        ),
    };
    let id = data.webhook_id.to_string();
    let closing = closing(
        app,
        Some(data.webhook_id),
        &format!("{public_url}/apps/{}/endpoints/{id}", app.id),
    );
    let lines = [description, &data.url, &id].map(String::as_str);
    let endpoint = Vec::from_iter(lines.into_iter().filter(|line| !line.is_empty())).join("\n");
    Some(Letter {
        subject: format!("{}: a webhook endpoint {news}", app.name),
        body: format!("This endpoint {news}:\n\n{endpoint}\n\n{story}\n{closing}"),
    })
}

pub(super) fn about_quota(
    kind: AlertKind,
    app: &AppSettings,
    quota: &QuotaAlert,
    public_url: &str,
) -> Letter {
    let (news, from_when) = match kind {
        AlertKind::QuotaNear => ("is near", "Past it"),
        _ => ("is reached", "Until it is raised or the month ends"),
    };
    let QuotaAlert {
        period,
        limit,
        used,
    } = quota;
    let closing = closing(app, None, &format!("{public_url}/apps/{}/overview", app.id));
    Letter {
        subject: format!("{}: the monthly limit of webhooks {news}", app.name),
        body: format!(
            "{used} of {limit} deliveries are used in {period} (UTC). {from_when}, new events are recorded as missed \
            and can be sent later. At an ordered endpoint they wait.\n{closing}"
        ),
    }
}

pub(super) fn about_source(
    app: &AppSettings,
    SourceAlert {
        source_id,
        source_name,
        code,
    }: &SourceAlert,
    public_url: &str,
) -> Letter {
    let closing = closing(
        app,
        None,
        &format!("{public_url}/apps/{}/sources/{source_id}", app.id),
    );
    Letter {
        subject: format!("{}: incoming webhooks are being refused", app.name),
        body: format!(
            "This source has refused {FAILING_AT} requests in a row, the last as {code}:\n\n{source_name}\n{source_id}\n\n\
            If they are the provider's, its events are not being stored.\n{closing}"
        ),
    }
}

fn story_of_switching_off(app: &AppSettings, lane: &Lane) -> String {
    let kept = match lane.ordered {
        true => "New events wait in order, and none is lost.",
        false => "New events are recorded as missed, and can be sent later.",
    };
    if lane.off_reason == Some(DeactivatedReason::Gone) {
        return format!("It answered 410 Gone. {kept} Reactivate it if it is still in use.");
    }
    let streak = match lane.failures {
        1 => "A request to it failed.".into(),
        failures => format!("{failures} requests in a row failed."),
    };
    let next = match app.policy.heals() {
        true => {
            "It is being probed, and will be switched on and caught up by itself once it answers."
        }
        false => "Once it is fixed, reactivate it and catch up.",
    };
    format!("{streak} {kept} {next}")
}

fn webhooks(count: i64) -> String {
    format!("{count} webhook{}", if count == 1 { "" } else { "s" })
}

/// `endpoint` is the last that abandoned one.
pub(crate) fn digest_letter(
    app: &AppSettings,
    abandoned: i64,
    endpoint: Option<EndpointId>,
    public_url: &str,
) -> Letter {
    let news = format!(
        "{} {} abandoned",
        webhooks(abandoned),
        if abandoned == 1 { "was" } else { "were" }
    );
    let closing = closing(
        app,
        endpoint,
        &format!("{public_url}/apps/{}/log?status=abandoned", app.id),
    );
    Letter {
        subject: format!("{}: {news}", app.name),
        body: format!(
            "{news}. Nothing is lost yet: each can be replayed. If more follow, one mail an hour sums them up.\n{closing}"
        ),
    }
}

/// The link and the brand's name, each where there is one.
fn closing(app: &AppSettings, endpoint: Option<EndpointId>, in_console: &str) -> String {
    let link = link(app, endpoint, in_console);
    link.iter()
        .chain(&app.brand_name)
        .map(|line| format!("\n{line}\n"))
        .collect()
}

/// A brand's customers cannot sign in to the console, so their mail never leads there. Mail about the
/// built-in applications goes to the staff.
fn link(app: &AppSettings, endpoint: Option<EndpointId>, in_console: &str) -> Option<String> {
    let pattern = &app.policy.alert_link;
    if !pattern.is_empty() && (endpoint.is_some() || !pattern.contains(ENDPOINT_PLACEHOLDER)) {
        // Both are safe in a URL as they are.
        let endpoint = endpoint.map(|id| id.to_string()).unwrap_or_default();
        return Some(
            pattern
                .replace("{client_id}", &app.client_id)
                .replace(ENDPOINT_PLACEHOLDER, &endpoint),
        );
    }
    match app.has_brand && !app.id.is_built_in() {
        true => app.support_url.clone(),
        false => Some(in_console.into()),
    }
}
