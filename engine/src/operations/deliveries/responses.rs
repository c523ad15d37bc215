//! The attempts of many deliveries at once, and the bodies of their responses apart.

use std::collections::HashMap;

use hookpost_model::{
    AttemptError, DeliveryId, EndpointId, EventId, Problem, Result, Timestamp, Trigger,
};

use crate::{
    db::{Batch, Lock},
    operations::{Can, Engine, can},
};

/// An attempt without its headers and bodies.
#[derive(sqlx::FromRow)]
pub struct AttemptHeading {
    pub delivery_id: DeliveryId,
    pub event_id: EventId,
    pub endpoint_id: EndpointId,
    pub number: i64,
    pub triggered_by: Trigger,
    pub started_at: Timestamp,
    pub duration_ms: i64,
    pub url: String,
    pub response_code: Option<i64>,
    pub error: Option<AttemptError>,
}

impl Engine {
    /// In no order.
    pub async fn attempt_headings(
        &self,
        can: &Can<can::Read>,
        deliveries: &[DeliveryId],
    ) -> Result<Vec<AttemptHeading>> {
        let columns =
            "a.delivery_id, d.event_id, d.endpoint_id, a.number, a.triggered_by, a.started_at,
            a.duration_ms, a.url, a.response_code, a.error";
        let select = format!("SELECT {columns} FROM {}", self.own_attempts(""));
        let wanted = Batch::of("id, app", deliveries.iter().map(|id| row![*id, can.app()]));
        Ok(wanted.all(&select, self.db.read()).await?)
    }

    /// In the order given: the start of each response, or else why there was none.
    pub async fn responses(
        &self,
        can: &Can<can::Read>,
        attempts: &[(DeliveryId, i64)],
    ) -> Result<Vec<String>> {
        let tables = self.own_attempts("AND a.number = batch.wanted");
        let select = format!(
            "SELECT a.delivery_id, a.number, a.response_body, a.error_detail FROM {tables}"
        );
        let wanted = Batch::of(
            "id, app, wanted",
            attempts
                .iter()
                .map(|(id, number)| row![*id, can.app(), *number]),
        );
        let found: Vec<Response> = wanted.all(&select, self.db.read()).await?;
        let mut texts = HashMap::<_, _>::from_iter(
            found
                .into_iter()
                .map(|found| ((found.delivery_id, found.number), found.text())),
        );
        Ok(attempts
            .iter()
            .map(|attempt| texts.remove(attempt).unwrap_or_default())
            .collect())
    }

    /// The attempt stays in the log, with its status code.
    pub async fn erase_response(
        &self,
        can: &Can<can::Erase>,
        id: DeliveryId,
        number: i64,
    ) -> Result<()> {
        let app = can.app();
        let mut change = self.begin_change(Lock::Application(app)).await?;
        super::find(change.conn(), app, id).await?;
        let erase = "UPDATE attempts SET response_body = $3, response_headers = NULL WHERE delivery_id = $1 AND number = $2";
        if sql!(erase, id, number, Vec::new())
            .run(change.conn())
            .await?
            == 0
        {
            return Err(Problem::not_found("attempt"));
        }
        Ok(change
            .commit(can.caller(), "delivery.response_erased", id, Some(app))
            .await?)
    }

    /// What follows `FROM` for the attempts of a batch's deliveries, if those belong to its `app`.
    fn own_attempts(&self, and: &str) -> String {
        let of_batch = "d.id = batch.id AND d.application_id + 0 = batch.app";
        let of_delivery = format!("a.delivery_id = d.id {and}");
        let deliveries = self.db.dialect().looked_up("deliveries", "d", of_batch);
        let attempts = self.db.dialect().looked_up("attempts", "a", &of_delivery);
        format!(
            "batch CROSS JOIN {deliveries} CROSS JOIN {attempts} WHERE {of_batch} AND {of_delivery}"
        )
    }
}

#[derive(sqlx::FromRow)]
struct Response {
    delivery_id: DeliveryId,
    number: i64,
    response_body: Option<Vec<u8>>,
    error_detail: Option<String>,
}

impl Response {
    fn text(self) -> String {
        let body = self
            .response_body
            .map(|body| String::from_utf8_lossy(&body).into_owned());
        body.or(self.error_detail).unwrap_or_default()
    }
}
