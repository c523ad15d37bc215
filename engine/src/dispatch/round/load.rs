//! Reading all that a plan needs. Most rounds make only the first read.

use crate::store::receipts;
use std::time::Instant;

use hookpost_model::{AppId, EndpointId};

use super::Round;
use crate::{
    db::RoundTx,
    dispatch::{
        plan::{FollowUp, Plan, Repeats, Rows},
        snapshots::Snapshots,
        work::{Waiting, Work},
    },
    store::{
        events,
        lane::Lane,
        mails,
        queue::{self, Queued},
        recovery::RecoveryQueue,
        round::{self, Found, Wanted},
    },
};

impl Round {
    pub(super) async fn load(&self, tx: &mut RoundTx<'_>, work: &mut Work) -> sqlx::Result<Rows> {
        let leased = || work.outcomes.iter().map(|outcome| &outcome.lease.entry);
        let wanted = Wanted {
            apps: work.applications(),
            lanes: work.endpoints(),
            leased: leased().map(|entry| entry.delivery_id).collect(),
            heads: leased()
                .filter(|entry| entry.line().is_some())
                .map(|entry| entry.delivery_id)
                .collect(),
            fronts: work
                .turns
                .iter()
                .map(|turn| (turn.lane.endpoint, turn.entries_to_read()))
                .collect(),
        };
        let (mut found, snapshots) = self.lock_and_read(tx, wanted).await?;
        let gained = amend_routings(&mut work.publishes, &snapshots);
        found.lanes.extend(self.lanes(tx, gained).await?);
        let quick = {
            let (gate, now) = (self.handle.gate(), self.process.now());
            found
                .lanes
                .iter()
                .map(|lane| lane.endpoint_id)
                .filter(|endpoint| gate.is_quick(*endpoint, now))
                .collect()
        };
        Ok(Rows {
            keys_version: found.instance.keys_version,
            probes: self.probes(tx, work, &found.lanes, &snapshots).await?,
            repeats: repeats(tx, &work.publishes).await?,
            snapshots,
            lanes: found.lanes,
            allowances: found.allowances,
            quick,
            leases: found.leases,
            successors: found.successors,
            fronts: found.fronts,
        })
    }

    pub(super) async fn load_follow_up(
        &self,
        tx: &mut RoundTx<'_>,
        plan: &Plan<'_>,
    ) -> sqlx::Result<FollowUp> {
        let mut rows = FollowUp::default();
        if plan.has_alerts_to_publish() {
            // The lock of `system` comes last, and so can still be taken.
            let wanted = Wanted {
                apps: vec![AppId::SYSTEM],
                ..Wanted::default()
            };
            (_, rows.snapshots) = self.lock_and_read(tx, wanted).await?;
            let endpoints = rows
                .snapshots
                .values()
                .flat_map(|system| system.endpoints())
                .collect();
            rows.lanes = self.lanes(tx, endpoints).await?;
            rows.held_mails =
                mails::held(tx.reader(), plan.recovered(), self.process.now()).await?;
        }
        for (lane, _) in plan.healed() {
            rows.recoveries
                .push(RecoveryQueue::of(tx.reader(), *lane).await?);
            rows.after_newest_event = events::after_newest(tx.reader()).await?;
        }
        Ok(rows)
    }

    /// Also catches up with whoever last held those locks.
    async fn lock_and_read(
        &self,
        tx: &mut RoundTx<'_>,
        wanted: Wanted,
    ) -> sqlx::Result<(Found, Snapshots)> {
        let (process, asked_at, apps) = (&self.process, Instant::now(), wanted.apps.clone());
        let found = round::lock_and_read(tx, wanted, process.now()).await?;
        self.handle.catch_up_with(&found.instance, asked_at);
        let snapshots = self
            .handle
            .snapshots
            .current(tx.reader(), &process.vault, &apps, &found)
            .await?;
        Ok((found, snapshots))
    }

    /// Their applications must be locked.
    async fn lanes(&self, tx: &mut RoundTx<'_>, lanes: Vec<EndpointId>) -> sqlx::Result<Vec<Lane>> {
        if lanes.is_empty() {
            return Ok(Vec::new());
        }
        Ok(round::lock_and_read(
            tx,
            Wanted {
                lanes,
                ..Wanted::default()
            },
            self.process.now(),
        )
        .await?
        .lanes)
    }

    async fn probes(
        &self,
        tx: &mut RoundTx<'_>,
        work: &Work,
        lanes: &[Lane],
        snapshots: &Snapshots,
    ) -> sqlx::Result<Vec<(EndpointId, Option<Queued>)>> {
        let now = self.process.now();
        let mut probes = Vec::new();
        for lane in lanes.iter().filter(|lane| self.is_sending && !lane.is_on()) {
            let route = snapshots
                .get(&lane.application_id)
                .and_then(|snapshot| snapshot.route(lane.endpoint_id));
            let is_due = route
                .and_then(|route| lane.next_probe(&route.app.policy))
                .is_some_and(|time| time <= now);
            let has_its_turn = || work.turns.iter().any(|turn| turn.lane == lane.key());
            // An outcome may change what there is to send, so such a lane waits for the next round.
            let has_outcome = || {
                work.outcomes
                    .iter()
                    .any(|outcome| outcome.lease.route.id == lane.endpoint_id)
            };
            if is_due
                && has_its_turn()
                && !has_outcome()
                && probes.iter().all(|(probed, _)| *probed != lane.endpoint_id)
            {
                probes.push((
                    lane.endpoint_id,
                    queue::least_recently_tried(tx.reader(), lane, now).await?,
                ));
            }
        }
        Ok(probes)
    }
}

/// A publish is stored only by the endpoints of this very moment, or a backfill that begins now could
/// miss it. One that is out of date a second time is amended here. This gives the lanes of those.
fn amend_routings(publishes: &mut [Waiting], snapshots: &Snapshots) -> Vec<EndpointId> {
    let mut endpoints = Vec::new();
    for waiting in publishes
        .iter_mut()
        .filter(|waiting| waiting.routing.is_second_try)
    {
        if let Some(current) = waiting.publish.snapshots_among(snapshots)
            && !waiting.routing.is_by(&current)
        {
            waiting.routing.amend(&waiting.publish, &current);
            endpoints.extend(waiting.endpoints());
        }
    }
    endpoints
}

async fn repeats(tx: &mut RoundTx<'_>, publishes: &[Waiting]) -> sqlx::Result<Repeats> {
    let (mut keys, mut aliases, mut digests) = (Vec::new(), Vec::new(), Vec::new());
    for Waiting { publish, .. } in publishes {
        for (app, event) in publish.owners().zip(publish.events.iter()) {
            keys.extend(event.idempotency_key.as_ref().map(|key| (app, key)));
            digests.extend(event.receipt());
            aliases.extend(event.alias.as_ref().map(|alias| (app, alias)));
        }
    }
    Ok(Repeats::of(
        events::with_keys(tx.reader(), keys).await?,
        events::taken_aliases(tx.reader(), aliases).await?,
        receipts::among(tx.reader(), digests).await?,
    ))
}
