//! Leasing the deliveries that are due, lane by lane in turn.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bytes::Bytes;
use hookpost_model::{
    AttemptError, DeliveryId, DeliveryStatus, EndpointId, EventId, Timestamp, Trigger,
};

use super::{
    job::{Job, Lease, Payload, lease_expiry},
    round::Round,
};
use crate::db::Batch;

pub(super) const CANDIDATE: &str = "SELECT d.id, d.endpoint_id, d.event_id, d.test, d.status, d.attempts, d.step,
    d.next_trigger, d.due_at, d.resume_at, d.leased_at, (SELECT size FROM events WHERE events.id = d.event_id) AS size";

/// A row of [`CANDIDATE`].
#[derive(sqlx::FromRow)]
pub(super) struct Candidate {
    id: DeliveryId,
    endpoint_id: EndpointId,
    event_id: EventId,
    test: bool,
    status: DeliveryStatus,
    attempts: i64,
    step: i64,
    next_trigger: Trigger,
    due_at: Option<Timestamp>,
    resume_at: Option<Timestamp>,
    leased_at: Option<Timestamp>,
    size: i64,
}

impl Round<'_> {
    pub(super) async fn claim(&mut self) -> sqlx::Result<()> {
        let line = self.allowances();
        let mut queues = self.fronts_of_queues(&line).await?;
        let first_job = self.jobs.len();
        for (endpoint, allowance) in line {
            let mut queue = queues
                .remove(&endpoint)
                .unwrap_or_default()
                .into_iter()
                .peekable();
            let mut lease_ends = None;
            for _ in 0..allowance {
                let held = &self.lanes[&endpoint];
                let route = &held.route;
                let may_go = |next: &Candidate| {
                    // If this round was held up, a lease that ran out meanwhile may be ours, with its outcome waiting.
                    let now = if next.leased_at.is_some() {
                        self.gathered_at
                    } else {
                        self.now
                    };
                    next.due_at <= Some(now) && self.slots.has_room(held, next.size as usize)
                };
                let Some(candidate) = queue.next_if(may_go) else {
                    break;
                };
                lease_ends = Some(lease_expiry(route, self.now));
                self.lease(candidate, false);
            }
            if let Some(held) = self.lanes.get_mut(&endpoint) {
                held.lane.next_due = queue.next().and_then(|next| next.due_at);
                held.lane.owe(lease_ends);
            }
        }
        self.store_leases(first_job).await
    }

    /// The lanes that have something due and room to send it, in their order in the line.
    fn allowances(&mut self) -> Vec<(EndpointId, usize)> {
        let mut line: Vec<_> = self
            .lanes
            .values()
            .filter(|held| held.lane.has_due(self.now))
            .collect();
        line.sort_by_key(|held| held.lane.wake_at.unwrap_or(self.now));
        let (mut allowances, mut promised) = (Vec::new(), 0);
        for held in line {
            let wished = held.lane.allowance(held.route.rate_limit, self.now);
            // Only a share is set aside, since most lanes turn out to have less due than they could send.
            let allowance = wished.min(self.slots.available(held, promised));
            promised += allowance.div_ceil(8);
            allowances.extend((allowance > 0).then_some((held.route.id, allowance)));
        }
        allowances
    }

    /// Each lane's next deliveries, due or not: at least one more than it may send, which tells its `next_due`.
    async fn fronts_of_queues(
        &mut self,
        line: &[(EndpointId, usize)],
    ) -> sqlx::Result<HashMap<EndpointId, Vec<Candidate>>> {
        // SQLite takes no `LIMIT` from the outer row, so lanes of about the same allowance share a statement.
        let mut by_limit = BTreeMap::new();
        for (endpoint, allowance) in line {
            let lanes = by_limit
                .entry(allowance.next_power_of_two() + 1)
                .or_insert_with(|| Batch::new("lane, due"));
            lanes.push(row![*endpoint, self.lanes[endpoint].lane.next_due]);
        }
        let mut queues = HashMap::<_, Vec<Candidate>>::new();
        for (limit, lanes) in by_limit {
            let front = format!(
                "SELECT id FROM deliveries WHERE endpoint_id = batch.lane AND due_at >= batch.due
                ORDER BY due_at, id LIMIT {limit}"
            );
            let among_front = self.engine.db.among("d.id", &front);
            let select =
                format!("{CANDIDATE} FROM batch CROSS JOIN deliveries d WHERE {among_front}");
            for candidate in lanes.all::<Candidate>(&select, self.tx.conn()).await? {
                queues
                    .entry(candidate.endpoint_id)
                    .or_default()
                    .push(candidate);
            }
        }
        queues
            .values_mut()
            .for_each(|queue| queue.sort_unstable_by_key(|next| (next.due_at, next.id)));
        Ok(queues)
    }

    /// Makes a job of a stored delivery. [`Self::store_leases`] completes it.
    pub(super) fn lease(&mut self, candidate: Candidate, is_probe: bool) {
        let Some(held) = self.lanes.get_mut(&candidate.endpoint_id) else {
            return;
        };
        // Only a probe leases a delivery that is abandoned or missed.
        let is_lost = matches!(
            candidate.status,
            DeliveryStatus::Abandoned | DeliveryStatus::Missed
        );
        let trigger = if is_probe || is_lost {
            Trigger::Probe
        } else {
            candidate.next_trigger
        };
        let mut attempt = candidate.attempts + 1;
        if let Some(leased_at) = candidate.leased_at {
            let (no_text, no_bytes) = (None::<&str>, None::<Bytes>);
            self.rows.attempts.push(row![
                candidate.id,
                attempt,
                trigger,
                leased_at,
                0,
                held.route.url.as_str(),
                no_text,
                None::<i64>,
                AttemptError::Interrupted,
                "Hookpost stopped before it could record the answer. The request may have arrived.",
                no_text,
                no_bytes
            ]);
            attempt += 1;
        }
        let lease = Lease {
            delivery: candidate.id,
            granted_at: self.now,
            attempt,
            trigger,
            test: candidate.test,
            status: candidate.status,
            step: candidate.step,
            due_at: candidate.due_at.unwrap_or(self.now),
            resume_at: candidate.resume_at,
            lane_epoch: held.lane.epoch,
        };
        let size = candidate.size as usize;
        let event = Payload {
            id: candidate.event_id,
            size,
            event_type: Default::default(),
            body: Bytes::new(),
        };
        self.start(candidate.endpoint_id, event, lease);
    }

    /// Takes a slot for a leased delivery, and charges its lane.
    pub(super) fn start(&mut self, endpoint: EndpointId, event: Payload, lease: Lease) {
        let Some(held) = self.lanes.get_mut(&endpoint) else {
            return;
        };
        held.was_served = true;
        held.lane.owe(Some(lease_expiry(&held.route, self.now)));
        held.lane
            .count_request(held.route.rate_limit.filter(|_| !lease.test), self.now);
        self.slots.take(endpoint, event.size);
        self.jobs.push(Job {
            route: held.route.clone(),
            event,
            lease,
        });
    }

    /// Writes the leases of the jobs from `first_job` on, and reads their bodies, each once.
    pub(super) async fn store_leases(&mut self, first_job: usize) -> sqlx::Result<()> {
        let jobs = &mut self.jobs[first_job..];
        let mut leases = Batch::new("id, granted_at, expires_at, made");
        for Job { route, lease, .. } in &*jobs {
            leases.push(row![
                lease.delivery,
                self.now,
                lease_expiry(route, self.now),
                lease.attempt - 1
            ]);
        }
        let update =
            "UPDATE deliveries SET leased_at = batch.granted_at, due_at = batch.expires_at, attempts = batch.made
            FROM batch WHERE deliveries.id = batch.id";
        leases.run(update, self.tx.conn()).await?;

        let events = Batch::of_ids(jobs.iter().map(|job| job.event.id).collect::<BTreeSet<_>>());
        let select =
            "SELECT e.id, event_type, body FROM batch CROSS JOIN events e WHERE e.id = batch.id";
        let found: Vec<(EventId, String, Vec<u8>)> = events.all(select, self.tx.conn()).await?;
        let payload = |(id, event_type, body): (EventId, String, Vec<u8>)| {
            (
                id,
                Payload {
                    id,
                    size: body.len(),
                    event_type: event_type.into(),
                    body: body.into(),
                },
            )
        };
        let payloads: HashMap<_, _> = found.into_iter().map(payload).collect();
        for job in jobs {
            job.event = payloads
                .get(&job.event.id)
                .ok_or(sqlx::Error::RowNotFound)?
                .clone();
        }
        Ok(())
    }
}
