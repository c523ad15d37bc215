//! Storing new events and their deliveries.

use std::{collections::HashMap, sync::Arc};

use hookpost_model::{
    AppId, Code, DeliveryId, DeliveryStatus, EndpointId, Event, EventId, ID_STEP, NewEvent,
    Problem, Trigger, limits,
};
use sha2::{Digest, Sha256};

use super::{
    Answer, AppSettings, Audience, Publish, Unstored,
    job::{Lease, Payload, lease_expiry},
    round::Round,
};
use crate::{
    alerts::{self, Alert},
    db::{Batch, Tx},
    events::EVENT_COLUMNS,
    request::Envelope,
};

/// A round takes no further publish once it has this many rows or bytes, so that it stays short.
const ROUND_ROWS: usize = 4096;
const ROUND_BYTES: usize = 2 << 20;

/// The rows that a round inserts, gathered so that each table takes one statement.
pub(super) struct NewRows {
    events: Batch,
    deliveries: Batch,
    pub attempts: Batch,
}

impl Default for NewRows {
    fn default() -> Self {
        Self {
            events: Batch::new(
                "id, application_id, event_type, occurred_at, subject, idempotency_key, fingerprint, delivery_count, \
                size, body",
            ),
            deliveries: Batch::new(
                "id, application_id, endpoint_id, event_id, test, status, next_trigger, due_at, leased_at",
            ),
            attempts: Batch::new(
                "delivery_id, number, triggered_by, started_at, duration_ms, url, stamp, response_code, error, \
                error_detail, response_headers, response_body",
            ),
        }
    }
}

impl NewRows {
    pub async fn insert(self, tx: &mut Tx) -> sqlx::Result<()> {
        self.events.insert_into("events", tx.conn()).await?;
        self.deliveries.insert_into("deliveries", tx.conn()).await?;
        self.attempts.insert_into("attempts", tx.conn()).await
    }
}

/// A publish, with the endpoints that get each of its events.
pub(super) struct Routed {
    app: Arc<AppSettings>,
    endpoints: Vec<Vec<EndpointId>>,
}

impl Routed {
    pub fn lanes(&self) -> impl Iterator<Item = (EndpointId, AppId)> {
        self.endpoints
            .iter()
            .flatten()
            .map(|endpoint| (*endpoint, self.app.id))
    }
}

#[derive(sqlx::FromRow)]
struct Keyed {
    application_id: AppId,
    idempotency_key: String,
    fingerprint: Vec<u8>,
    #[sqlx(flatten)]
    event: Event,
}

/// The events that idempotency keys stand for, with their fingerprints.
type Known = HashMap<(AppId, String), (Event, Vec<u8>)>;

