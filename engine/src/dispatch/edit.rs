//! Changing lanes and the queue from outside a round.

use std::{collections::BTreeSet, time::Duration};

use hookpost_model::{AppId, DeliveryId, EndpointId, EventId, Period, Problem, Result, Trigger};

use super::{Handle, Hint};
use crate::{
    db::{Conn, Tx, Write},
    process::Process,
    store::{
        allowances,
        endpoints::StoredEndpoint,
        events,
        lane::{self, Lane, LaneKey},
        ledger::Ledger,
        queue::{self, Queued},
        regrouping::{Regrouping, Step},
        retry_now::RetryNow,
        tasks::{Plan, Task},
    },
};

/// A transaction that changes lanes and the queue, and tells the dispatchers. It must hold the locks
/// of their applications. Each change stores its lane by itself.
pub(crate) struct Edit<'a> {
    pub tx: Tx,
    /// It is written at the commit, or by [`Self::flush`].
    ledger: Ledger,
    process: &'a Process,
    dispatcher: &'a Handle,
    woken: BTreeSet<LaneKey>,
}

enum Origin {
    Stored,
    New { subject: Option<String> },
}

impl<'a> Edit<'a> {
    pub fn new(process: &'a Process, dispatcher: &'a Handle, tx: Tx) -> Self {
        Self {
            tx,
            ledger: Ledger::default(),
            process,
            dispatcher,
            woken: BTreeSet::new(),
        }
    }

