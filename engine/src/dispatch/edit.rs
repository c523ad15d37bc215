//! Changing lanes and the queue from outside a round.

use hookpost_model::{AppId, DeliveryId, EndpointId, EventId, Problem, Result, Trigger};

use super::{Handle, Hint};
use crate::{
    db::{Conn, Tx},
    process::Process,
    store::{
        events,
        hastening::Hastening,
        lane::{self, Lane, LaneKey},
        ledger::Ledger,
        queue::Queued,
    },
};

/// A transaction that tells the dispatchers which lanes it has changed. It must hold the locks of
/// their applications.
pub(crate) struct Edit<'a> {
    pub tx: Tx,
    /// It is written at the commit, or by [`Self::flush`].
    pub ledger: Ledger,
    process: &'a Process,
    dispatcher: &'a Handle,
    woken: Vec<LaneKey>,
}

impl<'a> Edit<'a> {
    pub fn new(process: &'a Process, dispatcher: &'a Handle, tx: Tx) -> Self {
        Self {
            tx,
            ledger: Ledger::default(),
            process,
            dispatcher,
            woken: Vec::new(),
        }
    }

    pub fn conn(&mut self) -> Conn<'_> {
        self.tx.conn()
    }

    pub async fn lane(&mut self, app: AppId, endpoint: EndpointId) -> Result<Lane> {
        let found = Lane::find(self.conn(), LaneKey { app, endpoint }).await?;
        found.ok_or_else(|| Problem::not_found("endpoint"))
    }

    /// Stores a lane, and has a dispatcher look at it.
    pub fn save_and_wake(&mut self, mut lane: Lane) {
        lane.wake(self.process.now());
        self.woken.push(lane.key());
        self.ledger.lanes.push(lane);
    }

    /// Gives the lane a delivery of each of these events, for which it must have none. Returns the
    /// ids of the deliveries.
    pub async fn add_deliveries(
        &mut self,
        lane: &mut Lane,
        events: Vec<EventId>,
    ) -> sqlx::Result<Vec<DeliveryId>> {
        let now = self.process.now();
        let mut added = Vec::new();
        for event in events::count_another_delivery(self.tx.conn(), events).await? {
            let id = DeliveryId(self.process.new_id());
            let entry = Queued::new(
                id,
                lane.endpoint_id,
                event.id,
                event.size,
                Trigger::Replay,
                now,
            );
            self.ledger.add_delivery(
                lane.application_id,
                Queued {
                    test: event.test,
                    ..entry
                },
            );
            lane.note_due(now);
            added.push(id);
        }
        Ok(added)
    }

    /// Takes one step, and says whether there may be more.
    pub async fn hasten(
        &mut self,
        hastening: &mut Hastening,
        lane: &mut Lane,
    ) -> sqlx::Result<bool> {
        hastening
            .step(self.tx.conn(), &mut self.ledger, lane, self.process.now())
            .await
    }

    /// After a change of policy: has a dispatcher work out again when endpoints are probed.
    pub async fn review_probes(&mut self, app: AppId) -> sqlx::Result<()> {
        let woken = lane::wake_switched_off(self.tx.conn(), app, self.process.now()).await?;
        self.woken.extend(woken);
        Ok(())
    }

    /// Writes the ledger, so that it can be read back.
    pub async fn flush(&mut self) -> sqlx::Result<()> {
        let ledger = std::mem::take(&mut self.ledger);
        ledger.write(self.tx.conn(), self.process.new_id()).await
    }

    pub async fn commit(mut self) -> sqlx::Result<()> {
        self.flush().await?;
        let hint = Hint {
            sender: self.process.number,
            lanes: self.woken,
        };
        hint.send(&mut self.tx).await?;
        self.tx.commit().await?;
        // If the caller hangs up before this line, the next poll finds the lanes.
        self.dispatcher.wake(hint.lanes);
        Ok(())
    }
}
