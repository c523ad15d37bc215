//! Hookpost's vocabulary: ids, wire types, validation and policy. No I/O, so that it also builds for the browser.

#[macro_use]
mod macros;

mod access;
mod alert;
mod application;
mod audit;
mod branding;
mod catalogue;
mod check;
mod color;
mod delivery;
mod endpoint;
mod event;
pub mod event_type;
mod feed;
mod histogram;
mod id;
pub mod json;
pub mod limits;
mod metadata;
mod outbox;
mod page;
mod policy;
mod portal;
mod problem;
mod recovery;
mod secret;
mod shaping;
mod stats;
pub mod text;
mod time;
pub mod unreadable;
pub mod views;

pub use access::*;
pub use alert::*;
pub use application::*;
pub use audit::*;
pub use branding::*;
pub use catalogue::*;
pub use check::*;
pub use color::Color;
pub use delivery::*;
pub use endpoint::*;
pub use event::*;
pub use feed::*;
pub use histogram::Histogram;
pub use id::*;
pub use json::{Names, Number};
pub use metadata::Metadata;
pub use outbox::*;
pub use page::*;
pub use policy::*;
pub use portal::*;
pub use problem::*;
pub use recovery::*;
pub use secret::*;
pub use shaping::*;
pub use stats::*;
pub use time::*;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
