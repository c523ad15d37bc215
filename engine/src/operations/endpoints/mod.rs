//! Endpoints, which the API calls webhooks.

mod board;
mod edit;
mod secrets;
mod test;

use hookpost_model::{Endpoint, EndpointId, Page, Paging, Result};

use super::{
    Can, Engine, can,
    paging::{Cursor, Span},
};
use crate::store::endpoints::StoredEndpoint;

impl Engine {
    pub async fn endpoint(&self, can: &Can<can::Read>, id: EndpointId) -> Result<Endpoint> {
        let stored = StoredEndpoint::find(self.db.read(), can.app(), id).await?;
        Ok(stored.shown(self.now()))
    }

    pub async fn endpoints(&self, can: &Can<can::Read>, paging: &Paging) -> Result<Page<Endpoint>> {
        let span = Span::of(paging)?;
        let select = StoredEndpoint::select().with("AND w.application_id = ?", can.app());
        let endpoints = span.select(select, "w.id").all(self.db.read()).await?;
        let page = span.page(endpoints, |stored: &StoredEndpoint| {
            Cursor::below(stored.row.id.0)
        });
        Ok(page.map(|stored| stored.shown(self.now())))
    }

    /// The id and URL of each of the application's endpoints.
    pub async fn endpoint_urls(&self, can: &Can<can::Read>) -> Result<Vec<(EndpointId, String)>> {
        let select = "SELECT id, url FROM endpoints WHERE application_id = $1 ORDER BY id DESC";
        Ok(sql!(select, can.app()).all(self.db.read()).await?)
    }
}
