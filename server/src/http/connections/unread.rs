//! Reads what a handler left of a request's body, before the answer goes out.
//!
//! An unread body makes the server close the connection. A client that is still sending, or that reuses the
//! connection, would then see a broken pipe and not our refusal.

use std::{
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use axum::body::{Body, Bytes, HttpBody};
use futures_util::StreamExt;
use http_body::{Frame, SizeHint};
use hyper::Request;
use tokio::sync::oneshot;

use super::activity::Upload;

const PATIENCE: Duration = Duration::from_secs(2);

pub async fn drain<F: Future>(
    request: Request<Upload>,
    answer: impl FnOnce(Request<Lent>) -> F,
) -> F::Output {
    let (lender, mut returned) = oneshot::channel();
    let response = answer(request.map(|body| Lent {
        body: Body::new(body),
        lender: Some(lender),
    }))
    .await;
    if let Ok(rest) = returned.try_recv() {
        let mut chunks = rest.into_data_stream();
        _ = tokio::time::timeout(PATIENCE, async {
            while let Some(Ok(_)) = chunks.next().await {}
        })
        .await;
    }
    response
}

/// A body that goes back to its lender if it is dropped before its end.
pub struct Lent {
    body: Body,
    lender: Option<oneshot::Sender<Body>>,
}

impl Drop for Lent {
    fn drop(&mut self) {
        if let Some(lender) = self.lender.take().filter(|_| !self.body.is_end_stream()) {
            _ = lender.send(std::mem::take(&mut self.body));
        }
    }
}

impl HttpBody for Lent {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.body).poll_frame(context)
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
