//! The console's files, from inside the binary. Nothing else on disk is ever served.

use axum::{
    Router,
    body::Body,
    http::{HeaderMap, StatusCode, Uri, header},
    response::{IntoResponse, Response},
    routing::get,
};
use flate2::bufread::GzDecoder;
use futures_util::stream;
use std::{
    borrow::Cow,
    io::{self, Read},
};

/// Of a file's hash: enough to tell two builds apart.
const TAG_BYTES: usize = 12;
const PIECE_BYTES: u64 = 32 << 10;

#[derive(rust_embed::Embed)]
#[folder = "$HOOKPOST_SITE"]
#[allow_missing = true]
struct Site;

pub fn router() -> Router {
    if Site::iter().next().is_none() {
        tracing::warn!("this debug build has no console yet. `make run` builds one");
    }
    Router::new()
        .route("/pkg/{file}", get(serve))
        .route("/favicon.svg", get(serve))
        .route("/frame.js", get(serve))
}

async fn serve(uri: Uri, headers: HeaderMap) -> Response {
    let path = uri.path().trim_start_matches('/');
    // A release keeps its large files only packed.
    let kept = Site::get(path)
        .map(|file| (file, false))
        .or_else(|| Some((Site::get(&format!("{path}.gz"))?, true)));
    let Some((file, is_packed)) = kept else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let tag = format!(
        "W/\"{}\"",
        hex::encode(&file.metadata.sha256_hash()[..TAG_BYTES])
    );
    let asked = |name| {
        headers
            .get(name)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default()
    };
    let is_known = asked(header::IF_NONE_MATCH).contains(&tag);
    let about = [
        (
            header::CONTENT_TYPE,
            mime_guess::from_path(path)
                .first_or_octet_stream()
                .to_string(),
        ),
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
        None if is_packed => {
            (about, Body::from_stream(stream::iter(unpacked(file.data)))).into_response()
        }
        None => (about, file.data).into_response(),
    }
}

/// Piece by piece, since anybody may ask, and then not read.
fn unpacked(packed: Cow<'static, [u8]>) -> impl Iterator<Item = io::Result<Vec<u8>>> {
    let mut reader = GzDecoder::new(io::Cursor::new(packed));
    std::iter::from_fn(move || {
        let mut piece = Vec::new();
        let read = reader.by_ref().take(PIECE_BYTES).read_to_end(&mut piece);
        read.map(|bytes| (bytes > 0).then_some(piece)).transpose()
    })
}
