//! Checking an endpoint's fields, and putting them into its rows. A new endpoint is a blank one,
//! changed.

use crate::vault::EndpointSecrets;
use hookpost_model::{
    EndpointChange, EndpointId, Number, Problem, Result, channels, event_type, limits, text,
};
use url::Url;

use crate::{
    credentials::Login,
    db::json,
    egress::{Certificate, Identity},
    operations::Engine,
    request,
    shaping::{CompiledTemplate, Filter},
    store::{
        applications::AppSettings,
        endpoints::{EndpointRow, StoredEndpoint},
    },
};

/// The secret parts that a change has replaced or removed.
pub(super) fn replaced_secrets(
    before: &EndpointSecrets,
    after: &EndpointSecrets,
) -> impl Iterator<Item = &'static str> + use<> {
    let (old, new) = (&before.credentials, &after.credentials);
    let parts = [
        ("headers", before.headers != after.headers),
        ("auth", old.login != new.login),
        (
            "client_certificate",
            old.client_certificate != new.client_certificate,
        ),
        (
            "trusted_certificate",
            old.trusted_certificate != new.trusted_certificate,
        ),
    ];
    parts
        .into_iter()
        .filter(|(_, differs)| *differs)
        .map(|(field, _)| field)
}

impl Engine {
    /// All but `active` and `ordered`, which concern the queue.
    pub(super) fn set_fields(
        &self,
        stored: &mut StoredEndpoint,
        new: &EndpointChange,
        app: &AppSettings,
    ) -> Result<()> {
        self.set_url(stored, new, app)?;
        self.set_interest(stored, new)?;
        if let Some(description) = &new.description {
            stored.row.description = text::description("description", description)?;
        }
        if let Some(metadata) = &new.metadata {
            stored.row.metadata = json(&metadata.clone().checked()?);
        }
        if let Some(given) = &new.alias {
            stored.row.alias = given.as_deref().map(alias).transpose()?;
        }
        set_pace(stored, new)?;
        self.set_template(&mut stored.row, new)?;
        // An endpoint whose secrets cannot be read can still be changed otherwise.
        if new.headers.is_some()
            || new.auth.is_some()
            || new.client_certificate.is_some()
            || new.trusted_certificate.is_some()
        {
            self.set_secrets(&mut stored.row, new, app)?;
        }
        Ok(())
    }

    fn set_url(
        &self,
        stored: &mut StoredEndpoint,
        new: &EndpointChange,
        app: &AppSettings,
    ) -> Result<()> {
        let Some(url) = &new.url else {
            return Ok(());
        };
        let url = self
            .config
            .egress
            .allowances
            .endpoint_url(url, app.trusted)?;
        if !Url::parse(&stored.row.url).is_ok_and(|old| old.origin() == url.origin()) {
            self.refuse_to_carry_secrets(stored, new)?;
        }
        if stored.row.url != url.as_str() {
            stored.row.url = url.into();
            stored.lane.start_afresh();
        }
        Ok(())
    }

    /// Whoever may edit an endpoint could otherwise read its secrets, by sending them elsewhere.
    fn refuse_to_carry_secrets(&self, stored: &StoredEndpoint, new: &EndpointChange) -> Result<()> {
        let old = stored.shown(self.now());
        let (field, detail) = if !old.header_names.is_empty() && new.headers.is_none() {
            (
                "headers",
                "Custom headers are not carried to another origin. Give them again, or remove them.",
            )
        } else if old.auth_type.is_some() && new.auth.is_none() {
            (
                "auth",
                "Credentials are not carried to another origin. Give them again, or remove them.",
            )
        } else if old.has_client_certificate && new.client_certificate.is_none() {
            (
                "client_certificate",
                "A client certificate is not carried to another origin. Give it again, or remove it.",
            )
        } else {
            return Ok(());
        };
        Err(Problem::invalid(field, detail))
    }

