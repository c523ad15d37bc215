//! Alerts: events of the `system` application, and the mail that goes with them.

mod letters;

use std::{sync::Arc, time::Duration};

use hookpost_model::{
    AlertData, AlertKind, AppId, DeactivatedReason, EndpointId, NewEvent, Timestamp, json::RawJson,
};
pub(crate) use letters::digest_letter;
use url::{Position, Url};

use super::Route;
use crate::{
    db::json,
    store::{
        applications::AppSettings,
        endpoints::StoredEndpoint,
        lane::Lane,
        mails::{Hold, MailRow, Mails},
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
            route.destination.origin(),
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

    /// The endpoint, if this says that it is well again.
    pub(super) fn recovered(&self) -> Option<EndpointId> {
        (self.kind == AlertKind::Recovered).then_some(self.data.webhook_id)
    }

    /// Queues its mail, under this new id.
    pub fn mail(&self, mails: &mut Mails, id: i64, public_url: &str, now: Timestamp) {
        let (app, endpoint) = (&*self.app, self.data.webhook_id);
        if self.is_about_system()
            || (self.kind == AlertKind::Recovered && mails.drop_held(endpoint, now))
        {
            return;
        }
        let Some(letter) = letters::about(self, public_url) else {
            if !app.alert_emails.is_empty() {
                mails.add_to_digest(app.id, endpoint, now + DIGEST_GATHERING);
            }
            return;
        };
        let may_blow_over = matches!(self.kind, AlertKind::Failing | AlertKind::Deactivated);
        let hold = may_blow_over.then(|| Hold {
            endpoint,
            until: now + app.policy.alert_delay_seconds.as_duration(),
            is_first: self.kind == AlertKind::Failing || !self.lane.is_reported,
        });
        mails.new.push(MailRow::new(id, app.id, letter, hold, now));
    }
}
