//! The console's files, from inside the binary. Nothing else on disk is ever served.

use axum::{
    Router,
    http::{HeaderMap, StatusCode, Uri, header},
    response::{IntoResponse, Response},
    routing::get,
};

/// Of a file's hash: enough to tell two builds apart.
const TAG_BYTES: usize = 12;

#[derive(rust_embed::Embed)]
#[folder = "$HOOKPOST_SITE"]
#[allow_missing = true]
struct Site;

pub fn router() -> Router {
    if Site::get("pkg/hookpost.wasm").is_none() {
        tracing::warn!("this debug build has no console yet. `make run` builds one");
    }
    Router::new()
        .route("/pkg/{file}", get(serve))
        .route("/favicon.svg", get(serve))
        .route("/frame.js", get(serve))
}

async fn serve(uri: Uri, headers: HeaderMap) -> Response {
    // Leptos asks for this name unless cargo-leptos compiled the server too.
    let path = uri
        .path()
        .trim_start_matches('/')
        .replace("_bg.wasm", ".wasm");
    let Some(plain) = Site::get(&path) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let tag = format!(
        "W/\"{}\"",
        hex::encode(&plain.metadata.sha256_hash()[..TAG_BYTES])
    );
    let asked = |name| {
        headers
            .get(name)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default()
    };
    let is_known = asked(header::IF_NONE_MATCH).contains(&tag);
    let about = [
        (header::CONTENT_TYPE, plain.metadata.mimetype().to_owned()),
        (header::CACHE_CONTROL, "no-cache".into()),
        (header::VARY, "accept-encoding".into()),
        (header::ETAG, tag),
    ];
    if is_known {
        return (StatusCode::NOT_MODIFIED, about).into_response();
    }
    let accepted = [("br", "br"), ("gzip", "gz")]
        .into_iter()
        .filter(|(name, _)| asked(header::ACCEPT_ENCODING).contains(name));
    match accepted
        .filter_map(|(name, ending)| Some((name, Site::get(&format!("{path}.{ending}"))?)))
        .next()
    {
        Some((encoding, packed)) => {
            (about, [(header::CONTENT_ENCODING, encoding)], packed.data).into_response()
        }
        None => (about, plain.data).into_response(),
    }
}
