//! The server functions. Each finds out who is calling, and hands over to the engine.
//!
//! Those named `read_…` feed pages and are serialised into them, so they never return a secret.

mod access;
mod endpoints;
mod log;
mod sample;
mod session;
mod settings;

use std::fmt::Display;

pub use access::*;
pub use endpoints::*;
pub use log::*;
pub use sample::*;
use serde::{Deserialize, Serialize};
pub use session::*;
pub use settings::*;

/// Where a call comes from, which picks the application and the cookie.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Scope {
    /// An id or a client id.
    App(String),
    Portal,
}

impl Scope {
    pub fn href(&self, screen: impl Display) -> String {
        match self {
            Self::App(name) => format!("/apps/{name}/{screen}"),
            Self::Portal => format!("/portal/{screen}"),
        }
    }
}

mod prelude {
    #[cfg(feature = "ssr")]
    pub use hookpost_engine::can;
    pub use hookpost_model::{views::*, *};
    pub use leptos::{server, server_fn::codec::Json};
    pub use serde::{Deserialize, Serialize};

    pub use super::Scope;
    pub use crate::failure::Outcome;
    #[cfg(feature = "ssr")]
    pub(crate) use crate::server::{Cookie, allowed, engine, visitor};
}
