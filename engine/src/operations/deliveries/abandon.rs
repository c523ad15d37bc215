use hookpost_model::{Code, Delivery, DeliveryId, DeliveryStatus, Problem, Result};

use super::find;
use crate::{
    db::Lock,
    operations::{Can, can, nouns::Deliveries},
    store::queue,
};

impl Deliveries<'_> {
    /// Gives up a pending delivery, which lets its line move. It raises no alert.
    pub async fn abandon(self, can: &Can<can::Manage>, id: DeliveryId) -> Result<Delivery> {
        let app = can.app();
        let mut change = self.begin_change(Lock::Application(app)).await?;
        let now = self.now();
        let logged = find(change.conn(), app, id).await?;
        let mut lane = change.lane(app, logged.delivery.webhook_id).await?;
        let entry = queue::entries_for(change.conn(), [id], now).await?.pop();
        let entry = entry.ok_or_else(|| Problem::not_found("delivery"))?;
        if entry.status() != DeliveryStatus::Pending {
            let detail = format!("It is {} already.", entry.status());
            return Err(Problem::new(Code::NotPending, detail));
        }
        if entry.is_in_flight(now) {
            return Err(Problem::new(
                Code::InFlight,
                "Wait for the receiver's answer, and try again.",
            ));
        }

        change.give_up(&mut lane, entry, &logged.url);
        change.flush().await?;
        let abandoned = find(change.conn(), app, id).await?.delivery;
        change
            .commit(can.caller(), "delivery.abandoned", id, Some(app))
            .await?;
        Ok(abandoned)
    }
}
