//! What an importer asks beyond creating things.

use hookpost_model::{EndpointId, Problem, Result, Secret};

use super::{Can, Engine, access::digest, can};
use crate::store::{endpoints::StoredEndpoint, imports::Imported};

impl Engine {
    /// Whether somebody has deleted it here, after it was imported.
    pub async fn was_deleted(&self, _: &Can<can::Administer>, thing: Imported<'_>) -> Result<bool> {
        Ok(thing.was_deleted(self.db.read()).await?)
    }

    /// Whether the endpoint signs with this secret, as its newest.
    pub async fn has_secret(
        &self,
        can: &Can<can::Manage>,
        id: EndpointId,
        secret: &Secret,
    ) -> Result<bool> {
        let row = StoredEndpoint::find(self.db.read(), can.app(), id)
            .await?
            .row;
        let secrets = row.secrets(&self.vault).map_err(Problem::unreadable)?;
        Ok(digest(&secrets.secret) == digest(secret))
    }
}
