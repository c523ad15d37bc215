//! The words of alert mails. They are plain text, so strangers' text needs no escaping.

use hookpost_model::{AlertData, AlertKind, DeactivatedReason};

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
    let link = link(app, public_url, &format!("/endpoints/{webhook_id}"));
    let id = webhook_id.to_string();
    let lines = [&route.description, route.origin(), &id];
    let endpoint = Vec::from_iter(lines.into_iter().filter(|line| !line.is_empty())).join("\n");
    Some(Letter {
        subject: format!("{}: a webhook endpoint {news}", app.name),
        body: format!("This endpoint {news}:\n\n{endpoint}\n\n{story}\n\n{link}\n"),
    })
}

pub(crate) fn digest_letter(app: &AppSettings, abandoned: i64, public_url: &str) -> Letter {
    let news = if abandoned == 1 {
        "1 webhook was abandoned".into()
    } else {
        format!("{abandoned} webhooks were abandoned")
    };
    let link = link(app, public_url, "/log?status=abandoned");
    Letter {
        subject: format!("{}: {news}", app.name),
        body: format!(
            "{news} after the last retry. Nothing is lost yet: each can be replayed.\n\n{link}\n"
        ),
    }
}

fn link(app: &AppSettings, public_url: &str, page: &str) -> String {
    match app.policy.alert_link.as_str() {
        "" => format!("{public_url}/apps/{}{page}", app.id),
        link => link.into(),
    }
}
