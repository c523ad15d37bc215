//! How an endpoint proves itself to its receiver, and which certificate it trusts.

mod login;
mod tokens;

use hookpost_model::{AuthType, CertificateSummary, ClientCertificate};
pub(crate) use login::{Login, OAuthClient, basic};
use serde::{Deserialize, Serialize};
pub(crate) use tokens::{TokenFetch, TokenSource, Tokens};

/// They are stored encrypted, among an endpoint's secrets.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Credentials {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub login: Option<Login>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_certificate: Option<ClientCertificate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trusted_certificate: Option<String>,
    /// Its `type` and all its fields, if it has one in place of a URL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub destination: Option<std::collections::BTreeMap<String, hookpost_model::Secret>>,
}

/// What may be shown of them, and so is stored in the clear.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ShownCredentials {
    pub auth_type: Option<AuthType>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub destination: Option<hookpost_model::ShownDestination>,
    pub client_certificate: Option<CertificateSummary>,
    pub trusted_certificate: Option<CertificateSummary>,
    /// When a move that dropped headers paused it.
    pub paused_for_headers_at: Option<hookpost_model::Timestamp>,
}
