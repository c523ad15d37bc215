use axum::extract::State;
use hookpost_engine::{Engine, can};
use hookpost_model::{Branding, BrandingChange};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Data, One,
    extract::{Allowed, Input},
    ok,
};

pub fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new().routes(routes!(get_branding, change_branding))
}

/// Get the branding of the portal, the mail and the public docs
#[utoipa::path(get, path = "/branding", tag = "Branding",
    responses((status = 200, description = "The branding", body = Data<Branding>)))]
async fn get_branding(
    State(engine): State<Engine>,
    can: Allowed<can::Administer>,
) -> One<Branding> {
    ok(engine.branding().get(&can).await?)
}

/// Change the branding
#[utoipa::path(patch, path = "/branding", tag = "Branding", request_body = Option<BrandingChange>,
    responses((status = 200, description = "The branding", body = Data<Branding>)))]
async fn change_branding(
    State(engine): State<Engine>,
    can: Allowed<can::Administer>,
    Input(change): Input<BrandingChange>,
) -> One<Branding> {
    ok(engine.branding().change(&can, change).await?)
}
