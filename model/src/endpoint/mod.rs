use crate::{NewDestination, ShownDestination, SourceId};
use std::collections::BTreeMap;

use crate::{
    AppId, Auth, AuthType, CertificateSummary, ClientCertificate, EndpointId, Metadata, Names,
    Number, Secret, Template, Timestamp,
    json::{RawJson, present},
};

#[macro_use]
mod settings;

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

pub type CustomHeaders = BTreeMap<String, Secret>;

with_settings! {
    kept {
        description: String [String] = String::new(),
        /// Names and patterns such as `user.*`. Empty means all.
        events: Names [Vec<String>] = Names::default(),
        max_in_flight: i64 [i64] = DEFAULT_MAX_IN_FLIGHT,
        metadata: Metadata [Metadata] = Metadata::default(),
    }
    cleared {
        /// Requests a second, over all processes.
        rate_limit: Option<Number> [Number] = None,
        /// With any, it gets only the events that share one.
        channels: Names [Vec<String>] = Names::default(),
        /// It gets only the events whose `type`, `subject` and `data` match.
        filter: Option<RawJson> [RawJson] = None,
        template: Option<Template> [Template] = None,
        /// Events from these sources are sent as the provider sent them, and signed as it signs.
        passthrough: Vec<SourceId> [Vec<SourceId>] = Vec::new(),
    }

    /// An endpoint: a URL with a secret and a list of subscribed event types.
    #[cfg_attr(feature = "server", schema(as = Webhook))]
    pub struct Endpoint {
        pub id: EndpointId,
        pub application_id: AppId,
        /// With a `destination`, a readable address of that.
        pub url: String,
        #[cfg_attr(feature = "server", schema(value_type = Option<BTreeMap<String, String>>))]
        pub destination: Option<ShownDestination>,
        pub active: bool,
        pub health: EndpointHealth,
        pub deactivated_at: Option<Timestamp>,
        pub deactivated_reason: Option<DeactivatedReason>,
        pub consecutive_failures: i64,
        /// After a 429: until when nothing is sent to it.
        pub held_until: Option<Timestamp>,
        pub header_names: Names,
        pub ordered: bool,
        /// How many of its lines have a head that has failed and holds others up, up to 100.
        pub stuck_lines: i64,
        pub auth_type: Option<AuthType>,
        /// Null unless `auth_type` is `oauth2`.
        pub auth_details: Option<crate::AuthDetails>,
        pub has_client_certificate: bool,
        pub has_trusted_certificate: bool,
        pub client_certificate_summary: Option<CertificateSummary>,
        pub trusted_certificate_summary: Option<CertificateSummary>,
        pub previous_secret_expires_at: Option<Timestamp>,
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

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    #[cfg_attr(feature = "server", schema(as = NewWebhook))]
    #[cfg_attr(feature = "server", schema(examples(json!({"url": "https://example.com/hooks", "events": ["user.*"]}))))]
    pub struct NewEndpoint {
        pub url: Option<String>,
        /// A queue or a store, in place of a URL: its `type`, and the fields of that type.
        #[cfg_attr(feature = "server", schema(value_type = Option<BTreeMap<String, String>>))]
        pub destination: Option<NewDestination>,
        /// A secret brought from another sender: 16 to 256 printable ASCII characters.
        pub secret: Option<Secret>,
        /// Sent with every request, stored encrypted, and never shown again.
        #[cfg_attr(feature = "server", schema(value_type = Option<BTreeMap<String, String>>))]
        pub headers: Option<CustomHeaders>,
        pub active: Option<bool>,
        /// Sends each subject's events one at a time, in the order of publishing.
        pub ordered: Option<bool>,
        pub auth: Option<Auth>,
        pub client_certificate: Option<ClientCertificate>,
        /// In PEM. The receiver may present it, or one that it has signed.
        pub trusted_certificate: Option<String>,
    }

    /// Fields that are left out stay as they are. Null removes a limit, a filter or a credential.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    #[cfg_attr(feature = "server", schema(as = WebhookChange, examples(json!({"active": true}))))]
    pub struct EndpointChange {
        pub url: Option<String>,
        /// Replaces the destination. Secret parts that are left out stay, unless the host changes.
        #[cfg_attr(feature = "server", schema(value_type = Option<BTreeMap<String, String>>))]
        pub destination: Option<NewDestination>,
        /// Replaces all custom headers.
        #[cfg_attr(feature = "server", schema(value_type = Option<BTreeMap<String, String>>))]
        pub headers: Option<CustomHeaders>,
        pub active: Option<bool>,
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
    }
}

wire! {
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
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct TestRequest {
        /// `webhook.test` unless given. A catalogued type sends its example.
        #[serde(rename = "type")]
        pub event_type: Option<String>,
    }
}

/// All of it but the secret, which only a rotation changes.
impl From<NewEndpoint> for EndpointChange {
    fn from(mut new: NewEndpoint) -> Self {
        let settings = new.settings_as_a_change();
        Self {
            url: new.url,
            destination: new.destination,
            headers: new.headers,
            active: new.active,
            ordered: new.ordered.map(Some),
            auth: new.auth.map(Some),
            client_certificate: new.client_certificate.map(Some),
            trusted_certificate: new.trusted_certificate.map(Some),
            ..settings
        }
    }
}
