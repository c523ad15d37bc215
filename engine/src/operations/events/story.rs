//! Why each endpoint did or did not get an event.

use std::collections::HashMap;

use hookpost_model::{
    DeliveryStatus, EndpointId, EventId, Names, Result, Timestamp, event_type,
    views::{EndpointVerdict, EventStory, RoutingVerdict},
};

use crate::operations::{Can, Engine, can};

#[derive(sqlx::FromRow)]
struct Subscriber {
    id: EndpointId,
    url: String,
    description: String,
    active: bool,
    held_until: Option<Timestamp>,
    events: Names,
    events_changed_at: Option<Timestamp>,
}

impl Engine {
    pub async fn event_story(&self, can: &Can<can::Read>, id: EventId) -> Result<EventStory> {
        let event = super::find(self.db.read(), can.app(), id).await?;
        let deliveries = self.deliveries_of(&event).await?;
        let is_test = deliveries.iter().any(|logged| logged.delivery.test);
        let deleted_endpoints = (event.delivery_count - deliveries.len() as i64).max(0);
        let mut deliveries: HashMap<_, _> = deliveries
            .into_iter()
            .map(|found| (found.delivery.webhook_id, found))
            .collect();

        let select = "SELECT w.id, w.url, w.description, l.off_reason IS NULL AS active, l.held_until, w.events,
                w.events_changed_at
            FROM endpoints w JOIN lanes l ON l.endpoint_id = w.id
            WHERE w.application_id = $1 ORDER BY w.id DESC";
        let endpoints = sql!(select, can.app()).all(self.db.read()).await?;
        let judge = |endpoint: Subscriber| {
            let logged = deliveries.remove(&endpoint.id);
            let sent_to = logged.as_ref().and_then(|logged| logged.sent_to.clone());
            let verdict = match logged {
                Some(logged) => RoutingVerdict::Routed(logged.delivery),
                None if endpoint.id.0 > id.0 => RoutingVerdict::AddedLater,
                None if is_test => RoutingVerdict::TestOfAnother,
                None if endpoint.events_changed_at >= Some(event.created_at) => {
                    RoutingVerdict::SubscriptionsChanged
                }
                // Subscribed all along, yet without a delivery: it was meant for one endpoint alone.
                None if event_type::is_subscribed(&endpoint.events, &event.event_type) => {
                    RoutingVerdict::TestOfAnother
                }
                None => RoutingVerdict::NotSubscribed,
            };
            EndpointVerdict {
                endpoint: endpoint.id,
                url: endpoint.url,
                description: endpoint.description,
                sent_to,
                active: endpoint.active,
                held_until: endpoint.held_until,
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
