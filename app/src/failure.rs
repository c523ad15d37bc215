use std::fmt;

use hookpost_model::{Code, Problem};
use leptos::server_fn::{
    codec::JsonEncoding,
    error::{FromServerFnError, ServerFnErrorErr},
};
use serde::{Deserialize, Serialize};

/// A [`Problem`], as the error of a server function.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure(pub Problem);

pub type Outcome<T = ()> = Result<T, Failure>;

impl From<Problem> for Failure {
    /// On the server this also gives the page or the call the problem's status, so that `?` is all it takes.
    fn from(problem: Problem) -> Self {
        #[cfg(feature = "ssr")]
        if let Some(response) = leptos::prelude::use_context::<leptos_axum::ResponseOptions>() {
            response.set_status(problem.status.try_into().unwrap_or_default());
        }
        Self(problem)
    }
}

impl FromServerFnError for Failure {
    type Encoder = JsonEncoding;

    fn from_server_fn_error(error: ServerFnErrorErr) -> Self {
        use ServerFnErrorErr::{Args, MissingArg};
        Self::from(match error {
            Args(_) | MissingArg(_) => {
                Problem::new(Code::Invalid, "This page is out of date. Reload it.")
            }
            _ => Problem::new(
                Code::Unavailable,
                "The server did not answer. Check your connection, and try again.",
            ),
        })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
