//! One transaction of the dispatcher: record, claim, publish, commit.

use std::{collections::BTreeMap, sync::Arc};

use hookpost_model::{AppId, EndpointId, Timestamp};

use super::{
    Answer, Lane, Publish, Route,
    dispatcher::POLL,
    enqueue::{NewRows, Routed},
    job::{Job, Outcome},
    routes::Routes,
    slots::Slots,
};
use crate::{
    Engine,
    alerts::Alert,
    db::{Batch, Tx},
};

pub(super) struct Work<'a> {
    pub due: &'a [(EndpointId, AppId)],
    pub outcomes: &'a [Outcome],
    pub publishes: &'a [Publish],
    /// Every attempt that had ended by then is among the outcomes.
    pub gathered_at: Timestamp,
    pub sending: bool,
}

pub(super) struct Committed {
    /// For the first publishes of the work. The rest wait for the next round.
    pub answers: Vec<Answer>,
    pub published: u64,
    pub alerts: Vec<Alert>,
    pub wakes: Vec<(EndpointId, Timestamp)>,
    /// Whether it left mail to send or a recovery to run.
    pub has_chores: bool,
}

/// A lane that this round has locked.
pub(super) struct HeldLane {
    pub lane: Lane,
    pub route: Arc<Route>,
    pub was_served: bool,
    stored: Lane,
}

pub(super) struct Round<'a> {
    pub engine: &'a Engine,
    pub tx: Tx,
    pub now: Timestamp,
    pub gathered_at: Timestamp,
    pub sending: bool,
    pub routes: &'a mut Routes,
    pub slots: &'a mut Slots,
    /// Each holds a slot. They are sent if the round commits, and give their slots back if not.
    pub jobs: &'a mut Vec<Job>,
    pub lanes: BTreeMap<EndpointId, HeldLane>,
    pub rows: NewRows,
    pub has_chores: bool,
}

impl<'a> Round<'a> {
    pub async fn run(
        engine: &'a Engine,
        routes: &'a mut Routes,
        slots: &'a mut Slots,
        jobs: &'a mut Vec<Job>,
        work: Work<'_>,
    ) -> sqlx::Result<Committed> {
        let mut tx = engine.db.round().await?;
        routes.refresh(tx.conn()).await?;
        let Work {
            gathered_at,
            sending,
            ..
        } = work;
        let (now, lanes, rows) = (engine.now(), BTreeMap::new(), NewRows::default());
        let mut round = Self {
            engine,
            tx,
            now,
            gathered_at,
            sending,
            routes,
            slots,
            jobs,
            lanes,
            rows,
            has_chores: false,
        };

        let mut touched: Vec<_> = work.due.to_vec();
        touched.extend(
            work.outcomes
                .iter()
                .map(|outcome| (outcome.job.route.id, outcome.job.route.app.id)),
        );
        let apps = touched
            .iter()
            .map(|(_, app)| *app)
            .chain(work.publishes.iter().map(|publish| publish.app));
        round
            .routes
            .load(
                round.tx.conn(),
                &engine.vault,
                apps.chain([AppId::SYSTEM]).collect(),
            )
            .await?;
        let routed = round.route(work.publishes);
        touched.extend(routed.iter().flatten().flat_map(Routed::lanes));
        round.lock(touched).await?;

        // Claiming reads the queue, so it follows what makes deliveries due and precedes the rows not yet written.
        let settled = round.settle(work.outcomes).await?;
        if round.sending {
            round.claim().await?;
            round.probe().await?;
        }
        round.raise(&settled.alerts).await?;
        let (answers, published) = round.publish(work.publishes, routed).await?;
        settled.tally.save(round.tx.conn()).await?;
        round.commit(answers, published, settled.alerts).await
    }

    /// Locks lanes in the one order that rounds may: by id, and `system`'s last, all of them or none.
    pub async fn lock(&mut self, mut wanted: Vec<(EndpointId, AppId)>) -> sqlx::Result<()> {
        if wanted.iter().any(|(_, app)| *app == AppId::SYSTEM) {
            wanted.extend(self.system_lanes());
        }
        wanted.sort_unstable();
        wanted.dedup();
        wanted.retain(|(endpoint, _)| !self.lanes.contains_key(endpoint));
        let select = format!(
            "SELECT lanes.* FROM batch CROSS JOIN lanes WHERE endpoint_id = batch.id
            ORDER BY application_id = {}, endpoint_id {}",
            AppId::SYSTEM.0,
            self.engine.db.locking_lanes()
        );
        let ids = Batch::of_ids(wanted.into_iter().map(|(endpoint, _)| endpoint));
        for lane in ids.all::<Lane>(&select, self.tx.conn()).await? {
            if let Some(route) = self
                .routes
                .route(lane.application_id, lane.endpoint_id)
                .cloned()
            {
                self.lanes.insert(
                    route.id,
                    HeldLane {
                        stored: lane.clone(),
                        lane,
                        route,
                        was_served: false,
                    },
                );
            }
        }
        // Waiting for the locks may have taken a while, and leases count from here.
        self.now = self.engine.now();
        Ok(())
    }

    pub fn system_lanes(&self) -> Vec<(EndpointId, AppId)> {
        let routes = self
            .routes
            .app(AppId::SYSTEM)
            .into_iter()
            .flat_map(|system| &system.routes);
        routes.map(|route| (route.id, AppId::SYSTEM)).collect()
    }

    async fn commit(
        mut self,
        answers: Vec<Answer>,
        published: u64,
        alerts: Vec<Alert>,
    ) -> sqlx::Result<Committed> {
        self.rows.insert(&mut self.tx).await?;
        for HeldLane {
            lane,
            route,
            was_served,
            ..
        } in self.lanes.values_mut()
        {
            lane.line_up(&route.app.policy, route.rate_limit, *was_served, self.now);
        }
        let changed: Vec<&HeldLane> = self
            .lanes
            .values()
            .filter(|held| held.lane != held.stored)
            .collect();
        let lanes: Vec<&Lane> = changed.iter().map(|held| &held.lane).collect();
        Lane::save(self.tx.conn(), lanes).await?;

        // Other processes find by polling whatever is further off.
        let is_soon = |lane: &Lane| {
            lane.wake_at
                .is_some_and(|wake_at| wake_at < self.now + POLL)
        };
        if changed
            .iter()
            .any(|held| is_soon(&held.lane) && !is_soon(&held.stored))
        {
            self.tx.wake_others(self.engine.ids.process()).await?;
        }
        self.tx.commit().await?;
        let wakes = self
            .lanes
            .iter()
            .filter_map(|(endpoint, held)| Some((*endpoint, held.lane.wake_at?)))
            .collect();
        Ok(Committed {
            answers,
            published,
            alerts,
            wakes,
            has_chores: self.has_chores,
        })
    }
}
