//! The console's pages and server functions, and the guard in front of them.

use axum::{extract::Query, routing::get};
use futures_util::{StreamExt, stream};
use hookpost_app::DOWNLOAD_PATH;
use hookpost_engine::Engine;
use std::{net::SocketAddr, sync::Arc};

use axum::{
    Router,
    extract::{ConnectInfo, Request, State},
    http::{HeaderMap, HeaderName, header},
    middleware::{self, Next},
    response::{IntoResponse, Redirect, Response},
};
use hookpost_app::{App, ClientAddress, Host, SampleReceiver, add_look, settle_spare_link, shell};
use hookpost_model::Problem;
use leptos::prelude::{LeptosOptions, provide_context};
use leptos_axum::{LeptosRoutes, generate_route_list, render_app_async_with_context};

use super::{RouterConfig, console_body, rendering};
use crate::http::{Reply, bound_answers, client_address};

/// Each page adds its own Content-Security-Policy, which holds a nonce.
const HEADERS: [(HeaderName, &str); 3] = [
    (header::CACHE_CONTROL, "no-store"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
];

pub fn router(config: RouterConfig, sample: Option<SampleReceiver>) -> Router {
    let options = LeptosOptions::builder().output_name("hookpost").build();
    let engine = config.engine.clone();
    let host = Host {
        engine: engine.clone(),
        sample,
    };
    let context = move || provide_context(host.clone());
    let page = {
        let options = options.clone();
        move || shell(options.clone())
    };
    Router::new()
        .leptos_routes_with_context(
            &options,
            generate_route_list(App),
            context.clone(),
            page.clone(),
        )
        .route(DOWNLOAD_PATH, get(download_list).with_state(engine.clone()))
        .fallback(render_app_async_with_context(context, page))
        .layer(middleware::from_fn_with_state(Arc::new(config), guard))
        .layer(middleware::from_fn_with_state(engine, bound_answers))
        .with_state(options)
}

#[derive(serde::Deserialize)]
struct Wanted {
    what: String,
}

/// The byte-order mark is how a spreadsheet knows that the file is UTF-8.
async fn download_list(
    State(engine): State<Engine>,
    headers: HeaderMap,
    Query(wanted): Query<Wanted>,
) -> Reply<Response> {
    let mut csv = hookpost_app::export(engine, &headers, &wanted.what).await?;
    csv.chunks = stream::iter([Ok("\u{feff}".into())])
        .chain(csv.chunks)
        .boxed();
    Ok(crate::http::download(csv))
}

async fn guard(
    State(config): State<Arc<RouterConfig>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Reply<Response> {
    let (mut parts, mut content) = request.into_parts();
    let mut _memory = None;
    let is_page = parts.method.is_safe();
    if !is_page {
        if !is_same_origin(&parts.headers, config.origin.as_deref()) {
            let detail = "This request came from another origin. If the address is right, set HOOKPOST_PUBLIC_URL to it.";
            return Err(Problem::forbidden(detail).into());
        }
        let (bytes, permit) = console_body::read(parts.uri.path(), content).await?;
        content = bytes.into();
        _memory = permit;
    }
    parts.extensions.insert(ClientAddress(client_address(
        peer.ip(),
        &parts.headers,
        &config.trusted_proxies,
    )));
    if is_page {
        if let Some(offer) = settle_spare_link(&config.engine, &parts).await {
            return Ok((HEADERS, Redirect::to(&offer)).into_response());
        }
        add_look(&config.engine, &mut parts).await;
    }
    let request = Request::from_parts(parts, content);
    let response = if is_page && request.uri().path() != DOWNLOAD_PATH {
        rendering::on_one_thread(request, next).await?
    } else {
        next.run(request).await
    };
    Ok((HEADERS, response).into_response())
}

fn is_same_origin(headers: &HeaderMap, public_url: Option<&str>) -> bool {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    text(header::ORIGIN).is_some_and(|origin| match public_url {
        Some(public_url) => origin == public_url,
        None => origin
            .split_once("://")
            .is_some_and(|(_, host)| text(header::HOST) == Some(host)),
    })
}
