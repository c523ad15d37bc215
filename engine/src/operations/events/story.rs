//! Why each endpoint did or did not get an event.

use std::collections::HashMap;

use hookpost_model::{
    DeliveryStatus, Event, EventId, Result,
    views::{EndpointVerdict, EventStory, RoutingVerdict},
};

use crate::{
    operations::{Can, can, nouns::Events},
    store::{
        endpoints,
        endpoints::{EndpointRow, StoredEndpoint},
        interest::Interest,
    },
};

/// Why an endpoint has no delivery of an event.
fn why_not(endpoint: &EndpointRow, event: &Event, is_test: bool) -> RoutingVerdict {
    let interest = Interest::of(endpoint);
    if endpoint.id.0 > event.id.0 {
        RoutingVerdict::AddedLater
    } else if is_test {
        RoutingVerdict::TestOfAnother
    } else if endpoint.events_changed_at >= Some(event.created_at) {
        RoutingVerdict::SubscriptionsChanged
    } else if !interest.is_subscribed_to(&event.event_type) {
        RoutingVerdict::NotSubscribed
    } else if !interest.listens_on(&event.channels) {
        RoutingVerdict::OtherChannel
    } else if interest.has_filter() {
        RoutingVerdict::FilteredOut
    } else {
        // It wanted the event all along, so that was meant for one endpoint alone.
        RoutingVerdict::TestOfAnother
    }
}

impl Events<'_> {
    pub async fn story(self, can: &Can<can::Read>, id: EventId) -> Result<EventStory> {
        let event = super::find(self.db.read(), can.caller(), can.app(), id).await?;
        let deliveries = self.logged_deliveries(&event).await?;
        let is_test = deliveries.iter().any(|logged| logged.delivery.test);
        let deleted_endpoints = (event.delivery_count - deliveries.len() as i64).max(0);
        let mut deliveries: HashMap<_, _> = deliveries
            .into_iter()
            .map(|found| (found.delivery.webhook_id, found))
            .collect();

        let endpoints = endpoints::of_application(self.db.read(), can.app()).await?;
        let judge = |StoredEndpoint { row, lane, .. }| {
            let logged = deliveries.remove(&row.id);
            let sent_to = logged.as_ref().and_then(|logged| logged.sent_to.clone());
            let verdict = match logged {
                Some(logged) => RoutingVerdict::Routed(logged.delivery),
                None => why_not(&row, &event, is_test),
            };
            EndpointVerdict {
                endpoint: row.id,
                url: row.url,
                description: row.description,
                sent_to,
                active: lane.is_on(),
                held_until: lane.held_until,
                verdict,
            }
        };
        let mut verdicts: Vec<_> = endpoints.into_iter().map(judge).collect();
        verdicts.sort_by_key(|judged| match &judged.verdict {
            RoutingVerdict::Routed(delivery) => {
                u8::from(delivery.status == DeliveryStatus::Delivered)
            }
            _ => 2,
        });
        Ok(EventStory {
            event,
            verdicts,
            deleted_endpoints,
        })
    }
}
