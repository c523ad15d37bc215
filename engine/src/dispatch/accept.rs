//! Storing new events and their deliveries.

use super::alerts::Alert;
use crate::store::interest::Sifted;
use hookpost_model::AlertKind;
use std::sync::Arc;

use hookpost_model::{
    BodyForm, DeliveryId, DeliveryStatus, EndpointId, Event, EventId, Names, NewEvent, Problem,
    Trigger,
};

use super::{
    Audience, Refusal, Slot,
    context::RoundContext,
    lanes::Lanes,
    repeats::Repeats,
    routes::Snapshots,
    routing::RoutedEvent,
    send::{Job, Lease},
    work::{Reply, Waiting},
};
use crate::{
    db::json,
    request::Envelope,
    store::{
        applications::AppSettings,
        events::{EventRow, Payload},
        ledger::Ledger,
        queue::Queued,
    },
    traces::TraceParent,
};

/// A test or a probe brings its slot, and goes at once whatever the state of its lane.
pub(super) enum Purpose {
    Ordinary,
    Test(Arc<Slot>),
    Probe(Arc<Slot>),
}

pub(super) struct Acceptor<'a> {
    context: &'a RoundContext<'a>,
    lanes: &'a mut Lanes,
    ledger: &'a mut Ledger,
    /// The deliveries that were stored already leased.
    pub jobs: Vec<Job>,
    /// The events that are new, tests aside.
    pub published: u64,
    pub alerts: Vec<Alert>,
}

impl<'a> Acceptor<'a> {
    pub fn new(
        context: &'a RoundContext<'a>,
        lanes: &'a mut Lanes,
        ledger: &'a mut Ledger,
    ) -> Self {
        Self {
            context,
            lanes,
            ledger,
            jobs: Vec::new(),
            published: 0,
            alerts: Vec::new(),
        }
    }

    pub fn accept(
        &mut self,
        waiting: &Waiting,
        snapshots: &Snapshots,
        repeats: &mut Repeats,
    ) -> Reply {
        let publish = &waiting.publish;
        if publish
            .keys_version
            .is_some_and(|version| version != self.context.keys_version)
        {
            return Reply::Refused(Refusal::KeyIsInDoubt);
        }
        let Some(current) = publish.snapshots_among(snapshots) else {
            return Reply::Refused(Problem::not_found("application").into());
        };
        let routing = waiting
            .routing
            .as_ref()
            .filter(|routing| routing.is_by(&current));
        let settings = current
            .iter()
            .map(|snapshot| snapshot.settings.as_ref().ok());
        let (Some(routing), Some(settings)) = (routing, settings.collect::<Option<Vec<_>>>())
        else {
            return Reply::RouteBy(current.into_iter().cloned().collect());
        };
        if let Err(conflict) = repeats.check(publish, &routing.events) {
            return Reply::Refused(conflict.into());
        }
        let purpose = match &publish.audience {
            Audience::TestOf(_, slot) => Purpose::Test(slot.clone()),
            Audience::Subscribers | Audience::Only(_) => Purpose::Ordinary,
        };
        let mut stored = Vec::with_capacity(publish.events.len());
        for ((new, app), routed) in publish.events_with(&settings).zip(&routing.events) {
            if let Some((first, _)) = repeats.first_of(app.id, new) {
                stored.push(first.clone());
                continue;
            }
            let event = self.add(app, new, routed, &purpose, publish.trace);
            repeats.note(new, routed, &event);
            self.published += u64::from(!publish.is_test());
            stored.push(event);
        }
        Reply::Stored(stored)
    }

