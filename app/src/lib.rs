//! The console: rendered on the server, then hydrated.
//!
//! `calls` holds the server functions, `pages` one screen a file, and `components` what screens share.

#![recursion_limit = "256"]

mod browser;
mod calls;
mod components;
mod console;
mod counter;
mod drafts;
mod editing;
mod failure;
mod fields;
mod layout;
mod look;
mod pages;
mod parts;
mod query;
mod remote;
mod routes;
#[cfg(feature = "ssr")]
mod server;
mod words;

pub use calls::{DOWNLOAD_PATH, IMPORT_PATH, SEND_EVENT_PATH};
pub use pages::{SINGLE_SIGN_ON_PATH, invitation_in, own_screen};
#[cfg(feature = "hydrate")]
pub use parts::load_screens;
pub use routes::App;
#[cfg(feature = "ssr")]
pub use server::{
    ClientAddress, Cookie, Host, SampleReceiver, add_look, export, settle_spare_link, shell,
};

/// What nearly every view needs.
mod prelude {
    pub use hookpost_model::json::indented;
    pub use icondata_lu as icons;
    pub use leptos::prelude::*;

    pub(crate) use crate::{
        browser,
        calls::{self, Scope},
        components::*,
        console::Console,
        editing::{Editing, FieldTexts},
        failure::{Failure, Outcome},
        fields::Fields,
        query::{Query, query_parameter},
        remote::{Refresh, Remote},
        words,
    };
}
