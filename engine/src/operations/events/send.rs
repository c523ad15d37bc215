use crate::{
    operations::limits::{Quota, refuse_while_suspended},
    store::deliveries,
};
use hookpost_model::{Code, Delivery, EventId, Problem, Result, SendTo};

use crate::{
    db::Lock,
    operations::{Can, can, deliveries::endpoint_is_off, nouns::Events},
};

impl Events<'_> {
    /// Gives a stored event to an endpoint that has no delivery of it, subscribed or not.
    pub async fn send_to(
        self,
        can: &Can<can::Manage>,
        id: EventId,
        SendTo { webhook_id }: SendTo,
    ) -> Result<Delivery> {
        can.caller().require_payloads()?;
        let app = can.app();
        let mut change = self.begin_change(Lock::Application(app)).await?;
        refuse_while_suspended(change.conn(), app).await?;
        super::find(change.conn(), can.caller(), app, id).await?;
        let mut lane = change.lane(app, webhook_id).await?;
        if deliveries::of_event_to(change.conn(), webhook_id, Some(id))
            .await?
            .is_some()
        {
            return Err(Problem::new(
                Code::AlreadySent,
                "To send it again, replay that delivery.",
            ));
        }
        if !lane.is_on() {
            return Err(endpoint_is_off());
        }
        Quota::of(change.conn(), app, self.now())
            .await?
            .take_one()?;
        let added = change
            .send_anew(&mut lane, Vec::new(), vec![id])
            .await?
            .pop();
        let added = added.ok_or_else(|| Problem::not_found("event"))?;
        change.flush().await?;
        let delivery = deliveries::find(change.conn(), app, added).await?.delivery;
        change
            .commit(can.caller(), "event.sent", added, Some(app))
            .await?;
        Ok(delivery)
    }
}
