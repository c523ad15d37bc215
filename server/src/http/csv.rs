//! An export as a download.

use axum::{
    body::Body,
    http::header,
    response::{IntoResponse, Response},
};
use hookpost_engine::Csv;

pub const CSV: &str = "text/csv; charset=utf-8";

/// If the export fails on the way, the connection is cut, so that no client takes the part for the whole.
pub fn download(csv: Csv) -> Response {
    let disposition = format!("attachment; filename=\"{}\"", csv.file_name);
    let headers = [
        (header::CONTENT_TYPE, CSV.into()),
        (header::CONTENT_DISPOSITION, disposition),
    ];
    (headers, Body::from_stream(csv.chunks)).into_response()
}
