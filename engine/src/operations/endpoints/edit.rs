//! Creating, changing and deleting an endpoint.

use crate::store::imports::Imported;

use hookpost_model::{
    AppId, Code, CustomHeaders, DeactivatedReason, Endpoint, EndpointChange, EndpointId,
    EndpointWithSecret, NewEndpoint, Problem, Result, Secret, Timestamp, json::RawJson, limits,
    text,
};

use super::fields::replaced_secrets;
use crate::{
    credentials::Credentials,
    db::{Conn, Lock},
    operations::{Can, Engine, can, change::Change},
    signing,
    store::{
        applications::{AppSettings, settings_of},
        endpoints::{self, EndpointRow, StoredEndpoint},
        instance::Outdated,
        lane::{Lane, LaneKey},
        mails,
        regrouping::{Regrouping, Step},
        tasks::{Plan, Task},
        templates::{self, TemplateVersion},
    },
    vault::EndpointSecrets,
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
        let (stored, secret) = self.new_endpoint(new, &settings)?;
        let id = stored.row.id;
        check_room_for_one_more(change.conn(), &settings).await?;
        refuse_taken_names(change.conn(), &stored.row).await?;

        let webhook = stored.shown(self.now());
        save(change.conn(), stored.row, None, self.now()).await?;
        change.ledger.lanes.push(stored.lane);
        change.outdate(Outdated::Application(app));
        change
            .commit(can.caller(), "webhook.created", id, Some(app))
            .await?;
        Ok(EndpointWithSecret { webhook, secret })
    }

    /// Checks the fields as creating it would: in this application, or else in a new one. Nothing is stored.
    pub async fn rehearse_endpoint(
        &self,
        _: &Can<can::Administer>,
        app: Option<AppId>,
        new: NewEndpoint,
    ) -> Result<()> {
        let mut settings = settings_of(self.db.read(), app.unwrap_or(AppId::DEFAULT)).await?;
        settings.trusted &= app.is_some();
        self.new_endpoint(new, &settings).map(drop)
    }

    fn new_endpoint(
        &self,
        new: NewEndpoint,
        app: &AppSettings,
    ) -> Result<(StoredEndpoint, Secret)> {
        let id = EndpointId(self.new_id());
        let secrets = EndpointSecrets {
            secret: signing::brought_or_new(
                new.secret.clone(),
                new.heritage.twin_prefix.is_some(),
            )?,
            previous_secret: None,
            headers: CustomHeaders::default(),
            credentials: Credentials::default(),
        };
        let mut stored = StoredEndpoint::blank(
            LaneKey {
                app: app.id,
                endpoint: id,
            },
            new.heritage.clone(),
        );
        stored.row.imported_id = new
            .heritage
            .imported_id
            .as_deref()
            .map(text::alias)
            .transpose()?;
        stored.row.seal(&self.vault, &secrets);
        stored.lane.ordered = new.ordered == Some(true);
        if new.active == Some(false) {
            stored
                .lane
                .switch_off(DeactivatedReason::Manual, id.created_at());
        }
        self.set_fields(&mut stored, &new.into(), app)?;
        stored.row.events_changed_at = None;
        Ok((stored, secrets.secret))
    }

    pub async fn change_endpoint(
        &self,
        can: &Can<can::Manage>,
        id: EndpointId,
        mut new: EndpointChange,
    ) -> Result<Endpoint> {
        let app = can.app();
        let mut change = self.begin_change(Lock::Application(app)).await?;
        let now = self.now();
        let mut stored = StoredEndpoint::find(change.conn(), app, id).await?;
        let settings = settings_of(change.conn(), app).await?;
        let before = stored.shown(now);
        let last_template = stored.row.template_id;
        // One that cannot be read is shown as none.
        let last_filter = stored.row.filter_json.clone();
        self.settle_headers(&stored.row, &mut new)?;
        let secrets_before = stored.row.secrets(&self.vault).ok();
        self.set_fields(&mut stored, &new, &settings)?;
        if let Some((before, after)) = secrets_before.zip(stored.row.secrets(&self.vault).ok()) {
            replaced_secrets(&before, &after).for_each(|field| change.note_replaced(field));
        }
        stored.row.updated_at = Some(now);
        refuse_taken_names(change.conn(), &stored.row).await?;

        let action = switch(&mut stored.lane, new.active, now);
        if stored.lane.is_on() && (!before.active || stored.row.url != before.url) {
            change.make_due(&mut stored.lane).await?;
        } else if stored.row.template_id != last_template {
            change.release_from_template(&mut stored.lane).await?;
        }
        let ordered = new
            .ordered
            .map_or(before.ordered, Option::unwrap_or_default);
        if ordered != before.ordered {
            regroup(&mut change, &mut stored, ordered).await?;
        }
        if stored.lane.is_on() && stored.lane.failures == 0 && !stored.lane.is_reported {
            mails::drop_held(change.conn(), id, now).await?;
        }

        let changed = stored.shown(now);
        change.compare(&settings_in(&before), &settings_in(&changed));
        if !change.has_notes()
            && changed.health == before.health
            && stored.row.filter_json == last_filter
        {
            return Ok(before);
        }
        save(change.conn(), stored.row, last_template, now).await?;
        change.save_and_wake(stored.lane);
        change.outdate(Outdated::Application(app));
        change.commit(can.caller(), action, id, Some(app)).await?;
        self.task_is_ready.notify_one();
        Ok(changed)
    }

    /// It is gone at once. A task removes its deliveries, which no query shows meanwhile.
    pub async fn delete_endpoint(&self, can: &Can<can::Manage>, id: EndpointId) -> Result<()> {
        let app = can.app();
        let mut change = self.begin_change(Lock::Application(app)).await?;
        change.name_target(id).await?;
        let delete = sql!(
            "DELETE FROM endpoints WHERE id = $1 AND application_id = $2 RETURNING imported_id",
            id,
            app
        );
        let imported_id: Option<Option<String>> = delete.column(change.conn()).await?.pop();
        if let Some(imported_id) = imported_id.ok_or_else(|| Problem::not_found("endpoint"))? {
            Imported::Endpoint(app, &imported_id)
                .note_deleted(change.conn())
                .await?;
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
        "There can be at most {} endpoints. Delete one first.",
        limits::ENDPOINTS
    );
    Err(Problem::new(Code::Invalid, detail))
}

