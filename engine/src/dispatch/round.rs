//! One transaction of the dispatcher. It reads, runs the stages in order, and writes once.

use super::{context::RoundContext, routes::Snapshots};
use std::time::{Duration, Instant};

use hookpost_model::{AppId, Timestamp};

use super::{
    Handle, Hint,
    accept::{Acceptor, Purpose},
    alerts::{self, Alert},
    claim::{self, claim_due},
    lanes::{Lanes, Standing},
    probe::probe,
    record::{Recorded, record},
    repeats::Repeats,
    routing,
    send::Job,
    work::{Reply, Waiting, Work},
};
use crate::{
    db::{Conn, Records, Tx},
    process::Process,
    store::{
        hastening::Hastening,
        instance::Versions,
        lane::Lane,
        ledger::Ledger,
        queue::Taken,
        recovery,
        tasks::{Plan, Task},
    },
};

/// The longest that a ready lane goes unnoticed when no hint arrives.
pub(super) const POLL: Duration = Duration::from_secs(1);

pub(super) struct Committed {
    pub jobs: Vec<Job>,
    /// One for each publish.
    pub replies: Vec<Reply>,
    pub published: u64,
    pub standings: Vec<Standing>,
    pub keys_version: i64,
    pub alerts: Vec<Alert>,
    pub has_mail: bool,
    pub may_move_a_task: bool,
}

pub(super) struct Round<'a> {
    pub process: &'a Process,
    pub handle: &'a Handle,
    pub gathered_at: Timestamp,
    pub is_sending: bool,
}

impl Round<'_> {
    pub async fn run(&self, work: &mut Work) -> sqlx::Result<Committed> {
        let Self {
            process, handle, ..
        } = self;
        let dialect = process.db.dialect();
        let apps = work.applications();
        let asked_at = Instant::now();
        let fetches = [
            Versions::fetch(dialect, process.now()),
            Lane::fetch(dialect, work.endpoints()),
            Taken::fetch(
                dialect,
                work.outcomes.iter().map(|outcome| outcome.lease.token()),
            ),
        ];
        let (mut tx, [versions, stored_lanes, taken]) =
            process.db.write_as_dispatcher(&apps, fetches).await?;
        let versions = self.catch_up(tx.conn(), &versions).await?;
        process.config.clock.follow(versions.store_time, asked_at);
        let snapshots = handle
            .routes
            .current(tx.conn(), &process.vault, &apps)
            .await?;
        let mut lanes = Lanes::default();
        lanes.open(stored_lanes.decode()?, &snapshots);
        amend_routings(&mut tx, &mut work.publishes, &snapshots, &mut lanes).await?;
        let taken = Taken::of(&taken)?;
        let mut repeats = Repeats::of(tx.conn(), &work.publishes).await?;

        // Waiting for the database may have taken a while, and leases count from here.
        let context = RoundContext {
            now: process.now(),
            gathered_at: self.gathered_at,
            keys_version: versions.keys_version,
            is_sending: self.is_sending,
            slots: &handle.slots,
            ids: &process.ids,
        };
        {
            let gate = handle.gate();
            lanes.mark_quick(|endpoint| gate.is_quick(endpoint, context.now));
        }
        let mut ledger = Ledger::default();
        let recorded = record(&work.outcomes, &taken, &mut lanes, &mut ledger, context.now);
        start_healing_tasks(tx.conn(), &recorded, context.now).await?;

        // So that a line moves on in the very round that records its head.
        std::mem::take(&mut ledger.lines)
            .release_heads(tx.conn())
            .await?;

        // What is already waiting gets its slots before what is new.
        let mut jobs = Vec::new();
        if self.is_sending {
            let mut claims =
                claim_due(tx.conn(), &context, &work.lanes, &mut lanes, &mut ledger).await?;
            let probes = probe(tx.conn(), &context, &work.lanes, &mut lanes, &mut ledger).await?;
            claims.extend(probes.claims);
            jobs = claim::with_bodies(tx.conn(), claims).await?;
            jobs.extend(probes.tests);
        }
        let mut acceptor = Acceptor::new(&context, &mut lanes, &mut ledger);
        let accept = |waiting: &Waiting| acceptor.accept(waiting, &snapshots, &mut repeats);
        let replies = work.publishes.iter().map(accept).collect();
        let published = acceptor.published;
        jobs.extend(acceptor.jobs);

        let mut alerts = recorded.alerts;
        alerts.extend(acceptor.alerts);
        jobs.extend(
            self.publish_alerts(&mut tx, &context, &alerts, &mut lanes, &mut ledger)
                .await?,
        );
        let has_mail = alerts::queue_mail(process, tx.conn(), &alerts).await?;

        let closed = lanes.close(context.now + POLL);
        ledger.lanes = closed.changed;
        let stored = Vec::from_iter(ledger.events.iter().map(|row| (row.application_id, row.id)));
        ledger.write(tx.conn(), context.new_id()).await?;
        Hint {
            sender: process.number,
            lanes: closed.newly_ready,
        }
        .send(&mut tx)
        .await?;
        tx.commit().await?;
        process.readers.announce(stored);
        Ok(Committed {
            jobs,
            replies,
            published,
            standings: closed.standings,
            keys_version: versions.keys_version,
            has_mail,
            may_move_a_task: recorded.ended_a_replay || !recorded.healed.is_empty(),
            alerts,
        })
    }

    /// Catches up with whoever last held the locks that the transaction has now.
    async fn catch_up(&self, conn: Conn<'_>, versions: &Records) -> sqlx::Result<Versions> {
        let versions = Versions::of(versions)?;
        self.process.ids.follow(versions.last_event_id());
        self.handle.routes.refresh(conn, &versions).await?;
        Ok(versions)
    }

    /// Alerts are events of `system`, whose lock comes last and so can still be taken.
    async fn publish_alerts(
        &self,
        tx: &mut Tx,
        context: &RoundContext<'_>,
        alerts: &[Alert],
        lanes: &mut Lanes,
        ledger: &mut Ledger,
    ) -> sqlx::Result<Vec<Job>> {
        let alerts = Vec::from_iter(alerts.iter().filter(|alert| !alert.is_about_system()));
        if alerts.is_empty() {
            return Ok(Vec::new());
        }
        tx.lock_applications(&[AppId::SYSTEM]).await?;
        let [versions] = tx
            .fetch([Versions::fetch(self.process.db.dialect(), context.now)])
            .await?;
        self.catch_up(tx.conn(), &versions).await?;
        let snapshots = self
            .handle
            .routes
            .current(tx.conn(), &self.process.vault, &[AppId::SYSTEM])
            .await?;
        let system = snapshots.get(&AppId::SYSTEM);
        let Some((system, Ok(settings))) = system.map(|system| (system, &system.settings)) else {
            return Ok(Vec::new());
        };
        let mut events = Vec::new();
        let mut endpoints = Vec::new();
        for event in alerts.iter().map(|alert| alert.event()) {
            let routed = routing::route_alert(system, &event);
            endpoints.extend(routed.endpoints());
            events.push((event, routed));
        }
        let [stored] = tx
            .fetch([Lane::fetch(self.process.db.dialect(), endpoints)])
            .await?;
        lanes.open(stored.decode()?, &snapshots);
        let mut acceptor = Acceptor::new(context, lanes, ledger);
        for (event, routed) in &events {
            acceptor.add(settings, event, routed, &Purpose::Ordinary, None);
        }
        Ok(acceptor.jobs)
    }
}

