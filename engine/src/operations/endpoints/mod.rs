//! Endpoints, which the API calls webhooks.

mod board;
mod edit;
mod fields;
mod headers;
mod preview;
mod secrets;
mod test;
mod trouble;

use hookpost_model::{
    Endpoint, EndpointFilter, EndpointHealth, EndpointId, Page, Paging, Problem, Result, text,
};

use super::{
    Can, Engine, can,
    paging::{Cursor, Span},
};
use crate::store::{
    endpoints::{self, StoredEndpoint},
    lane::{self, HEALTH},
};

/// How many endpoints one filtered page examines. Their rows are small, and few beside events.
const WINDOW_ROWS: i64 = 20_000;

impl Engine {
    pub async fn endpoint(&self, can: &Can<can::Read>, id: EndpointId) -> Result<Endpoint> {
        let stored =
            StoredEndpoint::find(self.db.read(), self.owner_of(can, id).await?, id).await?;
        Ok(stored.shown(self.now()))
    }

    /// By its id, its alias or its imported id.
    pub async fn endpoint_named(&self, can: &Can<can::Read>, name: &str) -> Result<Endpoint> {
        let id = endpoints::named(self.db.read(), can.app(), name).await?;
        self.endpoint(can, id.ok_or_else(|| Problem::not_found("endpoint"))?)
            .await
    }

    /// Newest first.
    pub async fn all_endpoints(&self, can: &Can<can::Read>) -> Result<Vec<Endpoint>> {
        let select = StoredEndpoint::select(self.db.dialect())
            .with("AND w.application_id = ? ORDER BY w.id DESC", can.app());
        let stored: Vec<StoredEndpoint> = select.all(self.db.read()).await?;
        Ok(stored
            .iter()
            .map(|endpoint| endpoint.shown(self.now()))
            .collect())
    }

    pub async fn endpoints(
        &self,
        can: &Can<can::Read>,
        filter: &EndpointFilter,
        paging: &Paging,
    ) -> Result<Page<Endpoint>> {
        let dialect = self.db.dialect();
        let mut span = Span::of(paging)?;
        let q = text::optional_line("q", filter.q.as_deref())?.map(|q| q.to_lowercase());
        let mut select = StoredEndpoint::select(self.db.dialect());
        let is_in_trouble = filter
            .health
            .is_some_and(|health| health != EndpointHealth::Active);
        if is_in_trouble && can.only().is_none() {
            let troubled = format!("SELECT endpoint_id FROM {}", lane::troubled(dialect));
            select = select.then("AND").then(&dialect.among("w.id", &troubled));
        } else if can.only().is_none() && (q.is_some() || filter.health.is_some()) {
            let rows = sql!("SELECT id AS key, 0 AS weight FROM endpoints WHERE TRUE");
            span.narrow_to(WINDOW_ROWS, &self.db, rows, "id").await?;
        }
        let select = select
            .and(&dialect.contains("w.search_text"), q)
            .and(&format!("{HEALTH} = ?"), filter.health);
        let select = span.select(can.confine(select, "w.application_id"), "w.id");
        let endpoints = select.all(self.db.read()).await?;
        let page = span.page(endpoints, |stored: &StoredEndpoint| {
            Cursor::below(stored.row.id.0)
        });
        Ok(page.map(|stored| stored.shown(self.now())))
    }

    /// The id, URL and description of each of the application's endpoints.
    pub async fn endpoint_labels(
        &self,
        can: &Can<can::Read>,
    ) -> Result<Vec<(EndpointId, String, String)>> {
        let select =
            "SELECT id, url, description FROM endpoints WHERE application_id = $1 ORDER BY id DESC";
        Ok(sql!(select, can.app()).all(self.db.read()).await?)
    }
}
