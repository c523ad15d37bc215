//! What shapes an endpoint's requests, and how it proves itself.

use crate::{EventId, Names, Problem, Result, Secret, Timestamp, json::RawJson, text};

impl Template {
    pub const USUAL_CONTENT_TYPE: &str = "application/json";

    fn usual_content_type() -> String {
        Self::USUAL_CONTENT_TYPE.into()
    }

    pub fn of_json(body: &str) -> Self {
        Self {
            body: body.into(),
            content_type: Self::usual_content_type(),
        }
    }
}

text_enum! {
    AuthType {
        Basic = "basic",
        OAuth2 = "oauth2",
    }
}

text_enum! {
    CredentialsIn {
        Header = "header",
        Body = "body",
    }
}

wire! {
    /// A Jinja template, whose output is sent and signed in place of the usual body.
    #[serde(deny_unknown_fields)]
    pub struct Template {
        pub body: String,
        /// `application/json` unless given. Any `…+json` type, `application/x-www-form-urlencoded` or `text/plain`.
        #[serde(default = "Template::usual_content_type")]
        pub content_type: String,
    }

    /// `basic` takes `username` and `password`. `oauth2` takes the other fields.
    #[serde(deny_unknown_fields)]
    pub struct Auth {
        #[serde(rename = "type")]
        pub auth_type: AuthType,
        pub username: Option<String>,
        pub password: Option<Secret>,
        pub token_url: Option<String>,
        pub client_id: Option<String>,
        pub client_secret: Option<Secret>,
        pub scope: Option<String>,
        pub audience: Option<String>,
        pub resource: Option<String>,
        /// `header` unless given.
        pub credentials_in: Option<CredentialsIn>,
    }

    /// The parts of an OAuth2 client that are no secret.
    pub struct AuthDetails {
        /// Without its query.
        pub token_url: String,
        pub client_id: String,
        pub scope: Option<String>,
        pub audience: Option<String>,
        pub resource: Option<String>,
        pub credentials_in: CredentialsIn,
    }

    /// Both in PEM.
    #[serde(deny_unknown_fields)]
    pub struct ClientCertificate {
        pub certificate: String,
        pub private_key: Secret,
    }

    pub struct CertificateSummary {
        pub subject: String,
        pub expires_at: Timestamp,
    }

    /// A filter and a template to try on a stored event, or on a type and data.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    #[cfg_attr(feature = "server", schema(examples(json!({"filter": {"data": {"id": 7}}, "type": "user.created", "data": {"id": 7}}))))]
    pub struct NewPreview {
        pub filter: Option<RawJson>,
        pub template: Option<Template>,
        pub event_id: Option<EventId>,
        #[serde(rename = "type")]
        pub event_type: Option<String>,
        pub data: Option<RawJson>,
        pub subject: Option<String>,
    }

    pub struct Preview {
        pub matches: bool,
        /// Null without a template, and on an error.
        pub body: Option<String>,
        pub error: Option<String>,
    }
}

/// Checks a list of channels, and drops repeats.
pub fn channels(names: &[String], most: usize) -> Result<Names> {
    text::count_at_most("channels", names.len(), most)?;
    let mut kept = Vec::new();
    for name in names {
        let name = text::line("channels", name)?;
        if !name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_.:+/".contains(&byte))
        {
            return Err(Problem::invalid(
                "channels",
                "Use letters, digits and - _ . : + / only.",
            ));
        }
        if !kept.contains(&name) {
            kept.push(name);
        }
    }
    Ok(Names(kept))
}

/// Whether an endpoint with these channels gets an event with those.
pub fn shares_a_channel(of_endpoint: &[String], of_event: &[String]) -> bool {
    of_endpoint.is_empty() || of_event.iter().any(|name| of_endpoint.contains(name))
}
