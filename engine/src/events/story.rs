//! Why each endpoint did or did not get an event.

use std::collections::HashMap;

use hookpost_model::{
    views::{EndpointVerdict, EventStory, Verdict},
    *,
};

use crate::{Can, Engine, can};

impl Engine {
    pub async fn event_story(&self, can: &Can<can::Read>, id: EventId) -> Result<EventStory> {
        let event = self.find_event(can.app(), id).await?;
        let deliveries = self.deliveries_of(&event).await?;
        let is_test = deliveries.iter().any(|delivery| delivery.test);
        let mut deliveries: HashMap<_, _> = deliveries
            .into_iter()
            .map(|found| (found.webhook_id, found))
            .collect();

        let select = "SELECT w.id, w.url, l.off_reason IS NULL, w.events, w.events_changed_at
            FROM endpoints w JOIN lanes l ON l.endpoint_id = w.id WHERE w.application_id = $1 ORDER BY w.id DESC";
        let endpoints = sql!(select, can.app()).all(self.db.read()).await?;
        let judge = |(endpoint, url, active, events, changed_at): (
            EndpointId,
            String,
            bool,
            Names,
            Option<Timestamp>,
        )| {
            let verdict = match deliveries.remove(&endpoint) {
                Some(delivery) => Verdict::Routed(delivery),
                None if endpoint.0 > id.0 => Verdict::AddedLater,
                None if is_test => Verdict::TestOfAnother,
                None if changed_at >= Some(event.created_at) => Verdict::SubscriptionsChanged,
                // Subscribed all along, yet without a delivery: this was a test of an endpoint since deleted.
                None if event_type::is_subscribed(&events, &event.event_type) => {
                    Verdict::TestOfAnother
                }
                None => Verdict::NotSubscribed,
            };
            EndpointVerdict {
                endpoint,
                url,
                active,
                verdict,
            }
        };
        let mut verdicts: Vec<_> = endpoints.into_iter().map(judge).collect();
        verdicts.sort_by_key(|judged| match &judged.verdict {
            Verdict::Routed(delivery) => u8::from(delivery.status == DeliveryStatus::Delivered),
            _ => 2,
        });
        Ok(EventStory { event, verdicts })
    }
}
