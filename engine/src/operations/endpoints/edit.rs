//! Creating, changing and deleting an endpoint.

use std::time::Duration;

use hookpost_model::{
    Code, CustomHeaders, DEFAULT_MAX_IN_FLIGHT, DeactivatedReason, Endpoint, EndpointChange,
    EndpointId, EndpointWithSecret, NewEndpoint, Number, Problem, Result, event_type, limits, text,
};
use url::Url;

use crate::{
    db::{Conn, Lock, json},
    operations::{Can, Engine, can},
    request, signing,
    store::{
        applications::{AppSettings, settings_of},
        endpoints::{EndpointRow, StoredEndpoint},
        hastening::Hastening,
        instance::Outdated,
        lane::{Lane, LaneKey},
        mails,
        tasks::{Plan, Task},
    },
    vault::{EndpointSecrets, Sealed},
};

impl Engine {
    pub async fn create_endpoint(
        &self,
        can: &Can<can::Manage>,
        new: NewEndpoint,
    ) -> Result<EndpointWithSecret> {
        let app = can.app();
        let mut change = self.begin_change(Lock::Application(app)).await?;
        let settings = settings_of(change.conn(), app).await?;
        let url = self
            .config
            .egress
            .allowances
            .endpoint_url(&new.url, settings.trusted)?;
        let events = event_type::subscriptions(&new.events.unwrap_or_default())?;
        let description = text::description("description", &new.description.unwrap_or_default())?;
        let max_in_flight = max_in_flight(new.max_in_flight.unwrap_or(DEFAULT_MAX_IN_FLIGHT))?;
        let rate_limit = rate_limit(new.rate_limit)?;
        let secrets = EndpointSecrets {
            headers: request::custom_headers(new.headers.unwrap_or_default(), &settings.policy)?,
            secret: signing::brought_or_new(new.secret)?,
            previous_secret: None,
        };
        check_room_for_one_more(change.conn(), &settings).await?;

        let id = EndpointId(self.new_id());
        let Sealed {
            master_key_id,
            sealed,
        } = self.vault.seal(id, &secrets);
        let row = EndpointRow {
            id,
            application_id: app,
            url: url.into(),
            description,
            events: json(&events),
            events_changed_at: None,
            header_names: names_of(&secrets.headers),
            max_in_flight,
            rate_limit,
            previous_secret_expires_at: None,
            master_key_id,
            sealed,
            search_text: String::new(),
        };
        let mut lane = Lane::new(LaneKey { app, endpoint: id });
        if new.active == Some(false) {
            lane.switch_off(DeactivatedReason::Manual, id.created_at());
        }
        let stored = StoredEndpoint { row, lane };
        let webhook = stored.shown(self.now());
        stored.row.save(change.conn()).await?;
        change.ledger.lanes.push(stored.lane);
        change.outdate(Outdated::Application(app));
        change
            .commit(can.caller(), "webhook.created", id, Some(app))
            .await?;
        Ok(EndpointWithSecret {
            webhook,
            secret: secrets.secret,
        })
    }

    pub async fn change_endpoint(
        &self,
        can: &Can<can::Manage>,
        id: EndpointId,
        new: EndpointChange,
    ) -> Result<Endpoint> {
        let app = can.app();
        let mut change = self.begin_change(Lock::Application(app)).await?;
        let now = self.now();
        let mut stored = StoredEndpoint::find(change.conn(), app, id).await?;
        let settings = settings_of(change.conn(), app).await?;
        let before = stored.shown(now);
        let active = new.active;
        if new.headers.is_some() {
            change.note_secret("headers");
        }
        self.change_fields(&mut stored, new, &settings)?;

        let lane = &mut stored.lane;
        let action = match (active, lane.off_reason) {
            (Some(true), Some(_)) => {
                lane.switch_on();
                let mut hastening =
                    Hastening::of_those_tried_before(now + Duration::from_millis(1));
                if change.hasten(&mut hastening, lane).await? {
                    Task::of_endpoint(app, id, Plan::Hastening(hastening))
                        .save(change.conn())
                        .await?;
                }
                "webhook.switched_on"
            }
            (Some(false), reason) if reason != Some(DeactivatedReason::Manual) => {
                lane.switch_off(DeactivatedReason::Manual, now);
                "webhook.paused"
            }
            _ => "webhook.changed",
        };
        if lane.is_on() && lane.failures == 0 {
            mails::drop_held(change.conn(), id, now).await?;
        }

        let changed = stored.shown(now);
        change.compare(&settings_in(&before), &settings_in(&changed));
        stored.row.save(change.conn()).await?;
        change.save_and_wake(stored.lane);
        change.outdate(Outdated::Application(app));
        change.commit(can.caller(), action, id, Some(app)).await?;
        self.task_is_ready.notify_one();
        Ok(changed)
    }

