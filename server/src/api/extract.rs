//! The parts of a request. Handlers list the caller first, so that a stranger learns nothing from a refusal.

use crate::http::charge_answer_to;
use hookpost_engine::Readable;
use hookpost_model::{Format, Formatting};
use std::{ops::Deref, str::FromStr};

use axum::{
    extract::{FromRequest, FromRequestParts, Path, Request},
    http::{HeaderMap, header, request::Parts},
};
use hookpost_engine::{ALL_APPLICATIONS, Caller, Can, Engine, Permit, can};
use hookpost_model::{Code, Paging, Problem, Result, Secret, limits};
use serde::de::DeserializeOwned;

use super::parse;
use crate::http::{Refusal, Reply, body};

pub const APPLICATION_HEADER: &str = "Hookpost-Application";

pub fn bearer(headers: &HeaderMap) -> Result<Secret> {
    let value = headers
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.trim().split_once(' '));
    let key = value
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, key)| key.trim().into());
    key.ok_or_else(|| {
        Problem::new(
            Code::Unauthenticated,
            "Send an API key: Authorization: Bearer hpk_…",
        )
    })
}

pub fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Result<Option<&'a str>> {
    let text = headers
        .get(name)
        .map(|value| str::from_utf8(value.as_bytes()))
        .transpose();
    text.map_err(|_| Problem::invalid(name, "Send this header as UTF-8."))
}

pub struct Authenticated(pub Caller);

impl FromRequestParts<Engine> for Authenticated {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, engine: &Engine) -> Reply<Self> {
        Ok(Self(engine.keys().admit(&bearer(&parts.headers)?).await?))
    }
}

/// The key's permission, for the application that the request names.
pub struct Allowed<P>(pub Can<P>);

impl<P> Deref for Allowed<P> {
    type Target = Can<P>;

    fn deref(&self) -> &Can<P> {
        &self.0
    }
}

impl<P: Permit> FromRequestParts<Engine> for Allowed<P> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, engine: &Engine) -> Reply<Self> {
        let Authenticated(caller) = Authenticated::from_request_parts(parts, engine).await?;
        let can = engine
            .permit(&caller, header_text(&parts.headers, APPLICATION_HEADER)?)
            .await?;
        charge_answer_to(parts, can.concerns());
        Ok(Self(can))
    }
}

/// The permission to read the application that the request names, or with `*` all of them.
pub struct Reading(Readable);

impl Deref for Reading {
    type Target = Readable;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl FromRequestParts<Engine> for Reading {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, engine: &Engine) -> Reply<Self> {
        let Authenticated(caller) = Authenticated::from_request_parts(parts, engine).await?;
        let can = match header_text(&parts.headers, APPLICATION_HEADER)?.map(str::trim) {
            Some(ALL_APPLICATIONS) => engine.permit_across(&caller)?,
            named => engine.permit::<can::Read>(&caller, named).await?.into(),
        };
        charge_answer_to(parts, can.only());
        Ok(Self(can))
    }
}

/// The one parameter of the path. What cannot be an id names nothing.
pub struct Id<T>(pub T);

impl<T: FromStr> FromRequestParts<Engine> for Id<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, engine: &Engine) -> Reply<Self> {
        let id = Path::<String>::from_request_parts(parts, engine)
            .await
            .ok()
            .and_then(|Path(text)| text.parse().ok());
        Ok(Self(id.ok_or_else(|| {
            Problem::new(
                Code::NotFound,
                "The path does not hold an id of the right kind.",
            )
        })?))
    }
}

pub struct Filter<F>(pub F);

impl<F: DeserializeOwned> FromRequestParts<Engine> for Filter<F> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &Engine) -> Reply<Self> {
        Ok(Self(parse::query(parts.uri.query(), |_| true)?))
    }
}

/// The query of a list that has filters.
pub struct Search<F>(pub F, pub Paging);

impl<F: DeserializeOwned> FromRequestParts<Engine> for Search<F> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &Engine) -> Reply<Self> {
        Ok(Self(
            parse::query(parts.uri.query(), |name| !is_paging(name))?,
            parse::query(parts.uri.query(), is_paging)?,
        ))
    }
}

/// The query of a list that can also be had whole. That has no paging.
pub struct Listing<F>(pub F, pub Option<Paging>);

impl<F: DeserializeOwned> FromRequestParts<Engine> for Listing<F> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &Engine) -> Reply<Self> {
        let query = parts.uri.query();
        let Formatting { format } = parse::query(query, |name| name == "format")?;
        let filter = parse::query(query, |name| name != "format" && !is_paging(name))?;
        let paging = parse::query(query, is_paging)?;
        Ok(Self(
            filter,
            (format != Some(Format::Csv)).then_some(paging),
        ))
    }
}

fn is_paging(name: &str) -> bool {
    matches!(name, "limit" | "cursor")
}

/// The body, read as JSON whatever its `Content-Type`.
pub struct Input<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Engine> for Input<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &Engine) -> Reply<Self> {
        Ok(Self(parse::json(
            &body::read(request.into_body(), limits::REQUEST_BYTES).await?,
        )?))
    }
}
