//! What goes into an `Authorization` header, checked as it is saved.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use hookpost_model::{Auth, AuthDetails, AuthType, CredentialsIn, Problem, Result, Secret, limits};
use serde::{Deserialize, Serialize};

use crate::egress::Rules;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Login {
    Basic { username: String, password: Secret },
    OAuth2(OAuthClient),
}

/// A client of RFC 6749's client credentials grant.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct OAuthClient {
    pub token_url: String,
    pub id: String,
    pub secret: Secret,
    pub scope: Option<String>,
    pub audience: Option<String>,
    pub resource: Option<String>,
    pub credentials_in: CredentialsIn,
    /// It differs with each save, so that every process then drops its token.
    #[serde(default)]
    save: u32,
}

/// What follows `Basic` in the header.
pub(crate) fn basic(username: &str, password: &str) -> Secret {
    BASE64_STANDARD
        .encode(format!("{username}:{password}"))
        .into()
}

impl Login {
    pub fn checked(auth: &Auth, allowances: &Rules, is_trusted: bool) -> Result<Self> {
        let checked = refuse_other_fields(auth).and_then(|()| match auth.auth_type {
            AuthType::Basic => Self::checked_basic(auth),
            AuthType::OAuth2 => {
                OAuthClient::checked(auth, allowances, is_trusted).map(Self::OAuth2)
            }
        });
        checked.map_err(|problem| problem.within("auth"))
    }

    fn checked_basic(auth: &Auth) -> Result<Self> {
        // Some services take a key as the password, and an empty user name.
        let username = auth
            .username
            .as_deref()
            .ok_or_else(|| missing("username"))?;
        let username = one_line("username", username.trim())?;
        if username.contains(':') {
            return Err(Problem::invalid(
                "username",
                "Basic authentication cannot carry a colon in the user name.",
            ));
        }
        // Others take it as the user name, and an empty password.
        let password = auth.password.as_ref().ok_or_else(|| missing("password"))?;
        // A space may be part of it. The line break that pasting brings along cannot.
        let password = one_line("password", password.expose().trim_matches(['\r', '\n']))?;
        if username.is_empty() && password.is_empty() {
            return Err(missing("username"));
        }
        Ok(Self::Basic {
            username,
            password: password.into(),
        })
    }

    pub fn auth_type(&self) -> AuthType {
        match self {
            Self::Basic { .. } => AuthType::Basic,
            Self::OAuth2(_) => AuthType::OAuth2,
        }
    }
}

impl OAuthClient {
    fn checked(auth: &Auth, allowances: &Rules, is_trusted: bool) -> Result<Self> {
        let token_url = required("token_url", auth.token_url.as_deref())?;
        let token_url = allowances
            .endpoint_url(&token_url, is_trusted)
            .map_err(|problem| problem.at("token_url"))?;
        Ok(Self {
            token_url: token_url.into(),
            id: required("client_id", auth.client_id.as_deref())?,
            secret: required(
                "client_secret",
                auth.client_secret.as_ref().map(Secret::expose),
            )?
            .into(),
            scope: optional("scope", auth.scope.as_deref())?,
            audience: optional("audience", auth.audience.as_deref())?,
            resource: optional("resource", auth.resource.as_deref())?,
            credentials_in: auth.credentials_in.unwrap_or(CredentialsIn::Header),
            save: rand::random(),
        })
    }

    pub fn details(&self) -> AuthDetails {
        AuthDetails {
            token_url: self
                .token_url
                .split(['?', '#'])
                .next()
                .unwrap_or_default()
                .into(),
            client_id: self.id.clone(),
            scope: self.scope.clone(),
            audience: self.audience.clone(),
            resource: self.resource.clone(),
            credentials_in: self.credentials_in,
        }
    }
}

fn refuse_other_fields(auth: &Auth) -> Result<()> {
    let fields = [
        ("username", AuthType::Basic, auth.username.is_some()),
        ("password", AuthType::Basic, auth.password.is_some()),
        ("token_url", AuthType::OAuth2, auth.token_url.is_some()),
        ("client_id", AuthType::OAuth2, auth.client_id.is_some()),
        (
            "client_secret",
            AuthType::OAuth2,
            auth.client_secret.is_some(),
        ),
        ("scope", AuthType::OAuth2, auth.scope.is_some()),
        ("audience", AuthType::OAuth2, auth.audience.is_some()),
        ("resource", AuthType::OAuth2, auth.resource.is_some()),
        (
            "credentials_in",
            AuthType::OAuth2,
            auth.credentials_in.is_some(),
        ),
    ];
    let stray = fields
        .into_iter()
        .find(|(_, owner, is_given)| *is_given && *owner != auth.auth_type);
    match stray {
        Some((field, owner, _)) => Err(Problem::invalid(
            field,
            format!("Only the type {owner} takes this field."),
        )),
        None => Ok(()),
    }
}

fn missing(field: &str) -> Problem {
    Problem::invalid(field, "This is required.")
}

fn required(field: &str, text: Option<&str>) -> Result<String> {
    optional(field, text)?.ok_or_else(|| missing(field))
}

/// Trimmed, since a pasted value often ends in a line break. No refusal quotes it.
fn optional(field: &str, text: Option<&str>) -> Result<Option<String>> {
    let text = text.map(str::trim).filter(|text| !text.is_empty());
    text.map(|text| one_line(field, text)).transpose()
}

fn one_line(field: &str, text: &str) -> Result<String> {
    if text.len() > limits::HEADER_VALUE_CHARS || text.chars().any(char::is_control) {
        return Err(Problem::invalid(
            field,
            "Use at most 4,096 characters, on one line.",
        ));
    }
    Ok(text.into())
}
