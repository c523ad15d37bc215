//! Alerts: events of the `system` application, and the mail that goes with them.

mod letters;

use hookpost_model::SourceAlert;
use std::{sync::Arc, time::Duration};

use hookpost_model::{
    AlertData, AlertKind, AlertSubject, AppId, DeactivatedReason, EndpointAlert, EndpointId,
    NewEvent, Period, QuotaAlert, Timestamp, json::RawJson,
};
pub(crate) use letters::digest_letter;
use url::{Position, Url};

use super::Route;
use crate::{
    db::json,
    store::{
        allowances::Allowance,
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
    about: About,
}

enum About {
    Endpoint(Box<EndpointFacts>),
    Quota(QuotaAlert),
    Source(SourceAlert),
}

struct EndpointFacts {
    description: String,
    lane: Lane,
    data: EndpointAlert,
}

impl EndpointFacts {
    fn new(kind: AlertKind, origin: &str, description: &str, lane: &Lane) -> Box<Self> {
        let data = EndpointAlert {
            webhook_id: lane.endpoint_id,
            url: origin.into(),
            consecutive_failures: lane.failures,
            reason: lane.off_reason.filter(|_| kind == AlertKind::Deactivated),
            delivery_id: None,
            event_id: None,
            count: None,
        };
        Box::new(Self {
            description: description.into(),
            lane: lane.clone(),
            data,
        })
    }
}

impl Alert {
    pub(super) fn new(kind: AlertKind, route: &Route, entry: &Queued, lane: &Lane) -> Self {
        let mut facts =
            EndpointFacts::new(kind, route.destination.origin(), &route.description, lane);
        facts.data.delivery_id = Some(entry.delivery_id);
        facts.data.event_id = Some(entry.event_id);
        Self {
            kind,
            app: route.app.clone(),
            about: About::Endpoint(facts),
        }
    }

    pub fn of_expiry(app: Arc<AppSettings>, endpoint: &StoredEndpoint, count: i64) -> Self {
        let StoredEndpoint { row, lane, .. } = endpoint;
        let url = Url::parse(&row.url);
        let origin = url.as_ref().map_or("", |url| &url[..Position::AfterPort]);
        let kind = AlertKind::Expired;
        let mut facts = EndpointFacts::new(kind, origin, &row.description, lane);
        facts.data.count = Some(count);
        Self {
            kind,
            app,
            about: About::Endpoint(facts),
        }
    }

    pub(super) fn of_quota(kind: AlertKind, app: Arc<AppSettings>, allowance: &Allowance) -> Self {
        let quota = QuotaAlert {
            period: Period::Month.name(allowance.month),
            limit: app.limits.deliveries_per_month.unwrap_or_default(),
            used: allowance.used,
        };
        Self {
            kind,
            app,
            about: About::Quota(quota),
        }
    }

    pub fn of_source(app: Arc<AppSettings>, source: SourceAlert) -> Self {
        Self {
            kind: AlertKind::SourceFailing,
            app,
            about: About::Source(source),
        }
    }

    /// These are only logged. As events they would feed on themselves.
    pub fn is_about_system(&self) -> bool {
        self.app.id == AppId::SYSTEM
    }

    pub fn log(&self) {
        let application = &self.app.client_id;
        let EndpointFacts {
            description, data, ..
        } = match &self.about {
            About::Endpoint(facts) => &**facts,
            About::Source(SourceAlert {
                source_id: source,
                code,
                ..
            }) => {
                return tracing::warn!(application, %source, %code, "a source refuses signed requests");
            }
            About::Quota(QuotaAlert { limit, used, .. }) => {
                return tracing::info!(application, limit, used, alert = %self.kind, "an application is using up its month");
            }
        };
        let EndpointAlert {
            webhook_id: endpoint,
            url: origin,
            count,
            ..
        } = data;
        match (self.kind, data.reason) {
            (AlertKind::Deactivated, Some(reason)) => tracing::warn!(
                %endpoint, ?description, origin, application, %reason,
                failures = data.consecutive_failures,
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
        let data = AlertData {
            application_id: self.app.id,
            client_id: self.app.client_id.clone(),
            application_name: self.app.name.clone(),
            about: match &self.about {
                About::Endpoint(facts) => AlertSubject::Endpoint(facts.data.clone()),
                About::Quota(quota) => AlertSubject::Quota(quota.clone()),
                About::Source(source) => AlertSubject::Source(source.clone()),
            },
        };
        let data = RawJson::parse("data", &json(&data)).expect("we have just written this JSON");
        NewEvent {
            subject: Some(self.app.id.to_string()),
            ..NewEvent::new(self.kind.as_str(), data)
        }
    }

    /// The endpoint, if this says that it is well again.
    pub(super) fn recovered(&self) -> Option<EndpointId> {
        match &self.about {
            About::Endpoint(facts) if self.kind == AlertKind::Recovered => {
                Some(facts.data.webhook_id)
            }
            _ => None,
        }
    }

    /// Queues its mail, under this new id.
    pub fn mail(&self, mails: &mut Mails, id: i64, public_url: &str, now: Timestamp) {
        let app = &*self.app;
        let facts = match &self.about {
            About::Endpoint(facts) => facts,
            About::Source(source) => {
                return mails.new.push(MailRow::new(
                    id,
                    app.id,
                    letters::about_source(app, source, public_url),
                    None,
                    now,
                ));
            }
            About::Quota(quota) => {
                let letter = letters::about_quota(self.kind, app, quota, public_url);
                return mails.new.push(MailRow::new(id, app.id, letter, None, now));
            }
        };
        let endpoint = facts.data.webhook_id;
        if self.is_about_system()
            || (self.kind == AlertKind::Recovered && mails.drop_held(endpoint, now))
        {
            return;
        }
        let Some(letter) = letters::about_endpoint(self.kind, app, facts, public_url) else {
            if !app.alert_emails.is_empty() {
                mails.add_to_digest(app.id, endpoint, now + DIGEST_GATHERING);
            }
            return;
        };
        let may_blow_over = matches!(self.kind, AlertKind::Failing | AlertKind::Deactivated);
        let hold = may_blow_over.then(|| Hold {
            endpoint,
            until: now + app.policy.alert_delay_seconds.as_duration(),
            is_first: self.kind == AlertKind::Failing || !facts.lane.is_reported,
        });
        mails.new.push(MailRow::new(id, app.id, letter, hold, now));
    }
}