/// A publish is stored only by the endpoints of this very moment, or a backfill that begins now could
/// miss it. One that is out of date a second time is amended here, with the lanes that it gains.
async fn amend_routings(
    tx: &mut Tx,
    publishes: &mut [Waiting],
    snapshots: &Snapshots,
    lanes: &mut Lanes,
) -> sqlx::Result<()> {
    let mut endpoints = Vec::new();
    for waiting in publishes {
        if let Some(routing) = waiting
            .routing
            .as_mut()
            .filter(|routing| routing.is_second_try)
            && let Some(current) = waiting.publish.snapshots_among(snapshots)
            && !routing.is_by(&current)
        {
            routing.amend(&waiting.publish, &current);
            endpoints.extend(waiting.lanes().map(|lane| lane.endpoint));
        }
    }
    if !endpoints.is_empty() {
        let fetch = Lane::fetch(tx.conn().dialect(), endpoints);
        let [stored] = tx.fetch([fetch]).await?;
        lanes.open(stored.decode()?, snapshots);
    }
    Ok(())
}

async fn start_healing_tasks(
    mut conn: Conn<'_>,
    recorded: &Recorded,
    now: Timestamp,
) -> sqlx::Result<()> {
    for &(lane, failing_since) in &recorded.healed {
        let hastening = Plan::Hastening(Hastening::of_those_tried_before(now));
        Task::of_endpoint(lane.app, lane.endpoint, hastening)
            .save(conn.again())
            .await?;
        recovery::begin_after_healing(conn.again(), lane, failing_since, now).await?;
    }
    Ok(())
}
