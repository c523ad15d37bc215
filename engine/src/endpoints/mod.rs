//! Endpoints, which the API calls webhooks.

mod board;
mod edit;
mod secrets;
mod test;

use hookpost_model::{AppId, Endpoint, EndpointId, Page, Paging, Problem, Result};
pub(crate) use secrets::undecryptable;
pub(crate) use test::plain_test;

use crate::{
    Can, Engine, can,
    db::Conn,
    paging::{Cursor, Span},
};

/// Selects [`Endpoint`]s, from `endpoints w` and `lanes l`.
pub(crate) const ENDPOINT: &str =
    "SELECT w.id, w.url, w.description, w.events, l.off_reason IS NULL AS active,
        CASE WHEN l.off_reason IS NOT NULL THEN l.last_off_at END AS deactivated_at,
        l.off_reason AS deactivated_reason, l.failures AS consecutive_failures, l.held_until,
        w.header_names, w.max_in_flight,
        w.rate_limit, w.previous_secret_expires_at, w.id >> 21 AS created_at
    FROM endpoints w JOIN lanes l ON l.endpoint_id = w.id";

impl Engine {
    pub async fn endpoint(&self, can: &Can<can::Read>, id: EndpointId) -> Result<Endpoint> {
        self.find_endpoint(self.db.read(), can.app(), id).await
    }

    pub async fn endpoints(&self, can: &Can<can::Read>, paging: &Paging) -> Result<Page<Endpoint>> {
        let span = Span::of(paging)?;
        let select = sql!(ENDPOINT).with("WHERE w.application_id = ?", can.app());
        let endpoints = span.select(select, "w.id").all(self.db.read()).await?;
        let page = span.page(endpoints, |endpoint: &Endpoint| {
            Cursor::below(endpoint.id.0)
        });
        Ok(page.map(|endpoint| self.as_of_now(endpoint)))
    }

    /// The id and URL of each of the application's endpoints.
    pub async fn endpoint_urls(&self, can: &Can<can::Read>) -> Result<Vec<(EndpointId, String)>> {
        let select = sql!(
            "SELECT id, url FROM endpoints WHERE application_id = $1 ORDER BY id DESC",
            can.app()
        );
        Ok(select.all(self.db.read()).await?)
    }

    pub(crate) async fn find_endpoint(
        &self,
        conn: Conn<'_>,
        app: AppId,
        id: EndpointId,
    ) -> Result<Endpoint> {
        let select = sql!(ENDPOINT)
            .with("WHERE w.id = ?", id)
            .with("AND w.application_id = ?", app);
        Ok(self.as_of_now(
            select
                .optional(conn)
                .await?
                .ok_or_else(|| Problem::not_found("endpoint"))?,
        ))
    }

    /// An overlap or a hold that has run out is no longer shown.
    pub(crate) fn as_of_now(&self, mut endpoint: Endpoint) -> Endpoint {
        endpoint
            .previous_secret_expires_at
            .take_if(|ends_at| *ends_at <= self.now());
        endpoint
            .held_until
            .take_if(|ends_at| *ends_at <= self.now());
        endpoint
    }
}
