//! Deliveries: finding and replaying them.

mod abandon;
mod attempts;
mod log;
mod replay;
mod responses;

use hookpost_model::{
    AppId, Code, Delivery, DeliveryId, Problem, Result, limits, text, views::LoggedDelivery,
};

pub use responses::AttemptHeading;

use super::{Can, Engine, can};
use crate::{
    db::{Batch, Conn},
    store::deliveries,
};

impl Engine {
    pub async fn delivery(&self, can: &Can<can::Read>, id: DeliveryId) -> Result<Delivery> {
        Ok(find(self.db.read(), self.owner_of(can, id).await?, id)
            .await?
            .delivery)
    }

    /// Those of the deliveries that still exist.
    pub async fn deliveries_among(
        &self,
        can: &Can<can::Read>,
        ids: &[DeliveryId],
    ) -> Result<Vec<LoggedDelivery>> {
        text::count_at_most("ids", ids.len(), *limits::PAGE.end() as usize)?;
        let select = deliveries::logged_from(
            self.db.dialect(),
            "batch CROSS JOIN deliveries d CROSS JOIN events e",
        );
        let select = format!("{select} AND d.id = batch.id AND d.application_id + 0 = batch.app");
        let wanted = Batch::of("id, app", ids.iter().map(|id| row![*id, can.app()]));
        Ok(wanted.all(&select, self.db.read()).await?)
    }
}

pub(super) async fn find(conn: Conn<'_>, app: AppId, id: DeliveryId) -> Result<LoggedDelivery> {
    let select = deliveries::logged(conn.dialect())
        .with("AND d.id = ?", id)
        .with("AND d.application_id + 0 = ?", app);
    select
        .optional(conn)
        .await?
        .ok_or_else(|| Problem::not_found("delivery"))
}

pub(super) fn endpoint_is_off() -> Problem {
    let detail = "The endpoint is off. Reactivate it in the console, or set active to true.";
    Problem::new(Code::EndpointInactive, detail)
}
