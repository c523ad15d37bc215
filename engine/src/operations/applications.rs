use std::collections::{BTreeSet, HashMap};

use hookpost_model::{
    AppId, Application, ApplicationChange, Code, Export, Limits, Names, NewApplication, Overrides,
    Page, Paging, Permission, Problem, Result, client_id, limits, text,
};
use serde_json::json;

use crate::{
    db::{Conn, Lock, Row},
    operations::{Caller, Can, can, nouns::Applications},
    store::{
        allowances, applications,
        applications::{ApplicationRow, find, named},
        imports::Imported,
        instance::Outdated,
        paging::Span,
        reach::Reach,
        tasks::{Plan, Task},
    },
};

impl Applications<'_> {
    pub(crate) async fn id_of(self, name: &str) -> Result<Option<AppId>> {
        Ok(named(self.db.read(), name).await?)
    }

    pub(crate) async fn existing(self, name: &str) -> Result<AppId> {
        self.id_of(name).await?.ok_or_else(unknown)
    }

    /// To a user who is limited to some, there are no others.
    pub(crate) async fn known_to(self, caller: &Caller, name: &str) -> Result<AppId> {
        let app = self.id_of(name).await?;
        app.filter(|app| !caller.is_limited() || caller.reach().includes(*app))
            .ok_or_else(unknown)
    }

    pub async fn create(
        self,
        can: &Can<can::CreateApplications>,
        new: NewApplication,
    ) -> Result<Application> {
        let app = self.rehearse(can, new)?;
        let mut change = self.begin_change(Lock::Names).await?;
        refuse_taken_names(change.conn(), &app).await?;
        ApplicationRow::insert([(&app).into()])
            .run(change.conn())
            .await?;
        if app.limits != Limits::default() {
            allowances::follow(
                change.conn(),
                app.id,
                Limits::default(),
                app.limits,
                self.now(),
            )
            .await?;
            change.compare(&json!({}), &json!({ "limits": app.limits }));
        }
        change.note("suspended", app.suspended.then_some(true));
        change
            .commit(can.caller(), "application.created", app.id, Some(app.id))
            .await?;
        Ok(app)
    }

    /// What creating it would give, if its names are free. Nothing is stored.
    pub fn rehearse(
        self,
        can: &Can<can::CreateApplications>,
        new: NewApplication,
    ) -> Result<Application> {
        guard_admins_fields(can.caller(), &new.policy, new.trusted)?;
        let id = AppId(self.new_id());
        let name = text::line("name", &new.name)?;
        let client_id = new.client_id.as_deref().map(client_id).transpose()?;
        let alias = new.alias.as_deref().map(alias).transpose()?;
        let mut app = Application {
            id,
            name,
            alias: alias.or(client_id.clone()),
            client_id: client_id.unwrap_or_else(|| id.to_string()),
            imported_id: new.imported_id.as_deref().map(text::alias).transpose()?,
            policy: changed_policy(Overrides::default(), &new.policy.unwrap_or_default())?,
            alert_emails: alert_emails(&new.alert_emails.unwrap_or_default())?,
            trusted: new.trusted.unwrap_or(false),
            metadata: new.metadata.unwrap_or_default().checked()?,
            by_compatible_api: new.by_compatible_api,
            suspended: false,
            limits: Limits::default(),
            created_at: id.created_at(),
            updated_at: id.created_at(),
        };
        super::limits::set(&mut app, new.suspended, new.limits)?;
        Ok(app)
    }

    /// `search` is part of a name or client id, or a whole id.
    pub async fn list(
        self,
        can: &Can<can::ListApplications>,
        search: Option<&str>,
        paging: &Paging,
    ) -> Result<Page<Application>> {
        let span = Span::of(paging)?;
        let reach = listed_for(can.caller());
        let search = text::optional_line("search", search)?.map(|search| search.to_lowercase());
        Ok(applications::page(self.db.read(), search, reach.as_ref(), span).await?)
    }

    /// The oldest two that the caller may know of, `system` aside.
    pub async fn first_two(self, can: &Can<can::ListApplications>) -> Result<Vec<AppId>> {
        Ok(applications::first_two(self.db.read(), &can.caller().reach()).await?)
    }

    /// Of those of these that still exist.
    pub async fn names(
        self,
        _: &Can<can::Administer>,
        apps: BTreeSet<AppId>,
    ) -> Result<HashMap<AppId, String>> {
        Ok(applications::names_of(self.db.read(), apps).await?)
    }

    pub async fn named(self, can: &Can<can::ListApplications>, name: &str) -> Result<Application> {
        let id = self.known_to(can.caller(), name).await?;
        if id == AppId::SYSTEM {
            can.caller().require(Permission::Administer)?;
        }
        find(self.db.read(), id).await
    }

    pub async fn get(self, can: &Can<can::Read>) -> Result<Application> {
        find(self.db.read(), can.app()).await
    }

    pub async fn export(self, can: &Can<can::Read>) -> Result<Export> {
        self.exports()
            .note(can.caller(), "application", Some(can.app()))
            .await?;
        Ok(Export {
            application: self.get(can).await?,
            policy: self.policy().in_effect(can).await?,
            webhooks: self.endpoints().all(can).await?,
            sources: self.sources().exported(can).await?,
        })
    }

    pub async fn change(
        self,
        can: &Can<can::Administer>,
        name: &str,
        fields: ApplicationChange,
    ) -> Result<Application> {
        self.store_change(can.caller(), self.existing(name).await?, fields)
            .await
    }

    /// A `provision` key may change a customer's suspension and limits this way, and nothing else.
    pub async fn change_or_limit(
        self,
        can: &Can<can::CreateApplications>,
        name: &str,
        fields: ApplicationChange,
    ) -> Result<Application> {
        let id = self.existing(name).await?;
        let others = ApplicationChange {
            suspended: None,
            limits: None,
            ..fields.clone()
        };
        if id.is_built_in() || others != ApplicationChange::default() || others == fields {
            can.caller().require(Permission::Administer)?;
        }
        self.store_change(can.caller(), id, fields).await
    }

    pub async fn set_alert_addresses(
        self,
        can: &Can<can::SetAlertAddresses>,
        addresses: Vec<String>,
    ) -> Result<()> {
        super::limits::refuse_customer_while_suspended(self.db.read(), can.caller(), can.app())
            .await?;
        let fields = ApplicationChange {
            alert_emails: Some(addresses),
            ..ApplicationChange::default()
        };
        self.store_change(can.caller(), can.app(), fields)
            .await
            .map(drop)
    }

    pub(super) async fn store_change(
        self,
        caller: &Caller,
        id: AppId,
        fields: ApplicationChange,
    ) -> Result<Application> {
        let is_renamed = fields.alias.is_some() || fields.imported_id.is_some();
        let mut change = self
            .begin_change(if is_renamed {
                Lock::Names
            } else {
                Lock::Application(id)
            })
            .await?;
        change.tx.lock_applications(&[id]).await?;
        let stored = ApplicationRow::find(change.conn(), id).await?;
        let before = Application::from(stored.clone());
        let mut app = before.clone();
        if let Some(name) = &fields.name {
            app.name = text::line("name", name)?;
        }
        if let Some(overrides) = &fields.policy {
            app.policy = overrides.as_ref().map_or(Ok(Overrides::default()), |new| {
                changed_policy(app.policy, new)
            })?;
            change.review_probes(id).await?;
        }
        if let Some(addresses) = &fields.alert_emails {
            app.alert_emails = alert_emails(addresses)?;
        }
        app.trusted = fields.trusted.unwrap_or(app.trusted);
        if let Some(metadata) = &fields.metadata {
            app.metadata = metadata.clone().checked()?;
        }
        if let Some(given) = fields.alias {
            app.alias = given.as_deref().map(alias).transpose()?;
        }
        if let Some(given) = fields.imported_id {
            app.imported_id = Some(text::alias(&given)?);
        }
        app.by_compatible_api |= fields.by_compatible_api;
        super::limits::set(&mut app, fields.suspended, fields.limits)?;
        // What cannot be read, or only a later release knows, stays unless it is replaced.
        let mut row = ApplicationRow::from(&app);
        match fields.policy {
            None => row.policy = stored.policy.clone(),
            Some(Some(_)) => row.policy = app.policy.stored_over(&stored.policy),
            Some(None) => {}
        }
        if fields.alert_emails.is_none() {
            row.alert_emails = stored.alert_emails.clone();
        }
        if fields.metadata.is_none() {
            row.metadata = stored.metadata.clone();
        }
        if app == before
            && (&row.policy, &row.alert_emails, &row.metadata)
                == (&stored.policy, &stored.alert_emails, &stored.metadata)
        {
            return Ok(app);
        }
        app.updated_at = self.now();
        row.updated_at = Some(app.updated_at);
        if is_renamed {
            refuse_taken_names(change.conn(), &app).await?;
        }
        // Publishers are remembered with the application that their name stood for.
        let has_lost_a_name = before.alias.is_some() && before.alias != app.alias;
        change.outdate(if has_lost_a_name {
            Outdated::Everything
        } else {
            Outdated::Application(id)
        });
        super::limits::follow(&mut change, caller, &self.config, &before, &app).await?;
        change.compare(&before, &app);
        ApplicationRow::upsert([row]).run(change.conn()).await?;
        change
            .commit(caller, "application.changed", id, Some(id))
            .await?;
        self.task_is_ready.notify_one();
        Ok(app)
    }

    /// Its endpoints, keys and portal access go at once. A task removes its events.
    pub async fn delete(self, can: &Can<can::Administer>, name: &str) -> Result<()> {
        let id = self.existing(name).await?;
        if id.is_built_in() {
            return Err(Problem::new(
                Code::BuiltInApplication,
                "The default and system applications cannot be deleted.",
            ));
        }
        let mut change = self.begin_change(Lock::Application(id)).await?;
        change.name_target(id).await?;
        if let Some(imported_id) = applications::delete(change.conn(), id, self.now()).await? {
            Imported::Application(&imported_id)
                .note_deleted(change.conn())
                .await?;
        }
        Task::new(id.0, Plan::ApplicationPurge {})
            .save(change.conn())
            .await?;
        change.outdate(Outdated::Everything);
        change
            .commit(can.caller(), "application.deleted", id, Some(id))
            .await?;
        self.task_is_ready.notify_one();
        Ok(())
    }
}