impl Round<'_> {
    /// Routes as many of the publishes as this round will store.
    pub(super) fn route(&self, publishes: &[Publish]) -> Vec<Result<Routed, Unstored>> {
        let (mut taken, mut rows, mut bytes) = (Vec::new(), 0, 0);
        for publish in publishes {
            let routed = self.route_one(publish);
            rows +=
                publish.events.len() + routed.as_ref().map_or(0, |routed| routed.lanes().count());
            bytes += publish
                .events
                .iter()
                .map(|event| event.data.as_str().len())
                .sum::<usize>();
            taken.push(routed);
            if rows >= ROUND_ROWS || bytes >= ROUND_BYTES {
                break;
            }
        }
        taken
    }

    fn route_one(&self, publish: &Publish) -> Result<Routed, Unstored> {
        if publish
            .allowed_at_version
            .is_some_and(|version| version != self.routes.version())
        {
            return Err(Unstored::Outdated);
        }
        let app = self
            .routes
            .app(publish.app)
            .ok_or_else(|| Problem::not_found("application"))?;
        if let Audience::Only(endpoint) | Audience::TestOf(endpoint) = publish.audience {
            self.routes
                .route(publish.app, endpoint)
                .ok_or_else(|| Problem::not_found("endpoint"))?;
            return Ok(Routed {
                app: app.settings.clone(),
                endpoints: vec![vec![endpoint]; publish.events.len()],
            });
        }
        let (mut endpoints, mut deliveries) = (Vec::new(), 0);
        for event in publish.events.iter() {
            let subscribed = app.subscribers(&event.event_type);
            deliveries += subscribed.len();
            if deliveries > limits::BATCH_DELIVERIES {
                let detail = format!(
                    "A batch may make at most {} deliveries. Split it.",
                    limits::BATCH_DELIVERIES
                );
                return Err(Problem::invalid("events", detail).into());
            }
            endpoints.push(subscribed);
        }
        Ok(Routed {
            app: app.settings.clone(),
            endpoints,
        })
    }

    /// Answers the routed publishes, and counts the events that are new.
    pub(super) async fn publish(
        &mut self,
        publishes: &[Publish],
        routed: Vec<Result<Routed, Unstored>>,
    ) -> sqlx::Result<(Vec<Answer>, u64)> {
        let mut known = self.known_keys(&publishes[..routed.len()]).await?;
        let mut published = 0;
        let mut answer = |(publish, routed): (&Publish, Result<Routed, Unstored>)| {
            let Routed { app, endpoints } = routed?;
            let key_of = |event: &NewEvent| event.idempotency_key.clone().map(|key| (app.id, key));
            for (index, event) in publish.events.iter().enumerate() {
                if key_of(event)
                    .and_then(|key| known.get(&key))
                    .is_some_and(|(_, first)| *first != fingerprint(event))
                {
                    let detail = "This idempotency key was used with another type, subject or data. Use a new key.";
                    let field = format!("events[{index}].idempotency_key");
                    return Err(Problem::new(Code::IdempotencyConflict, detail)
                        .at(&field)
                        .into());
                }
            }
            let mut events = Vec::with_capacity(endpoints.len());
            for (event, endpoints) in publish.events.iter().zip(endpoints) {
                if let Some((first, _)) = key_of(event).and_then(|key| known.get(&key)) {
                    events.push(first.clone());
                    continue;
                }
                let stored = self.enqueue(
                    &app,
                    event,
                    &endpoints,
                    publish.is_test().then_some(Trigger::Test),
                );
                known.extend(key_of(event).map(|key| (key, (stored.clone(), fingerprint(event)))));
                published += u64::from(!publish.is_test());
                events.push(stored);
            }
            Ok(events)
        };
        let answers = publishes.iter().zip(routed).map(&mut answer).collect();
        Ok((answers, published))
    }

    async fn known_keys(&mut self, publishes: &[Publish]) -> sqlx::Result<Known> {
        let mut keys = Batch::new("app, wanted");
        for publish in publishes {
            let given = publish
                .events
                .iter()
                .filter_map(|event| event.idempotency_key.as_ref());
            given.for_each(|key| keys.push(row![publish.app, key]));
        }
        let select = format!(
            "SELECT {EVENT_COLUMNS}, application_id, idempotency_key, fingerprint FROM batch CROSS JOIN events e
            WHERE idempotency_key = batch.wanted AND application_id = batch.app"
        );
        let found: Vec<Keyed> = keys.all(&select, self.tx.conn()).await?;
        let entry = |keyed: Keyed| {
            (
                (keyed.application_id, keyed.idempotency_key),
                (keyed.event, keyed.fingerprint),
            )
        };
        Ok(found.into_iter().map(entry).collect())
    }

    /// Publishes alerts as events of `system`, and queues their mail.
    pub(super) async fn raise(&mut self, raised: &[Alert]) -> sqlx::Result<()> {
        let raised: Vec<_> = raised
            .iter()
            .filter(|alert| !alert.is_about_system())
            .collect();
        let Some(system) = self
            .routes
            .app(AppId::SYSTEM)
            .filter(|_| !raised.is_empty())
        else {
            return Ok(());
        };
        let routed = raised
            .iter()
            .map(|alert| alert.event())
            .map(|event| (system.subscribers(&event.event_type), event));
        let (routed, system) = (routed.collect::<Vec<_>>(), system.settings.clone());
        self.lock(self.system_lanes()).await?;
        for (endpoints, event) in routed {
            self.enqueue(&system, &event, &endpoints, None);
        }
        self.has_chores |= alerts::queue_mail(self.engine, self.tx.conn(), &raised).await?;
        Ok(())
    }

    /// Adds an event and its deliveries. A delivery whose lane is idle is stored already leased, which saves
    /// claiming it, and so is a test's, whatever the state of its lane.
    pub(super) fn enqueue(
        &mut self,
        app: &AppSettings,
        new: &NewEvent,
        endpoints: &[EndpointId],
        test: Option<Trigger>,
    ) -> Event {
        let (now, is_test, trigger) = (self.now, test.is_some(), test.unwrap_or(Trigger::Schedule));
        let id = EventId(self.engine.ids.reserve(now, 1 + endpoints.len()));
        let timestamp = new.timestamp.unwrap_or(id.created_at());
        let envelope = Envelope {
            id,
            event_type: &new.event_type,
            timestamp,
            client_id: &app.client_id,
            test: is_test,
        };
        let body = envelope.body(new.data.as_str(), &app.policy);
        let payload = Payload {
            id,
            size: body.len(),
            event_type: new.event_type.as_str().into(),
            body,
        };
        let delivery_count = endpoints.len() as i64;
        self.rows.events.push(row![
            id,
            app.id,
            &new.event_type,
            timestamp,
            new.subject.as_ref(),
            new.idempotency_key.as_ref(),
            new.idempotency_key.as_ref().map(|_| fingerprint(new)),
            delivery_count,
            payload.size as i64,
            payload.body.clone()
        ]);

        for (place, endpoint) in (1..).zip(endpoints) {
            let Some(held) = self.lanes.get_mut(endpoint) else {
                continue;
            };
            let has_room = self.slots.has_room(held, payload.size);
            let (delivery, lane, route) = (
                DeliveryId(id.0 + place * ID_STEP),
                &mut held.lane,
                &held.route,
            );
            let is_idle = !lane.has_due(now) && lane.allowance(route.rate_limit, now) > 0;
            let goes_now = is_test || (self.sending && is_idle && has_room);
            let (status, due_at) = match (goes_now, lane.is_on()) {
                (true, _) => (DeliveryStatus::Pending, Some(lease_expiry(route, now))),
                (false, true) => (DeliveryStatus::Pending, Some(now)),
                (false, false) => (DeliveryStatus::Missed, None),
            };
            lane.owe(due_at);
            let leased_at = goes_now.then_some(now);
            self.rows.deliveries.push(row![
                delivery, app.id, *endpoint, id, is_test, status, trigger, due_at, leased_at
            ]);
            if goes_now {
                let (granted_at, due_at, test, lane_epoch) = (now, now, is_test, lane.epoch);
                let lease = Lease {
                    delivery,
                    granted_at,
                    attempt: 1,
                    trigger,
                    test,
                    status,
                    step: 0,
                    due_at,
                    resume_at: None,
                    lane_epoch,
                };
                self.start(*endpoint, payload.clone(), lease);
            }
        }
        let (event_type, subject) = (new.event_type.clone(), new.subject.clone());
        Event {
            id,
            event_type,
            timestamp,
            subject,
            delivery_count,
            created_at: id.created_at(),
        }
    }
}

/// What must be the same for an idempotency key to stand for the same event. No part can hold a line break but the last.
fn fingerprint(event: &NewEvent) -> Vec<u8> {
    let head = format!(
        "{}\n{}\n",
        event.event_type,
        event.subject.as_deref().unwrap_or_default()
    );
    Sha256::new_with_prefix(head)
        .chain_update(event.data.as_str())
        .finalize()
        .to_vec()
}
