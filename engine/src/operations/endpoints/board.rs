//! The console's cards: endpoints with how they are doing.

use std::cmp::Reverse;

use hookpost_model::{
    AttemptError, Delivery, Endpoint, EndpointId, Problem, Recovery, Result, limits,
    views::{CARDS_PER_PAGE, DELIVERIES_PER_CARD, EndpointBoard, EndpointCard},
};

use crate::{
    operations::{Can, can, nouns::Endpoints},
    store::{board, board::Condition, endpoints},
};

fn is_receivers_failure(delivery: &Delivery) -> bool {
    !delivery.test && delivery.error.is_some_and(AttemptError::is_the_receivers)
}

impl Endpoints<'_> {
    /// Those in trouble first, which catching up still is. Pages count from 1.
    pub async fn board(self, can: &Can<can::Read>, page: i64) -> Result<EndpointBoard> {
        let skipped = (page.clamp(1, limits::ENDPOINTS) - 1) * CARDS_PER_PAGE;
        let endpoints = board::page(self.db.read(), can.app(), skipped, CARDS_PER_PAGE).await?;
        let endpoints = endpoints
            .iter()
            .map(|stored| stored.shown(&self.vault, self.now()))
            .collect();
        Ok(EndpointBoard {
            total: endpoints::count(self.db.read(), can.app()).await?,
            cards: self.cards(can, endpoints).await?,
        })
    }

    pub async fn card(self, can: &Can<can::Read>, id: EndpointId) -> Result<EndpointCard> {
        let endpoint = self.get(can, id).await?;
        self.cards(can, vec![endpoint])
            .await?
            .pop()
            .ok_or_else(|| Problem::not_found("endpoint"))
    }

    async fn cards(
        self,
        can: &Can<can::Read>,
        endpoints: Vec<Endpoint>,
    ) -> Result<Vec<EndpointCard>> {
        let policy = self.policy().in_effect(can).await?;
        let conditions = board::conditions(&self.db, &endpoints).await?;
        let mut deliveries = board::last_deliveries(&self.db, &conditions).await?;
        deliveries.sort_unstable_by_key(|delivery| Reverse(delivery.id));
        deliveries.dedup_by_key(|delivery| delivery.id);
        let due_last = board::deliveries_due_last(&self.db, &conditions).await?;
        let stuck = board::stuck_deliveries(&self.db, &conditions).await?;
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
}
