//! The words of alert mails. They are plain text, so strangers' text needs no escaping.

use hookpost_model::{AlertData, AlertKind, DeactivatedReason, EndpointId};

use super::Alert;
use crate::{mailer::Letter, store::applications::AppSettings};

/// Nothing for an abandoned delivery, which goes into a digest.
pub(super) fn about(Alert { kind, route, data }: &Alert, public_url: &str) -> Option<Letter> {
    let app = &route.app;
    let AlertData {
        consecutive_failures: failures,
        webhook_id,
        ..
    } = data;
    let kept = "New events are recorded as missed, and can be sent later.";
    let (news, story) = match kind {
        AlertKind::Abandoned => return None,
        AlertKind::Failing => (
            "is failing",
            format!("The last {failures} requests to it failed. They will be retried."),
        ),
        AlertKind::Recovered => ("has recovered", "It is accepting webhooks again.".into()),
        AlertKind::Deactivated if data.reason == Some(DeactivatedReason::Gone) => (
            "was switched off",
            format!("It answered 410 Gone. {kept} Reactivate it if it is still in use."),
        ),
        AlertKind::Deactivated => {
            let next = match app.policy.probe_gap(0) {
                Some(_) => {
                    "It is being probed, and will be switched on and caught up by itself once it answers."
                }
                None => "Once it is mended, reactivate it and catch up.",
            };
            let streak = match failures {
                1 => "A request to it failed.".into(),
                _ => format!("{failures} requests in a row failed."),
            };
            ("was switched off", format!("{streak} {kept} {next}"))
        }
    };
    let closing = closing(app, public_url, Some(*webhook_id));
    let id = webhook_id.to_string();
    let lines = [&route.description, route.origin(), &id];
    let endpoint = Vec::from_iter(lines.into_iter().filter(|line| !line.is_empty())).join("\n");
    Some(Letter {
        subject: format!("{}: a webhook endpoint {news}", app.name),
        body: format!("This endpoint {news}:\n\n{endpoint}\n\n{story}\n{closing}"),
    })
}

pub(crate) fn digest_letter(app: &AppSettings, abandoned: i64, public_url: &str) -> Letter {
    let news = if abandoned == 1 {
        "1 webhook was abandoned".into()
    } else {
        format!("{abandoned} webhooks were abandoned")
    };
    let closing = closing(app, public_url, None);
    Letter {
        subject: format!("{}: {news}", app.name),
        body: format!(
            "{news} after the last retry. Nothing is lost yet: each can be replayed.\n{closing}"
        ),
    }
}

/// The link and the brand's name, each where there is one.
fn closing(app: &AppSettings, public_url: &str, endpoint: Option<EndpointId>) -> String {
    let link = link(app, public_url, endpoint);
    link.iter()
        .chain(&app.brand_name)
        .map(|line| format!("\n{line}\n"))
        .collect()
}

/// A brand's customers cannot sign in to the console, so their mail never leads there.
fn link(app: &AppSettings, public_url: &str, endpoint: Option<EndpointId>) -> Option<String> {
    let endpoint = endpoint.map(|id| id.to_string());
    if !app.policy.alert_link.is_empty() {
        // Both are safe in a URL as they are.
        let link = app.policy.alert_link.replace("{client_id}", &app.client_id);
        return Some(link.replace("{webhook_id}", &endpoint.unwrap_or_default()));
    }
    if app.brand_name.is_some() {
        return app.support_url.clone();
    }
    let page = endpoint.map_or("log?status=abandoned".into(), |id| {
        format!("endpoints/{id}")
    });
    Some(format!("{public_url}/apps/{}/{page}", app.id))
}
