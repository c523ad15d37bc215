//! Applications, policy and the catalogue.

use hookpost_model::{
    AppId, Application, ApplicationChange, CatalogueImport, Erased, Erasure, EventType,
    EventTypeEntry, Overrides, Page, Prose,
};
#[cfg(feature = "ssr")]
use hookpost_model::{NewApplication, Paging, Policy};

use super::prelude::*;

#[cfg(feature = "ssr")]
const APPLICATIONS_A_PAGE: i64 = 25;

#[server(prefix = "/console", endpoint = "read_applications", input = Json)]
pub async fn read_applications(scope: Scope, search: Option<String>) -> Outcome<Page<Application>> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine
        .applications()
        .list(&can, search.as_deref(), &Paging::first(APPLICATIONS_A_PAGE))
        .await?)
}

#[server(prefix = "/console", endpoint = "create_application", input = Json)]
pub async fn create_application(
    scope: Scope,
    name: String,
    client_id: Option<String>,
) -> Outcome<AppId> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine
        .applications()
        .create(
            &can,
            NewApplication {
                name,
                client_id,
                ..NewApplication::default()
            },
        )
        .await?
        .id)
}

#[server(prefix = "/console", endpoint = "change_application", input = Json)]
pub async fn change_application(scope: Scope, id: AppId, change: ApplicationChange) -> Outcome<()> {
    let (engine, can) = allowed(scope).await?;
    engine
        .applications()
        .change(&can, &id.to_string(), change)
        .await?;
    Ok(())
}

#[server(prefix = "/console", endpoint = "delete_application", input = Json)]
pub async fn delete_application(scope: Scope, id: AppId) -> Outcome<()> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.applications().delete(&can, &id.to_string()).await?)
}

#[server(prefix = "/console", endpoint = "set_alert_addresses", input = Json)]
pub async fn set_alert_addresses(scope: Scope, addresses: Vec<String>) -> Outcome<()> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine
        .applications()
        .set_alert_addresses(&can, addresses)
        .await?)
}

/// As the text of the file to save.
#[server(prefix = "/console", endpoint = "export", input = Json)]
pub async fn export(scope: Scope) -> Outcome<String> {
    let (engine, can) = allowed(scope).await?;
    Ok(format!(
        "{:#}\n",
        serde_json::json!(engine.applications().export(&can).await?)
    ))
}

#[server(prefix = "/console", endpoint = "erase", input = Json)]
pub async fn erase(scope: Scope, erasure: Erasure) -> Outcome<Erased> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.events().erase(&can, &erasure).await?)
}

/// With the fields that the policy file sets.
#[server(prefix = "/console", endpoint = "read_instance_policy", input = Json)]
pub async fn read_instance_policy(scope: Scope) -> Outcome<(Overrides, Vec<String>)> {
    let (engine, can) = allowed(scope).await?;
    Ok((
        engine.policy().instance_overrides(&can).await?,
        engine.policy().fields_set_by_file(&can),
    ))
}

#[server(prefix = "/console", endpoint = "change_instance_policy", input = Json)]
pub async fn change_instance_policy(scope: Scope, change: Overrides) -> Outcome<()> {
    let (engine, can) = allowed(scope).await?;
    engine.policy().change(&can, &change).await?;
    Ok(())
}

/// Whose policy was changed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum PolicyLevel {
    Instance,
    Application,
}

/// Changes the instance's policy, unless the file sets that or this application's own would overrule it.
#[server(prefix = "/console", endpoint = "turn_on_healing", input = Json)]
pub async fn turn_on_healing(scope: Scope) -> Outcome<PolicyLevel> {
    let visitor = visitor(scope).await?;
    let engine = &visitor.engine;
    let can = visitor.can::<can::Administer>().await?;
    let app = engine.applications().get(&visitor.can().await?).await?;
    let field = "auto_recover_seconds".to_owned();
    let is_locked = engine
        .policy()
        .fields_set_by_file(&visitor.can().await?)
        .contains(&field);
    let is_overruled = app.policy.0.contains_key(&field);
    let usual = serde_json::json!(Policy::default().auto_recover_seconds);
    let healing = Overrides(FromIterator::from_iter([(field, usual)]));
    if !is_locked && !is_overruled {
        engine.policy().change(&can, &healing).await?;
        return Ok(PolicyLevel::Instance);
    }
    let change = ApplicationChange {
        policy: Some(Some(healing)),
        ..ApplicationChange::default()
    };
    engine
        .applications()
        .change(&can, &app.id.to_string(), change)
        .await?;
    Ok(PolicyLevel::Application)
}

#[server(prefix = "/console", endpoint = "read_catalogue", input = Json)]
pub async fn read_catalogue(scope: Scope) -> Outcome<Vec<(EventType, Prose)>> {
    let (engine, can) = allowed(scope).await?;
    let described = |entry: EventType| {
        let description = hookpost_engine::prose(&entry.description);
        (entry, description)
    };
    Ok(engine
        .catalogue()
        .of_application(&can)
        .await?
        .into_iter()
        .map(described)
        .collect())
}

pub const IMPORT_PATH: &str = <ImportEventTypes as leptos::server_fn::ServerFn>::PATH;

#[server(prefix = "/console", endpoint = "import_event_types", input = Json)]
pub async fn import_event_types(
    scope: Scope,
    document: String,
    dry_run: bool,
) -> Outcome<CatalogueImport> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.catalogue().import(&can, document, dry_run).await?)
}

#[server(prefix = "/console", endpoint = "save_event_type", input = Json)]
pub async fn save_event_type(scope: Scope, name: String, entry: EventTypeEntry) -> Outcome<()> {
    let (engine, can) = allowed(scope).await?;
    engine.catalogue().put(&can, &name, entry).await?;
    Ok(())
}

#[server(prefix = "/console", endpoint = "delete_event_type", input = Json)]
pub async fn delete_event_type(scope: Scope, name: String) -> Outcome<()> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.catalogue().delete(&can, &name).await?)
}
