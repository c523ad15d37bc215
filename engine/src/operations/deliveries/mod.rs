//! Deliveries: finding and replaying them.

mod attempts;
mod log;

use hookpost_model::{
    AppId, Code, Delivery, DeliveryId, DeliveryStatus, Problem, Replay, Result, Timestamp, Trigger,
    limits, text, views::LoggedDelivery,
};

use super::{Can, Engine, can};
use crate::{
    db::{Batch, Conn, Lock},
    store::{
        deliveries,
        lane::Lane,
        ledger::Ledger,
        queue::{self, Queued},
    },
};

impl Engine {
    pub async fn delivery(&self, can: &Can<can::Read>, id: DeliveryId) -> Result<Delivery> {
        Ok(find(self.db.read(), can.app(), id).await?.delivery)
    }

    /// Those of the deliveries that still exist.
    pub async fn deliveries_among(
        &self,
        can: &Can<can::Read>,
        ids: &[DeliveryId],
    ) -> Result<Vec<LoggedDelivery>> {
        text::count_at_most("ids", ids.len(), *limits::PAGE.end() as usize)?;
        let select = deliveries::logged_from("batch CROSS JOIN deliveries d CROSS JOIN events e");
        let select = format!("{select} AND d.id = batch.id AND d.application_id + 0 = batch.app");
        let wanted = Batch::of("id, app", ids.iter().map(|id| row![*id, can.app()]));
        Ok(wanted.all(&select, self.db.read()).await?)
    }

    pub async fn replay(
        &self,
        can: &Can<can::Manage>,
        id: DeliveryId,
        Replay { force }: Replay,
    ) -> Result<Delivery> {
        let app = can.app();
        let mut change = self.begin_change(Lock::Application(app)).await?;
        let now = self.now();
        let delivery = find(change.conn(), app, id).await?.delivery;
        let mut lane = change.lane(app, delivery.webhook_id).await?;
        let entry = queue::entries_for(change.conn(), [id], now).await?.pop();
        let entry = entry.ok_or_else(|| Problem::not_found("delivery"))?;
        replay(&mut change.ledger, &mut lane, entry, force, now)?;
        change.save_and_wake(lane);
        change.flush().await?;
        let replayed = find(change.conn(), app, id).await?.delivery;
        change
            .commit(can.caller(), "delivery.replayed", id, Some(app))
            .await?;
        Ok(replayed)
    }
}

/// A lost delivery starts its schedule again. Any other gets an extra attempt, unless one is in flight.
fn replay(
    ledger: &mut Ledger,
    lane: &mut Lane,
    mut entry: Queued,
    force: bool,
    now: Timestamp,
) -> Result<()> {
    if entry.status == DeliveryStatus::Delivered && !force {
        let detail = "To send it once more, replay with {\"force\": true}.";
        return Err(Problem::new(Code::AlreadyDelivered, detail));
    }
    if !lane.is_on() {
        return Err(endpoint_is_off());
    }
    if entry.status.is_lost() {
        ledger.restart(lane, entry, now);
    } else if entry.leased_at.is_none() {
        if entry.status == DeliveryStatus::Pending {
            entry.resume_at.get_or_insert(entry.due_at);
        }
        entry.due_at = entry.due_at.min(now);
        entry.next_trigger = Trigger::Replay;
        lane.note_due(entry.due_at);
        ledger.requeue(entry);
    }
    Ok(())
}

async fn find(conn: Conn<'_>, app: AppId, id: DeliveryId) -> Result<LoggedDelivery> {
    let select = deliveries::logged()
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
