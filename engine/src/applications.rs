use hookpost_model::*;

use crate::{
    Caller, Can, Engine, can,
    db::Conn,
    endpoints::ENDPOINT,
    paging::{Cursor, Span},
};

impl Engine {
    /// The application with this id or client id.
    pub(crate) async fn application_named(&self, name: &str) -> Result<Option<AppId>> {
        let select = sql!("SELECT id FROM applications WHERE");
        let select = match (name.parse::<AppId>(), client_id(name)) {
            (Ok(id), _) => select.with("id = ?", id),
            (_, Ok(client_id)) => select.with("client_id = ?", client_id),
            _ => return Ok(None),
        };
        Ok(select.optional(self.db.read()).await?.map(|(id,)| id))
    }

    pub(crate) async fn existing_application(&self, name: &str) -> Result<AppId> {
        let detail = "No application has this id or client id. Client ids are case-sensitive.";
        self.application_named(name)
            .await?
            .ok_or_else(|| Problem::new(Code::NotFound, detail))
    }

    pub async fn create_application(
        &self,
        can: &Can<can::CreateApplications>,
        new: NewApplication,
    ) -> Result<Application> {
        if new.policy.is_some() || new.trusted.is_some() {
            let field = if new.policy.is_some() {
                "policy"
            } else {
                "trusted"
            };
            can.caller()
                .require(Permission::Administer)
                .map_err(|refusal| refusal.at(field))?;
        }
        let id = AppId(self.new_id());
        let app = Application {
            id,
            name: text::line("name", &new.name)?,
            client_id: new
                .client_id
                .as_deref()
                .map_or_else(|| Ok(id.to_string()), client_id)?,
            policy: changed_policy(Overrides::default(), &new.policy.unwrap_or_default())?,
            alert_emails: alert_emails(&new.alert_emails.unwrap_or_default())?,
            trusted: new.trusted.unwrap_or(false),
            created_at: id.created_at(),
        };

        let mut change = self.begin_change().await?;
        let insert =
            "INSERT INTO applications (id, name, client_id, search_text, policy, alert_emails, trusted, created_at)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (client_id) DO NOTHING";
        let Application {
            name,
            client_id,
            policy,
            alert_emails,
            trusted,
            created_at,
            ..
        } = &app;
        let insert = sql!(
            insert,
            id,
            name,
            client_id,
            search_text(&app),
            policy,
            alert_emails,
            *trusted,
            *created_at
        );
        if insert.run(change.conn()).await? == 0 {
            return Err(Problem::new(
                Code::AlreadyExists,
                "Another application has this client id.",
            )
            .at("client_id"));
        }
        change
            .commit(can.caller(), "application.created", id, Some(id))
            .await?;
        Ok(app)
    }

    /// `search` is part of a name or client id, or a whole id.
    pub async fn applications(
        &self,
        can: &Can<can::ListApplications>,
        search: Option<&str>,
        paging: &Paging,
    ) -> Result<Page<Application>> {
        let span = Span::of(paging)?;
        let hidden = (!can.caller().may(Permission::Administer)).then_some(AppId::SYSTEM);
        let select = sql!("SELECT * FROM applications WHERE TRUE").and("id <> ?", hidden);
        let search = text::optional_line("search", search)?.map(|search| search.to_lowercase());
        let select = match search.as_deref().map(str::parse::<AppId>) {
            Some(Ok(id)) => select.with("AND id = ?", id),
            _ => select.and(&self.db.contains("search_text"), search),
        };
        let found = span.select(select, "id").all(self.db.read()).await?;
        Ok(span.page(found, |app: &Application| Cursor::below(app.id.0)))
    }

    pub async fn find_application(
        &self,
        can: &Can<can::ListApplications>,
        name: &str,
    ) -> Result<Application> {
        let id = self.existing_application(name).await?;
        if id == AppId::SYSTEM {
            can.caller().require(Permission::Administer)?;
        }
        find(self.db.read(), id).await
    }

    pub async fn application(&self, can: &Can<can::Read>) -> Result<Application> {
        find(self.db.read(), can.app()).await
    }

