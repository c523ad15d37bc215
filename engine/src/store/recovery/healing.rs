//! What healing leaves alone, though it was lost in the outage.

use crate::{
    db::Dialect,
    store::{events::has_subject, lane::Lane},
};

/// Further conditions on a row of `deliveries`. At an ordered endpoint, one that a later delivery of
/// its subject has passed would arrive after it.
pub(super) fn may_resend(dialect: Dialect, lane: &Lane) -> String {
    if !lane.ordered {
        return String::new();
    }
    let has_passed = "later.endpoint_id = deliveries.endpoint_id AND later.event_id = e.id AND later.loss IS NULL AND NOT later.test";
    let key = dialect.list_key("e.id");
    let has_same_subject = has_subject(dialect, "own.subject");
    format!(
"AND (SELECT CASE WHEN own.subject IS NULL THEN (
            SELECT 1 FROM deliveries later CROSS JOIN events e
            WHERE {has_passed} AND later.event_id > own.id AND e.subject IS NULL LIMIT 1
        ) ELSE (
            SELECT 1 FROM events e CROSS JOIN deliveries later
            WHERE {has_passed} AND {has_same_subject} AND e.application_id = own.application_id AND {key} > own.id LIMIT 1
        ) END FROM events own WHERE own.id = deliveries.event_id) IS NULL"
    )
}
