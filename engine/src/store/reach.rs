//! Keeping a query to one application, or to all but `system`.

use hookpost_model::{AppId, DeliveryId, EndpointId, EventId, Problem, Result};

use crate::db::{Conn, Query};

/// The id of something that belongs to an application.
pub(crate) trait Owned: Into<crate::db::Value> {
    const TABLE: &str;
    const NOUN: &str;
}

impl Owned for EndpointId {
    const TABLE: &str = "endpoints";
    const NOUN: &str = "endpoint";
}

impl Owned for EventId {
    const TABLE: &str = "events";
    const NOUN: &str = "event";
}

impl Owned for DeliveryId {
    const TABLE: &str = "deliveries";
    const NOUN: &str = "delivery";
}

/// A deleted application's events may wait a while for their purge.
pub(crate) fn confine(only: Option<AppId>, query: Query, column: &str) -> Query {
    match only {
        Some(app) => query.with(&format!("AND {column} = ?"), app),
        None => query.with(
            &format!("AND (SELECT id FROM applications WHERE id = {column}) <> ?"),
            AppId::SYSTEM,
        ),
    }
}

/// The application in which to look for this: the only one, or else the one that has it.
pub(crate) async fn owner_of<Id: Owned>(
    conn: Conn<'_>,
    only: Option<AppId>,
    id: Id,
) -> Result<AppId> {
    if let Some(app) = only {
        return Ok(app);
    }
    let select = sql!(
        format!("SELECT application_id FROM {} t WHERE id = $1", Id::TABLE),
        id.into()
    );
    let found = confine(None, select, "t.application_id")
        .column(conn)
        .await?
        .pop();
    found.ok_or_else(|| Problem::not_found(Id::NOUN))
}
