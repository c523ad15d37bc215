//! Keys, users, portal links and the audit log.

use hookpost_model::{
    AppId, AuditEntry, AuditFilter, Key, KeyId, NewKey, NewUser, OneTimeLink, Page, Secret,
    UserChange, UserId, views::Colleague,
};
#[cfg(feature = "ssr")]
use hookpost_model::{NewPortalLink, Paging};

use super::prelude::*;

#[server(prefix = "/console", endpoint = "read_keys", input = Json)]
pub async fn read_keys(scope: Scope, cursor: Option<String>) -> Outcome<Page<Key>> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine
        .keys()
        .list(
            &can,
            &Paging {
                limit: None,
                cursor,
            },
        )
        .await?)
}

#[server(prefix = "/console", endpoint = "create_key", input = Json)]
pub async fn create_key(scope: Scope, new: NewKey) -> Outcome<Secret> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.keys().create(&can, new).await?.secret)
}

#[server(prefix = "/console", endpoint = "revoke_key", input = Json)]
pub async fn revoke_key(scope: Scope, id: KeyId) -> Outcome<()> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.keys().revoke(&can, id).await?)
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Staff {
    pub colleagues: Vec<Colleague>,
    /// The names of the applications that any of them is limited to.
    pub applications: Vec<(AppId, String)>,
    /// None where nobody signs in with a password.
    pub is_second_factor_demanded: Option<bool>,
}

#[server(prefix = "/console", endpoint = "read_users", input = Json)]
pub async fn read_users(scope: Scope) -> Outcome<Staff> {
    let (engine, can) = allowed(scope).await?;
    let colleagues = engine.users().colleagues(&can).await?;
    let limits = colleagues
        .iter()
        .flat_map(|colleague| &colleague.user.clearance.applications);
    let apps = limits.flat_map(|apps| apps.0.iter().copied()).collect();
    let mut applications = Vec::from_iter(engine.applications().names(&can, apps).await?);
    applications.sort_unstable();
    let is_demanded = engine.second_factors().are_demanded().await?;
    Ok(Staff {
        colleagues,
        applications,
        is_second_factor_demanded: engine
            .config()
            .ways_in
            .takes_passwords()
            .then_some(is_demanded),
    })
}

#[server(prefix = "/console", endpoint = "invite", input = Json)]
pub async fn invite(scope: Scope, new: NewUser) -> Outcome<OneTimeLink> {
    let (engine, can) = allowed(scope).await?;
    let invited = engine.users().invite(&can, new).await?;
    Ok(OneTimeLink {
        url: invited.invitation_url,
        expires_at: invited.user.invitation_expires_at.unwrap_or_default(),
    })
}

#[server(prefix = "/console", endpoint = "change_user", input = Json)]
pub async fn change_user(scope: Scope, id: UserId, change: UserChange) -> Outcome<()> {
    let (engine, can) = allowed(scope).await?;
    engine.users().change(&can, id, change).await?;
    Ok(())
}

#[server(prefix = "/console", endpoint = "reset_second_factor", input = Json)]
pub async fn reset_second_factor(scope: Scope, id: UserId) -> Outcome<()> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.second_factors().reset(&can, id).await?)
}

#[server(prefix = "/console", endpoint = "demand_second_factor", input = Json)]
pub async fn demand_second_factor(scope: Scope, is_demanded: bool) -> Outcome<()> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.second_factors().demand(&can, is_demanded).await?)
}

#[server(prefix = "/console", endpoint = "remove_user", input = Json)]
pub async fn remove_user(scope: Scope, id: UserId) -> Outcome<()> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.users().remove(&can, id).await?)
}

#[server(prefix = "/console", endpoint = "create_portal_link", input = Json)]
pub async fn create_portal_link(scope: Scope, read_only: bool) -> Outcome<OneTimeLink> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine
        .portal()
        .create_link(
            &can,
            NewPortalLink {
                read_only,
                ..NewPortalLink::default()
            },
        )
        .await?)
}

#[server(prefix = "/console", endpoint = "end_portal_access", input = Json)]
pub async fn end_portal_access(scope: Scope) -> Outcome<()> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.portal().end_access(&can).await?)
}

#[server(prefix = "/console", endpoint = "read_audit", input = Json)]
pub async fn read_audit(
    scope: Scope,
    filter: AuditFilter,
    cursor: Option<String>,
) -> Outcome<Page<AuditEntry>> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine
        .audit()
        .list(
            &can,
            &filter,
            &Paging {
                limit: None,
                cursor,
            },
        )
        .await?)
}