    pub async fn export(&self, can: &Can<can::Read>) -> Result<Export> {
        let webhooks =
            sql!(ENDPOINT).with("WHERE w.application_id = ? ORDER BY w.id DESC", can.app());
        let webhooks: Vec<Endpoint> = webhooks.all(self.db.read()).await?;
        Ok(Export {
            application: self.application(can).await?,
            policy: self.policy_in_effect(can).await?,
            webhooks: webhooks
                .into_iter()
                .map(|endpoint| self.as_of_now(endpoint))
                .collect(),
        })
    }

    pub async fn change_application(
        &self,
        can: &Can<can::Administer>,
        name: &str,
        fields: ApplicationChange,
    ) -> Result<Application> {
        self.store_application_change(can.caller(), self.existing_application(name).await?, fields)
            .await
    }

    pub async fn set_alert_addresses(
        &self,
        can: &Can<can::SetAlertAddresses>,
        addresses: Vec<String>,
    ) -> Result<()> {
        let fields = ApplicationChange {
            alert_emails: Some(addresses),
            ..ApplicationChange::default()
        };
        self.store_application_change(can.caller(), can.app(), fields)
            .await
            .map(drop)
    }

    async fn store_application_change(
        &self,
        caller: &Caller,
        id: AppId,
        fields: ApplicationChange,
    ) -> Result<Application> {
        let mut change = self.begin_change().await?;
        change.outdate(id).await?;
        let mut app = find(change.conn(), id).await?;
        if let Some(name) = &fields.name {
            app.name = text::line("name", name)?;
        }
        if let Some(overrides) = &fields.policy {
            app.policy = overrides.as_ref().map_or(Ok(Overrides::default()), |new| {
                changed_policy(app.policy, new)
            })?;
            change.reschedule_probes(Some(id)).await?;
        }
        if let Some(addresses) = &fields.alert_emails {
            app.alert_emails = alert_emails(addresses)?;
        }
        app.trusted = fields.trusted.unwrap_or(app.trusted);
        let update = "UPDATE applications SET name = $2, search_text = $3, policy = $4, alert_emails = $5, trusted = $6
            WHERE id = $1";
        sql!(
            update,
            id,
            &app.name,
            search_text(&app),
            &app.policy,
            &app.alert_emails,
            app.trusted
        )
        .run(change.conn())
        .await?;
        change
            .commit(caller, "application.changed", id, Some(id))
            .await?;
        Ok(app)
    }

    /// Its endpoints, keys and portal access go at once. The sweep removes its events.
    pub async fn delete_application(&self, can: &Can<can::Administer>, name: &str) -> Result<()> {
        let id = self.existing_application(name).await?;
        if id.is_built_in() {
            return Err(Problem::new(
                Code::BuiltInApplication,
                "The default and system applications cannot be deleted.",
            ));
        }
        let mut change = self.begin_change().await?;
        if sql!("DELETE FROM applications WHERE id = $1", id)
            .run(change.conn())
            .await?
            == 0
        {
            return Err(Problem::not_found("application"));
        }
        sql!(
            "INSERT INTO purges (owner_id, is_application) VALUES ($1, TRUE)",
            id
        )
        .run(change.conn())
        .await?;
        change.outdate_everything().await?;
        change
            .commit(can.caller(), "application.deleted", id, Some(id))
            .await?;
        self.bells.sweep.notify_one();
        Ok(())
    }
}

async fn find(conn: Conn<'_>, id: AppId) -> Result<Application> {
    let select = sql!("SELECT * FROM applications WHERE id = $1", id);
    select
        .optional(conn)
        .await?
        .ok_or_else(|| Problem::not_found("application"))
}

fn changed_policy(overrides: Overrides, change: &Overrides) -> Result<Overrides> {
    overrides
        .changed_by(change)
        .map_err(|problem| problem.within("policy"))
}

fn alert_emails(given: &[String]) -> Result<Names> {
    text::count_at_most("alert_emails", given.len(), limits::ALERT_EMAILS)?;
    let mut addresses = Vec::new();
    for address in given {
        let address = text::email("alert_emails", address)?;
        if !addresses.contains(&address) {
            addresses.push(address);
        }
    }
    Ok(Names(addresses))
}

fn search_text(app: &Application) -> String {
    format!("{}\n{}", app.name, app.client_id).to_lowercase()
}
