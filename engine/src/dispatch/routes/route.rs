use std::sync::Arc;

use hookpost_model::{EndpointId, Number, Secret, Timestamp};
use url::Url;

use crate::{
    credentials::Login,
    egress::OwnTls,
    store::{
        applications::AppSettings, endpoints::EndpointRow, lane::LaneKey,
        templates::TemplateVersion,
    },
    vault::{EndpointSecrets, Vault},
};

/// All that is needed to send to one endpoint.
pub(crate) struct Route {
    pub id: EndpointId,
    pub app: Arc<AppSettings>,
    pub url: Url,
    pub description: String,
    pub max_in_flight: usize,
    pub rate_limit: Option<Number>,
    pub secrets: EndpointSecrets,
    pub template: Option<TemplateVersion>,
    pub bare_body: bool,
    pub twin_prefix: Option<String>,
    pub tls: Option<OwnTls>,
    /// For a token URL on another origin, which is never shown the client certificate.
    pub tls_elsewhere: Option<OwnTls>,
    overlap_ends_at: Option<Timestamp>,
}

impl Route {
    /// The error names what cannot be read.
    pub fn new(
        row: EndpointRow,
        app: Arc<AppSettings>,
        vault: &Vault,
    ) -> Result<Self, &'static str> {
        let secrets = row.secrets(vault)?;
        let trusted = &secrets.credentials.trusted_certificate;
        Ok(Self {
            id: row.id,
            app,
            url: Url::parse(&row.url).map_err(|_| "the endpoint's URL")?,
            template: TemplateVersion::current(&row),
            tls: OwnTls::new(
                secrets.credentials.client_certificate.clone(),
                trusted.clone(),
            ),
            tls_elsewhere: OwnTls::new(None, trusted.clone()),
            secrets,
            description: row.description,
            bare_body: row.bare_body,
            twin_prefix: row.twin_prefix,
            max_in_flight: row.max_in_flight as usize,
            rate_limit: row.rate_limit,
            overlap_ends_at: row.previous_secret_expires_at,
        })
    }

    pub fn key(&self) -> LaneKey {
        LaneKey {
            app: self.app.id,
            endpoint: self.id,
        }
    }

    /// All that mail and logs show of the URL, since a path or a query often holds a token.
    pub fn origin(&self) -> &str {
        &self.url[..url::Position::AfterPort]
    }

    pub fn uses_tokens(&self) -> bool {
        matches!(self.secrets.credentials.login, Some(Login::OAuth2(_)))
    }

    /// The secrets that sign at `now`, oldest last.
    pub fn signing_secrets(&self, now: Timestamp) -> Vec<&Secret> {
        let previous = self.secrets.previous_secret.as_ref();
        let previous = previous.filter(|_| self.overlap_ends_at > Some(now));
        std::iter::once(&self.secrets.secret)
            .chain(previous)
            .collect()
    }
}
