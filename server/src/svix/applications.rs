use axum::{
    Json,
    http::{StatusCode, Uri},
    routing::get,
};
use hookpost_engine::{Caller, Engine, can};
use hookpost_model::{
    AppId, Application, ApplicationChange, Code, LimitsChange, Metadata, NewApplication, Number,
    Permission, Problem, Result, Timestamp, client_id, json::present, limits,
};
use serde::{Deserialize, Serialize};

use super::{
    PREFIX, Reply, Routes,
    call::{self, Call, Input},
    checked_uid, if_found,
    paging::{List, Order, Paging},
    uid::{self, customer},
};
use crate::api::parse;

pub fn routes() -> Routes {
    vec![
        ("/app", get(list).post(create)),
        (
            "/app/{app}",
            get(read).put(upsert).patch(patch).delete(delete),
        ),
    ]
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ApplicationIn {
    pub name: String,
    pub uid: Option<String>,
    metadata: Option<Metadata>,
    throttle_rate: Option<u32>,
    rate_limit: Option<u32>,
}

impl ApplicationIn {
    pub fn into_new(self) -> Result<NewApplication> {
        let alias = alias_for(self.uid)?;
        Ok(NewApplication {
            name: self.name,
            client_id: alias.as_deref().and_then(|uid| client_id(uid).ok()),
            alias,
            metadata: self.metadata,
            limits: Some(limited_to(self.throttle_rate.or(self.rate_limit))),
            by_compatible_api: true,
            ..NewApplication::default()
        })
    }

    /// For a request whose path names no application, and whose body brings one.
    pub(super) async fn create_as(
        self,
        named: &str,
        engine: &Engine,
        caller: &Caller,
    ) -> Result<()> {
        if self.uid.as_deref().map(|uid| uid::alias_of(uid).trim()) != Some(named) {
            return Err(Problem::invalid(
                "application.uid",
                "Give the uid that the path has.",
            ));
        }
        let made = self.get_or_create(engine, caller).await;
        made.map(drop)
            .map_err(|problem| problem.within("application"))
    }

    async fn get_or_create(
        self,
        engine: &Engine,
        caller: &Caller,
    ) -> Result<(StatusCode, Application)> {
        let may_create = engine.permit(caller, None).await?;
        let may_list = engine.permit(caller, None).await?;
        let new = self.into_new()?;
        let uid = customer(new.alias.as_deref().unwrap_or_default()).to_owned();
        let existing = async || if_found(engine.applications().named(&may_list, &uid).await);
        if let Some(app) = existing().await? {
            return Ok((StatusCode::OK, app));
        }
        match engine.applications().create(&may_create, new).await {
            // Another call may have made it meanwhile.
            Err(problem) if problem.code == Code::AlreadyExists => {
                Ok((StatusCode::OK, existing().await?.ok_or(problem)?))
            }
            created => Ok((StatusCode::CREATED, created?)),
        }
    }
}

fn alias_for(uid: Option<String>) -> Result<Option<String>> {
    Ok(checked_uid(uid, AppId::PREFIX)?.map(|uid| uid::alias_of(&uid).into()))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ApplicationPatch {
    name: Option<String>,
    #[serde(default, deserialize_with = "present")]
    uid: Option<Option<String>>,
    #[serde(default, deserialize_with = "present")]
    metadata: Option<Option<Metadata>>,
    #[serde(default, deserialize_with = "present")]
    throttle_rate: Option<Option<u32>>,
    #[serde(default, deserialize_with = "present")]
    rate_limit: Option<Option<u32>>,
}

/// Svix's rate of an application is our limit on its deliveries a second.
fn limited_to(throttle_rate: Option<u32>) -> LimitsChange {
    let rate = throttle_rate
        .filter(|rate| *rate > 0)
        .map(|rate| Number(limits::RATE.end().min(rate.into())));
    LimitsChange {
        deliveries_per_second: Some(rate),
        ..LimitsChange::default()
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ApplicationOut {
    id: AppId,
    uid: Option<String>,
    name: String,
    metadata: Metadata,
    throttle_rate: Option<u32>,
    rate_limit: Option<u32>,
    created_at: Timestamp,
    updated_at: Timestamp,
}

impl From<Application> for ApplicationOut {
    fn from(app: Application) -> Self {
        let throttle_rate = app
            .limits
            .deliveries_per_second
            .map(|Number(rate)| rate.ceil() as u32);
        Self {
            id: app.id,
            uid: app.alias.map(uid::of_alias),
            name: app.name,
            metadata: app.metadata,
            throttle_rate,
            rate_limit: throttle_rate,
            created_at: app.created_at,
            updated_at: app.updated_at,
        }
    }
}

async fn list(call: Call) -> Reply<Json<List<ApplicationOut>>> {
    let can = call.can().await?;
    let paging = Paging::<AppId>::of(&call, Order::Ascending)?;
    let found = call
        .engine
        .customers_in(&can, paging.window(|id| id.0, false))
        .await?;
    Ok(Json(
        paging
            .page(found, |app| app.id, None)
            .shown(ApplicationOut::from),
    ))
}

#[derive(Deserialize)]
struct Creation {
    #[serde(default)]
    get_if_exists: bool,
}

/// Whether a POST with this URI and body could be repeated at will.
pub fn is_get_or_create(uri: &Uri, body: &[u8]) -> bool {
    let is_of_applications = uri.path().trim_end_matches('/').strip_prefix(PREFIX) == Some("/app");
    let has_uid = || parse::json(body).is_ok_and(|app: ApplicationIn| app.uid.is_some());
    is_of_applications
        && call::query(uri).is_ok_and(|creation: Creation| creation.get_if_exists)
        && has_uid()
}

async fn create(
    call: Call,
    Input(new): Input<ApplicationIn>,
) -> Reply<(StatusCode, Json<ApplicationOut>)> {
    let applications = call.engine.applications();
    let (status, app) = match call.done() {
        Some(id) => (
            StatusCode::CREATED,
            applications.named(&call.can().await?, id).await?,
        ),
        None if new.uid.is_some() && call.query::<Creation>()?.get_if_exists => {
            new.get_or_create(&call.engine, &call.caller).await?
        }
        None => (
            StatusCode::CREATED,
            applications
                .create(&call.can_once().await?, new.into_new()?)
                .await?,
        ),
    };
    Ok((status, Json(app.into())))
}

async fn read(call: Call) -> Reply<Json<ApplicationOut>> {
    let app = match call.caller.may(Permission::ListApplications) {
        true => {
            call.engine
                .applications()
                .named(&call.can().await?, call.application())
                .await?
        }
        false => call.engine.applications().get(&call.can().await?).await?,
    };
    Ok(Json(app.into()))
}

async fn upsert(
    call: Call,
    Input(given): Input<ApplicationIn>,
) -> Reply<(StatusCode, Json<ApplicationOut>)> {
    let can = call.can::<can::Administer>().await?;
    let new = given.into_new()?;
    let replacement = ApplicationChange {
        name: Some(new.name.clone()),
        alias: Some(new.alias.clone()),
        metadata: Some(new.metadata.clone().unwrap_or_default()),
        limits: new.limits,
        by_compatible_api: true,
        ..ApplicationChange::default()
    };
    let (status, app) = match if_found(
        call.engine
            .applications()
            .change(&can, call.application(), replacement)
            .await,
    )? {
        Some(app) => (StatusCode::OK, app),
        None => (
            StatusCode::CREATED,
            call.engine
                .applications()
                .create(&call.can().await?, new)
                .await?,
        ),
    };
    Ok((status, Json(app.into())))
}

async fn patch(call: Call, Input(patch): Input<ApplicationPatch>) -> Reply<Json<ApplicationOut>> {
    let can = call.can().await?;
    let change = ApplicationChange {
        name: patch.name,
        alias: patch.uid.map(alias_for).transpose()?,
        metadata: patch.metadata.map(Option::unwrap_or_default),
        limits: patch.throttle_rate.or(patch.rate_limit).map(limited_to),
        ..ApplicationChange::default()
    };
    Ok(Json(
        call.engine
            .applications()
            .change(&can, call.application(), change)
            .await?
            .into(),
    ))
}

async fn delete(call: Call) -> Reply<StatusCode> {
    call.engine
        .applications()
        .delete(&call.can().await?, call.application())
        .await?;
    Ok(StatusCode::NO_CONTENT)
}
