//! Access for a customer: a link to the portal, and a token for this API.

use std::collections::BTreeSet;

use axum::{
    Json,
    http::{HeaderMap, StatusCode},
    routing::post,
};
use hookpost_engine::can;
use hookpost_model::{NewPortalLink, Number, Problem, Result, Secret, Standing};
use serde::{Deserialize, Serialize};

use super::{
    ApplicationIn, Reply, Routes,
    call::{Call, Input},
    if_found,
};
use crate::api::bearer;

const TO_READ: [&str; 1] = ["ViewBase"];
/// In the order of a set.
const TO_MANAGE: [&str; 6] = [
    "CreateAttempts",
    "ManageEndpoint",
    "ManageEndpointSecret",
    "ManageTransformations",
    "ViewBase",
    "ViewEndpointSecret",
];

pub fn routes() -> Routes {
    vec![
        ("/auth/app-portal-access/{app}", post(give_access)),
        ("/auth/logout", post(log_out)),
    ]
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AccessIn {
    application: Option<ApplicationIn>,
    read_only: Option<bool>,
    capabilities: Option<BTreeSet<String>>,
    /// In seconds.
    expiry: Option<Number>,
}

impl AccessIn {
    fn is_read_only(&self) -> Result<bool> {
        match &self.capabilities {
            Some(asked) if asked.iter().eq(TO_READ) => Ok(true),
            Some(asked) if !asked.iter().eq(TO_MANAGE) => Err(Problem::invalid(
                "capabilities",
                "A visitor may read, or do everything. Ask for ViewBase alone, or for all six.",
            )),
            _ => Ok(self.read_only.unwrap_or(false)),
        }
    }
}

#[derive(Serialize)]
struct AccessOut {
    url: Secret,
    token: Secret,
}

async fn give_access(call: Call, Input(asked): Input<AccessIn>) -> Reply<Json<AccessOut>> {
    let link = NewPortalLink {
        read_only: asked.is_read_only()?,
        ..NewPortalLink::default()
    };
    if let Some(brought) = asked.application
        && if_found(call.can::<can::LinkPortal>().await)?.is_none()
    {
        brought
            .create_as(call.application(), &call.engine, &call.caller)
            .await?;
    }
    let (link, token) = call
        .engine
        .portal()
        .create_access(&call.can().await?, link, asked.expiry)
        .await?;
    Ok(Json(AccessOut {
        url: link.url,
        token,
    }))
}

async fn log_out(call: Call, headers: HeaderMap) -> Reply<StatusCode> {
    if !matches!(call.caller.standing(), Standing::Portal { .. }) {
        return Err(
            Problem::forbidden("Only a portal token logs out. To end a key, revoke it.").into(),
        );
    }
    call.engine.sessions().sign_out(&bearer(&headers)?).await?;
    Ok(StatusCode::NO_CONTENT)
}
