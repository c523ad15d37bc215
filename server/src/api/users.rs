use axum::{Json, extract::State, http::StatusCode};
use hookpost_engine::{Engine, can};
use hookpost_model::{InvitedUser, NewUser, Page, Paging, User, UserChange, UserId};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Data, One, answer,
    extract::{Allowed, Filter, Id, Input},
    no_content, ok,
};
use crate::http::Reply;

pub fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new()
        .routes(routes!(invite_user, list_users))
        .routes(routes!(change_user, remove_user))
}

/// Invite a user to the console
///
/// The link works once, within 7 days. It replaces an earlier invitation of the same address.
#[utoipa::path(post, path = "/users", tag = "Access", request_body = NewUser,
    responses((status = 201, description = "The user, and their link for the only time", body = Data<InvitedUser>)))]
async fn invite_user(
    State(engine): State<Engine>,
    can: Allowed<can::Administer>,
    Input(new): Input<NewUser>,
) -> One<InvitedUser> {
    answer(StatusCode::CREATED, engine.users().invite(&can, new).await?)
}

/// List users, those who are invited too
#[utoipa::path(get, path = "/users", tag = "Access", params(Paging),
    responses((status = 200, description = "A page", body = Page<User>)))]
async fn list_users(
    State(engine): State<Engine>,
    can: Allowed<can::Audit>,
    Filter(paging): Filter<Paging>,
) -> Reply<Json<Page<User>>> {
    Ok(Json(engine.users().list(&can, &paging).await?))
}

/// Change a user's role, or what they may see
#[utoipa::path(patch, path = "/users/{id}", tag = "Access", params(("id" = UserId, Path)), request_body = Option<UserChange>,
    responses((status = 200, description = "The user", body = Data<User>)))]
async fn change_user(
    State(engine): State<Engine>,
    can: Allowed<can::Administer>,
    Id(id): Id<UserId>,
    Input(change): Input<UserChange>,
) -> One<User> {
    ok(engine.users().change(&can, id, change).await?)
}

/// Remove a user, or withdraw their invitation
#[utoipa::path(delete, path = "/users/{id}", tag = "Access", params(("id" = UserId, Path)),
    responses((status = 204, description = "Removed")))]
async fn remove_user(
    State(engine): State<Engine>,
    can: Allowed<can::Administer>,
    Id(id): Id<UserId>,
) -> Reply<StatusCode> {
    no_content(engine.users().remove(&can, id).await?)
}
