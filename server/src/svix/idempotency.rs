//! `Idempotency-Key` as Svix takes it: on any POST, for one token and URL, whatever the body.

use std::time::Duration;

use axum::{
    body::to_bytes,
    extract::{Request, State},
    http::{HeaderMap, Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use hookpost_engine::{Engine, Once};
use hookpost_model::{Code, HOUR, MINUTE, Problem, Result, Secret, limits};
use sha2::{Digest, Sha256};

use super::{Refusal, Reply, applications, call};
use crate::{
    api::{bearer, header_text},
    http::body,
};

pub const KEY_LASTS: Duration = HOUR.saturating_mul(12);

/// After this a repeat takes a request for dead. If it is not, only one of the two commits.
const PATIENCE: Duration = Duration::from_secs(3);
/// An example is sent outside any transaction, so this is past the longest attempt.
const PATIENCE_FOR_AN_EXAMPLE: Duration = MINUTE.saturating_mul(2);

/// The request's key, made the caller's own.
pub fn key_in(headers: &HeaderMap) -> Result<Option<Secret>> {
    let Some(key) = header_text(headers, "Idempotency-Key")?.filter(|key| !key.is_empty()) else {
        return Ok(None);
    };
    Ok(Some(format!("{} {key}", bearer(headers)?.expose()).into()))
}

/// The same for a message, whose key is stored in the clear.
pub fn message_key_in(headers: &HeaderMap) -> Result<Option<String>> {
    Ok(key_in(headers)?.map(|key| hex::encode(&Sha256::digest(key.expose())[..16])))
}

pub async fn once(State(engine): State<Engine>, request: Request, next: Next) -> Reply<Response> {
    let key = key_in(request.headers())?.filter(|_| request.method() == Method::POST);
    let Some(key) = key else {
        return Ok(next.run(request).await);
    };
    let caller = call::authenticate(&engine, &bearer(request.headers())?).await?;
    let (head, content) = request.into_parts();
    let content = body::read(content, limits::REQUEST_BYTES).await?;
    // Products ask for this before each message, and keeping an answer costs two writes.
    let needs_no_keeping = applications::is_get_or_create(&head.uri, &content);
    let mut request = Request::from_parts(head, content.into());
    if needs_no_keeping {
        return Ok(next.run(request).await);
    }
    let identity = Secret::from(format!("{} {}", request.uri(), key.expose()));
    let is_an_example = request
        .uri()
        .path()
        .trim_end_matches('/')
        .ends_with("/send-example");
    let answer = move |work| async move {
        request.extensions_mut().insert(work);
        pack(next.run(request).await).await
    };
    // On a task of its own, so that the answer is kept even if the client has hung up.
    let answering = tokio::spawn(async move {
        let once = Once {
            request: &identity,
            lasts: KEY_LASTS,
            patience: if is_an_example {
                PATIENCE_FOR_AN_EXAMPLE
            } else {
                PATIENCE
            },
        };
        engine.once(&caller, once, answer).await
    });
    let answer = answering.await.map_err(|_| broken())??;
    Ok(answer.map_or_else(|refusal| refusal, unpack))
}

/// The status, then the body.
async fn pack(response: Response) -> Result<Vec<u8>, Response> {
    let status = response.status();
    if !status.is_success() {
        return Err(response);
    }
    let body = to_bytes(response.into_body(), usize::MAX).await;
    let body = body.map_err(|_| broken().into_response())?;
    Ok([&status.as_u16().to_be_bytes()[..], &body].concat())
}

fn unpack(packed: Vec<u8>) -> Response {
    let read = packed.split_first_chunk().and_then(|(status, body)| {
        Some((
            StatusCode::from_u16(u16::from_be_bytes(*status)).ok()?,
            body,
        ))
    });
    match read {
        Some((status, [])) => status.into_response(),
        Some((status, body)) => (
            status,
            [(header::CONTENT_TYPE, "application/json")],
            body.to_vec(),
        )
            .into_response(),
        None => broken().into_response(),
    }
}

fn broken() -> Refusal {
    Problem::new(
        Code::Internal,
        "The answer was lost. The server's log has the cause.",
    )
    .into()
}
