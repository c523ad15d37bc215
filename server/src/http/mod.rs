//! HTTP itself: connections, bodies, refusals and the request log. It knows no route.

mod answers;
pub mod body;
mod client_address;
pub mod connections;
mod csv;
mod refusal;
pub mod request_log;

pub use answers::{bound_answers, charge_answer_to};
pub use client_address::client_address;
pub use csv::download;
pub use refusal::{Refusal, Reply};
