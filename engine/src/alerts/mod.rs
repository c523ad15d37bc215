//! Alerts: events of the `system` application, and the mail that goes with them.

mod letters;
mod mailer;
mod outbox;

use std::sync::Arc;

use hookpost_model::{views::RecentAlert, *};
pub use mailer::Mailer;
pub(crate) use outbox::{drop_held_mail, queue_mail};

use crate::{
    Engine,
    db::json,
    dispatch::{Lane, Route},
};

pub(crate) struct Alert {
    kind: AlertKind,
    route: Arc<Route>,
    data: AlertData,
}

impl Alert {
    pub fn new(
        kind: AlertKind,
        route: &Arc<Route>,
        lane: &Lane,
        event_id: EventId,
        delivery_id: DeliveryId,
    ) -> Self {
        let data = AlertData {
            application_id: route.app.id,
            client_id: route.app.client_id.clone(),
            application_name: route.app.name.clone(),
            webhook_id: route.id,
            url: route.url[..url::Position::AfterPath].into(),
            consecutive_failures: lane.failures,
            reason: lane.off_reason.filter(|_| kind == AlertKind::Deactivated),
            delivery_id,
            event_id,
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
        let data = json::RawJson::parse("data", &json(&self.data))
            .expect("we have just written this JSON");
        NewEvent {
            subject: Some(self.route.app.id.to_string()),
            ..NewEvent::new(self.kind.as_str(), data)
        }
    }
}

impl Engine {
    pub(crate) async fn recent_alerts(
        &self,
        app: AppId,
        limit: i64,
    ) -> sqlx::Result<Vec<RecentAlert>> {
        let about = (app != AppId::SYSTEM).then(|| app.to_string());
        let index = about
            .as_ref()
            .map(|_| self.db.through("events_by_subject"))
            .unwrap_or_default();
        let select = sql!(
            format!("SELECT id, event_type, body FROM events {index} WHERE application_id = $1"),
            AppId::SYSTEM
        );
        let newest = format!("ORDER BY {} DESC LIMIT ?", self.db.list_key("id"));
        let events = select
            .and("subject = ?", about)
            .with(&newest, limit)
            .all(self.db.read())
            .await?;
        let read = |(id, name, body): (EventId, String, Vec<u8>)| {
            // The system application's policy may do without the envelope.
            let body: serde_json::Value = serde_json::from_slice(&body).ok()?;
            let data = serde::Deserialize::deserialize(body.get("data").unwrap_or(&body)).ok()?;
            Some(RecentAlert {
                id,
                kind: name.parse().ok()?,
                data,
            })
        };
        Ok(events.into_iter().filter_map(read).collect())
    }
}
