//! The way in for events: checking them, and the hand-over to the dispatcher.

use std::{collections::HashSet, sync::Arc, time::Duration};

use hookpost_model::{
    AppId, Code, Content, EndpointId, Event, NewEvent, NewEvents, Problem, Result, limits, text,
};

use super::{Publisher, publisher::Trust};
use crate::{
    db::Lock,
    dispatch::{Audience, Publish},
    operations::{Can, can, nouns::Events},
    store::events,
    traces::TraceParent,
};

impl Events<'_> {
    /// Returns once the event and its deliveries are committed.
    pub async fn publish(self, publisher: &Publisher, event: NewEvent) -> Result<Event> {
        self.store_one(publisher, [event.checked()?].into()).await
    }

    /// Publishes under other rules for an idempotency key: it stands for its first event for this long
    /// only, and whatever came with it since. That event's content is given where it differs.
    pub async fn publish_with_expiring_key(
        self,
        publisher: &Publisher,
        event: NewEvent,
        key_lasts: Duration,
    ) -> Result<(Event, Option<Content>)> {
        let events: Arc<[NewEvent]> = [event.checked()?].into();
        let oldest_in_force = self.now() - key_lasts;
        let first = match self.store_one(publisher, events.clone()).await {
            Ok(stored) if stored.created_at > oldest_in_force => return Ok((stored, None)),
            Ok(first) => Some(first),
            Err(problem) if problem.code == Code::IdempotencyConflict => {
                Box::pin(self.first_with_key_of(publisher, &events)).await?
            }
            Err(problem) => return Err(problem),
        };
        match first {
            Some(first) if first.created_at > oldest_in_force => {
                let content = self
                    .contents_of(first.application_id, &[first.id])
                    .await?
                    .pop();
                return Ok((first, content));
            }
            Some(first) => Box::pin(self.release_key_of(&first)).await?,
            None => {}
        }
        Ok((self.store_one(publisher, events).await?, None))
    }

    async fn first_with_key_of(
        self,
        publisher: &Publisher,
        events: &[NewEvent],
    ) -> Result<Option<Event>> {
        let owners = self.owners(publisher, events, Trust::Store).await?;
        let keys = owners.apps.into_iter().zip(&events[0].idempotency_key);
        let first = events::with_keys(self.db.read(), keys.collect())
            .await?
            .pop();
        Ok(first.map(|keyed| keyed.event))
    }

    async fn release_key_of(self, event: &Event) -> sqlx::Result<()> {
        let mut tx = self
            .db
            .write(Lock::Application(event.application_id))
            .await?;
        events::release_key_of(event.id).run(tx.conn()).await?;
        tx.commit().await
    }

    async fn store_one(self, publisher: &Publisher, event: Arc<[NewEvent]>) -> Result<Event> {
        let stored = self.store(publisher, event).await;
        let mut events = stored.map_err(|problem| Problem {
            field: problem
                .field
                .map(|field| field.trim_start_matches("events[0].").into()),
            ..problem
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
        self,
        publisher: &Publisher,
        NewEvents { events }: NewEvents,
    ) -> Result<Vec<Event>> {
        text::count_at_most("events", events.len(), limits::BATCH_EVENTS)?;
        let placed = |(index, event): (usize, NewEvent)| {
            event
                .checked()
                .map_err(|problem| problem.within(&format!("events[{index}]")))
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
        self,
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

    async fn store(self, publisher: &Publisher, events: Arc<[NewEvent]>) -> Result<Vec<Event>> {
        let span = self.config.traces.of_publish(publisher.trace);
        let stored = self.hand_over(publisher, events, span.onward()).await;
        span.end_publish(stored.as_deref());
        stored
    }

    async fn hand_over(
        self,
        publisher: &Publisher,
        events: Arc<[NewEvent]>,
        trace: Option<TraceParent>,
    ) -> Result<Vec<Event>> {
        let events = &events;
        let make = |was_stale: bool| async move {
            let trust = if was_stale || publisher.is_stale(self.now()) {
                Trust::Store
            } else {
                Trust::Memory
            };
            let owners = self.owners(publisher, events, trust).await?;
            refuse_repeated_keys(&owners.apps, events)?;
            let mut publish = Publish::across(owners.apps, events.clone());
            publish.keys_version = owners.keys_version;
            publish.trace = trace;
            publish._admission = publisher.admission.clone().map(|admission| admission as _);
            Ok(publish)
        };
        Ok(self.dispatcher.publish_anew(make).await?)
    }
}

fn refuse_repeated_keys(owners: &[AppId], events: &[NewEvent]) -> Result<()> {
    let mut seen = HashSet::new();
    for (index, (app, event)) in owners.iter().zip(events).enumerate() {
        if event
            .idempotency_key
            .as_ref()
            .is_some_and(|key| !seen.insert((app, key)))
        {
            let field = format!("events[{index}].idempotency_key");
            return Err(Problem::invalid(
                &field,
                "An earlier event of this batch has the same key.",
            ));
        }
    }
    Ok(())
}
