//! `/in/…`, where providers post to sources.

use axum::{
    Router,
    body::HttpBody,
    extract::{Path, Request, State},
    http::header,
    response::{IntoResponse, Response},
    routing::any,
};
use hookpost_engine::{Engine, SourceRequest};
use hookpost_model::limits::INBOUND_BYTES;

use crate::http::{Reply, body};

pub fn router(engine: Engine) -> Router {
    Router::new()
        .route("/in/{*token}", any(receive))
        .with_state(engine)
}

async fn receive(
    State(engine): State<Engine>,
    Path(token): Path<String>,
    request: Request,
) -> Reply<Response> {
    let ((head, content), sources) = (request.into_parts(), engine.sources());
    let mut arrival = sources.arrival(token.trim_end_matches('/')).await?;
    // Some providers sign the URL as they know it, which no header of a request can be trusted to tell.
    let url = [
        engine.config().public_url.as_str(),
        head.uri.path_and_query().map_or("", |rest| rest.as_str()),
    ]
    .concat();
    let request = SourceRequest {
        method: head.method,
        url,
        headers: head.headers,
        ..SourceRequest::default()
    };

    let mut size = content.size_hint().lower() as usize;
    let reading = async {
        // One that is too large needs no room to be told so.
        sources.admit(&mut arrival, if size > INBOUND_BYTES { 0 } else { size })?;
        let may_grow_to = |read| {
            size = size.max(read);
            sources.admit(&mut arrival, read)
        };
        body::read_asking(content, INBOUND_BYTES, may_grow_to).await
    };
    let answer = match reading.await {
        Ok(body) => {
            sources
                .receive(
                    arrival,
                    SourceRequest {
                        body: body.into(),
                        ..request
                    },
                )
                .await?
        }
        Err(problem) => {
            return Err(sources
                .refuse(arrival, &request, size, problem)
                .await
                .into());
        }
    };
    let headers = [
        (header::CONTENT_TYPE, answer.content_type),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    Ok((headers, answer.body).into_response())
}
