//! Reading attempts, and erasing an answer.

use std::collections::HashMap;

use hookpost_model::{
    AppId, AttemptError, DeliveryId, EndpointId, EventId, Result, Timestamp, Trigger,
};

use super::StoredAttempt;
use crate::{
    db::{Batch, Conn, Db, Query},
    store::paging::Span,
};

/// An attempt without its headers and bodies.
#[derive(sqlx_macros::FromRow)]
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

#[derive(sqlx_macros::FromRow)]
struct Response {
    pub delivery_id: DeliveryId,
    pub number: i64,
    pub response_body: Option<Vec<u8>>,
    pub error_detail: Option<String>,
}

impl Response {
    fn text(self) -> String {
        let body = self
            .response_body
            .map(|body| String::from_utf8_lossy(&body).into_owned());
        body.or(self.error_detail).unwrap_or_default()
    }
}

/// In no order.
pub(crate) async fn attempt_headings(
    db: &Db,
    app: AppId,
    deliveries: &[DeliveryId],
) -> Result<Vec<AttemptHeading>> {
    let columns =
        "a.delivery_id, d.event_id, d.endpoint_id, a.number, a.triggered_by, a.started_at,
            a.duration_ms, a.url, a.response_code, a.error";
    let select = format!("SELECT {columns} FROM {}", own_attempts(db, ""));
    let wanted = Batch::of("id, app", deliveries.iter().map(|id| row![*id, app]));
    Ok(wanted.all(&select, db.read()).await?)
}

/// In the order given: the start of each response, or else why there was none.
pub(crate) async fn responses(
    db: &Db,
    app: AppId,
    attempts: &[(DeliveryId, i64)],
) -> Result<Vec<String>> {
    let tables = own_attempts(db, "AND a.number = batch.wanted");
    let select =
        format!("SELECT a.delivery_id, a.number, a.response_body, a.error_detail FROM {tables}");
    let wanted = Batch::of(
        "id, app, wanted",
        attempts.iter().map(|(id, number)| row![*id, app, *number]),
    );
    let found: Vec<Response> = wanted.all(&select, db.read()).await?;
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

/// What follows `FROM` for the attempts of a batch's deliveries, if those belong to its `app`.
fn own_attempts(db: &Db, and: &str) -> String {
    let of_batch = "d.id = batch.id AND d.application_id + 0 = batch.app";
    let of_delivery = format!("a.delivery_id = d.id {and}");
    let deliveries = db.dialect().looked_up("deliveries", "d", of_batch);
    let attempts = db.dialect().looked_up("attempts", "a", &of_delivery);
    format!(
        "batch CROSS JOIN {deliveries} CROSS JOIN {attempts} WHERE {of_batch} AND {of_delivery}"
    )
}

pub(crate) async fn page(
    conn: Conn<'_>,
    delivery: DeliveryId,
    span: &Span,
) -> sqlx::Result<Vec<StoredAttempt>> {
    span.select(
        sql!("SELECT * FROM attempts WHERE delivery_id = $1", delivery),
        "number",
    )
    .all(conn)
    .await
}

pub(crate) async fn from_number(
    conn: Conn<'_>,
    delivery: DeliveryId,
    number: i64,
    most: i64,
) -> sqlx::Result<Vec<StoredAttempt>> {
    sql!(
        "SELECT * FROM attempts WHERE delivery_id = $1 AND number >= $2 ORDER BY number LIMIT $3",
        delivery,
        number,
        most
    )
    .all(conn)
    .await
}

pub(crate) fn erase_response(delivery: DeliveryId, number: i64) -> Query {
    let erase =
        "UPDATE attempts SET response_body = $3, packed_response = NULL, response_headers = NULL
        WHERE delivery_id = $1 AND number = $2";
    sql!(erase, delivery, number, Vec::new())
}
