//! Which of a subject's events an erasure deletes.

use std::collections::HashMap;

use hookpost_model::EndpointId;

pub(crate) use super::tasks::ErasurePlan;
use super::{
    applications::StoredSettings,
    deliveries::{self, of_each_event, of_event},
    events::has_subject,
    lane::Lane,
    recovery::RecoveryQueue,
    removal::EventSelection,
};
use crate::db::{Conn, Dialect, Query};

impl ErasurePlan {
    /// Keeps a query of `events e` to those of the subject.
    fn confine(&self, dialect: Dialect, query: Query) -> Query {
        query
            .with(&has_subject(dialect, "?"), &self.subject)
            .with("AND e.id + 0 <= ?", self.last_event)
            .and("e.application_id + 0 = ?", self.application)
    }

    pub async fn count_left(&self, conn: Conn<'_>) -> sqlx::Result<i64> {
        self.confine(conn.dialect(), sql!("SELECT count(*) FROM events e WHERE"))
            .value(conn)
            .await
    }

    pub async fn selection(&self, conn: Conn<'_>) -> sqlx::Result<EventSelection> {
        let dialect = conn.dialect();
        let select = self.confine(dialect, EventSelection::start());
        if !self.keep_pending {
            return Ok(EventSelection(select));
        }
        let will_be_recovered = self.recovered_since(conn).await?.into_iter().map(|(endpoint, since)| {
            format!("WHEN d.endpoint_id + 0 = {} THEN COALESCE(d.tried_at, d.event_id >> 21) >= {since} ", endpoint.0)
        });
        let on_its_way = format!(
            "SELECT 1 FROM deliveries d {} WHERE {} AND (SELECT 1 FROM lanes WHERE endpoint_id = d.endpoint_id) IS NOT NULL
            AND CASE WHEN q.status = 'pending' THEN TRUE WHEN d.loss IS NULL OR d.test OR d.given_up OR {} THEN FALSE
                {} ELSE FALSE END LIMIT 1",
            deliveries::with_entry(dialect),
            of_event(dialect),
            deliveries::is_undecided("d"),
            String::from_iter(will_be_recovered)
        );
        Ok(EventSelection(
            select.then(&format!("AND ({on_its_way}) IS NULL")),
        ))
    }

    /// The endpoints that have lost events of the subject, and from which millisecond on healing or
    /// a recovery will send what each has lost.
    async fn recovered_since(&self, mut conn: Conn<'_>) -> sqlx::Result<Vec<(EndpointId, i64)>> {
        let dialect = conn.dialect();
        let losers = sql!(format!(
            "SELECT DISTINCT d.endpoint_id FROM events e CROSS JOIN {} WHERE {} AND d.loss IS NOT NULL AND",
            of_each_event(dialect),
            of_event(dialect)
        ));
        let lanes = self.confine(dialect, losers).inside("SELECT l.*");
        let lanes = lanes.then("CROSS JOIN lanes l WHERE l.endpoint_id = inside.endpoint_id");
        let lanes: Vec<Lane> = lanes.all(conn.again()).await?;

        let apps = Vec::from_iter(lanes.iter().map(|lane| lane.application_id));
        let settings = StoredSettings::load(conn.again(), apps).await?.into_iter();
        let policies: HashMap<_, _> = settings
            .filter_map(|stored| stored.parse().ok())
            .map(|app| (app.id, app.policy))
            .collect();
        let mut found = Vec::new();
        for lane in lanes {
            let by_healing = policies
                .get(&lane.application_id)
                .and_then(|policy| lane.outage_since(policy));
            let queue = RecoveryQueue::of(conn.again(), lane.key()).await?;
            let since = queue
                .lost_since()
                .into_iter()
                .chain(by_healing.map(|since| since.millis()))
                .min();
            found.extend(since.map(|since| (lane.endpoint_id, since)));
        }
        Ok(found)
    }
}
