//! Alerts: events of the `system` application, and the mail that goes with them.

mod letters;

use std::{collections::BTreeMap, sync::Arc};

use hookpost_model::{
    AlertData, AlertKind, AppId, DeactivatedReason, FAILING_AT, NewEvent, json::RawJson,
};
pub(crate) use letters::digest_letter;

use super::{Route, send::Lease};
use crate::{
    db::{Conn, json},
    process::Process,
    store::{
        lane::Lane,
        mails::{self, Hold},
    },
};

pub(super) struct Alert {
    kind: AlertKind,
    route: Arc<Route>,
    data: AlertData,
}

impl Alert {
    pub fn new(kind: AlertKind, lease: &Lease, lane: &Lane) -> Self {
        let route = &lease.route;
        let data = AlertData {
            application_id: route.app.id,
            client_id: route.app.client_id.clone(),
            application_name: route.app.name.clone(),
            webhook_id: route.id,
            url: route.url[..url::Position::AfterPath].into(),
            consecutive_failures: lane.failures,
            reason: lane.off_reason.filter(|_| kind == AlertKind::Deactivated),
            delivery_id: lease.entry.delivery_id,
            event_id: lease.entry.event_id,
        };
        Self {
            kind,
            route: route.clone(),
            data,
        }
    }

    /// These are only logged. As events they would feed on themselves.
    pub fn is_about_system(&self) -> bool {
        self.route.app.id == AppId::SYSTEM
    }

    /// Whether no earlier alert told of the same outage.
    fn is_first_news(&self) -> bool {
        self.kind == AlertKind::Failing || self.data.consecutive_failures < FAILING_AT
    }

    pub fn log(&self) {
        let Route {
            id: endpoint,
            description,
            app,
            ..
        } = &*self.route;
        let origin = self.route.origin();
        let application = &app.client_id;
        match (self.kind, self.data.reason) {
            (AlertKind::Deactivated, Some(reason)) => tracing::warn!(
                %endpoint, ?description, origin, application, %reason,
                failures = self.data.consecutive_failures,
                heals = reason == DeactivatedReason::Failures && app.policy.heals(),
                "an endpoint was switched off"
            ),
            (AlertKind::Recovered, _) => {
                tracing::info!(%endpoint, ?description, origin, application, "an endpoint is well again");
            }
            _ => {}
        }
    }

    /// Its subject is the application's id, which is how that application's alerts are found.
    pub fn event(&self) -> NewEvent {
        let data =
            RawJson::parse("data", &json(&self.data)).expect("we have just written this JSON");
        NewEvent {
            subject: Some(self.route.app.id.to_string()),
            ..NewEvent::new(self.kind.as_str(), data)
        }
    }
}

/// Queues the mail of a round's alerts, and says whether there was any.
pub(super) async fn queue_mail(
    process: &Process,
    mut conn: Conn<'_>,
    alerts: &[&Alert],
) -> sqlx::Result<bool> {
    let now = process.now();
    let is_mailed = |alert: &&&Alert| {
        process.config.mailer.is_some() && !alert.route.app.alert_emails.is_empty()
    };
    let mailed = Vec::from_iter(alerts.iter().filter(is_mailed));
    let mut abandoned = BTreeMap::<AppId, i64>::new();
    for alert in &mailed {
        let app = &*alert.route.app;
        let Some(letter) = letters::about(alert, &process.config.public_url) else {
            *abandoned.entry(app.id).or_default() += 1;
            continue;
        };
        let endpoint = alert.route.id;
        let is_good_news = alert.kind == AlertKind::Recovered;
        if is_good_news && mails::drop_held(conn.again(), endpoint, now).await? {
            continue;
        }
        let hold = Hold {
            endpoint,
            until: now + app.policy.alert_delay_seconds.as_duration(),
            is_first: alert.is_first_news(),
        };
        let hold = (!is_good_news).then_some(hold);
        mails::queue(conn.again(), &process.ids, app, &letter, hold, now).await?;
    }
    mails::add_to_digests(conn, abandoned, now).await?;
    Ok(!mailed.is_empty())
}
