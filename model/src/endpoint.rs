use std::collections::BTreeMap;

use crate::{
    AppId, Auth, AuthType, CertificateSummary, ClientCertificate, EndpointId, Metadata, Names,
    Number, Secret, Template, Timestamp,
    json::{RawJson, present},
};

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
        /// It is on, but its last attempt failed, most of its last ten did, or most of its last ten
        /// finished deliveries were abandoned.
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
        /// Empty means events of any channel, or of none.
        pub channels: Names,
        pub filter: Option<RawJson>,
        pub template: Option<Template>,
        pub ordered: bool,
        /// How many of its lines have a head that has failed and holds others up, up to 100.
        pub stuck_lines: i64,
        pub auth_type: Option<AuthType>,
        pub has_client_certificate: bool,
        pub has_trusted_certificate: bool,
        pub client_certificate_summary: Option<CertificateSummary>,
        pub trusted_certificate_summary: Option<CertificateSummary>,
        pub previous_secret_expires_at: Option<Timestamp>,
        pub metadata: Metadata,
        /// What a compatible API calls it.
        pub alias: Option<String>,
        /// Whether it gets `data` alone, whatever the policy.
        pub bare_body: bool,
        /// Whether a compatible API can read its secret back.
        pub readable_secret: bool,
        pub created_at: Timestamp,
        #[serde(skip)]
        pub updated_at: Timestamp,
        #[serde(skip)]
        pub imported_id: Option<String>,
    }
}

pub type CustomHeaders = BTreeMap<String, Secret>;

/// What the callers and receivers of another sender expect of an endpoint. It never changes.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Heritage {
    /// Its id at that sender, which goes on naming it.
    pub imported_id: Option<String>,
    pub bare_body: bool,
    /// Its secret can be read back, and so can those of its headers that carry no credential.
    pub readable_secret: bool,
    /// The Standard Webhooks headers are sent a second time, with this in place of `webhook`.
    pub twin_prefix: Option<String>,
}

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
        /// With any, it gets only the events that share one.
        pub channels: Option<Vec<String>>,
        /// It gets only the events whose `type`, `subject` and `data` match.
        pub filter: Option<RawJson>,
        pub template: Option<Template>,
        /// Sends each subject's events one at a time, in the order of publishing.
        pub ordered: Option<bool>,
        pub auth: Option<Auth>,
        pub client_certificate: Option<ClientCertificate>,
        /// In PEM. The receiver may present it, or one that it has signed.
        pub trusted_certificate: Option<String>,
        pub metadata: Option<Metadata>,
        #[serde(skip)]
        pub alias: Option<String>,
        #[serde(skip)]
        pub heritage: Heritage,
    }

    /// Fields that are left out stay as they are. Null removes a limit, a filter or a credential.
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
        #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "server", schema(value_type = Option<Vec<String>>))]
        pub channels: Option<Option<Vec<String>>>,
        #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "server", schema(value_type = Option<RawJson>))]
        pub filter: Option<Option<RawJson>>,
        #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "server", schema(value_type = Option<Template>))]
        pub template: Option<Option<Template>>,
        #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "server", schema(value_type = Option<bool>))]
        pub ordered: Option<Option<bool>>,
        #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "server", schema(value_type = Option<Auth>))]
        pub auth: Option<Option<Auth>>,
        #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "server", schema(value_type = Option<ClientCertificate>))]
        pub client_certificate: Option<Option<ClientCertificate>>,
        #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "server", schema(value_type = Option<String>))]
        pub trusted_certificate: Option<Option<String>>,
        pub metadata: Option<Metadata>,
        #[serde(skip)]
        pub alias: Option<Option<String>>,
        /// Headers to set or to remove, beside those that it has.
        #[serde(skip)]
        pub header_edits: BTreeMap<String, Option<Secret>>,
        /// On a move to another origin: in place of a refusal, drop the headers that cannot be read
        /// back, and pause it if there were any.
        #[serde(skip)]
        pub sheds_headers: bool,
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
        /// During an overlap: replace the newest secret, which nobody saw, and leave the overlap as it is.
        #[serde(default)]
        pub replace_newest: bool,
        /// In place of a refusal during an overlap, the oldest secret ends.
        #[serde(skip)]
        pub ends_oldest: bool,
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct TestRequest {
        /// `webhook.test` unless given. A catalogued type sends its example.
        #[serde(rename = "type")]
        pub event_type: Option<String>,
    }
}

/// All of it but the secret, which only a rotation changes, and the heritage.
impl From<NewEndpoint> for EndpointChange {
    fn from(new: NewEndpoint) -> Self {
        Self {
            url: Some(new.url),
            events: new.events,
            description: new.description,
            headers: new.headers,
            max_in_flight: new.max_in_flight,
            rate_limit: new.rate_limit.map(Some),
            active: new.active,
            channels: new.channels.map(Some),
            filter: new.filter.map(Some),
            template: new.template.map(Some),
            ordered: new.ordered.map(Some),
            auth: new.auth.map(Some),
            client_certificate: new.client_certificate.map(Some),
            trusted_certificate: new.trusted_certificate.map(Some),
            metadata: new.metadata,
            alias: new.alias.map(Some),
            ..Self::default()
        }
    }
}
