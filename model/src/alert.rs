use serde::{Deserialize, Serialize};

use crate::{AppId, DeactivatedReason, DeliveryId, EndpointId, EventId};

/// The failure in a row at which an endpoint or a source is reported as failing.
pub const FAILING_AT: i64 = 5;

text_enum! {
    /// The event types of the `system` application.
    AlertKind {
        Failing = "endpoint.failing",
        Deactivated = "endpoint.deactivated",
        Recovered = "endpoint.recovered",
        Abandoned = "delivery.abandoned",
        Expired = "delivery.expired",
        QuotaNear = "application.quota_near",
        QuotaReached = "application.quota_reached",
        SourceFailing = "source.failing",
    }
}

/// The `data` of an alert.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AlertData {
    pub application_id: AppId,
    /// Empty in the alerts of the first release, as is `application_name`.
    #[serde(default)]
    pub client_id: String,
    #[serde(default)]
    pub application_name: String,
    #[serde(flatten)]
    pub about: AlertSubject,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum AlertSubject {
    Endpoint(EndpointAlert),
    Quota(QuotaAlert),
    Source(SourceAlert),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SourceAlert {
    pub source_id: crate::SourceId,
    pub source_name: String,
    /// Of the last refusal.
    pub code: crate::Code,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct QuotaAlert {
    /// Such as `2026-03`.
    pub period: String,
    pub limit: i64,
    pub used: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EndpointAlert {
    pub webhook_id: EndpointId,
    /// The endpoint's origin, since a path or a query often holds a token.
    pub url: String,
    pub consecutive_failures: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<DeactivatedReason>,
    /// The delivery that raised the alert, if one did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery_id: Option<DeliveryId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event_id: Option<EventId>,
    /// How many deliveries have expired.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<i64>,
}
