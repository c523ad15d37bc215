//! The catalogue of `system`.

use hookpost_model::{
    AlertData, AlertKind, AlertSubject, AppId, Code, DeactivatedReason, DeliveryId, EndpointAlert,
    EndpointId, EventId, EventType, FAILING_AT, QuotaAlert, SourceAlert, SourceId, json::RawJson,
};

use crate::db::json;

pub(super) fn catalogue() -> Vec<EventType> {
    AlertKind::ALL.iter().copied().map(entry).collect()
}

fn entry(kind: AlertKind) -> EventType {
    let endpoint = EndpointAlert {
        webhook_id: EndpointId(1),
        url: "https://example.com".into(),
        consecutive_failures: FAILING_AT,
        reason: None,
        delivery_id: Some(DeliveryId(1)),
        event_id: Some(EventId(1)),
        count: None,
    };
    let quota = |used| {
        AlertSubject::Quota(QuotaAlert {
            period: "2026-03".into(),
            limit: 1000,
            used,
        })
    };
    let (description, about) = match kind {
        AlertKind::Failing => (
            "Five attempts in a row have failed at an endpoint, which is still on.",
            AlertSubject::Endpoint(endpoint),
        ),
        AlertKind::Deactivated => (
            "An endpoint has been switched off. `reason` says why.",
            AlertSubject::Endpoint(EndpointAlert {
                reason: Some(DeactivatedReason::Failures),
                ..endpoint
            }),
        ),
        AlertKind::Recovered => (
            "An endpoint that was failing or off answers again.",
            AlertSubject::Endpoint(EndpointAlert {
                consecutive_failures: 0,
                ..endpoint
            }),
        ),
        AlertKind::Abandoned => (
            "A delivery has ended without arriving. One broken endpoint can raise many.",
            AlertSubject::Endpoint(endpoint),
        ),
        AlertKind::Expired => (
            "Retention has taken `count` events that an endpoint never got. It comes at most once an hour for an endpoint.",
            AlertSubject::Endpoint(EndpointAlert {
                delivery_id: None,
                event_id: None,
                count: Some(12),
                ..endpoint
            }),
        ),
        AlertKind::QuotaNear => (
            "An application has used 80% of this month's deliveries.",
            quota(800),
        ),
        AlertKind::QuotaReached => (
            "An application has used all of this month's deliveries.",
            quota(1000),
        ),
        AlertKind::SourceFailing => (
            "A source has refused five requests in a row. `code` is that of the last.",
            AlertSubject::Source(SourceAlert {
                source_id: SourceId(1),
                source_name: "Stripe".into(),
                code: Code::BadSignature,
            }),
        ),
    };
    let data = AlertData {
        application_id: AppId::DEFAULT,
        client_id: "acme".into(),
        application_name: "Acme".into(),
        about,
    };
    EventType {
        name: kind.to_string(),
        description: description.into(),
        schema: None,
        example: RawJson::object_in(&json(&data)),
        deprecated: false,
        internal: false,
    }
}
