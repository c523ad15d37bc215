//! Reading the body of a call from the console.
//!
//! That happens before anyone is authenticated, so these bodies have a budget of their own, and
//! take nothing from publishers.

use axum::body::Body;
use hookpost_app::SEND_EVENT_PATH;
use hookpost_model::{Code, Problem, Result, limits};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::http::body;

/// A sign-in and most forms are smaller, so they work also while the budget is used up.
const FREE_BYTES: usize = 16 << 10;
const BUDGET_BYTES: usize = 8 << 20;

static BUDGET: Semaphore = Semaphore::const_new(BUDGET_BYTES);

/// Keep the permit for as long as the bytes.
pub async fn read(
    path: &str,
    content: Body,
) -> Result<(Vec<u8>, Option<SemaphorePermit<'static>>)> {
    let limit = match path {
        SEND_EVENT_PATH => limits::REQUEST_BYTES + limits::EVENT_BYTES,
        // As a JSON string, a document grows by its escapes.
        hookpost_app::IMPORT_PATH => limits::DOCUMENT_BYTES * 3 / 2,
        _ => limits::REQUEST_BYTES,
    };
    let mut permit = None;
    let may_grow_to = |size| {
        if size > FREE_BYTES && permit.is_none() {
            let taken = BUDGET.try_acquire_many(limit as u32);
            permit = Some(taken.map_err(|_| Problem::new(Code::Overloaded, "Try again shortly."))?);
        }
        Ok(())
    };
    let bytes = body::read_asking(content, limit, may_grow_to).await?;
    Ok((bytes, permit))
}
