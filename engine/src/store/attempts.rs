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
    /// Stands for the attempt that was not made, since the endpoint's filter could not decide.
    pub fn undecided(delivery_id: DeliveryId, url: &str, now: Timestamp) -> Self {
        let detail =
            "The filter needs too many steps for this event, or cannot be read. Nothing was sent.";
        Self {
            delivery_id,
            number: 1,
            triggered_by: Trigger::Schedule,
            started_at: now,
            duration_ms: 0,
            url: url.into(),
            stamp: None,
            response_code: None,
            error: Some(AttemptError::Filter),
            error_detail: Some(detail.into()),
            response_headers: None,
            response_body: None,
        }
    }

    /// Ends a lease that has run out, if there is one, and gives the attempt that was made under it.
    pub fn cut_off(entry: &mut Queued, triggered_by: Trigger, url: &str) -> Option<Self> {
        let started_at = entry.leased_at.take()?;
        entry.attempts += 1;
        let detail =
            "The sender stopped before it could record the answer. The request may have arrived.";
        Some(Self {
            delivery_id: entry.delivery_id,
            number: entry.attempts,
            triggered_by,
            started_at,
            duration_ms: 0,
            url: url.into(),
            stamp: None,
            response_code: None,
            error: Some(AttemptError::Interrupted),
            error_detail: Some(detail.into()),
            response_headers: None,
            response_body: None,
        })
    }
}
