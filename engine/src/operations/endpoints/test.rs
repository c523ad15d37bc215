//! Test deliveries.

use hookpost_model::{
    AppId, Code, Delivery, EndpointId, MINUTE, NewEvent, Permission, Problem, Result, TestRequest,
    event_type, limits,
};
use serde_json::json;

use crate::{
    db::Lock,
    dispatch::{Audience, Publish, Route, plain_test},
    operations::{
        Caller, Can, can, catalogue::entry_for, change::Change, limits::refuse_while_suspended,
        nouns::Endpoints,
    },
    store::{
        applications::{AppSettings, settings_of},
        deliveries,
        endpoints::{EndpointRow, StoredEndpoint},
        throttle::Throttle,
    },
};

impl Endpoints<'_> {
    /// Makes one attempt, at once, and returns the delivery after it.
    pub async fn send_test(
        self,
        can: &Can<can::Manage>,
        id: EndpointId,
        asked: TestRequest,
    ) -> Result<Delivery> {
        let app = can.app();
        let mut change = self.begin_trial(app, id).await?;
        let settings = settings_of(change.conn(), app).await?;
        let row = StoredEndpoint::find(change.conn(), app, id).await?.row;
        let name = event_type::name(
            "type",
            asked.event_type.as_deref().unwrap_or(event_type::TEST),
        )?;
        let event = if name.eq_ignore_ascii_case(event_type::TEST) {
            plain_test(&settings)
        } else if row.template_id.is_some() {
            let detail = "A template may drop what marks a test, so only webhook.test can be sent. Preview other types instead.";
            return Err(Problem::invalid("type", detail));
        } else if settings.policy.envelope && !row.bare_body {
            let example = entry_for(change.conn(), can, &name)
                .await?
                .and_then(|entry| entry.example);
            NewEvent::new(name, example.unwrap_or_else(|| json!({}).into()))
        } else {
            let detail = "Without the envelope nothing signed marks a test, so only webhook.test can be sent.";
            return Err(Problem::invalid("type", detail));
        };

        self.attempt_once(change, can.caller(), row, settings, event)
            .await
    }

    /// A test with data of the caller's choosing. The receiver may take it for a real event, so it
    /// needs the permission to publish one.
    pub async fn send_example(
        self,
        can: &Can<can::Manage>,
        id: EndpointId,
        event: NewEvent,
    ) -> Result<Delivery> {
        can.caller().require(Permission::Publish)?;
        let event = event.checked()?;
        let mut change = self.begin_trial(can.app(), id).await?;
        let settings = settings_of(change.conn(), can.app()).await?;
        let row = StoredEndpoint::find(change.conn(), can.app(), id)
            .await?
            .row;
        self.attempt_once(change, can.caller(), row, settings, event)
            .await
    }

    async fn attempt_once(
        self,
        change: Change<'_>,
        caller: &Caller,
        row: EndpointRow,
        settings: AppSettings,
        event: NewEvent,
    ) -> Result<Delivery> {
        let (app, id) = (settings.id, row.id);
        let route = Route::new(row, settings.into(), &self.vault).map_err(Problem::unreadable)?;
        let slot = self
            .dispatcher
            .slot_for_trial(route.key(), event.data.as_str().len())?;
        change
            .commit(caller, "webhook.tested", id, Some(app))
            .await?;

        let publish = Publish::new(app, [event].into(), Audience::TestOf(id, slot));
        let event = self
            .dispatcher
            .publish(publish)
            .await?
            .pop()
            .map(|event| event.id);
        deliveries::of_event_to(self.db.read(), id, event)
            .await?
            .ok_or_else(|| Problem::not_found("endpoint"))
    }

    /// Starts a test or a receiver check, which share one allowance.
    pub(in crate::operations) async fn begin_trial(
        &self,
        app: AppId,
        id: EndpointId,
    ) -> Result<Change<'_>> {
        let mut change = self.begin_change(Lock::Application(app)).await?;
        change.lane(app, id).await?;
        refuse_while_suspended(change.conn(), app).await?;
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
