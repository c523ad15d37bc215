//! The dispatcher: one task that stores publishes, claims what is due, sends it, and records how
//! that went.
//!
//! It works in rounds. A round is one transaction that takes whatever has gathered since the last,
//! so a lone event waits for nobody and a flood shares its fsyncs. An event passes these stages:
//!
//! 1. `routing`, on its request's task, finds the endpoints that get it.
//! 2. `accept` stores it with its deliveries.
//! 3. `claim` leases what is due, as far as the `scheduler` has room. `accept` does that itself
//!    for a lane with nothing waiting, and `probe` for one that is off.
//! 4. `send` has `prepare` make the body and the credentials, and makes the request, on a task of
//!    its own and outside any transaction.
//! 5. `record` stores the attempt, and what follows from it.

mod accept;
mod alerts;
mod claim;
mod context;
mod dispatcher;
mod edit;
mod handle;
mod hints;
mod lanes;
mod prepare;
mod probe;
mod publish_turns;
mod pulse;
mod record;
mod repeats;
mod round;
mod routes;
mod routing;
mod scheduler;
mod send;
mod slots;
mod verdict;
mod work;

pub(crate) use alerts::{Alert, digest_letter, queue_mail};
pub(crate) use dispatcher::Dispatcher;
pub(crate) use edit::Edit;
pub(crate) use handle::Handle;
pub(crate) use hints::Hint;
pub(crate) use prepare::Prepared;
pub(crate) use probe::plain_test;
pub(crate) use routes::Route;
pub(crate) use routing::{Audience, Publish, Refusal};
pub(crate) use slots::Slot;
