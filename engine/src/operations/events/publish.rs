//! The way in for events: checking them, and the hand-over to the dispatcher.

use std::{collections::HashSet, sync::Arc};

use hookpost_model::{Code, EndpointId, Event, NewEvent, NewEvents, Problem, Result, limits, text};

use super::Publisher;
use crate::{
    dispatch::{Audience, Publish, Refusal},
    operations::{Can, Engine, can},
};

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Problem(problem) => problem,
            Refusal::KeyIsInDoubt => {
                Self::new(Code::Unavailable, "Keys changed just now. Try again.")
            }
        }
    }
}

impl Engine {
    /// Returns once the event and its deliveries are committed.
    pub async fn publish(&self, publisher: &Publisher, event: NewEvent) -> Result<Event> {
        let stored = self.store(publisher, [event.checked()?].into()).await;
        let mut events = stored.map_err(|problem| match problem.code {
            Code::IdempotencyConflict => problem.at("idempotency_key"),
            _ => problem,
        })?;
        events.pop().ok_or_else(|| {
            Problem::new(
                Code::Internal,
                "The event was stored, but its id is unknown.",
            )
        })
    }

    /// All or none.
    pub async fn publish_batch(
        &self,
        publisher: &Publisher,
        NewEvents { events }: NewEvents,
    ) -> Result<Vec<Event>> {
        text::count_at_most("events", events.len(), limits::BATCH_EVENTS)?;
        let mut keys = HashSet::new();
        let mut check = |event: NewEvent| {
            let event = event.checked()?;
            if event
                .idempotency_key
                .clone()
                .is_some_and(|key| !keys.insert(key))
            {
                return Err(Problem::invalid(
                    "idempotency_key",
                    "An earlier event of this batch has the same key.",
                ));
            }
            Ok(event)
        };
        let placed = |(index, event)| {
            check(event).map_err(|problem| problem.within(&format!("events[{index}]")))
        };
        let events = events
            .into_iter()
            .enumerate()
            .map(placed)
            .collect::<Result<_>>()?;
        self.store(publisher, events).await
    }

    /// Publishes real events that this one endpoint gets, whoever is subscribed.
    pub async fn publish_to(
        &self,
        can: &Can<can::Publish>,
        endpoint: EndpointId,
        events: Vec<NewEvent>,
    ) -> Result<Vec<Event>> {
        text::count_at_most("events", events.len(), limits::BATCH_EVENTS)?;
        let events = events
            .into_iter()
            .map(NewEvent::checked)
            .collect::<Result<_>>()?;
        let publish = Publish::new(can.app(), events, Audience::Only(endpoint));
        Ok(self.dispatcher.publish(publish).await?)
    }

    async fn store(&self, publisher: &Publisher, events: Arc<[NewEvent]>) -> Result<Vec<Event>> {
        let publish = |app, keys_version| {
            self.dispatcher.publish(Publish {
                keys_version,
                _admission: publisher.admission.clone().map(|admission| admission as _),
                ..Publish::new(app, events.clone(), Audience::Subscribers)
            })
        };
        if !publisher.is_stale(self.now()) {
            match publish(publisher.app, publisher.keys_version()).await {
                Err(Refusal::KeyIsInDoubt) => {}
                answer => return Ok(answer?),
            }
        }
        Ok(publish(self.confirm(publisher).await?, None).await?)
    }
}
