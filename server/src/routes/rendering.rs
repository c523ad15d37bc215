//! Renders each page, with all the tasks that it starts, on one thread.
//!
//! Across threads, Leptos 0.8 now and then takes a signal that is being written for one that is gone, and the page
//! then panics or never ends. This also keeps rendering off the threads that deliver.

use std::{num::NonZero, sync::LazyLock, thread::available_parallelism};

use axum::{body::to_bytes, extract::Request, middleware::Next, response::Response};
use hookpost_model::{Code, Problem, Result};
use tokio_util::task::LocalPoolHandle;
use tracing::Instrument;

/// Never dropped, since database connections that were opened on these threads depend on them.
static THREADS: LazyLock<LocalPoolHandle> =
    LazyLock::new(|| LocalPoolHandle::new(available_parallelism().map_or(1, NonZero::get).min(4)));

pub async fn on_one_thread(request: Request, next: Next) -> Result<Response> {
    let rendering = async {
        let (head, content) = next.run(request).await.into_parts();
        Some(Response::from_parts(
            head,
            to_bytes(content, usize::MAX).await.ok()?.into(),
        ))
    };
    let rendering = rendering.in_current_span();
    let page = THREADS.spawn_pinned(|| rendering).await.ok().flatten();
    page.ok_or_else(|| {
        Problem::new(
            Code::Internal,
            "This page could not be made. The server's log says why.",
        )
    })
}