    pub fn conn(&mut self) -> Conn<'_> {
        self.tx.conn()
    }

    pub async fn lane(&mut self, app: AppId, endpoint: EndpointId) -> Result<Lane> {
        let found = Lane::find(self.conn(), LaneKey { app, endpoint }).await?;
        found.ok_or_else(|| Problem::not_found("endpoint"))
    }

    /// For a new endpoint.
    pub fn add_lane(&mut self, lane: Lane) {
        self.ledger.lanes.push(lane);
    }

    /// Stores a lane as it is now, and has a dispatcher look at it.
    pub fn save(&mut self, lane: &mut Lane) {
        lane.wake(self.process.now());
        self.woken.insert(lane.key());
        self.ledger
            .lanes
            .retain(|saved| saved.endpoint_id != lane.endpoint_id);
        self.ledger.lanes.push(lane.clone());
    }

    /// A lost delivery starts its schedule again. Any other gets an extra attempt.
    pub fn replay(&mut self, lane: &mut Lane, entry: Queued) {
        match entry.status().is_lost() {
            true => self.ledger.restart(lane, entry, self.process.now()),
            false => self.ledger.try_now(lane, entry, self.process.now()),
        }
        self.save(lane);
    }

    pub fn give_up(&mut self, lane: &mut Lane, entry: Queued, address: &str) {
        self.ledger
            .give_up(lane, entry, address, self.process.now());
        self.save(lane);
    }

    pub fn rescue(
        &mut self,
        StoredEndpoint { row, lane, .. }: &mut StoredEndpoint,
        lapsed: Vec<Queued>,
    ) {
        for entry in lapsed {
            self.ledger.rescue(lane, entry, &row.url);
        }
        self.save(lane);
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
            let mut entry = Queued::new(
                id,
                lane.endpoint_id,
                event.id,
                event.size,
                Trigger::Replay,
                now,
            );
            entry.test = event.test;
            entries.push((
                entry,
                Origin::New {
                    subject: event.subject,
                },
            ));
        }
        entries.sort_unstable_by_key(|(entry, _)| entry.event_id);

        let sent = Vec::from_iter(entries.iter().map(|(entry, _)| entry.delivery_id));
        for (entry, origin) in entries {
            match origin {
                Origin::Stored => self.ledger.restart(lane, entry, now),
                Origin::New { subject } => self.ledger.add(lane, entry, subject.as_deref(), now),
            }
        }
        if !sent.is_empty() {
            self.save(lane);
        }
        Ok(sent)
    }

    /// Gives the endpoint an abandoned delivery of each event, on which its filter could not decide.
    /// Those beyond `most` are missed instead.
    pub async fn add_undecided(
        &mut self,
        StoredEndpoint { row, lane, .. }: &mut StoredEndpoint,
        events: Vec<EventId>,
        most: i64,
    ) -> sqlx::Result<()> {
        let now = self.process.now();
        for (place, event) in
            (0..).zip(events::count_another_delivery(self.tx.conn(), events).await?)
        {
            let id = DeliveryId(self.process.new_id());
            let entry = Queued::new(id, row.id, event.id, event.size, Trigger::Replay, now);
            match place < most {
                true => self.ledger.add_undecided(lane, entry, &row.url),
                false => self.ledger.add_missed(lane, entry),
            }
        }
        Ok(())
    }

    /// Makes all that waits due: a few at once, and the rest by a task.
    pub async fn make_due(&mut self, lane: &mut Lane) -> sqlx::Result<()> {
        self.begin_retry_now(self.retry_now(), lane).await
    }

    /// The same, for what waits for a new template.
    pub async fn release_from_template(&mut self, lane: &mut Lane) -> sqlx::Result<()> {
        self.begin_retry_now(self.retry_now().after_new_template(), lane)
            .await
    }

    fn retry_now(&self) -> RetryNow {
        RetryNow::of_those_tried_before(self.process.now() + Duration::from_millis(1))
    }

    async fn begin_retry_now(
        &mut self,
        mut retry_now: RetryNow,
        lane: &mut Lane,
    ) -> sqlx::Result<()> {
        if !self.retry_some(&mut retry_now, lane).await? {
            return Ok(());
        }
        for task in Task::owned_by(self.conn(), lane.endpoint_id.0).await? {
            if let Plan::RetryNow(earlier) = &task.plan {
                retry_now.take_over(earlier);
            }
        }
        let task = Task::of_endpoint(
            lane.application_id,
            lane.endpoint_id,
            Plan::RetryNow(retry_now),
        );
        task.save(self.conn()).await
    }

    pub async fn regroup(
        &mut self,
        regrouping: &mut Regrouping,
        endpoint: &mut StoredEndpoint,
    ) -> sqlx::Result<Step> {
        let step = regrouping
            .step(
                self.tx.conn(),
                &mut self.ledger,
                endpoint,
                self.process.now(),
            )
            .await?;
        self.save(&mut endpoint.lane);
        Ok(step)
    }

    /// Takes one step, and says whether there may be more.
    pub async fn retry_some(
        &mut self,
        retry_now: &mut RetryNow,
        lane: &mut Lane,
    ) -> sqlx::Result<bool> {
        let may_be_more = retry_now
            .step(self.tx.conn(), &mut self.ledger, lane, self.process.now())
            .await?;
        self.save(lane);
        Ok(may_be_more)
    }

    /// After a change of policy: has a dispatcher work out again when endpoints are probed.
    pub async fn review_probes(&mut self, app: AppId) -> sqlx::Result<()> {
        let woken = lane::wake_switched_off(self.tx.conn(), app, self.process.now()).await?;
        self.woken.extend(woken);
        Ok(())
    }

    /// After a change of an application's suspension or limits: has a dispatcher work out again what may go.
    pub async fn review_lanes(&mut self, app: AppId) -> sqlx::Result<()> {
        let next_month = Period::Month.start_of_next(self.process.now());
        for mut lane in lane::of_application(self.conn(), app).await? {
            if lane.next_due.is_some() {
                self.begin_retry_now(RetryNow::after_new_limit(next_month), &mut lane)
                    .await?;
            } else if !lane.is_on() {
                self.save(&mut lane);
            }
        }
        Ok(())
    }

    /// Writes the ledger, so that it can be read back.
    pub async fn flush(&mut self) -> sqlx::Result<()> {
        let ledger = std::mem::take(&mut self.ledger);
        let now = self.process.now();
        let charge = allowances::charge(&ledger.meter, now);
        let mut writes = ledger.into_writes(self.process.db.dialect(), self.process.new_id(), now);
        writes.together.push(charge);
        Write::run_together(writes.together, self.conn()).await?;
        writes.afterwards.run(self.conn()).await.map(drop)
    }

    pub async fn commit(mut self) -> sqlx::Result<()> {
        self.flush().await?;
        let hint = Hint {
            sender: self.process.number,
            lanes: self.woken.into_iter().collect(),
        };
        self.tx.commit_with(hint.text()).await?;
        // If the caller hangs up before this line, the next poll finds the lanes.
        self.dispatcher.wake(hint.lanes);
        Ok(())
    }
}
