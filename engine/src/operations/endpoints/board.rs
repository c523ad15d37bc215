//! The console's cards: endpoints with how they are doing. A page of any size takes the same few queries.

use crate::store::expiries::TOTAL as EXPIRED;
use std::cmp::Reverse;

use hookpost_model::{
    AttemptError, DeactivatedReason, Delivery, Endpoint, EndpointId, EventId, Problem, Recovery,
    Result, Timestamp, first_id_at, limits,
    views::{CARDS_PER_PAGE, DELIVERIES_PER_CARD, EndpointBoard, EndpointCard},
};

use crate::{
    db::Batch,
    operations::{Can, Engine, can},
    store::{
        deliveries,
        endpoints::{StoredEndpoint, select_stored},
        lane::{HEALTH, Lane},
        lines::{self, PARKED},
    },
};

/// How many deliveries a card looks through for ones that were not missed.
const LOOK_BACK: usize = 64;
const STUCK_PER_CARD: usize = 3;

#[derive(sqlx::FromRow)]
struct Condition {
    #[sqlx(flatten)]
    lane: Lane,
    missed: i64,
    lost: i64,
    first_missed: Option<EventId>,
    waiting: i64,
    count: Option<i64>,
    replayed: Option<i64>,
    running: Option<bool>,
    secrets_mark: Vec<u8>,
    expired: i64,
}

impl Condition {
    fn has_failed(&self) -> bool {
        self.lane.off_reason == Some(DeactivatedReason::Failures)
    }
}

fn is_receivers_failure(delivery: &Delivery) -> bool {
    !delivery.test && delivery.error.is_some_and(AttemptError::is_the_receivers)
}

impl Engine {
    /// Those in trouble first, which catching up still is. Pages count from 1.
    pub async fn endpoint_board(&self, can: &Can<can::Read>, page: i64) -> Result<EndpointBoard> {
        let order = format!(
            "ORDER BY CASE WHEN off_reason = 'manual' THEN 2 WHEN off_reason IS NOT NULL THEN 0
            WHEN endpoint_id IN (SELECT owner_id FROM tasks WHERE running AND kind = 'recovery') THEN 0
            WHEN {HEALTH} = 'failing' OR {} THEN 1 ELSE 3 END, endpoint_id DESC",
            lines::is_held_up(self.db.dialect())
        );
        let skipped = (page.clamp(1, limits::ENDPOINTS) - 1) * CARDS_PER_PAGE;
        let ids = format!(
            "SELECT endpoint_id FROM lanes l WHERE application_id = $1 {order} LIMIT $2 OFFSET $3"
        );
        let among_them = self.db.dialect().among("w.id", &ids);
        let select = sql!(
            format!(
                "{} AND {among_them} {order}",
                select_stored(self.db.dialect())
            ),
            can.app(),
            CARDS_PER_PAGE,
            skipped
        );
        let endpoints: Vec<StoredEndpoint> = select.all(self.db.read()).await?;
        let endpoints = endpoints
            .iter()
            .map(|stored| stored.shown(self.now()))
            .collect();
        let total = sql!(
            "SELECT count(*) FROM endpoints WHERE application_id = $1",
            can.app()
        );
        Ok(EndpointBoard {
            total: total.value(self.db.read()).await?,
            cards: self.cards(can, endpoints).await?,
        })
    }

    pub async fn endpoint_card(
        &self,
        can: &Can<can::Read>,
        id: EndpointId,
    ) -> Result<EndpointCard> {
        let endpoint = self.endpoint(can, id).await?;
        self.cards(can, vec![endpoint])
            .await?
            .pop()
            .ok_or_else(|| Problem::not_found("endpoint"))
    }

    async fn cards(
        &self,
        can: &Can<can::Read>,
        endpoints: Vec<Endpoint>,
    ) -> Result<Vec<EndpointCard>> {
        let policy = self.policy_in_effect(can).await?;
        let conditions = self.conditions(&endpoints).await?;
        let mut deliveries = self.last_deliveries(&conditions).await?;
        deliveries.sort_unstable_by_key(|delivery| Reverse(delivery.id));
        deliveries.dedup_by_key(|delivery| delivery.id);
        let due_last = self.deliveries_due_last(&conditions).await?;
        let stuck = self.stuck_deliveries(&conditions).await?;
        let card = |endpoint: Endpoint| {
            let condition = conditions
                .iter()
                .find(|condition| condition.lane.endpoint_id == endpoint.id)?;
            let Condition {
                missed,
                lost,
                waiting,
                count,
                replayed,
                running,
                ..
            } = *condition;
            let is_own = |delivery: &&Delivery| delivery.webhook_id == endpoint.id;
            let own = deliveries.iter().filter(is_own);
            let last_failure = deliveries
                .iter()
                .chain(&due_last)
                .filter(is_own)
                .filter(|delivery| condition.has_failed() && is_receivers_failure(delivery))
                .max_by_key(|delivery| delivery.last_attempt_at);
            Some(EndpointCard {
                recent: own.take(DELIVERIES_PER_CARD).cloned().collect(),
                last_failure: last_failure.cloned(),
                recovery: count
                    .zip(replayed)
                    .zip(running)
                    .map(|((count, replayed), running)| Recovery {
                        count,
                        replayed,
                        running,
                    }),
                recent_losses: condition.lane.recent_losses,
                secrets_mark: condition.secrets_mark.clone(),
                expired: condition.expired,
                stuck: stuck.iter().filter(is_own).cloned().collect(),
                next_probe_at: condition.lane.next_probe(&policy),
                endpoint,
                missed,
                lost,
                waiting,
            })
        };
        Ok(endpoints.into_iter().filter_map(card).collect())
    }

