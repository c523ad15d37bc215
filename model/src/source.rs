//! Sources: URLs that other senders post their webhooks to.

use std::collections::BTreeMap;

use crate::{AppId, Code, Names, Secret, SourceId, Timestamp, json::object};

text_enum! {
    #[derive(Default)]
    HmacAlgorithm {
        Sha1 = "sha1",
        #[default]
        Sha256 = "sha256",
        Sha512 = "sha512",
    }
}

text_enum! {
    #[derive(Default)]
    SignatureEncoding {
        #[default]
        Hex = "hex",
        Base64 = "base64",
    }
}

wire! {
    /// `subject`, `id` and `type` each say where to find that: `header:NAME`, or `body:PATH` with dots between the steps.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct SourceOptions {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub subject: Option<String>,
        /// For `meta`: what its handshake must bring.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub verify_token: Option<String>,
        /// For `hmac` and `token`: the header that holds the signature or the token.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub header: Option<String>,
        /// What stands before that in the header, such as `sha256=`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub prefix: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub algorithm: Option<HmacAlgorithm>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub encoding: Option<SignatureEncoding>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub id: Option<String>,
        #[serde(default, rename = "type", skip_serializing_if = "Option::is_none")]
        pub event_type: Option<String>,
    }

    /// A source's set-up, without its URL, its secret and its `verify_token`.
    pub struct ExportedSource {
        pub id: SourceId,
        pub name: String,
        pub provider: String,
        pub type_prefix: String,
        pub options: SourceOptions,
        pub active: bool,
    }

    pub struct Source {
        pub id: SourceId,
        pub application_id: AppId,
        pub name: String,
        pub provider: String,
        /// Give it to the provider.
        pub url: String,
        pub type_prefix: String,
        pub options: SourceOptions,
        pub active: bool,
        /// Without one, it answers only a handshake that needs none.
        pub has_secret: bool,
        /// Until then the secret that was replaced verifies too.
        pub previous_secret_expires_at: Option<Timestamp>,
        /// Of a verified request. It may be a second behind.
        pub last_received_at: Option<Timestamp>,
        /// Of requests that had the signature's header, since the last that was verified.
        pub consecutive_refusals: i64,
        pub created_at: Timestamp,
    }

    #[serde(deny_unknown_fields)]
    #[cfg_attr(feature = "server", schema(examples(json!({"name": "Payments", "provider": "stripe"}))))]
    pub struct NewSource {
        pub name: String,
        /// Such as `stripe`, `github` or `hmac`. A refusal lists them all.
        pub provider: String,
        /// The provider's secret or public key. It is stored encrypted, and never shown.
        pub secret: Option<Secret>,
        /// What its events' types start with: the provider, unless given.
        pub type_prefix: Option<String>,
        #[serde(default, deserialize_with = "object")]
        pub options: Option<SourceOptions>,
        pub active: Option<bool>,
    }

    /// Fields that are left out stay as they are.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct SourceChange {
        pub name: Option<String>,
        /// The one that it replaces still verifies for the policy's overlap.
        pub secret: Option<Secret>,
        pub type_prefix: Option<String>,
        /// Replaces all options.
        #[serde(default, deserialize_with = "object")]
        pub options: Option<SourceOptions>,
        pub active: Option<bool>,
    }

    /// The request that an event came in. Of an array, it has that event's item alone.
    pub struct ReceivedRequest {
        pub source_id: SourceId,
        /// Null once the source is deleted.
        pub provider: Option<String>,
        /// The source's, as far as they say how it signs.
        pub options: SourceOptions,
        /// Cookies are left out, and signatures and tokens are hidden.
        pub headers: BTreeMap<String, String>,
        /// As text, or in base64 if it is not UTF-8.
        pub body: String,
        pub is_base64: bool,
    }
}

record! {
    /// A request that a source turned away.
    pub struct SourceRefusal {
        pub at: Timestamp,
        pub code: Code,
        /// What to check.
        pub detail: String,
        pub header_names: Names,
        /// Of the body, in bytes.
        pub size: i64,
    }
}

/// What the console says about a provider.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct ProviderGuide {
    pub name: String,
    pub title: String,
    /// What the provider calls its secret.
    pub secret_name: String,
    pub secret_is_at: String,
    pub url_goes_to: String,
    /// Those that it takes beside `subject`.
    pub options: Vec<String>,
}

/// Where an event came from, if a source took it in.
#[derive(Debug, Clone, PartialEq)]
pub struct Origin {
    pub source: SourceId,
    /// Of the source's id and the provider's own for the event, if it has one.
    pub digest: Option<[u8; 16]>,
    /// What is kept of the request, packed.
    pub request: Vec<u8>,
}
