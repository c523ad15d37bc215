//! Leasing the deliveries that are due, lane by lane in turn.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use hookpost_model::{AppId, Timestamp, Trigger};

use super::{
    Slot,
    context::RoundContext,
    lanes::{Lanes, OpenLane},
    send::{Job, Lease},
};
use crate::{
    db::Conn,
    store::{
        attempts::AttemptRow,
        events,
        lane::LaneKey,
        ledger::Ledger,
        queue::{self, QueueRange, Queued},
    },
};

/// About the most that a round claims, in all and for one application, so that it stays short.
const PER_ROUND: usize = 2048;
const PER_APPLICATION: usize = 512;

/// A job that still lacks its body.
pub(super) struct Claim {
    lease: Lease,
    slot: Arc<Slot>,
    most_open: usize,
}

pub(super) async fn claim_due(
    conn: Conn<'_>,
    context: &RoundContext<'_>,
    turns: &[LaneKey],
    lanes: &mut Lanes,
    ledger: &mut Ledger,
) -> sqlx::Result<Vec<Claim>> {
    let allowances = allowances(context, turns, lanes);
    // One more than it may send, which tells when the lane is next due.
    let fronts = allowances
        .iter()
        .map(|&(lane, from, allowance)| QueueRange {
            endpoint: lane.endpoint,
            from,
            at_least: allowance + 1,
        });
    let mut queues = queue::fronts(conn, fronts.collect()).await?;
    let mut claims = Vec::new();
    for (lane, _, allowance) in allowances {
        let queue = queues.remove(&lane.endpoint).unwrap_or_default();
        if let Some(open) = lanes.get(lane.endpoint) {
            claims.extend(claim_front(context, open, queue, allowance, ledger));
        }
    }
    Ok(claims)
}

/// The lanes that have something due and room to send it: from when, and how much.
fn allowances(
    context: &RoundContext<'_>,
    turns: &[LaneKey],
    lanes: &mut Lanes,
) -> Vec<(LaneKey, Timestamp, usize)> {
    let budget = context.slots.budget();
    let room_of = |open: &OpenLane| {
        open.allowance(context.now)
            .min(budget.room(open.lane.key(), open.demand()))
    };
    let ready = lanes.in_order(turns, |open| {
        open.lane.has_due(context.now) && room_of(open) > 0
    });
    let mut per_application = HashMap::<AppId, usize>::new();
    for lane in &ready {
        *per_application.entry(lane.app).or_default() += 1;
    }
    let allowance = |lane: &LaneKey| {
        let open = lanes.get(lane.endpoint)?;
        let applications_room = budget.room_of_application(lane.app).min(PER_APPLICATION);
        let share = applications_room.div_ceil(per_application[&lane.app]);
        let allowance = room_of(open)
            .min(share)
            .min(PER_ROUND.div_ceil(ready.len()));
        Some((*lane, open.lane.next_due?, allowance))
    };
    ready.iter().filter_map(allowance).collect()
}

fn claim_front(
    context: &RoundContext<'_>,
    open: &mut OpenLane,
    queue: Vec<Queued>,
    allowance: usize,
    ledger: &mut Ledger,
) -> Vec<Claim> {
    let mut claims = Vec::new();
    let mut queue = queue.into_iter().peekable();
    while claims.len() < allowance
        && let Some(next) = queue.peek()
    {
        // If this round was held up, a lease that ran out meanwhile may be ours, with its outcome waiting.
        let due_by = if next.leased_at.is_some() {
            context.gathered_at
        } else {
            context.now
        };
        if next.due_at > due_by {
            break;
        }
        // Only a probe leases a delivery that is lost.
        let trigger = if next.status.is_lost() {
            Trigger::Probe
        } else {
            next.next_trigger
        };
        let Some(claim) = Claim::new(context, open, next, trigger, ledger) else {
            break;
        };
        claims.push(claim);
        queue.next();
    }
    open.note_front(queue.next().map(|next| next.due_at));
    claims
}

impl Claim {
    /// Leases a stored delivery, if there is room for it.
    pub fn new(
        context: &RoundContext<'_>,
        open: &mut OpenLane,
        entry: &Queued,
        trigger: Trigger,
        ledger: &mut Ledger,
    ) -> Option<Self> {
        let route = open.route.clone()?;
        let slot = open.start_request(context.slots, entry.size as usize, context.now)?;
        let mut entry = entry.clone();
        ledger
            .attempts
            .extend(AttemptRow::cut_off(&mut entry, trigger, route.url.as_str()));
        let lease = Lease {
            route,
            entry,
            granted_at: context.now,
            trigger,
            lane_epoch: open.lane.epoch,
        };
        open.note_due(lease.expires_at());
        ledger.requeue(lease.leased_entry());
        Some(Self {
            lease,
            slot,
            most_open: open.most_open(),
        })
    }
}

/// Reads the claims' bodies, each once.
pub(super) async fn with_bodies(conn: Conn<'_>, claims: Vec<Claim>) -> sqlx::Result<Vec<Job>> {
    let events = BTreeSet::from_iter(claims.iter().map(|claim| claim.lease.entry.event_id));
    let payloads = events::payloads(conn, events).await?;
    // An event that was deleted by hand has no job, and holds up no other.
    let job = |Claim {
                   lease,
                   slot,
                   most_open,
               }| {
        let payload = payloads.get(&lease.entry.event_id)?.clone();
        Some(Job {
            lease,
            payload,
            slot,
            most_open: Some(most_open),
        })
    };
    Ok(claims.into_iter().filter_map(job).collect())
}
