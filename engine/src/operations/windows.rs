//! Lists that are read in either direction from a known row, for a caller that filters and pages by itself.

use std::collections::{HashMap, HashSet};

use hookpost_model::{
    AppId, Application, Delivery, EndpointId, Event, EventId, Result, Timestamp, first_id_at,
};

use super::{Can, Engine, can};
use crate::{
    db::Query,
    store::{applications::ApplicationRow, deliveries, events::EVENT_COLUMNS},
};

/// Some rows that follow each other in the order of their ids.
#[derive(Clone, Copy)]
pub struct Window {
    /// The id beyond which it begins.
    pub beyond: Option<i64>,
    pub is_ascending: bool,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub rows: usize,
}

/// What a window held.
pub struct Sighted<Row> {
    pub rows: Vec<Row>,
    /// The last event in it, if the list may go on.
    pub end: Option<EventId>,
}

impl Window {
    pub const MOST_ROWS: usize = 1000;

    fn end_of(self, events: &[EventId]) -> Option<EventId> {
        events
            .last()
            .copied()
            .filter(|_| events.len() >= self.rows.min(Self::MOST_ROWS))
    }

    fn of(self, query: Query, key: &str) -> Query {
        let mut above = self.since.map_or(0, first_id_at) - 1;
        let mut below = self.until.map_or(i64::MAX, first_id_at);
        match self.beyond {
            Some(id) if self.is_ascending => above = above.max(id),
            Some(id) => below = below.min(id),
            None => {}
        }
        let direction = if self.is_ascending { "ASC" } else { "DESC" };
        query
            .with(&format!("AND {key} > ?"), above)
            .with(&format!("AND {key} < ?"), below)
            .with(
                &format!("ORDER BY {key} {direction} LIMIT ?"),
                self.rows.min(Self::MOST_ROWS) as i64,
            )
    }
}

impl Engine {
    /// `default` and `system` are no customers.
    pub async fn customers_in(
        &self,
        _: &Can<can::ListApplications>,
        window: Window,
    ) -> Result<Vec<Application>> {
        let select = sql!("SELECT * FROM applications WHERE id > $1", AppId::SYSTEM);
        let rows: Vec<ApplicationRow> = window.of(select, "id").all(self.db.read()).await?;
        Ok(rows.into_iter().map(Application::from).collect())
    }

    pub async fn events_in(&self, can: &Can<can::Read>, window: Window) -> Result<Sighted<Event>> {
        let select = sql!(
            format!("SELECT {EVENT_COLUMNS} FROM events e WHERE e.application_id = $1"),
            can.app()
        );
        let mut rows: Vec<Event> = window
            .of(select, &self.db.dialect().list_key("e.id"))
            .all(self.db.read())
            .await?;
        let ids = Vec::from_iter(rows.iter().map(|event| event.id));
        if can.caller().is_a_customer() {
            let seen = HashSet::<_>::from_iter(
                self.own_events(can, &ids)
                    .await?
                    .into_iter()
                    .map(|event| event.id),
            );
            rows.retain(|event| seen.contains(&event.id));
        }
        Ok(Sighted {
            rows,
            end: window.end_of(&ids),
        })
    }

    /// The window is of the ids of their events.
    pub async fn deliveries_in(
        &self,
        can: &Can<can::Read>,
        endpoint: EndpointId,
        window: Window,
    ) -> Result<Sighted<(Delivery, Event)>> {
        self.endpoint(can, endpoint).await?;
        let select = deliveries::logged(self.db.dialect()).with("AND d.endpoint_id = ?", endpoint);
        let deliveries: Vec<Delivery> = window.of(select, "d.event_id").all(self.db.read()).await?;
        let ids = Vec::from_iter(deliveries.iter().map(|delivery| delivery.event_id));
        let events = self.own_events(can, &ids).await?;
        let mut events =
            HashMap::<_, _>::from_iter(events.into_iter().map(|event| (event.id, event)));
        let with_event = |delivery: Delivery| {
            events
                .remove(&delivery.event_id)
                .map(|event| (delivery, event))
        };
        Ok(Sighted {
            rows: deliveries.into_iter().filter_map(with_event).collect(),
            end: window.end_of(&ids),
        })
    }
}
