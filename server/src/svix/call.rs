//! The parts of a request: who calls, what the path names, the query and the body.

use std::collections::HashMap;

use axum::{
    extract::{FromRequest, FromRequestParts, Path, Request},
    http::{Uri, request::Parts},
};
use hookpost_engine::{Caller, Can, Engine, Permit, Work};
use hookpost_model::{Code, Endpoint, Event, KEY_PREFIX, Problem, Result, Secret, limits};
use serde::de::DeserializeOwned;

use super::{Refusal, Reply, uid::customer};
use crate::{
    api::{bearer, parse},
    http::{body, charge_answer_to},
};

/// A request whose caller is known.
pub struct Call {
    pub engine: Engine,
    pub caller: Caller,
    pub uri: Uri,
    path: Segments,
    /// Of a POST with an idempotency key.
    work: Option<Work>,
}

impl FromRequestParts<Engine> for Call {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, engine: &Engine) -> Reply<Self> {
        let token = bearer(&parts.headers)?;
        let caller = match is_key(&token) {
            true => engine.keys().admit(&token).await?,
            false => authenticate(engine, &token).await?,
        };
        charge_answer_to(parts, caller.own_application());
        Ok(Self {
            caller,
            engine: engine.clone(),
            uri: parts.uri.clone(),
            work: parts.extensions.remove(),
            path: Segments::from_request_parts(parts, engine).await?,
        })
    }
}

impl Call {
    pub fn segment(&self, name: &str) -> &str {
        self.path.get(name)
    }

    pub fn application(&self) -> &str {
        self.path.application()
    }

    /// For the application in the path. To a caller that is bound to another, there is none.
    pub async fn can<P: Permit>(&self) -> Result<Can<P>> {
        self.permit(&self.caller).await
    }

    /// What an earlier request with this idempotency key made or changed, if it was cut off after its commit.
    pub fn done(&self) -> Option<&str> {
        match &self.work {
            Some(Work::Done(target)) => Some(target),
            _ => None,
        }
    }

    /// For the request's one change, with which the record of its idempotency key commits.
    pub async fn can_once<P: Permit>(&self) -> Result<Can<P>> {
        let claim = match &self.work {
            Some(Work::ToDo(claim)) => Some(claim.clone()),
            _ => None,
        };
        self.permit(&self.caller.clone().working_on(claim)).await
    }

    async fn permit<P: Permit>(&self, caller: &Caller) -> Result<Can<P>> {
        let permitted = self.engine.permit(caller, Some(self.application())).await;
        permitted.map_err(|problem| match problem.code {
            Code::Forbidden if self.caller.may(P::PERMISSION) => Problem::not_found("application"),
            _ => problem,
        })
    }

    pub async fn endpoint(&self) -> Result<Endpoint> {
        self.engine
            .endpoints()
            .named(&self.can().await?, self.segment("endpoint"))
            .await
    }

    pub async fn message(&self) -> Result<Event> {
        self.engine
            .events()
            .named(&self.can().await?, self.segment("msg"))
            .await
    }

    pub fn query<T: DeserializeOwned>(&self) -> Result<T> {
        query(&self.uri)
    }
}

pub async fn authenticate(engine: &Engine, token: &Secret) -> Result<Caller> {
    match is_key(token) {
        true => engine.keys().authenticate(token).await,
        false => engine.portal().authenticate_token(token).await,
    }
}

pub fn is_key(token: &Secret) -> bool {
    token.expose().starts_with(KEY_PREFIX)
}

pub fn query<T: DeserializeOwned>(uri: &Uri) -> Result<T> {
    parse::query(uri.query(), |_| true).map_err(|problem| problem.within("query"))
}

/// The parameters of the path.
pub struct Segments(HashMap<String, String>);

impl FromRequestParts<Engine> for Segments {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, engine: &Engine) -> Reply<Self> {
        let Path(segments) = Path::from_request_parts(parts, engine)
            .await
            .map_err(|_| Problem::not_found("path"))?;
        Ok(Self(segments))
    }
}

impl Segments {
    fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", |segment| segment.trim())
    }

    pub fn application(&self) -> &str {
        customer(self.get("app"))
    }
}

pub struct Input<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Engine> for Input<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &Engine) -> Reply<Self> {
        let bytes = body::read(request.into_body(), limits::REQUEST_BYTES).await?;
        Ok(Self(parse::json(&bytes)?))
    }
}
