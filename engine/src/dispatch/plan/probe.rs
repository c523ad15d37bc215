//! Healing: trying an endpoint that failures switched off.

use hookpost_model::{EndpointId, Event, NewEvent, Trigger, event_type};
use serde_json::json;

use super::{accept::Purpose, lanes::OpenLane};
use crate::{
    dispatch::{lease, plan::Plan, routing::RoutedEvent},
    store::{applications::AppSettings, queue::Queued},
};

pub(crate) fn plain_test(app: &AppSettings) -> NewEvent {
    let message = match (&app.brand_name, app.has_brand) {
        (Some(name), _) => format!("This is a test from {name}."),
        (None, true) => "This is a test.".into(),
        (None, false) => "This is a test from Hookpost.".into(),
    };
    let data = json!({ "test": true, "message": message });
    NewEvent::new(event_type::TEST, data.into())
}

impl Plan<'_> {
    /// A probe sends a delivery that the endpoint has yet to get, or else a test.
    pub(super) fn probe(&mut self, due: Vec<(EndpointId, Option<Queued>)>) {
        for (endpoint, owed) in due {
            let ledger = &self.planned.ledger;
            let has_quota = self
                .lanes
                .get(endpoint)
                .is_some_and(|open| self.budgets.has_quota(open.lane.application_id, ledger));
            let has_started = match owed.filter(|entry| has_quota || !entry.needs_quota()) {
                Some(entry) => self.lease(&entry, Trigger::Probe),
                None => self.probe_with_a_test(endpoint).is_some(),
            };
            if has_started
                && let Some(OpenLane {
                    lane,
                    route: Some(route),
                    ..
                }) = self.lanes.get(endpoint)
            {
                lane.probes += 1;
                // The outcome corrects this. If it never comes, the next probe waits out the lease.
                lane.probed_at = Some(lease::term(route, self.context.now).end);
            }
        }
    }

    fn probe_with_a_test(&mut self, endpoint: EndpointId) -> Option<Event> {
        let (route, slot) = self.lanes.get(endpoint)?.start_request(
            &mut self.budgets,
            self.context.slots,
            0,
            self.context.now,
        )?;
        let (test, routed) = (plain_test(&route.app), RoutedEvent::to([endpoint]));
        Some(self.add_event(&route.app, &test, &routed, &Purpose::Probe(slot), None))
    }
}
