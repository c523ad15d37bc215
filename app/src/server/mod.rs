//! The console's side of the server: what it is handed, and how a server function learns who is calling.

mod cookies;
mod export;
mod frames;
mod look;
mod sample;
mod shell;

use hookpost_engine::Readable;
use hookpost_model::{AppId, Secret};
use std::net::IpAddr;

pub use cookies::Cookie;
pub use export::export;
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
    let token = Cookie::of(&scope).token();
    if matches!(scope, Scope::Frame(_))
        && token.expose().is_empty()
        && frames::is_a_tab_of_its_own()
    {
        let detail = "This view opens only inside the page that shows it. Go back to that tab, and follow the link there.";
        return Err(Problem::new(Code::Unauthenticated, detail));
    }
    let visitor = Visitor::of(engine(), scope, &token).await?;
    if let Some(Some(payer)) =
        with_context(|parts: &Parts| parts.extensions.get::<Payer>().cloned())
    {
        // The staff share the room of `system`.
        payer.charge(visitor.caller.own_application());
    }
    Ok(visitor)
}

pub(crate) fn client_address() -> IpAddr {
    let found = with_context(|parts: &Parts| parts.extensions.get().copied());
    let ClientAddress(address) = found
        .flatten()
        .expect("the server adds it to every request");
    address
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
    scope: Scope,
}

impl Visitor {
    async fn of(engine: Engine, scope: Scope, token: &Secret) -> Result<Self> {
        let caller = match scope.is_portal() {
            true => engine.portal().authenticate(token).await?,
            false => engine.sessions().authenticate(token).await?,
        };
        Ok(Self {
            engine,
            caller,
            scope,
        })
    }

    pub async fn can<P: Permit>(&self) -> Result<Can<P>> {
        let application = match &self.scope {
            Scope::App(name) => Some(name.clone()),
            Scope::Portal(shown) => shown.map(|id| id.to_string()),
            Scope::Instance if P::IS_ABOUT_APPLICATION => {
                Some(self.first_application().await?.to_string())
            }
            Scope::Instance | Scope::Frame(_) => None,
        };
        self.engine
            .permit(&self.caller, application.as_deref())
            .await
    }

    /// The permission to read all the applications that they can see.
    pub fn across(&self) -> Result<Readable> {
        self.engine.permit_across(&self.caller)
    }

    /// It stands in where one of the instance's screens needs an application.
    async fn first_application(&self) -> Result<AppId> {
        let first = self
            .engine
            .applications()
            .first_two(&self.engine.permit(&self.caller, None).await?)
            .await?;
        first.first().copied().ok_or_else(|| {
            Problem::forbidden("You have been given no application. Ask an owner for one.")
        })
    }
}
