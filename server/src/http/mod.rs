//! The router, and what all its routes share.

mod assets;
pub mod body;
mod client_address;
pub mod connections;
mod console;
mod monitoring;
mod refusal;
mod rendering;
mod request_log;
mod sample_receiver;
mod unread;

use axum::{Router, middleware};
use hookpost_engine::Engine;
use ipnet::IpNet;
pub use refusal::{Refusal, Reply};

use crate::api;

/// What the routes need to know of this server.
pub struct Front {
    pub engine: Engine,
    /// The public URL, if the operator set one.
    pub origin: Option<String>,
    pub trusted_proxies: Vec<IpNet>,
    /// Under `--dev`: where this server reaches itself.
    pub dev_url: Option<String>,
}

pub fn router(front: Front) -> anyhow::Result<Router> {
    let sample = front.dev_url.as_deref().map(sample_receiver::new);
    Ok(Router::new()
        .merge(api::router(front.engine.clone()))
        .merge(monitoring::router(front.engine.clone())?)
        .merge(assets::router())
        .merge(
            sample
                .clone()
                .map(sample_receiver::router)
                .unwrap_or_default(),
        )
        .merge(console::router(front, sample))
        .layer(middleware::from_fn(request_log::log)))
}
