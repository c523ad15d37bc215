use crate::store::lines::AWAITS_TEMPLATE;
use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use hookpost_model::{
    BulkReplay, Code, Delivery, DeliveryId, DeliveryStatus, Problem, Replay, Replayed, Result,
    Skipped, Timestamp, Trigger, limits, text,
};

use super::{endpoint_is_off, find};
use crate::{
    db::{Batch, Lock},
    operations::{Can, Engine, can},
    store::{
        lane::Lane,
        ledger::Ledger,
        queue::{self, Queued},
    },
};

impl Engine {
    /// Replays those that it can, and says why it skipped each of the others.
    pub async fn replay_many(
        &self,
        can: &Can<can::Manage>,
        BulkReplay { ids, force }: BulkReplay,
    ) -> Result<Replayed> {
        text::count_at_most("ids", ids.len(), *limits::PAGE.end() as usize)?;
        let app = can.app();
        let mut unseen = BTreeSet::from_iter(ids);
        let mut change = self.begin_change(Lock::Application(app)).await?;
        let now = self.now();
        let own = "SELECT d.id FROM batch CROSS JOIN deliveries d CROSS JOIN lanes l
            WHERE d.id = batch.id AND l.endpoint_id = d.endpoint_id AND d.application_id + 0 = batch.app";
        let asked = Batch::of(
            "id, app",
            Vec::from_iter(unseen.iter().map(|id| row![*id, app])),
        );
        let own: Vec<(DeliveryId,)> = asked.all(own, change.conn()).await?;
        let own = Vec::from_iter(own.into_iter().map(|(id,)| id));

        let mut answer = Replayed {
            replayed: 0,
            skipped: Vec::new(),
        };
        let mut lanes = BTreeMap::new();
        for entry in queue::entries_for(change.conn(), own, now).await? {
            let id = entry.delivery_id;
            unseen.remove(&id);
            let lane = match lanes.entry(entry.endpoint_id) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(change.lane(app, entry.endpoint_id).await?),
            };
            match replay(&mut change.ledger, lane, entry, force, now) {
                Ok(()) => answer.replayed += 1,
                Err(refusal) => answer.skipped.push(Skipped {
                    id,
                    code: refusal.code,
                }),
            }
        }
        answer.skipped.extend(unseen.into_iter().map(|id| Skipped {
            id,
            code: Code::NotFound,
        }));
        if answer.replayed > 0 {
            lanes
                .into_values()
                .for_each(|lane| change.save_and_wake(lane));
            change.note("replayed", answer.replayed);
            change
                .commit(can.caller(), "deliveries.replayed", app, Some(app))
                .await?;
        }
        Ok(answer)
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
    if entry.is_parked() {
        let detail = "It goes when the earlier deliveries of its subject have ended. Replay or abandon the one in waiting_for.";
        return Err(Problem::new(Code::Waiting, detail));
    }
    if entry.status.is_lost() {
        ledger.restart(lane, entry, now);
    } else if entry.leased_at.is_none() {
        if entry.status == DeliveryStatus::Pending && entry.due_at != AWAITS_TEMPLATE {
            entry.resume_at.get_or_insert(entry.due_at);
        }
        entry.due_at = entry.due_at.min(now);
        entry.next_trigger = Trigger::Replay;
        lane.note_due(entry.due_at);
        ledger.join_line(lane, &mut entry, now);
        ledger.requeue(entry);
    }
    Ok(())
}
