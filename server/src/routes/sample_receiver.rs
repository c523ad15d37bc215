//! Under `--dev`: a receiver on the server's own port, so that its URL outlives a restart.

use axum::{Router, http::StatusCode, routing::post};
use hookpost_app::SampleReceiver;

const PATH: &str = "/sample-receiver";

pub fn new(own_url: &str) -> SampleReceiver {
    SampleReceiver::at(format!("{own_url}{PATH}"))
}

pub fn router(sample: SampleReceiver) -> Router {
    let receive = async move || {
        if sample.is_down() {
            (
                StatusCode::SERVICE_UNAVAILABLE,
                "The sample receiver is in a simulated outage.",
            )
        } else {
            (StatusCode::OK, "Thank you.")
        }
    };
    Router::new().route(PATH, post(receive))
}
