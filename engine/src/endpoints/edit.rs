use hookpost_model::*;
use url::Url;

use crate::{
    Can, Engine, alerts, can, deliveries, policy::settings_of, request, signing, vault::Credentials,
};

impl Engine {
    pub async fn create_endpoint(
        &self,
        can: &Can<can::Manage>,
        new: NewEndpoint,
    ) -> Result<EndpointWithSecret> {
        let app = can.app();
        let mut change = self.begin_change().await?;
        change.outdate(app).await?;
        let settings = settings_of(change.conn(), app).await?;
        let url = self
            .config
            .egress
            .allowances
            .endpoint_url(&new.url, settings.trusted)?;
        let events = event_type::subscriptions(&new.events.unwrap_or_default())?;
        let description = text::description("description", &new.description.unwrap_or_default())?;
        let cap = max_in_flight(new.max_in_flight.unwrap_or(DEFAULT_MAX_IN_FLIGHT))?;
        let rate = rate_limit(new.rate_limit)?;
        let headers = request::custom_headers(new.headers.unwrap_or_default(), &settings.policy)?;
        let secret = signing::brought_or_new(new.secret)?;
        let count = sql!(
            "SELECT count(*) FROM endpoints WHERE application_id = $1",
            app
        );
        if count.value::<i64>(change.conn()).await? >= limits::ENDPOINTS {
            let detail = format!(
                "An application has at most {} endpoints. Delete one first.",
                limits::ENDPOINTS
            );
            return Err(Problem::new(Code::Invalid, detail));
        }

        let (id, names) = (EndpointId(self.new_id()), names_of(&headers));
        let sealed = self.vault.seal(
            id,
            &Credentials {
                secret: secret.clone(),
                previous_secret: None,
                headers,
            },
        );
        let insert = "INSERT INTO endpoints
            (id, application_id, url, description, events, header_names, max_in_flight, rate_limit, master_key_id, sealed)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)";
        sql!(
            insert,
            id,
            app,
            url.as_str(),
            description,
            &events,
            &names,
            cap,
            rate,
            sealed.master_key_id,
            sealed.sealed
        )
        .run(change.conn())
        .await?;
        let paused = (new.active == Some(false)).then_some(DeactivatedReason::Manual);
        let insert = "INSERT INTO lanes (endpoint_id, application_id, off_reason, last_off_at) VALUES ($1, $2, $3, $4)";
        sql!(insert, id, app, paused, paused.and(Some(id.created_at())))
            .run(change.conn())
            .await?;
        let webhook = self.find_endpoint(change.conn(), app, id).await?;
        change
            .commit(can.caller(), "webhook.created", id, Some(app))
            .await?;
        Ok(EndpointWithSecret { webhook, secret })
    }

    pub async fn change_endpoint(
        &self,
        can: &Can<can::Manage>,
        id: EndpointId,
        new: EndpointChange,
    ) -> Result<Endpoint> {
        let (app, now) = (can.app(), self.now());
        let mut change = self.begin_change().await?;
        let old = self.find_endpoint(change.conn(), app, id).await?;
        let settings = settings_of(change.conn(), app).await?;
        let mut lane = change.lane(app, id).await?;

        let rules = &self.config.egress.allowances;
        let url = new
            .url
            .map(|url| rules.endpoint_url(&url, settings.trusted))
            .transpose()?;
        if let Some(url) = url.as_ref().filter(|url| url.as_str() != old.url) {
            let is_same_origin = Url::parse(&old.url).is_ok_and(|old| old.origin() == url.origin());
            if !is_same_origin && !old.header_names.is_empty() && new.headers.is_none() {
                let detail = "Custom headers are not carried to another origin. Give them again, or remove them.";
                return Err(Problem::invalid("headers", detail));
            }
            lane.start_afresh();
        }
        let events = new
            .events
            .as_deref()
            .map(event_type::subscriptions)
            .transpose()?
            .filter(|new| *new != old.events);
        let description = new
            .description
            .map(|text| text::description("description", &text))
            .transpose()?;
        let cap = max_in_flight(new.max_in_flight.unwrap_or(old.max_in_flight))?;
        let rate = rate_limit(new.rate_limit.unwrap_or(old.rate_limit))?;
        if rate != old.rate_limit {
            lane.paced_until_micros = 0;
        }
        let headers = new
            .headers
            .map(|headers| request::custom_headers(headers, &settings.policy))
            .transpose()?;
        let names = headers.as_ref().map(names_of);
        if let Some(headers) = headers {
            self.reseal(&mut change, id, |credentials| credentials.headers = headers)
                .await?;
        }
        let action = match (new.active, lane.off_reason) {
            (Some(true), Some(_)) => {
                lane.switch_on();
                deliveries::make_waiting_due(change.conn(), &mut lane, now).await?;
                "webhook.switched_on"
            }
            (Some(false), reason) if reason != Some(DeactivatedReason::Manual) => {
                lane.switch_off(DeactivatedReason::Manual, now);
                "webhook.paused"
            }
            _ => "webhook.changed",
        };

        if lane.is_on() && lane.failures == 0 {
            alerts::drop_held_mail(change.conn(), id, now).await?;
        }

        let update = "UPDATE endpoints SET url = COALESCE($2, url), description = COALESCE($3, description),
            events = COALESCE($4, events), events_changed_at = COALESCE($5, events_changed_at),
            header_names = COALESCE($6, header_names), max_in_flight = $7, rate_limit = $8 WHERE id = $1";
        let (url, changed_at) = (url.map(String::from), events.as_ref().map(|_| now));
        sql!(
            update,
            id,
            url,
            description,
            events.as_ref(),
            changed_at,
            names.as_ref(),
            cap,
            rate
        )
        .run(change.conn())
        .await?;
        change.save_and_wake(lane).await?;
        change.outdate(app).await?;
        let changed = self.find_endpoint(change.conn(), app, id).await?;
        change.commit(can.caller(), action, id, Some(app)).await?;
        self.bells.recover.notify_one();
        Ok(changed)
    }

    /// It is gone at once. The sweep removes its deliveries, which no query shows meanwhile.
    pub async fn delete_endpoint(&self, can: &Can<can::Manage>, id: EndpointId) -> Result<()> {
        let mut change = self.begin_change().await?;
        let delete = sql!(
            "DELETE FROM endpoints WHERE id = $1 AND application_id = $2",
            id,
            can.app()
        );
        if delete.run(change.conn()).await? == 0 {
            return Err(Problem::not_found("endpoint"));
        }
        sql!(
            "INSERT INTO purges (owner_id, is_application) VALUES ($1, FALSE)",
            id
        )
        .run(change.conn())
        .await?;
        change.outdate(can.app()).await?;
        change
            .commit(can.caller(), "webhook.deleted", id, Some(can.app()))
            .await?;
        self.bells.sweep.notify_one();
        Ok(())
    }
}

fn max_in_flight(value: i64) -> Result<i64> {
    text::within("max_in_flight", value, limits::IN_FLIGHT)
}

fn rate_limit(value: Option<Number>) -> Result<Option<Number>> {
    value
        .map(|Number(rate)| text::within("rate_limit", rate, limits::RATE).map(Number))
        .transpose()
}

fn names_of(headers: &CustomHeaders) -> Names {
    Names(headers.keys().cloned().collect())
}
