//! The router: the API, and every route beside it.

mod assets;
mod console;
mod console_body;
mod event_docs;
mod inbound;
mod logo;
mod monitoring;
mod rendering;
mod sample_receiver;
mod single_sign_on;

use axum::Router;
use hookpost_engine::Engine;
use ipnet::IpNet;

use crate::{api, http::request_log, oidc::Provider, svix};

/// What the routes need to know of this server.
pub struct RouterConfig {
    pub engine: Engine,
    /// The public URL, if the operator set one.
    pub origin: Option<String>,
    pub trusted_proxies: Vec<IpNet>,
    /// Under `--dev`: where this server reaches itself.
    pub dev_url: Option<String>,
    pub provider: Option<Provider>,
    pub serves_svix_api: bool,
}

pub fn router(mut config: RouterConfig) -> anyhow::Result<Router> {
    let single_sign_on = config.provider.take().map(|provider| {
        single_sign_on::router(
            config.engine.clone(),
            provider,
            config.trusted_proxies.clone(),
        )
    });
    let sample = config.dev_url.as_deref().map(sample_receiver::new);
    let sample_routes = sample.clone().map(sample_receiver::router);
    let router = Router::new()
        .merge(api::router(config.engine.clone()))
        .merge(svix::router(config.engine.clone(), config.serves_svix_api))
        .merge(monitoring::router(config.engine.clone())?)
        .merge(inbound::router(config.engine.clone()))
        .merge(assets::router())
        .merge(event_docs::router(config.engine.clone()))
        .merge(logo::router(config.engine.clone()))
        .merge(sample_routes.unwrap_or_default())
        .merge(single_sign_on.unwrap_or_default())
        .merge(console::router(config, sample));
    Ok(request_log::around(router))
}
