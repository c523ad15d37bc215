//! Test deliveries.

use hookpost_model::*;
use serde_json::json;

use crate::{
    Can, Engine,
    access::Throttle,
    can, catalogue,
    change::Change,
    deliveries::DELIVERY,
    dispatch::{Audience, Publish},
    policy::settings_of,
};

pub(crate) fn plain_test() -> NewEvent {
    NewEvent::new(
        event_type::TEST,
        json!({ "test": true, "message": "This is a test from Hookpost." }).into(),
    )
}

impl Engine {
    /// Makes one attempt, at once, and returns the delivery after it.
    pub async fn send_test(
        &self,
        can: &Can<can::Manage>,
        id: EndpointId,
        asked: TestRequest,
    ) -> Result<Delivery> {
        let app = can.app();
        let mut change = self.begin_trial(app, id).await?;
        let name = event_type::name(
            "type",
            asked.event_type.as_deref().unwrap_or(event_type::TEST),
        )?;
        let event = if name.eq_ignore_ascii_case(event_type::TEST) {
            plain_test()
        } else if settings_of(change.conn(), app).await?.policy.envelope {
            let example = catalogue::find(change.conn(), &name)
                .await?
                .and_then(|entry| entry.example);
            NewEvent::new(name, example.unwrap_or_else(|| json!({}).into()))
        } else {
            let detail = "Without the envelope nothing signed marks a test, so only webhook.test can be sent.";
            return Err(Problem::invalid("type", detail));
        };
        change
            .commit(can.caller(), "webhook.tested", id, Some(app))
            .await?;

        let publish = Publish {
            app,
            events: [event].into(),
            allowed_at_version: None,
            audience: Audience::TestOf(id),
            _admission: None,
        };
        let event = self
            .dispatcher
            .publish(publish)
            .await?
            .pop()
            .map(|event| event.id);
        let select = sql!(DELIVERY)
            .with("AND d.endpoint_id = ?", id)
            .with("AND d.event_id = ?", event);
        select
            .optional(self.db.read())
            .await?
            .ok_or_else(|| Problem::not_found("endpoint"))
    }

    /// Starts a test or a receiver check, which share one allowance.
    pub(crate) async fn begin_trial(&self, app: AppId, id: EndpointId) -> Result<Change<'_>> {
        let mut change = self.begin_change().await?;
        change.lane(app, id).await?;
        if !self.config.deliver {
            return Err(Problem::new(
                Code::DeliveryDisabled,
                "It was started with --no-deliver, and sends nothing.",
            ));
        }
        Throttle::new(format!("test {id}"), limits::TESTS_A_MINUTE, MINUTE)
            .spend(change.conn(), self.now())
            .await?;
        Ok(change)
    }
}
