//! Storing new events and their deliveries.

use crate::store::receipts::{self, Receipt};
use std::sync::Arc;

use bytes::Bytes;
use hookpost_model::{
    AlertKind, BodyForm, DeliveryId, EndpointId, Event, EventId, Names, NewEvent, Problem, Trigger,
    UsageCounts,
};

use super::{Plan, repeats::Repeats};
use crate::{
    db::json,
    dispatch::{
        alerts::Alert,
        lease::{self, Job, Lease},
        routing::{Audience, RoutedEvent},
        slots::Slot,
        snapshots::Snapshots,
        work::{Reply, Waiting},
    },
    request::Envelope,
    store::{
        applications::AppSettings, body_expiries::BodyExpiry, events::EventRow, interest::Sifted,
        payloads::Payload, queue::Queued,
    },
    traces::TraceParent,
};

/// Compatible libraries send this with every event. A shorter term was meant, and holds even if the retention grows later.
const UNASKED_BODY_TERM: std::time::Duration = hookpost_model::DAY.saturating_mul(90);

/// A test or a probe brings its slot, and goes at once whatever the state of its lane.
pub(super) enum Purpose {
    Ordinary,
    Test(Arc<Slot>),
    Probe(Arc<Slot>),
}

impl Plan<'_> {
    pub(super) fn accept(
        &mut self,
        waiting: &Waiting,
        snapshots: &Snapshots,
        keys_version: i64,
        repeats: &mut Repeats,
    ) -> Reply {
        let Waiting {
            publish, routing, ..
        } = waiting;
        if publish
            .keys_version
            .is_some_and(|version| version != keys_version)
        {
            return Reply::Stale;
        }
        let Some(current) = publish.snapshots_among(snapshots) else {
            return Reply::Refused(Problem::not_found("application"));
        };
        let settings = current
            .iter()
            .map(|snapshot| snapshot.settings.as_ref().ok());
        let Some(settings) = settings
            .collect::<Option<Vec<_>>>()
            .filter(|_| routing.is_by(&current))
        else {
            return Reply::Stale;
        };
        if publish.is_test() && settings.iter().any(|app| app.suspended) {
            return Reply::Refused(Problem::suspended());
        }
        if let Err(conflict) = repeats.check(publish, &routing.events) {
            return Reply::Refused(conflict);
        }
        let purpose = match &publish.audience {
            Audience::TestOf(_, slot) => Purpose::Test(slot.clone()),
            Audience::Subscribers | Audience::Only(_) => Purpose::Ordinary,
        };
        let mut stored = Vec::with_capacity(publish.events.len());
        for ((new, app), routed) in publish.events_with(&settings).zip(&routing.events) {
            if repeats.was_received(new) {
                continue;
            }
            if let Some((first, _)) = repeats.first_of(app.id, new) {
                stored.push(first.clone());
                continue;
            }
            let event = self.add_event(app, new, routed, &purpose, publish.trace);
            repeats.note(new, routed, &event);
            self.planned.published += u64::from(!publish.is_test());
            stored.push(event);
        }
        Reply::Stored(stored)
    }

    /// Adds an event, and a delivery for each of its endpoints that still exists.
    pub(super) fn add_event(
        &mut self,
        app: &AppSettings,
        new: &NewEvent,
        routed: &RoutedEvent,
        purpose: &Purpose,
        trace: Option<TraceParent>,
    ) -> Event {
        let id = EventId(self.context.new_id());
        let timestamp = new.timestamp.unwrap_or(id.created_at());
        let test = !matches!(purpose, Purpose::Ordinary);
        let needs_envelope = app.policy.envelope && new.body == BodyForm::Usual;
        let envelope = Envelope {
            id,
            event_type: &new.event_type,
            timestamp,
            client_id: &app.client_id,
            test,
        };
        let content = new.content().as_bytes();
        let payload = Payload {
            event_type: new.event_type.as_str().into(),
            subject: new.subject.as_deref().map(Arc::from),
            occurred_at: timestamp,
            body: if needs_envelope {
                envelope.around(content)
            } else {
                Bytes::copy_from_slice(content)
            },
            is_erased: false,
            origin: new
                .origin
                .as_ref()
                .map(|origin| (origin.source, Bytes::copy_from_slice(&origin.request))),
            trace,
        };
        let added = routed.recipients.iter().filter_map(|&(endpoint, sifted)| {
            self.add_delivery(id, &payload, endpoint, sifted, purpose)
        });
        let delivery_count = added.count() as i64;
        let ledger = &mut self.planned.ledger;
        if !test {
            *ledger.meter.of(app.id) += UsageCounts {
                events: 1,
                bytes: content.len() as i64,
                ..UsageCounts::default()
            };
        }
        if let Some(lasts) = new.body_lasts.filter(|lasts| {
            *lasts
                < app
                    .limits
                    .retention_or(self.context.retention)
                    .max(UNASKED_BODY_TERM)
        }) {
            ledger.body_expiries.push(BodyExpiry {
                event_id: id,
                application_id: app.id,
                due_at: id.created_at() + lasts,
            });
        }
        let expires_at = id.created_at()
            + app
                .limits
                .retention_or(self.context.retention)
                .max(receipts::LEAST_KEPT);
        ledger
            .receipts
            .extend(new.receipt().map(|digest| Receipt { digest, expires_at }));
        let (source_id, request) = payload.origin.unzip();
        ledger.events.push(EventRow {
            source_id,
            request,
            id,
            application_id: app.id,
            event_type: new.event_type.clone(),
            occurred_at: timestamp,
            subject: new.subject.clone(),
            idempotency_key: new.idempotency_key.clone(),
            fingerprint: routed.fingerprint.clone(),
            delivery_count,
            size: payload.body.len() as i64,
            body: if needs_envelope {
                Envelope::inside(&payload.body, content.len())
            } else {
                payload.body
            },
            needs_envelope,
            test,
            channels: json(&new.channels()),
            alias: new.alias.clone(),
            trace: trace.map(|trace| trace.to_string()),
        });
        Event {
            id,
            application_id: app.id,
            event_type: new.event_type.clone(),
            timestamp,
            subject: new.subject.clone(),
            channels: Names(new.channels().into()),
            alias: new.alias.clone(),
            source_id,
            delivery_count,
            created_at: id.created_at(),
        }
    }

    /// A delivery whose lane has nothing waiting is stored already leased, which saves claiming it.
    fn add_delivery(
        &mut self,
        event: EventId,
        payload: &Payload,
        endpoint: EndpointId,
        sifted: Sifted,
        purpose: &Purpose,
    ) -> Option<DeliveryId> {
        let (open, ledger, context) = (
            self.lanes.get(endpoint)?,
            &mut self.planned.ledger,
            self.context,
        );
        let (id, size, now) = (
            DeliveryId(context.new_id()),
            payload.body.len(),
            context.now,
        );
        let has_quota = self.budgets.has_quota(open.lane.application_id, ledger);
        let may_start = context.is_sending
            && has_quota
            && sifted == Sifted::Wanted
            && open.is_clear(now)
            && open.allowance(&self.budgets, now) > 0;
        let in_own_slot = |slot: &Arc<Slot>| Some((open.route.clone()?, slot.clone()));
        let (trigger, start) = match purpose {
            Purpose::Test(slot) => (Trigger::Test, in_own_slot(slot)),
            Purpose::Probe(slot) => (Trigger::Probe, in_own_slot(slot)),
            Purpose::Ordinary if may_start => (
                Trigger::Schedule,
                open.start_request(&mut self.budgets, context.slots, size, now),
            ),
            Purpose::Ordinary => (Trigger::Schedule, None),
        };
        let entry = Queued::new(id, endpoint, event, size as i64, trigger, now);
        if let Some((route, slot)) = start {
            ledger.add_leased(&mut open.lane, &entry, lease::term(&route, now));
            let most_open = (!entry.test).then(|| open.most_open());
            let lease = Lease {
                route,
                entry,
                granted_at: now,
                trigger,
                lane_epoch: open.lane.epoch,
            };
            self.planned.jobs.push(Job {
                lease,
                payload: payload.clone(),
                slot,
                most_open,
            });
        } else if sifted == Sifted::Undecided && !has_quota {
            ledger.add_missed(&mut open.lane, entry);
        } else if sifted == Sifted::Undecided {
            if let Some(route) = open.route.as_ref().filter(|route| !route.app.suspended) {
                let raised = [AlertKind::Abandoned]
                    .into_iter()
                    .chain(open.lane.count_loss(now));
                self.planned
                    .alerts
                    .extend(raised.map(|kind| Alert::new(kind, route, &entry, &open.lane)));
            }
            let address = open.address().to_owned();
            ledger.add_undecided(&mut open.lane, entry, &address);
        } else if open.lane.ordered && (!has_quota || open.lane.uncounted > 0) && !entry.test {
            // Counted now, it would use up the room that those before it wait for.
            ledger.add(
                &mut open.lane,
                entry.past_the_limit(),
                payload.subject.as_deref(),
                now,
            );
        } else if (open.lane.is_on() && has_quota) || open.lane.ordered || entry.test {
            ledger.add(&mut open.lane, entry, payload.subject.as_deref(), now);
        } else {
            ledger.add_missed(&mut open.lane, entry);
        }
        Some(id)
    }
}