async fn refuse_taken_names(mut conn: Conn<'_>, row: &EndpointRow) -> Result<()> {
    for name in row.alias.iter().chain(&row.imported_id) {
        let owner = endpoints::named(conn.again(), row.application_id, name).await?;
        if owner.is_some_and(|owner| owner != row.id) {
            return Err(
                Problem::new(Code::AlreadyExists, "Another endpoint has this name.").at("alias"),
            );
        }
    }
    Ok(())
}

async fn save(
    mut conn: Conn<'_>,
    row: EndpointRow,
    last_template: Option<i64>,
    now: Timestamp,
) -> sqlx::Result<()> {
    let id = row.id;
    let has_new_template = row.template_id != last_template;
    let template = TemplateVersion::current(&row);
    row.save(conn.again()).await?;
    if has_new_template {
        templates::note_version(conn, id, template, now).await?;
    }
    Ok(())
}

/// Returns what the audit log calls the change.
fn switch(lane: &mut Lane, active: Option<bool>, now: Timestamp) -> &'static str {
    match (active, lane.off_reason) {
        (Some(true), Some(_)) => {
            lane.switch_on();
            "webhook.switched_on"
        }
        (Some(false), reason) if reason != Some(DeactivatedReason::Manual) => {
            lane.switch_off(DeactivatedReason::Manual, now);
            "webhook.paused"
        }
        _ => "webhook.changed",
    }
}

/// A short queue is regrouped at once, and a long one by a task.
async fn regroup(
    change: &mut Change<'_>,
    stored: &mut StoredEndpoint,
    ordered: bool,
) -> Result<()> {
    // Switching on may have changed the very entries that this reads.
    change.flush().await?;
    let mut regrouping = Regrouping::begin(change.conn(), &mut stored.lane, ordered).await?;
    if change.regroup(&mut regrouping, stored).await? != Step::Done {
        let plan = Plan::Regrouping(regrouping);
        Task::of_endpoint(stored.row.application_id, stored.row.id, plan)
            .save(change.conn())
            .await?;
    }
    Ok(())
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
        "channels": endpoint.channels,
        "filter": endpoint.filter.as_ref().map(RawJson::as_str),
        "template": endpoint.template.as_ref().map(|template| &template.body),
        "content_type": endpoint.template.as_ref().map(|template| template.content_type),
        "ordered": endpoint.ordered,
        "auth_type": endpoint.auth_type,
        "metadata": endpoint.metadata,
        "alias": endpoint.alias,
    })
}