    async fn conditions(&self, endpoints: &[Endpoint]) -> sqlx::Result<Vec<Condition>> {
        let most = limits::COUNTED + 1;
        let lost = format!(
            "SELECT event_id, loss AS status FROM {} AND endpoint_id = batch.id",
            deliveries::lost(self.db.dialect())
        );
        let oldest = format!("({lost} ORDER BY event_id LIMIT {most})");
        let lost = format!("({lost} ORDER BY event_id DESC LIMIT {most})");
        let owed = format!(
            "(SELECT 1 FROM queue WHERE endpoint_id = batch.id AND status = 'pending' AND NOT test LIMIT {most})"
        );
        let select = format!(
            "SELECT l.*, r.total AS count, r.done AS replayed, r.running,
                (SELECT substr(sealed, 1, 8) FROM endpoints WHERE id = batch.id) AS secrets_mark, {EXPIRED} AS expired,
                (SELECT count(*) FROM {lost} AS capped) AS lost,
                (SELECT count(*) FILTER (WHERE status = 'missed') FROM {lost} AS capped) AS missed,
                (SELECT event_id FROM {oldest} AS capped WHERE status = 'missed' ORDER BY event_id LIMIT 1) AS first_missed,
                CASE WHEN off_reason IS NULL AND NOT EXISTS {lost} THEN 0 ELSE (SELECT count(*) FROM {owed} AS capped) END AS waiting
            FROM batch CROSS JOIN lanes l LEFT JOIN tasks r ON r.owner_id = l.endpoint_id AND r.kind = 'recovery'
            WHERE l.endpoint_id = batch.id"
        );
        Batch::of_ids(endpoints.iter().map(|endpoint| endpoint.id))
            .all(&select, self.db.read())
            .await
    }

    /// Looks back from now, from the last switch-off and from the first missed event, so that no number of missed
    /// events hides the failures.
    async fn last_deliveries(&self, conditions: &[Condition]) -> sqlx::Result<Vec<Delivery>> {
        let mut starts = Batch::new("lane, below");
        for Condition {
            lane,
            missed,
            first_missed,
            ..
        } in conditions
        {
            starts.push(row![lane.endpoint_id, i64::MAX]);
            if let Some(first_missed) = first_missed {
                starts.push(row![lane.endpoint_id, *first_missed]);
            }
            if let Some(last_off_at) = lane.last_off_at.filter(|_| *missed > 0) {
                starts.push(row![
                    lane.endpoint_id,
                    first_id_at(last_off_at) + first_id_at(Timestamp::from_millis(1))
                ]);
            }
        }
        let last = format!(
            "SELECT id FROM (
                SELECT id, event_id, loss FROM deliveries WHERE endpoint_id = batch.lane AND event_id < batch.below
                ORDER BY event_id DESC LIMIT {LOOK_BACK}
            ) AS newest WHERE COALESCE(loss, '') <> 'missed' ORDER BY event_id DESC LIMIT {DELIVERIES_PER_CARD}"
        );
        let select = self.deliveries_of_each(&last);
        starts.all(&select, self.db.read()).await
    }

    /// Selects the deliveries whose ids the subquery gives for each row of a batch.
    fn deliveries_of_each(&self, ids: &str) -> String {
        let select = deliveries::logged_from(
            self.db.dialect(),
            "batch CROSS JOIN deliveries d CROSS JOIN events e",
        );
        format!("{select} AND {}", self.db.dialect().among("d.id", ids))
    }

    async fn stuck_deliveries(&self, conditions: &[Condition]) -> sqlx::Result<Vec<Delivery>> {
        let few = |ids: String| format!("SELECT * FROM ({ids} LIMIT {STUCK_PER_CARD}) AS few");
        let ids = format!(
            "{} UNION {}",
            few(lines::stuck_heads(self.db.dialect(), "batch.id")),
            few(lines::awaiting_template("batch.id"))
        );
        let ordered = conditions.iter().filter(|condition| condition.lane.ordered);
        Batch::of_ids(Vec::from_iter(
            ordered.map(|condition| condition.lane.endpoint_id),
        ))
        .all(&self.deliveries_of_each(&ids), self.db.read())
        .await
    }

    /// Finds the failures under a backlog of untried deliveries: those are due already, and a retry is not.
    async fn deliveries_due_last(&self, conditions: &[Condition]) -> sqlx::Result<Vec<Delivery>> {
        let last = format!(
            "SELECT delivery_id FROM queue WHERE endpoint_id = batch.id AND due_at < {}
            ORDER BY due_at DESC LIMIT {DELIVERIES_PER_CARD}",
            PARKED.millis()
        );
        let select = self.deliveries_of_each(&last);
        let failed = conditions.iter().filter(|condition| condition.has_failed());
        Batch::of_ids(failed.map(|condition| condition.lane.endpoint_id))
            .all(&select, self.db.read())
            .await
    }
}