    /// Adds an event, and a delivery for each of its endpoints that still exists.
    pub fn add(
        &mut self,
        app: &AppSettings,
        new: &NewEvent,
        routed: &RoutedEvent,
        purpose: &Purpose,
        trace: Option<TraceParent>,
    ) -> Event {
        let id = EventId(self.context.new_id());
        let timestamp = new.timestamp.unwrap_or(id.created_at());
        let envelope = Envelope {
            id,
            event_type: &new.event_type,
            timestamp,
            client_id: &app.client_id,
            test: !matches!(purpose, Purpose::Ordinary),
        };
        let payload = Payload {
            event_type: new.event_type.as_str().into(),
            subject: new.subject.as_deref().map(Arc::from),
            occurred_at: timestamp,
            body: match new.body {
                BodyForm::Usual => envelope.body(new.content(), &app.policy),
                BodyForm::Bare | BodyForm::Verbatim(_) => new.content().to_owned().into(),
            },
            is_erased: false,
            trace,
        };
        let mut delivery_count = 0;
        for &(endpoint, sifted) in &routed.recipients {
            delivery_count += i64::from(match sifted {
                Sifted::Undecided => self.add_undecided(id, &payload, endpoint),
                _ => self.add_delivery(id, &payload, endpoint, purpose),
            });
        }
        self.ledger.events.push(EventRow {
            id,
            application_id: app.id,
            event_type: new.event_type.clone(),
            occurred_at: timestamp,
            subject: new.subject.clone(),
            idempotency_key: new.idempotency_key.clone(),
            fingerprint: routed.fingerprint.clone(),
            delivery_count,
            size: payload.body.len() as i64,
            body: payload.body,
            test: envelope.test,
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
            delivery_count,
            created_at: id.created_at(),
        }
    }

    /// Says whether the endpoint exists.
    fn add_undecided(&mut self, event: EventId, payload: &Payload, endpoint: EndpointId) -> bool {
        let Some(open) = self.lanes.get(endpoint) else {
            return false;
        };
        let (id, now) = (DeliveryId(self.context.new_id()), self.context.now);
        let entry = Queued::new(
            id,
            endpoint,
            event,
            payload.body.len() as i64,
            Trigger::Schedule,
            now,
        );
        let raised = [AlertKind::Abandoned]
            .into_iter()
            .chain(open.lane.count_loss(now));
        if let Some(route) = &open.route {
            self.alerts
                .extend(raised.map(|kind| Alert::new(kind, route, &entry, &open.lane)));
        }
        let url = open.route.as_ref().map_or("", |route| route.url.as_str());
        self.ledger
            .add_undecided(open.lane.application_id, entry, url);
        true
    }

    /// Says whether the endpoint exists. A delivery whose lane has nothing waiting is stored already
    /// leased, which saves claiming it.
    fn add_delivery(
        &mut self,
        event: EventId,
        payload: &Payload,
        endpoint: EndpointId,
        purpose: &Purpose,
    ) -> bool {
        let Some(open) = self.lanes.get(endpoint) else {
            return false;
        };
        let now = self.context.now;
        let size = payload.body.len();
        let (trigger, slot) = match purpose {
            Purpose::Test(slot) => (Trigger::Test, Some(slot.clone())),
            Purpose::Probe(slot) => (Trigger::Probe, Some(slot.clone())),
            Purpose::Ordinary if self.context.is_sending && open.is_clear(now) => (
                Trigger::Schedule,
                open.start_request(self.context.slots, size, now),
            ),
            Purpose::Ordinary => (Trigger::Schedule, None),
        };
        let is_in_line = open.lane.ordered && slot.is_none();
        let is_missed = slot.is_none() && !open.lane.is_on() && !is_in_line;
        let mut entry = Queued {
            test: trigger != Trigger::Schedule,
            line: is_in_line.then(|| payload.subject.as_deref().unwrap_or_default().into()),
            status: if is_missed {
                DeliveryStatus::Missed
            } else {
                DeliveryStatus::Pending
            },
            ..Queued::new(
                DeliveryId(self.context.new_id()),
                endpoint,
                event,
                size as i64,
                trigger,
                now,
            )
        };
        if let Some((slot, route)) = slot.zip(open.route.clone()) {
            let lease = Lease {
                route,
                entry,
                granted_at: now,
                trigger,
                lane_epoch: open.lane.epoch,
            };
            entry = lease.leased_entry();
            self.jobs.push(Job {
                lease,
                payload: payload.clone(),
                slot,
                most_open: (!entry.test).then(|| open.most_open()),
            });
        }
        if !is_missed {
            open.note_due(entry.due_at);
        }
        self.ledger.join_line(&mut open.lane, &mut entry, now);
        self.ledger.add_delivery(open.lane.application_id, entry);
        true
    }
}
