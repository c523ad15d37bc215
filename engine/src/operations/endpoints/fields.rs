//! Checking an endpoint's fields, and putting them into its rows. A new endpoint is a blank one,
//! changed.

use hookpost_model::{
    EndpointChange, EndpointId, EndpointSettings, Number, Problem, Result, channels, event_type,
    limits, text,
};

use crate::{
    credentials::Login,
    db::json,
    egress::{Certificate, ClientIdentity},
    operations::nouns::Endpoints,
    request,
    shaping::{CompiledTemplate, Filter},
    store::{
        applications::AppSettings,
        endpoints::{EndpointRow, StoredEndpoint},
    },
    vault::EndpointSecrets,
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
        ("destination", old.destination != new.destination),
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

impl Endpoints<'_> {
    /// All but `active` and `ordered`, which concern the queue.
    pub(super) fn set_fields(
        self,
        stored: &mut StoredEndpoint,
        new: &EndpointChange,
        new_alias: Option<Option<String>>,
        app: &AppSettings,
    ) -> Result<()> {
        self.set_destination(stored, new, app)?;
        self.set_settings(stored, new)?;
        if let Some(given) = new_alias {
            stored.row.alias = given.as_deref().map(alias).transpose()?;
        }
        // An endpoint whose secrets cannot be read can still be changed otherwise.
        if new.headers.is_some()
            || new.auth.is_some()
            || new.client_certificate.is_some()
            || new.trusted_certificate.is_some()
        {
            self.set_secrets(&mut stored.row, new, app)?;
        }
        super::destination::refuse_what_needs_a_url(&stored.row)
    }

    fn set_settings(
        self,
        StoredEndpoint { row, lane, .. }: &mut StoredEndpoint,
        new: &EndpointChange,
    ) -> Result<()> {
        let before = row.settings();
        let mut after = before.clone();
        after.replace(&changed(before.read(), new)?, new);
        row.settings = after.stored();
        let has_changed = |name| before.text_of(name) != after.text_of(name);
        if ["events", "channels", "filter"]
            .into_iter()
            .any(has_changed)
        {
            row.events_changed_at = Some(self.now());
        }
        if has_changed("template") {
            row.template_id = after.text_of("template").map(|_| self.new_id());
        }
        if before.read().rate_limit != after.read().rate_limit {
            lane.paced_until_micros = 0;
        }
        Ok(())
    }

    fn set_secrets(
        self,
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
            let identity = given.as_ref().map(ClientIdentity::read).transpose()?;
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

/// The settings after a change, or the first thing wrong with it.
fn changed(old: EndpointSettings, new: &EndpointChange) -> Result<EndpointSettings> {
    fn given<G, T>(given: &Option<G>, old: T, check: impl FnOnce(&G) -> Result<T>) -> Result<T> {
        given.as_ref().map_or(Ok(old), check)
    }
    fn nullable<G, T>(
        new: &Option<Option<G>>,
        old: Option<T>,
        check: impl FnOnce(&G) -> Result<T>,
    ) -> Result<Option<T>> {
        given(new, old, |new| new.as_ref().map(check).transpose())
    }
    Ok(EndpointSettings {
        events: given(&new.events, old.events, |entries| {
            event_type::subscriptions(entries)
        })?,
        channels: given(&new.channels, old.channels, |names| {
            channels(
                names.as_deref().unwrap_or_default(),
                limits::ENDPOINT_CHANNELS,
            )
        })?,
        filter: nullable(&new.filter, old.filter.clone(), |filter| {
            // Writing back what was read is no new save.
            let is_stored = old.filter.as_ref() == Some(filter);
            let parse = if is_stored {
                Filter::parse
            } else {
                Filter::checked
            };
            parse(filter).map(|_| filter.clone())
        })?,
        description: given(&new.description, old.description, |given| {
            text::description("description", given)
        })?,
        metadata: given(&new.metadata, old.metadata, |metadata| {
            metadata.clone().checked()
        })?,
        max_in_flight: given(&new.max_in_flight, old.max_in_flight, |most| {
            text::within("max_in_flight", *most, limits::IN_FLIGHT)
        })?,
        rate_limit: nullable(&new.rate_limit, old.rate_limit, |Number(rate)| {
            text::within("rate_limit", *rate, limits::RATE).map(Number)
        })?,
        template: nullable(&new.template, old.template.clone(), |template| {
            CompiledTemplate::to_store(template, old.template.as_ref())
        })?,
        passthrough: given(&new.passthrough, old.passthrough, |sources| {
            let sources = std::collections::BTreeSet::from_iter(sources.iter().flatten().copied());
            text::count_at_most("passthrough", sources.len(), limits::SOURCES)
                .map(|()| sources.into_iter().collect())
        })?,
    })
}
