//! Reading a request's body within a limit of size and of time.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use futures_util::StreamExt;
use hookpost_model::{Code, Problem, Result};
use tokio::time::timeout;

const PATIENCE: Duration = Duration::from_secs(30);

/// Zero for a body that is sent in chunks.
pub fn announced(body: &Body, limit: usize) -> usize {
    body.size_hint().lower().min(limit as u64) as usize
}

pub async fn read(body: Body, limit: usize) -> Result<Vec<u8>> {
    read_asking(body, limit, |_| Ok(())).await
}

/// Asks `may_grow_to` before it keeps each part.
pub async fn read_asking(
    body: Body,
    limit: usize,
    mut may_grow_to: impl FnMut(usize) -> Result<()>,
) -> Result<Vec<u8>> {
    let too_large = || {
        Problem::new(
            Code::TooLarge,
            format!("This request's body may be at most {} KiB.", limit >> 10),
        )
    };
    let incomplete = || {
        Problem::new(
            Code::RequestTimeout,
            "The body broke off or took over 30 seconds. Send it again.",
        )
    };
    let announced = body.size_hint().lower();
    if announced > limit as u64 {
        return Err(too_large());
    }
    let mut chunks = body.into_data_stream();
    let mut bytes = Vec::new();
    let reading = async {
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|_| incomplete())?;
            if bytes.len() + chunk.len() > limit {
                return Err(too_large());
            }
            may_grow_to(bytes.len() + chunk.len())?;
            // Not before the first part, so that a body that is only announced costs nothing.
            bytes.reserve_exact((announced as usize).saturating_sub(bytes.len()));
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    };
    timeout(PATIENCE, reading).await.map_err(|_| incomplete())?
}