fn unknown() -> Problem {
    Problem::new(
        Code::NotFound,
        "No application has this id or client id. Client ids are case-sensitive.",
    )
}

/// None for a caller who also sees `system`.
pub(super) fn listed_for(caller: &Caller) -> Option<Reach> {
    (!caller.may(Permission::Administer)).then(|| caller.reach())
}

pub(super) fn guard_admins_fields(
    caller: &Caller,
    policy: &Option<Overrides>,
    trusted: Option<bool>,
) -> Result<()> {
    let field = match (policy, trusted) {
        (Some(_), _) => "policy",
        (_, Some(_)) => "trusted",
        (None, None) => return Ok(()),
    };
    caller
        .require(Permission::Administer)
        .map_err(|refusal| refusal.at(field))
}

fn alias(text: &str) -> Result<String> {
    if text.parse::<AppId>().is_ok() {
        return Err(Problem::invalid(
            "alias",
            "This could be taken for an application's id.",
        ));
    }
    text::alias(text)
}

/// It needs [`Lock::Names`].
async fn refuse_taken_names(mut conn: Conn<'_>, app: &Application) -> Result<()> {
    let names = [
        ("client_id", Some(&app.client_id)),
        ("alias", app.alias.as_ref()),
        ("imported_id", app.imported_id.as_ref()),
    ];
    for (field, name) in names {
        if let Some(name) = name
            && let Some(owner) = named(conn.again(), name)
                .await?
                .filter(|owner| *owner != app.id)
        {
            let detail = match owner.is_built_in() {
                true => "The names default and system are reserved. Use another.",
                false => {
                    "Another application has this as its client id, or as another of its names."
                }
            };
            return Err(Problem::new(Code::AlreadyExists, detail).at(field));
        }
    }
    Ok(())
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
