//! The real binary, against real databases and sockets.

#![allow(
    clippy::unwrap_used,
    reason = "a helper that fails should fail its test"
)]

mod api;
mod backups;
mod bad_day;
mod client;
mod commands;
mod config;
mod connections;
mod console;
mod database_tls;
mod desk;
mod embedding;
mod faults;
mod first_start;
mod forwarding;
mod full_disk;
mod harness;
mod metrics;
mod operations;
mod permissions;
mod plans;
mod profiles;
mod refusals;
mod rollout;
mod shaping;
mod sign_in;
mod sources;
mod starting;
mod support;
mod svix;
mod terminal;
mod traces;
mod upgrading;

mod prelude {
    pub use hookpost_testkit::*;
    pub use nix::sys::signal::Signal;
    pub use serde_json::{Value, json};

    pub use crate::{client::*, harness::*};
}
