//! Alerts: events of the `system` application, and the mail that goes with them.

mod letters;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use hookpost_model::{AlertData, AlertKind, AppId, DeactivatedReason, NewEvent, json::RawJson};
pub(crate) use letters::digest_letter;
use url::{Position, Url};

use super::Route;
use crate::{
    db::{Conn, json},
    process::Process,
    store::{
        applications::AppSettings,
        endpoints::StoredEndpoint,
        lane::Lane,
        mails::{self, Hold},
        queue::Queued,
    },
};

/// Deliveries that are abandoned together end over a few rounds, and belong in one digest.
const DIGEST_GATHERING: Duration = Duration::from_secs(3);

pub(crate) struct Alert {
    kind: AlertKind,
    app: Arc<AppSettings>,
    description: String,
    lane: Lane,
    data: AlertData,
}

impl Alert {
    pub(super) fn new(kind: AlertKind, route: &Route, entry: &Queued, lane: &Lane) -> Self {
        let mut alert = Self::about(
            kind,
            route.app.clone(),
            route.origin(),
            &route.description,
            lane,
        );
        alert.data.delivery_id = Some(entry.delivery_id);
        alert.data.event_id = Some(entry.event_id);
        alert
    }

    pub fn of_expiry(app: Arc<AppSettings>, endpoint: &StoredEndpoint, count: i64) -> Self {
        let StoredEndpoint { row, lane, .. } = endpoint;
        let url = Url::parse(&row.url);
        let origin = url.as_ref().map_or("", |url| &url[..Position::AfterPort]);
        let mut alert = Self::about(AlertKind::Expired, app, origin, &row.description, lane);
        alert.data.count = Some(count);
        alert
    }

    fn about(
        kind: AlertKind,
        app: Arc<AppSettings>,
        origin: &str,
        description: &str,
        lane: &Lane,
    ) -> Self {
        let data = AlertData {
            application_id: app.id,
            client_id: app.client_id.clone(),
            application_name: app.name.clone(),
            webhook_id: lane.endpoint_id,
            url: origin.into(),
            consecutive_failures: lane.failures,
            reason: lane.off_reason.filter(|_| kind == AlertKind::Deactivated),
            delivery_id: None,
            event_id: None,
            count: None,
        };
        Self {
            kind,
            app,
            description: description.into(),
            lane: lane.clone(),
            data,
        }
    }

    /// These are only logged. As events they would feed on themselves.
    pub fn is_about_system(&self) -> bool {
        self.app.id == AppId::SYSTEM
    }

    pub fn log(&self) {
        let AlertData {
            webhook_id: endpoint,
            url: origin,
            client_id: application,
            count,
            ..
        } = &self.data;
        let description = &self.description;
        match (self.kind, self.data.reason) {
            (AlertKind::Deactivated, Some(reason)) => tracing::warn!(
                %endpoint, ?description, origin, application, %reason,
                failures = self.data.consecutive_failures,
                heals = reason == DeactivatedReason::Failures && self.app.policy.heals(),
                "an endpoint was switched off"
            ),
            (AlertKind::Recovered, _) => {
                tracing::info!(%endpoint, ?description, origin, application, "an endpoint is well again");
            }
            (AlertKind::Expired, _) => {
                tracing::warn!(%endpoint, ?description, origin, application, count, "deliveries expired undelivered");
            }
            _ => {}
        }
    }

    /// Its subject is the application's id, which is how that application's alerts are found.
    pub fn event(&self) -> NewEvent {
        let data =
            RawJson::parse("data", &json(&self.data)).expect("we have just written this JSON");
        NewEvent {
            subject: Some(self.app.id.to_string()),
            ..NewEvent::new(self.kind.as_str(), data)
        }
    }
}

/// Queues the alerts' mail, and says whether there was any.
pub(crate) async fn queue_mail(
    process: &Process,
    mut conn: Conn<'_>,
    alerts: &[Alert],
) -> sqlx::Result<bool> {
    if process.config.mailer.is_none() {
        return Ok(false);
    }
    let now = process.now();
    let mut abandoned = BTreeMap::new();
    for alert in alerts.iter().filter(|alert| !alert.is_about_system()) {
        let (app, endpoint) = (&*alert.app, alert.data.webhook_id);
        let Some(letter) = letters::about(alert, &process.config.public_url) else {
            if !app.alert_emails.is_empty() {
                let count = abandoned.get(&app.id).map_or(0, |(count, _)| *count);
                abandoned.insert(app.id, (count + 1, endpoint));
            }
            continue;
        };
        if alert.kind == AlertKind::Recovered
            && mails::drop_held(conn.again(), endpoint, now).await?
        {
            continue;
        }
        let may_blow_over = matches!(alert.kind, AlertKind::Failing | AlertKind::Deactivated);
        let hold = may_blow_over.then(|| Hold {
            endpoint,
            until: now + app.policy.alert_delay_seconds.as_duration(),
            is_first: alert.kind == AlertKind::Failing || !alert.lane.is_reported,
        });
        mails::queue(conn.again(), &process.ids, app.id, &letter, hold, now).await?;
    }
    mails::add_to_digests(conn, abandoned, now + DIGEST_GATHERING).await?;
    Ok(!alerts.is_empty())
}