    fn change_fields(
        &self,
        stored: &mut StoredEndpoint,
        new: EndpointChange,
        app: &AppSettings,
    ) -> Result<()> {
        let old = stored.shown(self.now());
        let StoredEndpoint { row, lane } = stored;
        if let Some(url) = &new.url {
            let url = self
                .config
                .egress
                .allowances
                .endpoint_url(url, app.trusted)?;
            let is_same_origin = Url::parse(&old.url).is_ok_and(|old| old.origin() == url.origin());
            if !is_same_origin && !old.header_names.is_empty() && new.headers.is_none() {
                let detail = "Custom headers are not carried to another origin. Give them again, or remove them.";
                return Err(Problem::invalid("headers", detail));
            }
            row.url = url.into();
        }
        if row.url != old.url {
            lane.start_afresh();
        }
        if let Some(events) = &new.events {
            let events = event_type::subscriptions(events)?;
            row.events = json(&events);
            if events != old.events {
                row.events_changed_at = Some(self.now());
            }
        }
        if let Some(description) = &new.description {
            row.description = text::description("description", description)?;
        }
        row.max_in_flight = max_in_flight(new.max_in_flight.unwrap_or(old.max_in_flight))?;
        row.rate_limit = rate_limit(new.rate_limit.unwrap_or(old.rate_limit))?;
        if row.rate_limit != old.rate_limit {
            lane.paced_until_micros = 0;
        }
        if let Some(headers) = new.headers {
            let headers = request::custom_headers(headers, &app.policy)?;
            let secrets = row.secrets(&self.vault).map_err(Problem::unreadable)?;
            row.header_names = names_of(&headers);
            row.seal(&self.vault, &EndpointSecrets { headers, ..secrets });
        }
        Ok(())
    }

    /// It is gone at once. A task removes its deliveries, which no query shows meanwhile.
    pub async fn delete_endpoint(&self, can: &Can<can::Manage>, id: EndpointId) -> Result<()> {
        let app = can.app();
        let mut change = self.begin_change(Lock::Application(app)).await?;
        change.name_target(id).await?;
        let delete = sql!(
            "DELETE FROM endpoints WHERE id = $1 AND application_id = $2",
            id,
            app
        );
        if delete.run(change.conn()).await? == 0 {
            return Err(Problem::not_found("endpoint"));
        }
        sql!("DELETE FROM tasks WHERE owner_id = $1", id)
            .run(change.conn())
            .await?;
        Task::new(id.0, Plan::EndpointPurge {})
            .save(change.conn())
            .await?;
        change.outdate(Outdated::Application(app));
        change
            .commit(can.caller(), "webhook.deleted", id, Some(app))
            .await?;
        self.task_is_ready.notify_one();
        Ok(())
    }
}

async fn check_room_for_one_more(conn: Conn<'_>, app: &AppSettings) -> Result<()> {
    let count = sql!(
        "SELECT count(*) FROM endpoints WHERE application_id = $1",
        app.id
    );
    if count.value::<i64>(conn).await? < limits::ENDPOINTS {
        return Ok(());
    }
    let detail = format!(
        "An application has at most {} endpoints. Delete one first.",
        limits::ENDPOINTS
    );
    Err(Problem::new(Code::Invalid, detail))
}

fn max_in_flight(value: i64) -> Result<i64> {
    text::within("max_in_flight", value, limits::IN_FLIGHT)
}

fn rate_limit(value: Option<Number>) -> Result<Option<Number>> {
    value
        .map(|Number(rate)| text::within("rate_limit", rate, limits::RATE).map(Number))
        .transpose()
}

fn names_of(headers: &CustomHeaders) -> String {
    json(&Vec::from_iter(headers.keys()))
}

/// What somebody can set, for the audit log.
fn settings_in(endpoint: &Endpoint) -> serde_json::Value {
    serde_json::json!({
        "url": endpoint.url,
        "description": endpoint.description,
        "events": endpoint.events,
        "active": endpoint.active,
        "header_names": endpoint.header_names,
        "max_in_flight": endpoint.max_in_flight,
        "rate_limit": endpoint.rate_limit,
    })
}
