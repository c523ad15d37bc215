use axum::{Json, extract::State, http::StatusCode};
use hookpost_engine::{Engine, Provisioned, can};
use hookpost_model::{
    Application, ApplicationChange, ApplicationFilter, ApplicationSetup, NewApplication,
    NewPortalLink, OneTimeLink, Page, Paging,
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Data, One, answer,
    extract::{Allowed, Authenticated, Id, Input, Search},
    no_content, ok,
};
use crate::http::Reply;

pub fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new()
        .routes(routes!(create_application, list_applications))
        .routes(routes!(
            get_application,
            put_application,
            change_application,
            delete_application
        ))
        .routes(routes!(create_portal_link, end_portal_access))
}

/// Create an application
#[utoipa::path(post, path = "/applications", tag = "Applications", request_body = NewApplication,
    responses((status = 201, description = "The application", body = Data<Application>)))]
async fn create_application(
    State(engine): State<Engine>,
    can: Allowed<can::CreateApplications>,
    Input(new): Input<NewApplication>,
) -> One<Application> {
    answer(
        StatusCode::CREATED,
        engine.applications().create(&can, new).await?,
    )
}

/// List applications
#[utoipa::path(get, path = "/applications", tag = "Applications", params(ApplicationFilter, Paging),
    responses((status = 200, description = "A page", body = Page<Application>)))]
async fn list_applications(
    State(engine): State<Engine>,
    can: Allowed<can::ListApplications>,
    Search(filter, paging): Search<ApplicationFilter>,
) -> Reply<Json<Page<Application>>> {
    Ok(Json(
        engine
            .applications()
            .list(&can, filter.q.as_deref(), &paging)
            .await?,
    ))
}

/// Get an application, by its id or client id
#[utoipa::path(get, path = "/applications/{id}", tag = "Applications", params(("id" = String, Path, example = "acme")),
    responses((status = 200, description = "The application", body = Data<Application>)))]
async fn get_application(
    State(engine): State<Engine>,
    can: Allowed<can::ListApplications>,
    Id(name): Id<String>,
) -> One<Application> {
    ok(engine.applications().named(&can, &name).await?)
}

/// Create or update an application, by its client id
///
/// It may be repeated at will: a call that changes nothing is not audited.
#[utoipa::path(put, path = "/applications/{id}", tag = "Applications", params(("id" = String, Path, example = "acme")),
    request_body = Option<ApplicationSetup>,
    responses(
        (status = 200, description = "It existed", body = Data<Application>),
        (status = 201, description = "It is new", body = Data<Application>),
    ))]
async fn put_application(
    State(engine): State<Engine>,
    can: Allowed<can::CreateApplications>,
    Id(client_id): Id<String>,
    Input(setup): Input<ApplicationSetup>,
) -> One<Application> {
    match engine
        .applications()
        .provision(&can, &client_id, setup)
        .await?
    {
        Provisioned::Created(application) => answer(StatusCode::CREATED, application),
        Provisioned::Updated(application) => ok(application),
    }
}

/// Change an application
///
/// A `provision` key may change `suspended` and `limits`.
#[utoipa::path(patch, path = "/applications/{id}", tag = "Applications", params(("id" = String, Path, example = "acme")),
    request_body = Option<ApplicationChange>, responses((status = 200, description = "The application", body = Data<Application>)))]
async fn change_application(
    State(engine): State<Engine>,
    can: Allowed<can::CreateApplications>,
    Id(name): Id<String>,
    Input(change): Input<ApplicationChange>,
) -> One<Application> {
    ok(engine
        .applications()
        .change_or_limit(&can, &name, change)
        .await?)
}

/// Delete an application with its webhooks, keys and events
#[utoipa::path(delete, path = "/applications/{id}", tag = "Applications", params(("id" = String, Path, example = "acme")),
    responses((status = 204, description = "Deleted")))]
async fn delete_application(
    State(engine): State<Engine>,
    can: Allowed<can::Administer>,
    Id(name): Id<String>,
) -> Reply<StatusCode> {
    no_content(engine.applications().delete(&can, &name).await?)
}

/// Make a portal link
///
/// It works once, within 15 minutes, and signs its visitor in for 12 hours.
#[utoipa::path(post, path = "/applications/{id}/portal-links", tag = "Applications",
    params(("id" = String, Path, example = "acme")), request_body = Option<NewPortalLink>,
    responses((status = 201, description = "The link", body = Data<OneTimeLink>)))]
async fn create_portal_link(
    State(engine): State<Engine>,
    Authenticated(caller): Authenticated,
    Id(name): Id<String>,
    Input(new): Input<NewPortalLink>,
) -> One<OneTimeLink> {
    answer(
        StatusCode::CREATED,
        engine
            .portal()
            .create_link(&engine.permit(&caller, Some(&name)).await?, new)
            .await?,
    )
}

/// End all of an application's portal links and sign-ins
#[utoipa::path(delete, path = "/applications/{id}/portal-links", tag = "Applications",
    params(("id" = String, Path, example = "acme")), responses((status = 204, description = "Ended")))]
async fn end_portal_access(
    State(engine): State<Engine>,
    Authenticated(caller): Authenticated,
    Id(name): Id<String>,
) -> Reply<StatusCode> {
    no_content(
        engine
            .portal()
            .end_access(&engine.permit(&caller, Some(&name)).await?)
            .await?,
    )
}
