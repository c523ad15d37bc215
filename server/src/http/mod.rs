//! HTTP itself: connections, bodies, refusals and the request log. It knows no route.

pub mod body;
mod client_address;
pub mod connections;
mod refusal;
pub mod request_log;

pub use client_address::client_address;
pub use refusal::{Refusal, Reply};
