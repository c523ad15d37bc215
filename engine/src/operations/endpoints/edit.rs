//! Creating, changing and deleting an endpoint.

use crate::operations::limits::refuse_customer_while_suspended;
use hookpost_model::{
    AppId, Code, CustomHeaders, DeactivatedReason, Endpoint, EndpointChange, EndpointId,
    EndpointWithSecret, NewEndpoint, Problem, Result, Secret, Timestamp, limits, text,
};
use serde_json::json;

use super::fields::replaced_secrets;
use crate::{
    credentials::Credentials,
    db::{Conn, Lock},
    operations::{
        Can, can,
        change::Change,
        endpoints::commands::{ChangeEndpoint, CreateEndpoint},
        nouns::Endpoints,
    },
    signing,
    store::{
        applications::{AppSettings, settings_of},
        endpoints::{self, EndpointRow, StoredEndpoint},
        events,
        imports::Imported,
        instance::Outdated,
        lane::{Lane, LaneKey},
        mails,
        recovery::RecoveryQueue,
        regrouping::{Regrouping, Step},
        tasks::{Plan, Task},
        templates::{self, TemplateVersion},
    },
    vault::EndpointSecrets,
};

/// Any other field could send payloads elsewhere, or tell something of them.
const CHANGED_WITHOUT_PAYLOADS: [&str; 6] = [
    "active",
    "description",
    "max_in_flight",
    "metadata",
    "ordered",
    "rate_limit",
];

