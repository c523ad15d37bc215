//! The engine against real databases and sockets, on a clock that the tests move.

#![allow(
    clippy::unwrap_used,
    reason = "a helper that fails should fail its test"
)]

mod access;
mod alerts;
mod backfill;
mod catching_up;
mod credentials;
mod database;
mod egress;
mod embedding;
mod feed;
mod feed_waits;
mod filters;
mod fixtures;
mod floors;
mod following;
mod health;
mod holds;
mod identities;
mod isolation;
mod leaks;
mod leasing_ahead;
mod lifetimes;
mod limits;
mod log;
mod model;
mod order;
mod order_under_faults;
mod outage;
mod outbox;
mod overlapping;
mod own_faults;
mod pace;
mod plans;
mod policy;
mod receiver_check;
mod replay;
mod requests;
mod retention;
mod retries;
mod sample_store;
mod schema;
mod second_factors;
mod sources;
mod staff;
mod store;
mod support;
mod suspension;
mod switching_off;
mod tasks;
mod templates;
mod usage;
mod world;

mod prelude {
    pub use std::time::Duration;

    pub use hookpost_model::*;
    pub use hookpost_testkit::*;
    pub use serde_json::json;

    pub use crate::world::{
        HERE, MILLISECOND, SECOND, World, credentials, from, once_within, to_role,
    };
}
