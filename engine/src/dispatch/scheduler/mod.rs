//! Who may start a request, and who is next. It is pure: it has no clock, store or socket.

mod budget;
mod gate;
#[cfg(test)]
mod tests;
mod turns;

pub(super) use budget::{Budget, Demand, Response};
pub(super) use gate::{AsOf, Gate};
pub(super) use turns::Turns;
