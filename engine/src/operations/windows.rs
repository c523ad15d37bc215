//! Lists that are read in either direction from a known row, for a caller that filters and pages by itself.

use std::collections::{HashMap, HashSet};

use hookpost_model::{Application, Delivery, EndpointId, Event, EventId, Result};

use super::{Can, Engine, can};
use crate::store::windows::{self, Window};

/// What a window held.
pub struct WindowRows<Row> {
    pub rows: Vec<Row>,
    /// The last event in it, if the list may go on.
    pub end: Option<EventId>,
}

impl Engine {
    /// `default` and `system` are no customers.
    pub async fn customers_in(
        &self,
        _: &Can<can::ListApplications>,
        window: Window,
    ) -> Result<Vec<Application>> {
        let rows = windows::customers(self.db.read(), window).await?;
        Ok(rows.into_iter().map(Application::from).collect())
    }

    pub async fn events_in(
        &self,
        can: &Can<can::Read>,
        window: Window,
    ) -> Result<WindowRows<Event>> {
        let mut rows = windows::events(self.db.read(), can.app(), window).await?;
        let ids = Vec::from_iter(rows.iter().map(|event| event.id));
        if can.caller().is_a_customer() {
            let seen = HashSet::<_>::from_iter(
                self.events()
                    .own_events(can, &ids)
                    .await?
                    .into_iter()
                    .map(|event| event.id),
            );
            rows.retain(|event| seen.contains(&event.id));
        }
        Ok(WindowRows {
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
    ) -> Result<WindowRows<(Delivery, Event)>> {
        self.endpoints().get(can, endpoint).await?;
        let deliveries = windows::deliveries(self.db.read(), endpoint, window).await?;
        let ids = Vec::from_iter(deliveries.iter().map(|delivery| delivery.event_id));
        let events = self.events().own_events(can, &ids).await?;
        let mut events =
            HashMap::<_, _>::from_iter(events.into_iter().map(|event| (event.id, event)));
        let with_event = |delivery: Delivery| {
            events
                .remove(&delivery.event_id)
                .map(|event| (delivery, event))
        };
        Ok(WindowRows {
            rows: deliveries.into_iter().filter_map(with_event).collect(),
            end: window.end_of(&ids),
        })
    }
}
