//! The console's side of the server: what it is handed, and how a server function learns who is calling.

mod cookies;
mod frames;
mod look;
mod sample;
mod shell;

use std::net::IpAddr;

pub use cookies::Cookie;
pub use frames::settle_spare_link;
pub(crate) use frames::{SPARE_LINK, is_in_a_frame};
use hookpost_engine::{Caller, Can, Engine, Payer, Permit};
use hookpost_model::{Code, Problem, Result};
use http::request::Parts;
use leptos::prelude::{expect_context, with_context};
pub use look::add_look;
pub use sample::SampleReceiver;
pub use shell::shell;

use crate::calls::Scope;

/// Every page and server function finds this in its context.
#[derive(Clone)]
pub struct Host {
    pub engine: Engine,
    pub sample: Option<SampleReceiver>,
}

/// An extension of every request.
#[derive(Clone, Copy)]
pub struct ClientAddress(pub IpAddr);

pub(crate) fn engine() -> Engine {
    expect_context::<Host>().engine
}

/// While a page is rendered, a server function is a plain call that no middleware sees. So each starts here.
pub(crate) async fn visitor(scope: Scope) -> Result<Visitor> {
    let engine = engine();
    let token = Cookie::of(&scope).token();
    let (caller, application) = match scope {
        Scope::App(name) => (engine.sessions().authenticate(&token).await?, Some(name)),
        Scope::Portal(shown) => (
            engine.portal().authenticate(&token).await?,
            shown.map(|id| id.to_string()),
        ),
        Scope::Frame(_) if token.expose().is_empty() && frames::is_a_tab_of_its_own() => {
            let detail = "This view opens only inside the page that shows it. Go back to that tab, and follow the link there.";
            return Err(Problem::new(Code::Unauthenticated, detail));
        }
        Scope::Frame(_) => (engine.portal().authenticate(&token).await?, None),
    };
    if let Some(Some(payer)) =
        with_context(|parts: &Parts| parts.extensions.get::<Payer>().cloned())
    {
        // The staff share the room of `system`.
        payer.charge(caller.own_application());
    }
    Ok(Visitor {
        engine,
        caller,
        application,
    })
}

/// For a server function that needs one permission.
pub(crate) async fn allowed<P: Permit>(scope: Scope) -> Result<(Engine, Can<P>)> {
    let visitor = visitor(scope).await?;
    let can = visitor.can().await?;
    Ok((visitor.engine, can))
}

pub(crate) struct Visitor {
    pub engine: Engine,
    pub caller: Caller,
    application: Option<String>,
}

impl Visitor {
    pub async fn can<P: Permit>(&self) -> Result<Can<P>> {
        self.engine
            .permit(&self.caller, self.application.as_deref())
            .await
    }
}
