//! The console's pages and server functions, and the guard in front of them.

use std::{net::SocketAddr, sync::Arc};

use axum::{
    Router,
    extract::{ConnectInfo, Request, State},
    http::{HeaderMap, HeaderName, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
};
use hookpost_app::{App, ClientAddress, Host, SEND_EVENT_PATH, SampleReceiver, shell};
use hookpost_model::{Code, Problem, limits};
use leptos::prelude::{LeptosOptions, provide_context};
use leptos_axum::{LeptosRoutes, generate_route_list, render_app_async_with_context};
use tokio::sync::Semaphore;

use super::{Front, Reply, body, client_address::client_address, rendering};

/// Each page adds its own Content-Security-Policy, which holds a nonce.
const HEADERS: [(HeaderName, &str); 3] = [
    (header::CACHE_CONTROL, "no-store"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
];

/// Bodies are read before anyone is authenticated, so they take none of the room that publishers have.
static LARGE_BODIES: Semaphore = Semaphore::const_new(4);

pub fn router(front: Front, sample: Option<SampleReceiver>) -> Router {
    let options = LeptosOptions::builder().output_name("hookpost").build();
    let host = Host {
        engine: front.engine.clone(),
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
        .fallback(render_app_async_with_context(context, page))
        .layer(middleware::from_fn_with_state(Arc::new(front), guard))
        .with_state(options)
}

async fn guard(
    State(front): State<Arc<Front>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Reply<Response> {
    let (mut parts, mut content) = request.into_parts();
    let mut _turn = None;
    let is_page = parts.method.is_safe();
    if !is_page {
        if !is_same_origin(&parts.headers, front.origin.as_deref()) {
            let detail = "This request came from another origin. If the address is right, set HOOKPOST_PUBLIC_URL to it.";
            return Err(Problem::forbidden(detail).into());
        }
        let mut limit = limits::REQUEST_BYTES;
        if parts.uri.path() == SEND_EVENT_PATH && body::announced(&content, usize::MAX) > limit {
            limit += limits::EVENT_BYTES;
            _turn = Some(
                LARGE_BODIES
                    .try_acquire()
                    .map_err(|_| Problem::new(Code::Overloaded, "Try again shortly."))?,
            );
        }
        content = body::read(content, limit).await?.into();
    }
    parts.extensions.insert(ClientAddress(client_address(
        peer.ip(),
        &parts.headers,
        &front.trusted_proxies,
    )));
    let request = Request::from_parts(parts, content);
    let response = if is_page {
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
