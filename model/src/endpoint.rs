use std::collections::BTreeMap;

use crate::{AppId, EndpointId, Names, Number, Secret, Timestamp, json::present};

pub const DEFAULT_MAX_IN_FLIGHT: i64 = 32;

text_enum! {
    DeactivatedReason {
        Failures = "failures",
        Gone = "gone",
        Manual = "manual",
    }
}

text_enum! {
    EndpointHealth {
        Active = "active",
        /// It is on, but its last attempt failed, or most of its last ten did.
        Failing = "failing",
        Deactivated = "deactivated",
        Paused = "paused",
    }
}

parameters! {
    pub struct EndpointFilter {
        pub health: Option<EndpointHealth>,
        /// Part of the URL or description, in any case.
        pub q: Option<String>,
    }
}

wire! {
    /// An endpoint: a URL with a secret and a list of subscribed event types.
    #[cfg_attr(feature = "server", schema(as = Webhook))]
    pub struct Endpoint {
        pub id: EndpointId,
        pub application_id: AppId,
        pub url: String,
        pub description: String,
        /// Names and patterns such as `user.*`. Empty means all.
        pub events: Names,
        pub active: bool,
        pub health: EndpointHealth,
        pub deactivated_at: Option<Timestamp>,
        pub deactivated_reason: Option<DeactivatedReason>,
        pub consecutive_failures: i64,
        /// After a 429: until when nothing is sent to it.
        pub held_until: Option<Timestamp>,
        pub header_names: Names,
        pub max_in_flight: i64,
        pub rate_limit: Option<Number>,
        pub previous_secret_expires_at: Option<Timestamp>,
        pub created_at: Timestamp,
    }
}

pub type CustomHeaders = BTreeMap<String, Secret>;

wire! {
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    #[cfg_attr(feature = "server", schema(as = NewWebhook))]
    #[cfg_attr(feature = "server", schema(examples(json!({"url": "https://example.com/hooks", "events": ["user.*"]}))))]
    pub struct NewEndpoint {
        pub url: String,
        pub events: Option<Vec<String>>,
        pub description: Option<String>,
        /// A secret brought from another sender: 16 to 256 printable ASCII characters.
        pub secret: Option<Secret>,
        /// Sent with every request, stored encrypted, and never shown again.
        #[cfg_attr(feature = "server", schema(value_type = Option<BTreeMap<String, String>>))]
        pub headers: Option<CustomHeaders>,
        pub max_in_flight: Option<i64>,
        /// Requests a second, over all processes.
        pub rate_limit: Option<Number>,
        pub active: Option<bool>,
    }

    /// Fields that are left out stay as they are.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    #[cfg_attr(feature = "server", schema(as = WebhookChange, examples(json!({"active": true}))))]
    pub struct EndpointChange {
        pub url: Option<String>,
        pub events: Option<Vec<String>>,
        pub description: Option<String>,
        /// Replaces all custom headers.
        #[cfg_attr(feature = "server", schema(value_type = Option<BTreeMap<String, String>>))]
        pub headers: Option<CustomHeaders>,
        pub max_in_flight: Option<i64>,
        /// Null lifts the limit.
        #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "server", schema(value_type = Option<f64>))]
        pub rate_limit: Option<Option<Number>>,
        pub active: Option<bool>,
    }

    /// The only answer that ever holds the secret.
    #[cfg_attr(feature = "server", schema(as = WebhookWithSecret))]
    pub struct EndpointWithSecret {
        pub webhook: Endpoint,
        pub secret: Secret,
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    #[cfg_attr(feature = "server", schema(examples(json!({"overlap_seconds": 3600}))))]
    pub struct Rotation {
        /// How long the old secret also signs. 0 ends every older secret at once.
        pub overlap_seconds: Option<Number>,
        pub secret: Option<Secret>,
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct TestRequest {
        /// `webhook.test` unless given. A catalogued type sends its example.
        #[serde(rename = "type")]
        pub event_type: Option<String>,
    }
}