impl Endpoints<'_> {
    pub async fn create(
        self,
        can: &Can<can::Manage>,
        new: NewEndpoint,
    ) -> Result<EndpointWithSecret> {
        self.create_as(can, new.into()).await
    }

    pub async fn create_as(
        self,
        can: &Can<can::Manage>,
        new: CreateEndpoint,
    ) -> Result<EndpointWithSecret> {
        let app = can.app();
        let mut change = self.begin_change(Lock::Application(app)).await?;
        can.caller().require_payloads()?;
        refuse_customer_while_suspended(change.conn(), can.caller(), app).await?;
        let settings = settings_of(change.conn(), app).await?;
        let (stored, secret) = self.new_endpoint(new, &settings)?;
        let id = stored.row.id;
        super::passthrough::check(change.conn(), can.caller(), None, &stored.row).await?;
        check_room_for_one_more(change.conn(), &settings).await?;
        refuse_taken_names(change.conn(), &stored.row).await?;

        let webhook = stored.shown(&self.vault, self.now());
        save(change.conn(), stored.row, None, self.now()).await?;
        change.add_lane(stored.lane);
        change.outdate(Outdated::Application(app));
        change
            .commit(can.caller(), "webhook.created", id, Some(app))
            .await?;
        Ok(EndpointWithSecret { webhook, secret })
    }

    /// Checks the fields as creating it would: in this application, or else in a new one. Nothing is stored.
    pub async fn rehearse(
        self,
        _: &Can<can::Administer>,
        app: Option<AppId>,
        new: CreateEndpoint,
    ) -> Result<()> {
        let mut settings = settings_of(self.db.read(), app.unwrap_or(AppId::DEFAULT)).await?;
        settings.trusted &= app.is_some();
        self.new_endpoint(new, &settings).map(drop)
    }

    fn new_endpoint(
        self,
        command: CreateEndpoint,
        app: &AppSettings,
    ) -> Result<(StoredEndpoint, Secret)> {
        let CreateEndpoint {
            fields: new,
            alias,
            imported_id,
            bare_body,
            readable_secret,
            twin_prefix,
        } = command;
        let id = EndpointId(self.new_id());
        let secrets = EndpointSecrets {
            secret: signing::brought_or_new(new.secret.clone(), twin_prefix.is_some())?,
            previous_secret: None,
            headers: CustomHeaders::default(),
            credentials: Credentials::default(),
        };
        let mut stored = StoredEndpoint::blank(LaneKey {
            app: app.id,
            endpoint: id,
        });
        stored.row = EndpointRow {
            imported_id: imported_id.as_deref().map(text::alias).transpose()?,
            bare_body,
            readable_secret,
            twin_prefix,
            ..stored.row
        };
        stored.row.seal(&self.vault, &secrets);
        stored.lane.ordered = new.ordered == Some(true);
        if new.active == Some(false) {
            stored
                .lane
                .switch_off(DeactivatedReason::Manual, id.created_at());
        }
        self.set_fields(&mut stored, &new.into(), Some(alias), app)?;
        stored.row.events_changed_at = None;
        Ok((stored, secrets.secret))
    }

    pub async fn change(
        self,
        can: &Can<can::Manage>,
        id: EndpointId,
        change: EndpointChange,
    ) -> Result<Endpoint> {
        self.change_as(can, id, change.into()).await
    }

    pub async fn change_as(
        self,
        can: &Can<can::Manage>,
        id: EndpointId,
        mut command: ChangeEndpoint,
    ) -> Result<Endpoint> {
        let app = can.app();
        let mut change = self.begin_change(Lock::Application(app)).await?;
        let now = self.now();
        let mut stored = StoredEndpoint::find(change.conn(), app, id).await?;
        let settings = settings_of(change.conn(), app).await?;
        let before = stored.shown(&self.vault, now);
        let row_before = stored.row.clone();
        let last_template = stored.row.template_id;
        let audited_before = audited(&before, &stored.row);
        let paused_since = self.settle_headers(&mut stored, &mut command, now)?;
        if command.keeps_token_query
            && let Some(Some(auth)) = &mut command.fields.auth
            && let Some(client) = stored.row.oauth_client(&self.vault)
            && auth.token_url == Some(client.details().token_url)
        {
            auth.token_url = Some(client.token_url);
        }
        let new = command.fields;
        let (secrets_before, epoch_before) =
            (stored.row.secrets(&self.vault).ok(), stored.lane.epoch);
        self.set_fields(&mut stored, &new, command.alias, &settings)?;
        super::passthrough::check(change.conn(), can.caller(), Some(&row_before), &stored.row)
            .await?;
        if let Some((before, after)) = secrets_before.zip(stored.row.secrets(&self.vault).ok()) {
            replaced_secrets(&before, &after).for_each(|field| change.note_replaced(field));
        }
        stored.row.updated_at = Some(now);
        refuse_taken_names(change.conn(), &stored.row).await?;

        let action = switch(&mut stored.lane, new.active, now);
        if stored.lane.is_on() && (!before.active || stored.lane.epoch != epoch_before) {
            change.make_due(&mut stored.lane).await?;
        } else if stored.row.template_id != last_template {
            change.release_from_template(&mut stored.lane).await?;
        }
        if let Some(since) = paused_since {
            // Nobody asked for that pause, so nobody would ask for what it has missed.
            let mut recoveries = RecoveryQueue::of(change.conn(), stored.lane.key()).await?;
            recoveries.follow_healing(since, events::after_newest(change.conn()).await?, now);
            recoveries.into_task().save(change.conn()).await?;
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

        let changed = stored.shown(&self.vault, now);
        change.compare(&audited_before, &audited(&changed, &stored.row));
        if !change.has_notes() && changed.health == before.health {
            return Ok(before);
        }
        if change
            .noted_fields()
            .any(|field| !CHANGED_WITHOUT_PAYLOADS.contains(&field))
        {
            can.caller().require_payloads()?;
        }
        if changed.active || change.noted_fields().any(|field| field != "active") {
            refuse_customer_while_suspended(change.conn(), can.caller(), app).await?;
        }
        save(change.conn(), stored.row, last_template, now).await?;
        change.save(&mut stored.lane);
        change.outdate(Outdated::Application(app));
        change.commit(can.caller(), action, id, Some(app)).await?;
        self.task_is_ready.notify_one();
        Ok(changed)
    }

    /// It is gone at once. A task removes its deliveries, which no query shows meanwhile.
    pub async fn delete(self, can: &Can<can::Manage>, id: EndpointId) -> Result<()> {
        let app = can.app();
        let mut change = self.begin_change(Lock::Application(app)).await?;
        let stored = StoredEndpoint::find(change.conn(), app, id).await?;
        super::passthrough::require_right_to_change(can.caller(), &stored.row)?;
        change.name_target(id).await?;
        if let Some(imported_id) = endpoints::delete(change.conn(), app, id).await? {
            Imported::Endpoint(app, &imported_id)
                .note_deleted(change.conn())
                .await?;
        }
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
    let count = endpoints::count(conn, app.id).await?;
    if let Some(most) = app.limits.endpoints.filter(|most| count >= *most) {
        let detail = format!(
            "The limit on endpoints is {most}. Delete one first, or ask for a higher limit."
        );
        return Err(Problem::new(Code::LimitReached, detail));
    }
    if count < limits::ENDPOINTS {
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
fn audited(endpoint: &Endpoint, row: &EndpointRow) -> serde_json::Value {
    let mut fields = serde_json::Value::from(row.settings().audited());
    fields["url"] = json!(endpoint.url);
    for (name, value) in endpoint.destination.iter().flatten() {
        fields[format!("destination.{name}")] = json!(value);
    }
    fields["active"] = json!(endpoint.active);
    fields["ordered"] = json!(endpoint.ordered);
    fields["header_names"] = json!(endpoint.header_names);
    fields["waits_for_headers"] = json!(row.shown_credentials().paused_for_headers_at.is_some());
    fields["auth_type"] = json!(endpoint.auth_type);
    fields["alias"] = json!(endpoint.alias);
    fields
}
