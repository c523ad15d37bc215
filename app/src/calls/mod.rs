//! The server functions. Each finds out who is calling, and hands over to the engine.
//!
//! Those named `read_…` feed pages and are serialised into them, so they never return a secret.

mod access;
mod account;
mod branding;
mod download;
mod endpoints;
mod faults;
mod listing;
mod log;
mod sample;
mod session;
mod settings;
mod sources;
mod support;
mod usage;

use std::fmt::Display;

pub use access::*;
pub use account::*;
pub use branding::*;
pub use download::*;
pub use endpoints::*;
pub use faults::*;
use hookpost_model::{AppId, client_id};
pub use listing::*;
pub use log::*;
pub use sample::*;
use serde::{Deserialize, Serialize};
pub use session::*;
pub use settings::*;
pub use sources::*;
pub use support::*;
pub use usage::*;

const SHORT_NAME_CHARS: usize = 10;

/// Where a call comes from, which picks the application and the cookie.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Scope {
    /// The screens that are about no one application.
    Instance,
    /// An id or a client id.
    App(String),
    /// With the application that the page shows, once it knows: another tab may have replaced the cookie since.
    Portal(Option<AppId>),
    /// An embedded portal. Each has a name of its own, so that several can stand side by side.
    Frame(String),
}

impl Scope {
    /// What cannot be an application's name becomes one that no application has, so that it is safe in a URL.
    pub fn of_path(name: &str) -> Self {
        let name = name
            .parse::<AppId>()
            .map(|id| id.to_string())
            .or_else(|_| client_id(name));
        Self::App(name.unwrap_or_else(|_| AppId::PREFIX.into()))
    }

    /// A frame is named after the start of its link's token, which opens nothing.
    pub fn of_frame(text: &str) -> Self {
        Self::Frame(short_name(text))
    }

    pub fn is_portal(&self) -> bool {
        matches!(self, Self::Portal(_) | Self::Frame(_))
    }

    pub fn href(&self, screen: impl Display) -> String {
        match self {
            Self::Instance => format!("/{screen}"),
            Self::App(name) => format!("/apps/{name}/{screen}"),
            Self::Portal(_) => format!("/portal/{screen}"),
            Self::Frame(name) => format!("/portal/frame/{name}/{screen}"),
        }
    }
}

/// The start of a random text, as a name that is safe in a URL and for a cookie.
pub fn short_name(text: &str) -> String {
    text.chars()
        .filter(char::is_ascii_alphanumeric)
        .take(SHORT_NAME_CHARS)
        .collect()
}

mod prelude {
    #[cfg(feature = "ssr")]
    pub use hookpost_engine::can;
    pub use leptos::{server, server_fn::codec::Json};
    pub use serde::{Deserialize, Serialize};

    pub use super::Scope;
    pub use crate::failure::Outcome;
    #[cfg(feature = "ssr")]
    pub(crate) use crate::server::{Cookie, allowed, engine, visitor};
}
