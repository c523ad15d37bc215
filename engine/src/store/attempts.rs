use hookpost_model::{AttemptError, DeliveryId, Timestamp, Trigger};

use super::queue::Queued;

table_row! {
    #[derive(sqlx::FromRow)]
    struct AttemptRow in "attempts" {
        delivery_id: DeliveryId,
        number: i64,
        triggered_by: Trigger,
        started_at: Timestamp,
        duration_ms: i64,
        url: String,
        stamp: Option<String>,
        response_code: Option<i64>,
        error: Option<AttemptError>,
        error_detail: Option<String>,
        response_headers: Option<String>,
        response_body: Option<Vec<u8>>,
    }
}

impl AttemptRow {
    /// One of which there is neither a request nor an answer to show.
    fn blank(
        entry: &Queued,
        triggered_by: Trigger,
        started_at: Timestamp,
        url: &str,
        (error, detail): (AttemptError, &str),
    ) -> Self {
        Self {
            delivery_id: entry.delivery_id,
            number: entry.attempts + 1,
            triggered_by,
            started_at,
            duration_ms: 0,
            url: url.into(),
            stamp: None,
            response_code: None,
            error: Some(error),
            error_detail: Some(detail.into()),
            response_headers: None,
            response_body: None,
        }
    }

    /// Stands for the attempt that was not made, since the endpoint's filter could not decide.
    pub fn undecided(entry: &Queued, url: &str) -> Self {
        let detail =
            "The filter needs too many steps for this event, or cannot be read. Nothing was sent.";
        Self::blank(
            entry,
            Trigger::Schedule,
            entry.due_at,
            url,
            (AttemptError::Filter, detail),
        )
    }

    /// Ends a lease that has run out, if there is one, and gives the attempt that was made under it.
    pub fn cut_off(entry: &mut Queued, triggered_by: Trigger, url: &str) -> Option<Self> {
        let started_at = entry.leased_at.take()?;
        let detail =
            "The sender stopped before it could record the answer. The request may have arrived.";
        let attempt = Self::blank(
            entry,
            triggered_by,
            started_at,
            url,
            (AttemptError::Interrupted, detail),
        );
        entry.attempts += 1;
        Some(attempt)
    }
}
