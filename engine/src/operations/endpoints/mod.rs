//! Endpoints, which the API calls webhooks.

mod board;
mod commands;
mod destination;
mod edit;
mod fields;
mod headers;
mod passthrough;
mod preview;
mod secrets;
mod test;

pub use commands::{ChangeEndpoint, CreateEndpoint, DuringOverlap, OnMove};
use hookpost_model::{
    Endpoint, EndpointFilter, EndpointHealth, EndpointId, Page, Paging, Problem, Result,
};

use super::{Can, can};
use crate::{
    operations::{Readable, nouns::Endpoints},
    store::{
        endpoints::{self, StoredEndpoint},
        paging::Span,
        trouble,
    },
};

impl Endpoints<'_> {
    pub async fn get(self, can: &Readable, id: EndpointId) -> Result<Endpoint> {
        let stored =
            StoredEndpoint::find(self.db.read(), self.owner_of(can, id).await?, id).await?;
        Ok(stored.shown(&self.vault, self.now()))
    }

    /// By its id, its alias or its imported id.
    pub async fn named(self, can: &Can<can::Read>, name: &str) -> Result<Endpoint> {
        let id = endpoints::named(self.db.read(), can.app(), name).await?;
        self.get(can, id.ok_or_else(|| Problem::not_found("endpoint"))?)
            .await
    }

    /// Newest first.
    pub async fn all(self, can: &Can<can::Read>) -> Result<Vec<Endpoint>> {
        let stored = endpoints::of_application(self.db.read(), can.app()).await?;
        Ok(stored
            .iter()
            .map(|endpoint| endpoint.shown(&self.vault, self.now()))
            .collect())
    }

    pub async fn list(
        self,
        can: &Readable,
        filter: &EndpointFilter,
        paging: &Paging,
    ) -> Result<Page<Endpoint>> {
        let page = endpoints::page(&self.db, can.reach(), filter, Span::of(paging)?).await?;
        Ok(page.map(|stored| stored.shown(&self.vault, self.now())))
    }

    /// Those that need somebody's attention.
    pub async fn troubled(
        self,
        can: &Readable,
        health: Option<EndpointHealth>,
        paging: &Paging,
    ) -> Result<hookpost_model::views::TroubleBoard> {
        trouble::board(&self.db, can.reach(), health, paging, self.now()).await
    }

    /// The id, URL and description of each of the application's endpoints.
    pub async fn labels(self, can: &Can<can::Read>) -> Result<Vec<(EndpointId, String, String)>> {
        Ok(endpoints::labels(self.db.read(), can.app()).await?)
    }
}
