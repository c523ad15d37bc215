use crate::operations::limits::{Quota, refuse_while_suspended};
use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use hookpost_model::{
    BulkReplay, Code, Delivery, DeliveryId, DeliveryStatus, Problem, Replay, Replayed, Result,
    Skipped, limits, text,
};

use super::{endpoint_is_off, find};
use crate::{
    db::Lock,
    operations::{Can, can, nouns::Deliveries},
    store::{
        deliveries,
        lane::Lane,
        queue::{self, Queued},
    },
};

impl Deliveries<'_> {
    /// Replays those that it can, and says why it skipped each of the others.
    pub async fn replay_many(
        self,
        can: &Can<can::Manage>,
        BulkReplay { ids, force }: BulkReplay,
    ) -> Result<Replayed> {
        text::count_at_most("ids", ids.len(), *limits::PAGE.end() as usize)?;
        let app = can.app();
        let mut unseen = BTreeSet::from_iter(ids);
        let mut change = self.begin_change(Lock::Application(app)).await?;
        let now = self.now();
        refuse_while_suspended(change.conn(), app).await?;
        let mut quota = Quota::of(change.conn(), app, now).await?;
        let own =
            deliveries::among(change.conn(), app, &Vec::from_iter(unseen.iter().copied())).await?;
        let own = Vec::from_iter(own.into_iter().map(|logged| logged.delivery.id));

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
            match check_replay(lane, &entry, force, &mut quota) {
                Ok(()) => {
                    change.replay(lane, entry);
                    answer.replayed += 1;
                }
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
            change.note("replayed", answer.replayed);
            change
                .commit(can.caller(), "deliveries.replayed", app, Some(app))
                .await?;
        }
        Ok(answer)
    }

    pub async fn replay(
        self,
        can: &Can<can::Manage>,
        id: DeliveryId,
        Replay { force }: Replay,
    ) -> Result<Delivery> {
        let app = can.app();
        let mut change = self.begin_change(Lock::Application(app)).await?;
        let now = self.now();
        refuse_while_suspended(change.conn(), app).await?;
        let mut quota = Quota::of(change.conn(), app, now).await?;
        let delivery = find(change.conn(), app, id).await?.delivery;
        let mut lane = change.lane(app, delivery.webhook_id).await?;
        let entry = queue::entries_for(change.conn(), [id], now).await?.pop();
        let entry = entry.ok_or_else(|| Problem::not_found("delivery"))?;
        check_replay(&lane, &entry, force, &mut quota)?;
        change.replay(&mut lane, entry);
        change.flush().await?;
        let replayed = find(change.conn(), app, id).await?.delivery;
        change
            .commit(can.caller(), "delivery.replayed", id, Some(app))
            .await?;
        Ok(replayed)
    }
}

fn check_replay(lane: &Lane, entry: &Queued, force: bool, quota: &mut Quota) -> Result<()> {
    if entry.status() == DeliveryStatus::Delivered && !force {
        let detail = "To send it once more, replay with {\"force\": true}.";
        return Err(Problem::new(Code::AlreadyDelivered, detail));
    }
    if !lane.is_on() {
        return Err(endpoint_is_off());
    }
    if entry.state() == queue::State::Parked {
        let detail = "It goes when the earlier deliveries of its subject have ended. Replay or abandon the one in waiting_for.";
        return Err(Problem::new(Code::Waiting, detail));
    }
    if entry.needs_quota() {
        quota.take_one()?;
    }
    Ok(())
}
