use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use hookpost_model::Problem;

/// A [`Problem`] as an HTTP response.
pub struct Refusal(pub Problem);

pub type Reply<T> = Result<T, Refusal>;

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status =
            StatusCode::from_u16(self.0.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let retry_after = self.0.retry_after;
        let mut response = (
            status,
            [(header::CONTENT_TYPE, "application/problem+json")],
            Json(self.0),
        )
            .into_response();
        let (name, value) = match status {
            StatusCode::UNAUTHORIZED => {
                (header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))
            }
            StatusCode::TOO_MANY_REQUESTS => {
                (header::RETRY_AFTER, retry_after.unwrap_or(60).into())
            }
            StatusCode::SERVICE_UNAVAILABLE => {
                (header::RETRY_AFTER, retry_after.unwrap_or(1).into())
            }
            _ => return response,
        };
        response.headers_mut().insert(name, value);
        response
    }
}
