use crate::{
    dispatch::destination::services::ServiceDestination,
    providers::{Receiver, Relayed},
    store::sources::SourceRow,
};
use hookpost_model::SourceId;
use std::{collections::HashMap, sync::Arc, time::Duration};

use bytes::Bytes;
use hookpost_model::{AttemptError, EndpointId, EventId, Number, Secret, Timestamp};
use url::Url;

use crate::{
    dispatch::destination::{Destination, HttpDestination},
    egress::Failure,
    request,
    shaping::Offloader,
    store::{
        applications::AppSettings, endpoints::EndpointRow, lane::LaneKey, payloads::Payload,
        templates::TemplateVersion,
    },
    vault::{EndpointSecrets, Vault},
};

/// How long a costly template waits for its turn. With the wait for a token, it must fit into a
/// lease's margin.
const RENDER_PATIENCE: Duration = Duration::from_secs(3);

/// All that is needed to send to one endpoint.
pub(crate) struct Route {
    pub id: EndpointId,
    pub app: Arc<AppSettings>,
    pub destination: Destination,
    pub description: String,
    pub max_in_flight: usize,
    pub rate_limit: Option<Number>,
    template: Option<TemplateVersion>,
    bare_body: bool,
    passthrough: Vec<SourceId>,
    /// Of those. A test or a check needs none.
    sources: Vec<Receiver>,
    secret: Secret,
    /// With the end of its overlap.
    previous_secret: Option<(Secret, Timestamp)>,
}

impl Route {
    /// The error names what cannot be read.
    pub fn new(
        row: EndpointRow,
        app: Arc<AppSettings>,
        vault: &Vault,
    ) -> Result<Self, &'static str> {
        let EndpointSecrets {
            secret,
            previous_secret,
            headers,
            credentials,
        } = row.secrets(vault)?;
        let destination = match credentials.destination.clone() {
            Some(fields) => Destination::Service(
                ServiceDestination::new(fields, credentials)
                    .map_err(|_| "the endpoint's destination")?
                    .into(),
            ),
            None => {
                let url = Url::parse(&row.url).map_err(|_| "the endpoint's URL")?;
                Destination::Http(
                    HttpDestination::new(
                        row.id,
                        url,
                        headers,
                        credentials,
                        row.twin_prefix.clone(),
                    )
                    .into(),
                )
            }
        };
        let settings = row.settings().read();
        Ok(Self {
            id: row.id,
            app,
            template: TemplateVersion::current(&row),
            destination,
            description: row.description,
            bare_body: row.bare_body,
            passthrough: settings.passthrough,
            sources: Vec::new(),
            max_in_flight: settings.max_in_flight as usize,
            rate_limit: settings.rate_limit,
            secret,
            previous_secret: previous_secret.zip(row.previous_secret_expires_at),
        })
    }

    pub(super) fn with_sources(
        mut self,
        rows: &HashMap<SourceId, SourceRow>,
        vault: &Vault,
    ) -> Result<Self, &'static str> {
        let listed = self.passthrough.iter().filter_map(|id| rows.get(id));
        self.sources = listed
            .map(|row| row.receiver(vault))
            .collect::<Result<_, _>>()?;
        Ok(self)
    }

    /// The provider's own request, if the event came from a source that it passes through.
    pub fn relay(&self, id: EventId, payload: &Payload, now: Timestamp) -> Option<Relayed> {
        let (origin, _) = payload.origin.as_ref()?;
        let source = self.sources.iter().find(|source| source.id == *origin)?;
        let (_, kept, data) = payload.as_received(id)?;
        Some(source.relay(kept, &data, self.destination.address(), now))
    }

    pub fn key(&self) -> LaneKey {
        LaneKey {
            app: self.app.id,
            endpoint: self.id,
        }
    }

    pub fn template_id(&self) -> Option<i64> {
        self.template.as_ref().map(|template| template.id)
    }

    /// The secrets that sign at `now`, oldest last.
    pub fn signing_secrets(&self, now: Timestamp) -> Vec<&Secret> {
        let previous = self
            .previous_secret
            .iter()
            .filter(|(_, ends_at)| *ends_at > now);
        std::iter::once(&self.secret)
            .chain(previous.map(|(secret, _)| secret))
            .collect()
    }

    /// What it gets of an event, unless a template makes something else of that.
    pub fn plain_body(&self, id: EventId, payload: &Payload) -> Bytes {
        match self.bare_body {
            true => payload
                .body
                .slice_ref(request::without_envelope(id, &payload.body)),
            false => payload.body.clone(),
        }
    }

    /// What it gets of an event, and the version of the template that made that.
    pub async fn body(
        &self,
        id: EventId,
        payload: &Payload,
        test: bool,
        offloader: &Offloader,
    ) -> Result<(Bytes, Option<(i64, String)>), Failure> {
        if payload.is_erased {
            return Err(Failure::new(
                AttemptError::Erased,
                "The event's body was erased.",
            ));
        }
        let Some(template) = &self.template else {
            return Ok((self.plain_body(id, payload), None));
        };
        let event = payload.for_templates(id, &self.app.client_id, test);
        // Boxed, so that requests without a template do not carry it.
        let rendered = Box::pin(tokio::time::timeout(
            RENDER_PATIENCE,
            template.render(offloader, self.app.id, event),
        ))
        .await;
        let detail =
            "Too many costly templates were waiting to be rendered, so nothing was sent yet.";
        let rendered = rendered.map_err(|_| Failure::new(AttemptError::Interrupted, detail))?;
        let (body, content_type) =
            rendered.map_err(|why| Failure::new(AttemptError::Template, why))?;
        Ok((body, Some((template.id, content_type))))
    }
}
