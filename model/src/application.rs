use crate::{
    AppId, Endpoint, Limits, LimitsChange, Metadata, Names, Overrides, Policy, Problem, Result,
    Secret, Timestamp,
    json::{object, present},
    text,
};

wire! {
    /// One customer of whoever runs Hookpost. It owns endpoints and events.
    pub struct Application {
        pub id: AppId,
        pub name: String,
        pub client_id: String,
        /// It names the application too. It starts as the client id, and only a compatible API changes it.
        pub alias: Option<String>,
        /// Its overrides only.
        pub policy: Overrides,
        pub alert_emails: Names,
        /// Whether its endpoints may use what the operator allows beyond public HTTPS.
        pub trusted: bool,
        /// Nothing is sent meanwhile. Its events are still accepted, and wait.
        pub suspended: bool,
        pub limits: Limits,
        pub metadata: Metadata,
        pub created_at: Timestamp,
        #[serde(skip)]
        pub updated_at: Timestamp,
        /// Its id at the sender that it came from, which goes on naming it.
        #[serde(skip)]
        pub imported_id: Option<String>,
        /// Whether a compatible API has made or replaced it.
        #[serde(skip)]
        pub by_compatible_api: bool,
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
        pub suspended: Option<bool>,
        /// Merged into its limits. Null removes them all.
        #[serde(default, deserialize_with = "limits_change", skip_serializing_if = "Option::is_none")]
        pub limits: Option<LimitsChange>,
        pub metadata: Option<Metadata>,
        /// The client id, unless given.
        #[serde(skip)]
        pub alias: Option<String>,
        #[serde(skip)]
        pub imported_id: Option<String>,
        #[serde(skip)]
        pub by_compatible_api: bool,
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
        pub suspended: Option<bool>,
        /// Merged into its limits. Null removes them all.
        #[serde(default, deserialize_with = "limits_change", skip_serializing_if = "Option::is_none")]
        pub limits: Option<LimitsChange>,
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
        pub suspended: Option<bool>,
        /// Merged into its limits. Null removes them all.
        #[serde(default, deserialize_with = "limits_change", skip_serializing_if = "Option::is_none")]
        pub limits: Option<LimitsChange>,
        pub metadata: Option<Metadata>,
        #[serde(skip)]
        pub alias: Option<Option<String>>,
        #[serde(skip)]
        pub imported_id: Option<String>,
        #[serde(skip)]
        pub by_compatible_api: bool,
    }

    /// An application's set-up, without any secret or header value.
    pub struct Export {
        pub application: Application,
        pub policy: Policy,
        pub webhooks: Vec<Endpoint>,
        /// If it has any, and the caller may manage them.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub sources: Vec<crate::ExportedSource>,
    }



    /// A link that works once.
    pub struct OneTimeLink {
        pub url: Secret,
        pub expires_at: Timestamp,
    }
}

fn limits_change<'de, D: serde::Deserializer<'de>>(
    given: D,
) -> Result<Option<LimitsChange>, D::Error> {
    Ok(object(given)?.or(Some(Limits::default().into())))
}

pub fn client_id(text: &str) -> Result<String> {
    let id = text::line("client_id", text)?;
    text::alias(&id).map_err(|problem| problem.at("client_id"))?;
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
