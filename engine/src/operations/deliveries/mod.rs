//! Deliveries: finding and replaying them.

mod abandon;
mod attempts;
mod follow;
mod replay;
mod responses;

use hookpost_model::{
    Code, Delivery, DeliveryFilter, DeliveryId, Page, Paging, Problem, Result, limits, text,
    views::LoggedDelivery,
};

use super::{Can, can};
use crate::{
    operations::{Readable, nouns::Deliveries},
    store::{deliveries, deliveries::find, log},
};

impl Deliveries<'_> {
    pub async fn get(self, can: &Readable, id: DeliveryId) -> Result<Delivery> {
        Ok(find(self.db.read(), self.owner_of(can, id).await?, id)
            .await?
            .delivery)
    }

    /// Those of the deliveries that still exist.
    pub async fn among(
        self,
        can: &Can<can::Read>,
        ids: &[DeliveryId],
    ) -> Result<Vec<LoggedDelivery>> {
        text::count_at_most("ids", ids.len(), *limits::PAGE.end() as usize)?;
        Ok(deliveries::among(self.db.read(), can.app(), ids).await?)
    }

    pub async fn list(
        self,
        can: &Readable,
        filter: &DeliveryFilter,
        paging: &Paging,
    ) -> Result<Page<LoggedDelivery>> {
        if let Some(endpoint) = filter.webhook_id {
            self.endpoints().get(can, endpoint).await?;
        }
        log::deliveries(&self.db, &can.sight(), filter, paging).await
    }
}

pub(super) fn endpoint_is_off() -> Problem {
    let detail = "The endpoint is off. Reactivate it in the console, or set active to true.";
    Problem::new(Code::EndpointInactive, detail)
}
