use crate::{
    AppId, Endpoint, Metadata, Names, Overrides, Policy, Problem, Result, Secret, Timestamp,
    json::present, text,
};

wire! {
    /// One customer of whoever runs Hookpost. It owns endpoints and events.
    pub struct Application {
        pub id: AppId,
        pub name: String,
        pub client_id: String,
        /// Its overrides only.
        pub policy: Overrides,
        pub alert_emails: Names,
        /// Whether its endpoints may use what the operator allows beyond public HTTPS.
        pub trusted: bool,
        pub metadata: Metadata,
        pub created_at: Timestamp,
    }
}

wire! {
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    #[cfg_attr(feature = "server", schema(examples(json!({"name": "Acme", "client_id": "acme"}))))]
    pub struct NewApplication {
        pub name: String,
        /// Unique, fixed and URL-safe. The id, unless given.
        pub client_id: Option<String>,
        pub policy: Option<Overrides>,
        pub alert_emails: Option<Vec<String>>,
        pub trusted: Option<bool>,
        pub metadata: Option<Metadata>,
    }

    /// Of an application that exists, the fields that are left out stay as they are.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    #[cfg_attr(feature = "server", schema(examples(json!({"name": "Acme", "metadata": {"plan": "free"}}))))]
    pub struct ApplicationSetup {
        /// A new application needs one.
        pub name: Option<String>,
        /// If given, the same as in the path.
        pub client_id: Option<String>,
        pub policy: Option<Overrides>,
        pub alert_emails: Option<Vec<String>>,
        pub trusted: Option<bool>,
        pub metadata: Option<Metadata>,
    }

    /// Fields that are left out stay as they are.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct ApplicationChange {
        pub name: Option<String>,
        /// Merged into its overrides. Null drops them all.
        #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "server", schema(value_type = Option<Overrides>))]
        pub policy: Option<Option<Overrides>>,
        pub alert_emails: Option<Vec<String>>,
        pub trusted: Option<bool>,
        pub metadata: Option<Metadata>,
    }

    /// An application's set-up, without any secret or header value.
    pub struct Export {
        pub application: Application,
        pub policy: Policy,
        pub webhooks: Vec<Endpoint>,
    }



    /// A link that works once.
    pub struct OneTimeLink {
        pub url: Secret,
        pub expires_at: Timestamp,
    }
}

pub fn client_id(text: &str) -> Result<String> {
    let id = text::line("client_id", text)?;
    // A name of dots alone would be read as a step in a URL's path.
    if !id
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte))
        || id.bytes().all(|b| b == b'.')
    {
        return Err(Problem::invalid(
            "client_id",
            "Use letters, digits and - . _ ~ only.",
        ));
    }
    if id.to_ascii_lowercase().starts_with(AppId::PREFIX) {
        return Err(Problem::invalid(
            "client_id",
            "A client id cannot start with app_, which marks Hookpost's ids.",
        ));
    }
    Ok(id)
}

parameters! {
    pub struct ApplicationFilter {
        /// Part of a name or client id, in any case.
        pub q: Option<String>,
    }
}
