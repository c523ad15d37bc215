//! An endpoint as Svix's libraries write and read it. Version 2 renamed two fields, so each has both names.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use hookpost_engine::{ChangeEndpoint, CreateEndpoint, OnMove};
use hookpost_model::{
    Auth, AuthType, CustomHeaders, Endpoint, EndpointChange, EndpointId, Metadata, NewEndpoint,
    Number, Problem, Result, Secret, Timestamp, json::present,
};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{checked_uid, unless_empty};

const SECRET_BYTES: std::ops::RangeInclusive<usize> = 24..=75;

/// In a patch, null clears a field and its absence keeps it. Elsewhere the two mean the same.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EndpointFields {
    url: Option<String>,
    description: Option<String>,
    disabled: Option<bool>,
    #[serde(default, deserialize_with = "present")]
    uid: Option<Option<String>>,
    #[serde(default, deserialize_with = "present")]
    event_types: Option<Option<Vec<String>>>,
    #[serde(default, deserialize_with = "present")]
    filter_types: Option<Option<Vec<String>>>,
    #[serde(default, deserialize_with = "present")]
    channels: Option<Option<Vec<String>>>,
    #[serde(default, deserialize_with = "present")]
    metadata: Option<Option<Metadata>>,
    #[serde(default, deserialize_with = "present")]
    throttle_rate: Option<Option<Number>>,
    #[serde(default, deserialize_with = "present")]
    rate_limit: Option<Option<Number>>,
    headers: Option<CustomHeaders>,
    /// Only a new endpoint takes one.
    secret: Option<Secret>,
}

impl EndpointFields {
    pub(super) fn into_patch(self) -> Result<ChangeEndpoint> {
        let events = either(self.event_types, self.filter_types);
        refuse_empty("events", &events)?;
        refuse_empty("channels", &self.channels)?;
        let (url, auth) = self.url.map(without_credentials).unzip();
        let fields = EndpointChange {
            url,
            auth: auth.flatten().map(Some),
            description: self.description,
            active: self.disabled.map(|disabled| !disabled),
            events: events.map(Option::unwrap_or_default),
            channels: self.channels,
            metadata: self.metadata.map(Option::unwrap_or_default),
            rate_limit: either(self.throttle_rate, self.rate_limit),
            headers: self.headers,
            ..EndpointChange::default()
        };
        Ok(ChangeEndpoint {
            alias: self.uid.map(|uid| checked_uid(uid, "ep_")).transpose()?,
            on_move: OnMove::DropHidden,
            ..fields.into()
        })
    }

    /// What Svix has no field for stays, and so do the headers.
    pub(super) fn into_replacement(self) -> Result<ChangeEndpoint> {
        let mut command = self.into_patch()?;
        let change = &mut command.fields;
        change
            .url
            .as_ref()
            .ok_or_else(|| Problem::invalid("url", "This is required."))?;
        change.description.get_or_insert_default();
        change.active.get_or_insert(true);
        command.alias.get_or_insert_default();
        change.events.get_or_insert_default();
        change.channels.get_or_insert_default();
        change.metadata.get_or_insert_default();
        change.rate_limit.get_or_insert_default();
        Ok(command)
    }

    pub fn into_new(self) -> Result<CreateEndpoint> {
        let secret = self.secret.clone().map(checked_secret).transpose()?;
        let ChangeEndpoint { fields, alias, .. } = self.into_replacement()?;
        let fields = NewEndpoint {
            url: Some(fields.url.unwrap_or_default()),
            description: fields.description,
            active: fields.active,
            events: fields.events,
            channels: fields.channels.flatten(),
            metadata: fields.metadata,
            rate_limit: fields.rate_limit.flatten(),
            headers: fields.headers,
            auth: fields.auth.flatten(),
            secret,
            ..NewEndpoint::default()
        };
        Ok(CreateEndpoint {
            fields,
            alias: alias.flatten(),
            imported_id: None,
            bare_body: true,
            readable_secret: true,
            twin_prefix: Some("svix".into()),
        })
    }
}

/// Svix sends those of a URL as Basic. Here they are then stored encrypted, and not shown again.
fn without_credentials(given: String) -> (String, Option<Auth>) {
    let has_credentials = |url: &Url| !url.username().is_empty() || url.password().is_some();
    let Some(mut url) = Url::parse(&given).ok().filter(has_credentials) else {
        return (given, None);
    };
    let decoded = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
    let auth = Auth {
        auth_type: AuthType::Basic,
        username: Some(decoded(url.username())),
        password: Some(decoded(url.password().unwrap_or_default()).into()),
        token_url: None,
        client_id: None,
        client_secret: None,
        scope: None,
        audience: None,
        resource: None,
        credentials_in: None,
    };
    match (url.set_username(""), url.set_password(None)) {
        (Ok(()), Ok(())) => (url.into(), Some(auth)),
        _ => (given, None),
    }
}

/// A value under one name wins over a null under the other.
fn either<T>(new: Option<Option<T>>, old: Option<Option<T>>) -> Option<Option<T>> {
    match (new, old) {
        (Some(new), Some(old)) => Some(new.or(old)),
        (new, old) => new.or(old),
    }
}

/// To us an empty list means all, which is the opposite of what its sender is likely to want.
fn refuse_empty(field: &str, names: &Option<Option<Vec<String>>>) -> Result<()> {
    match names {
        Some(Some(names)) if names.is_empty() => Err(Problem::invalid(
            field,
            "Name at least one, or send null for all.",
        )),
        _ => Ok(()),
    }
}

pub fn checked_secret(secret: Secret) -> Result<Secret> {
    let text = secret.expose().trim();
    if text.starts_with("whsk_") || text.starts_with("whpk_") {
        return Err(Problem::invalid(
            "secret",
            "Ed25519 keys are not supported. Use a secret that starts with whsec_.",
        ));
    }
    let key = text.trim_start_matches("whsec_");
    if !BASE64_STANDARD
        .decode(key)
        .is_ok_and(|bytes| SECRET_BYTES.contains(&bytes.len()))
    {
        return Err(Problem::invalid(
            "secret",
            "Use whsec_ and the base64 of 24 to 75 bytes.",
        ));
    }
    Ok(format!("whsec_{key}").into())
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EndpointOut {
    id: EndpointId,
    uid: Option<String>,
    url: String,
    description: String,
    disabled: bool,
    event_types: Option<Vec<String>>,
    filter_types: Option<Vec<String>>,
    channels: Option<Vec<String>>,
    metadata: Metadata,
    throttle_rate: Option<u32>,
    rate_limit: Option<u32>,
    /// Version 1 of the Python library requires it.
    version: u8,
    created_at: Timestamp,
    updated_at: Timestamp,
}

impl From<Endpoint> for EndpointOut {
    fn from(endpoint: Endpoint) -> Self {
        let types = unless_empty(endpoint.events.0);
        let rate = endpoint.rate_limit.map(|Number(rate)| rate.ceil() as u32);
        Self {
            id: endpoint.id,
            uid: endpoint.alias,
            url: endpoint.url,
            description: endpoint.description,
            disabled: !endpoint.active,
            event_types: types.clone(),
            filter_types: types,
            channels: unless_empty(endpoint.channels.0),
            metadata: endpoint.metadata,
            throttle_rate: rate,
            rate_limit: rate,
            version: 1,
            created_at: endpoint.created_at,
            updated_at: endpoint.updated_at,
        }
    }
}
