//! Keys, and the audit log of what they and users did.

use axum::{
    Json,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use hookpost_engine::{Engine, can};
use hookpost_model::{
    AuditEntry, AuditFilter, Formatting, Key, KeyId, KeyWithSecret, NewKey, Page, Paging,
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Data, One, answer,
    extract::{Allowed, Filter, Id, Input, Listing},
    no_content,
};
use crate::http::{Reply, download};

pub fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new()
        .routes(routes!(create_key, list_keys))
        .routes(routes!(revoke_key))
        .routes(routes!(list_audit))
}

/// Create a key
#[utoipa::path(post, path = "/keys", tag = "Access", request_body = NewKey,
    responses((status = 201, description = "The key, and its secret for the only time", body = Data<KeyWithSecret>)))]
async fn create_key(
    State(engine): State<Engine>,
    can: Allowed<can::Administer>,
    Input(new): Input<NewKey>,
) -> One<KeyWithSecret> {
    answer(StatusCode::CREATED, engine.keys().create(&can, new).await?)
}

/// List keys
#[utoipa::path(get, path = "/keys", tag = "Access", params(Paging),
    responses((status = 200, description = "A page", body = Page<Key>)))]
async fn list_keys(
    State(engine): State<Engine>,
    can: Allowed<can::Administer>,
    Filter(paging): Filter<Paging>,
) -> Reply<Json<Page<Key>>> {
    Ok(Json(engine.keys().list(&can, &paging).await?))
}

/// Revoke a key, and end the portal access that it gave
#[utoipa::path(delete, path = "/keys/{id}", tag = "Access", params(("id" = KeyId, Path)),
    responses((status = 204, description = "Revoked")))]
async fn revoke_key(
    State(engine): State<Engine>,
    can: Allowed<can::Administer>,
    Id(id): Id<KeyId>,
) -> Reply<StatusCode> {
    no_content(engine.keys().revoke(&can, id).await?)
}

/// List who changed, read and exported what, and who signed in
#[utoipa::path(get, path = "/audit", tag = "Access", params(AuditFilter, Paging, Formatting),
    responses((status = 200, description = "A page", body = Page<AuditEntry>)))]
async fn list_audit(
    State(engine): State<Engine>,
    Allowed(can): Allowed<can::Audit>,
    Listing(filter, paging): Listing<AuditFilter>,
) -> Reply<Response> {
    Ok(match paging {
        Some(paging) => Json(engine.audit().list(&can, &filter, &paging).await?).into_response(),
        None => download(engine.exports().audit(can, filter).await?),
    })
}
