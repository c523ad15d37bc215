//! The log of attempts.

pub(crate) mod lists;
mod packed;
mod spelled_out;
pub(crate) mod trail;

use std::collections::BTreeMap;

use hookpost_model::{AttemptError, DeliveryId, Timestamp, Trigger};
pub(crate) use packed::{Sent, Transcript};

use super::queue::Queued;

table_row! {
    #[derive(sqlx_macros::FromRow)]
    struct AttemptRow in "attempts" {
        pub delivery_id: DeliveryId,
        pub number: i64,
        pub triggered_by: Trigger,
        pub started_at: Timestamp,
        pub duration_ms: i64,
        pub url: String,
        pub response_code: Option<i64>,
        pub error: Option<AttemptError>,
        pub error_detail: Option<String>,
        pub response_body: Option<Vec<u8>>,
        packed_request: Option<Vec<u8>>,
        packed_response: Option<Vec<u8>>,
    }
}

impl AttemptRow {
    /// The entry's next attempt, with neither a request nor an answer to show yet.
    pub fn new(
        entry: &Queued,
        triggered_by: Trigger,
        started_at: Timestamp,
        address: &str,
    ) -> Self {
        Self {
            delivery_id: entry.delivery_id,
            number: entry.next_attempt(),
            triggered_by,
            started_at,
            duration_ms: 0,
            url: address.into(),
            response_code: None,
            error: None,
            error_detail: None,
            response_body: None,
            packed_request: None,
            packed_response: None,
        }
    }

    pub fn failed(self, error: AttemptError, detail: &str) -> Self {
        Self {
            error: Some(error),
            error_detail: Some(detail.into()),
            ..self
        }
    }

    pub fn with(self, transcript: Transcript) -> Self {
        let Transcript {
            request,
            response_code,
            response_headers,
            response_body,
        } = transcript;
        Self {
            packed_request: request,
            response_code,
            packed_response: response_headers,
            response_body,
            ..self
        }
    }

    /// Stands for the attempt that was not made, since the endpoint's filter could not decide.
    pub(super) fn undecided(entry: &Queued, address: &str) -> Self {
        let detail =
            "The filter needs too many steps for this event, or cannot be read. Nothing was sent.";
        Self::new(entry, Trigger::Schedule, entry.due_at, address)
            .failed(AttemptError::Filter, detail)
    }

    /// The attempt that was made under a lease that has run out.
    pub(super) fn cut_off(
        entry: &Queued,
        triggered_by: Trigger,
        started_at: Timestamp,
        address: &str,
    ) -> Self {
        let detail =
            "The sender stopped before it could record the answer. The request may have arrived.";
        Self::new(entry, triggered_by, started_at, address)
            .failed(AttemptError::Interrupted, detail)
    }
}

/// An attempt, whichever release has stored it.
#[derive(sqlx_macros::FromRow)]
pub(crate) struct StoredAttempt {
    #[sqlx(flatten)]
    pub row: AttemptRow,
    #[sqlx(flatten)]
    spelled_out: spelled_out::Columns,
}

impl StoredAttempt {
    pub fn sent(&self) -> sqlx::Result<Option<Sent>> {
        match &self.row.packed_request {
            Some(request) => postcard::from_bytes(request)
                .map(Some)
                .map_err(sqlx::Error::decode),
            None => Ok(self.spelled_out.stamp()?.map(Sent::Http)),
        }
    }

    pub fn response_headers(&self) -> sqlx::Result<BTreeMap<String, String>> {
        match &self.row.packed_response {
            Some(headers) => packed::headers_in(headers),
            None => self.spelled_out.response_headers(),
        }
    }
}
