//! Changing lanes and the queue from outside a round.

use crate::store::{
    endpoints::EndpointRow,
    tasks::{Plan, Task},
};
use hookpost_model::{AppId, DeliveryId, EndpointId, EventId, Problem, Result, Trigger};
use std::time::Duration;

use super::{Handle, Hint};
use crate::{
    db::{Conn, Tx},
    process::Process,
    store::{
        endpoints::StoredEndpoint,
        events,
        hastening::Hastening,
        lane::{self, Lane, LaneKey},
        ledger::Ledger,
        queue::{self, Queued},
        regrouping::{Regrouping, Step},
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

enum Origin {
    Stored,
    New,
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

    /// Restarts these deliveries of the lane, and gives it one of each of these events, for which it
    /// must have none. All go oldest first. Returns the ids of those that still exist.
    pub async fn send_anew(
        &mut self,
        lane: &mut Lane,
        deliveries: Vec<DeliveryId>,
        events: Vec<EventId>,
    ) -> sqlx::Result<Vec<DeliveryId>> {
        let now = self.process.now();
        let stored = queue::entries_for(self.tx.conn(), deliveries, now).await?;
        let mut entries = Vec::from_iter(stored.into_iter().map(|entry| (entry, Origin::Stored)));
        for event in events::count_another_delivery(self.tx.conn(), events).await? {
            let id = DeliveryId(self.process.new_id());
            let entry = Queued {
                test: event.test,
                line: (lane.ordered && !event.test).then(|| event.subject.unwrap_or_default()),
                ..Queued::new(
                    id,
                    lane.endpoint_id,
                    event.id,
                    event.size,
                    Trigger::Replay,
                    now,
                )
            };
            entries.push((entry, Origin::New));
        }
        entries.sort_unstable_by_key(|(entry, _)| entry.event_id);

        let sent = entries.iter().map(|(entry, _)| entry.delivery_id).collect();
        for (mut entry, origin) in entries {
            match origin {
                Origin::Stored => self.ledger.restart(lane, entry, now),
                Origin::New => {
                    lane.note_due(now);
                    self.ledger.join_line(lane, &mut entry, now);
                    self.ledger.add_delivery(lane.application_id, entry);
                }
            }
        }
        Ok(sent)
    }

    /// Gives the endpoint an abandoned delivery of each event, on which its filter could not decide.
    pub async fn add_undecided(
        &mut self,
        endpoint: &EndpointRow,
        events: Vec<EventId>,
    ) -> sqlx::Result<()> {
        let now = self.process.now();
        for event in events::count_another_delivery(self.tx.conn(), events).await? {
            let id = DeliveryId(self.process.new_id());
            let entry = Queued::new(id, endpoint.id, event.id, event.size, Trigger::Replay, now);
            self.ledger
                .add_undecided(endpoint.application_id, entry, &endpoint.url);
        }
        Ok(())
    }

    /// Makes all that waits due: a few at once, and the rest by a task.
    pub async fn make_due(&mut self, lane: &mut Lane) -> sqlx::Result<()> {
        self.begin_hastening(self.hastening(), lane).await
    }

    /// The same, for what waits for a new template.
    pub async fn release_from_template(&mut self, lane: &mut Lane) -> sqlx::Result<()> {
        self.begin_hastening(self.hastening().after_new_template(), lane)
            .await
    }

    fn hastening(&self) -> Hastening {
        Hastening::of_those_tried_before(self.process.now() + Duration::from_millis(1))
    }

    async fn begin_hastening(
        &mut self,
        mut hastening: Hastening,
        lane: &mut Lane,
    ) -> sqlx::Result<()> {
        if !self.hasten(&mut hastening, lane).await? {
            return Ok(());
        }
        for task in Task::owned_by(self.conn(), lane.endpoint_id.0).await? {
            if let Plan::Hastening(earlier) = &task.plan {
                hastening.take_over(earlier);
            }
        }
        let task = Task::of_endpoint(
            lane.application_id,
            lane.endpoint_id,
            Plan::Hastening(hastening),
        );
        task.save(self.conn()).await
    }

    pub async fn regroup(
        &mut self,
        regrouping: &mut Regrouping,
        endpoint: &mut StoredEndpoint,
    ) -> sqlx::Result<Step> {
        regrouping
            .step(
                self.tx.conn(),
                &mut self.ledger,
                endpoint,
                self.process.now(),
            )
            .await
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
