//! Who may start a request, and who is next. It is pure: it has no clock, store or socket.

mod capacity;
mod gate;
#[cfg(test)]
mod tests;
mod turns;

pub(super) use capacity::{Capacity, Demand, Response};
pub(super) use gate::{AsOf, Gate};
pub(super) use turns::{Turn, Turns};
