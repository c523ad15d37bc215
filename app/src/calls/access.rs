//! Keys, users, portal links and the audit log.

use hookpost_model::{
    AuditEntry, Key, KeyId, NewKey, OneTimeLink, Page, Role, Secret, UserId,
    views::{Colleague, Invitation},
};
#[cfg(feature = "ssr")]
use hookpost_model::{AuditFilter, NewPortalLink, Paging};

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

#[server(prefix = "/console", endpoint = "read_users", input = Json)]
pub async fn read_users(scope: Scope) -> Outcome<(Vec<Colleague>, Vec<Invitation>)> {
    let (engine, can) = allowed(scope).await?;
    Ok((
        engine.users().list(&can).await?,
        engine.users().invitations(&can).await?,
    ))
}

#[server(prefix = "/console", endpoint = "invite", input = Json)]
pub async fn invite(scope: Scope, email: String, role: Role) -> Outcome<OneTimeLink> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.users().invite(&can, &email, role).await?)
}

#[server(prefix = "/console", endpoint = "withdraw_invitation", input = Json)]
pub async fn withdraw_invitation(scope: Scope, email: String) -> Outcome<()> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.users().withdraw_invitation(&can, &email).await?)
}

#[server(prefix = "/console", endpoint = "set_role", input = Json)]
pub async fn set_role(scope: Scope, id: UserId, role: Role) -> Outcome<()> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine.users().set_role(&can, id, role).await?)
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
    actor: Option<String>,
    portal: Option<bool>,
    cursor: Option<String>,
) -> Outcome<Page<AuditEntry>> {
    let (engine, can) = allowed(scope).await?;
    Ok(engine
        .audit()
        .list(
            &can,
            &AuditFilter {
                actor,
                portal,
                ..AuditFilter::default()
            },
            &Paging {
                limit: None,
                cursor,
            },
        )
        .await?)
}
