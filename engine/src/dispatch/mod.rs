//! The dispatcher, which stores publishes, claims what is due, sends it, and records how that went.
//!
//! It works in rounds. A round is one transaction that takes whatever has gathered since the last,
//! so a lone event waits for nobody and a flood shares its fsyncs. An event passes these stages:
//!
//! 1. `routing`, on its request's task, finds the endpoints that get it in the `snapshots`.
//! 2. A `round` loads rows, has `plan` decide, and applies that. It stores the event with its
//!    deliveries, and leases what is due as far as the `scheduler` has room.
//! 3. `send` hands each lease to its `destination`, on a task of its own and outside any transaction.
//! 4. A later round records the attempt, and what follows from it.

mod alerts;
mod destination;
mod dispatcher;
mod edit;
mod handle;
mod hints;
mod lease;
mod plan;
mod publish_turns;
mod pulse;
mod round;
mod routing;
mod scheduler;
mod send;
mod slots;
mod snapshots;
mod work;

pub(crate) use alerts::{Alert, digest_letter};
pub use destination::services::destination_types;
pub(crate) use destination::{Destination, HttpDestination, Message, services};
pub(crate) use dispatcher::Dispatcher;
pub(crate) use edit::Edit;
pub(crate) use handle::Handle;
pub(crate) use hints::Hint;
pub(crate) use plan::plain_test;
pub(crate) use routing::{Audience, Publish, PublishError};
pub(crate) use snapshots::Route;