    fn set_interest(&self, stored: &mut StoredEndpoint, new: &EndpointChange) -> Result<()> {
        let row = &mut stored.row;
        let interest_of = |row: &EndpointRow| {
            (
                row.events.clone(),
                row.channels.clone(),
                row.filter_json.clone(),
            )
        };
        let before = interest_of(row);
        if let Some(events) = &new.events {
            row.events = json(&event_type::subscriptions(events)?);
        }
        if let Some(names) = &new.channels {
            row.channels = json(&channels(
                names.as_deref().unwrap_or_default(),
                limits::ENDPOINT_CHANNELS,
            )?);
        }
        if let Some(filter) = &new.filter {
            filter.as_ref().map(Filter::parse).transpose()?;
            row.filter_json = filter.as_ref().map(|filter| filter.as_str().into());
        }
        if interest_of(row) != before {
            row.events_changed_at = Some(self.now());
        }
        Ok(())
    }

    fn set_template(&self, row: &mut EndpointRow, new: &EndpointChange) -> Result<()> {
        let Some(template) = &new.template else {
            return Ok(());
        };
        template
            .as_ref()
            .map(CompiledTemplate::compile)
            .transpose()?;
        let template = template.as_ref().map(json);
        if template != row.template {
            row.template_id = template.is_some().then(|| self.new_id());
            row.template = template;
        }
        Ok(())
    }

    fn set_secrets(
        &self,
        row: &mut EndpointRow,
        new: &EndpointChange,
        app: &AppSettings,
    ) -> Result<()> {
        let mut secrets = row.secrets(&self.vault).map_err(Problem::unreadable)?;
        let mut shown = row.shown_credentials();
        let credentials = &mut secrets.credentials;
        if let Some(headers) = &new.headers {
            secrets.headers =
                request::custom_headers(headers.clone(), &app.policy, row.twin_prefix.as_deref())?;
        }
        if let Some(auth) = &new.auth {
            let check = |auth| Login::checked(auth, &self.config.egress.allowances, app.trusted);
            credentials.login = auth.as_ref().map(check).transpose()?;
            shown.auth_type = credentials.login.as_ref().map(Login::auth_type);
        }
        if let Some(given) = &new.client_certificate {
            let identity = given.as_ref().map(Identity::read).transpose()?;
            if let Some(identity) = identity
                .as_ref()
                .filter(|identity| identity.summary.expires_at < self.now())
            {
                let detail = format!(
                    "This certificate expired at {}. Give a new one.",
                    identity.summary.expires_at
                );
                return Err(Problem::invalid("client_certificate.certificate", detail));
            }
            shown.client_certificate = identity.map(|identity| identity.summary);
            credentials.client_certificate = given.clone();
        }
        if let Some(pem) = &new.trusted_certificate {
            let summary = |pem| Certificate::summary_of_trusted(pem, self.now());
            shown.trusted_certificate = pem.as_deref().map(summary).transpose()?;
            credentials.trusted_certificate = pem.clone();
        }

        let has_own_header = secrets
            .headers
            .keys()
            .any(|name| name.eq_ignore_ascii_case("authorization"));
        if has_own_header && credentials.login.is_some() {
            let field = if new.auth.is_some() {
                "auth"
            } else {
                "headers"
            };
            return Err(Problem::invalid(
                field,
                "Credentials set the Authorization header. Use them or a custom header of that name, not both.",
            ));
        }
        row.header_names = json(&Vec::from_iter(secrets.headers.keys()));
        row.credentials = json(&shown);
        row.seal(&self.vault, &secrets);
        Ok(())
    }
}

fn alias(text: &str) -> Result<String> {
    if text.parse::<EndpointId>().is_ok() {
        return Err(Problem::invalid(
            "alias",
            "This could be taken for an endpoint's id.",
        ));
    }
    text::alias(text)
}

fn set_pace(stored: &mut StoredEndpoint, new: &EndpointChange) -> Result<()> {
    let StoredEndpoint { row, lane, .. } = stored;
    if let Some(most) = new.max_in_flight {
        row.max_in_flight = text::within("max_in_flight", most, limits::IN_FLIGHT)?;
    }
    if let Some(limit) = new.rate_limit.filter(|limit| *limit != row.rate_limit) {
        let check = |Number(rate)| text::within("rate_limit", rate, limits::RATE).map(Number);
        row.rate_limit = limit.map(check).transpose()?;
        lane.paced_until_micros = 0;
    }
    Ok(())
}
