//! Lists of deliveries. They descend by event, and within one by their own ids.

use hookpost_model::{
    AppId, DeliveryFilter, EndpointId, EventFilter, Page, Paging, Result, views::LoggedDelivery,
};

use crate::{
    db::{Dialect, Query},
    operations::{
        Can, Engine, can,
        events::EventSearch,
        paging::{Cursor, Span},
    },
    store::deliveries::{self, STATUS, of_event},
};

/// What a delivery weighs in a window of events, beside the bytes of a payload.
const DELIVERY_WEIGHT: i64 = 4096;

/// The index that a list walks: the narrowest that its filter allows.
#[derive(Clone, Copy)]
enum Walk {
    Events,
    Endpoint(EndpointId),
    Application(AppId),
}

impl Walk {
    /// The event's id, as that index has it.
    fn key(self, dialect: Dialect, search: &EventSearch<'_>) -> String {
        match self {
            Self::Events => search.key(),
            Self::Endpoint(_) => "d.event_id".into(),
            Self::Application(_) => dialect.list_key("d.event_id"),
        }
    }

    /// The rows of the index, for [`Span::narrow`].
    fn rows(self, search: &EventSearch<'_>) -> Query {
        let weight = if search.text.is_some() {
            "(SELECT size FROM events WHERE id = d.event_id)"
        } else {
            "0"
        };
        let deliveries = sql!(format!(
            "SELECT d.event_id AS key, {weight} AS weight FROM deliveries d WHERE"
        ));
        match self {
            Self::Endpoint(endpoint) => deliveries.with("d.endpoint_id = ?", endpoint),
            Self::Application(app) => deliveries.with("d.application_id = ?", app),
            Self::Events => search.indexed(&format!(
                "e.id AS key, e.size + e.delivery_count * {DELIVERY_WEIGHT} AS weight"
            )),
        }
    }

    fn select(self, dialect: Dialect, search: &EventSearch<'_>) -> Query {
        match self {
            Self::Endpoint(endpoint) => {
                deliveries::logged(dialect).with("AND d.endpoint_id = ?", endpoint)
            }
            Self::Application(app) => {
                deliveries::logged(dialect).with("AND d.application_id = ?", app)
            }
            Self::Events => {
                let tables = format!(
                    "{} CROSS JOIN {}",
                    search.table(),
                    deliveries::of_each_event(dialect)
                );
                search.confine(
                    sql!(deliveries::logged_from(dialect, &tables))
                        .then("AND")
                        .then(&of_event(dialect)),
                )
            }
        }
    }
}

impl Engine {
    pub async fn deliveries(
        &self,
        can: &Can<can::Read>,
        filter: &DeliveryFilter,
        paging: &Paging,
    ) -> Result<Page<LoggedDelivery>> {
        let DeliveryFilter {
            status,
            webhook_id,
            event_type,
            response_code,
            error,
            subject,
            since,
            until,
            q,
            test,
            ignore_case,
        } = filter.clone();
        let dialect = self.db.dialect();
        if let Some(endpoint) = webhook_id {
            self.endpoint(can, endpoint).await?;
        }
        let search = self
            .event_search(
                can,
                &EventFilter {
                    event_type,
                    subject,
                    q,
                    since,
                    until,
                    ignore_case,
                },
            )
            .await?;
        let walk = match (webhook_id, can.only()) {
            _ if search.event.is_some() || search.subject.is_some() => Walk::Events,
            (Some(endpoint), _) => Walk::Endpoint(endpoint),
            (None, Some(app)) => Walk::Application(app),
            (None, None) => Walk::Events,
        };
        let key = walk.key(dialect, &search);

        let mut span = Span::of(paging)?.between(since, until);
        let is_filtered = status.is_some()
            || response_code.is_some()
            || error.is_some()
            || test.is_some()
            || !search.is_empty();
        // An event may have no delivery.
        if is_filtered || matches!(walk, Walk::Events) {
            span.narrow(&self.db, walk.rows(&search), &key).await?;
        }
        let codes = response_code.map(|codes| codes.range());
        // The arithmetic and COALESCE keep these conditions from tempting a planner to another index.
        let select = search
            .apply(walk.select(dialect, &search))
            .and(&format!("{STATUS} = ?"), status)
            .and(
                "COALESCE(a.response_code, -1) >= ?",
                codes.as_ref().map(|codes| *codes.start()),
            )
            .and(
                "COALESCE(a.response_code, -1) <= ?",
                codes.as_ref().map(|codes| *codes.end()),
            )
            .and("COALESCE(a.error, '') = ?", error)
            .and("d.test = ?", test)
            .and("d.id + 0 = ?", search.delivery)
            .and("d.endpoint_id + 0 = ?", webhook_id)
            .with("AND (d.event_id + 0 < ?", span.start.key)
            .with("OR d.id + 0 < ?)", span.start.tie);
        let order = match walk {
            // An endpoint has one delivery of an event.
            Walk::Endpoint(_) => format!("ORDER BY {key} DESC LIMIT ?"),
            _ => format!("ORDER BY {key} DESC, d.id DESC LIMIT ?"),
        };
        let found = span
            .confine(select, &key)
            .with(&order, span.limit + 1)
            .all(self.db.read())
            .await?;
        Ok(span.page(found, |LoggedDelivery { delivery, .. }| Cursor {
            key: delivery.event_id.0,
            tie: delivery.id.0,
        }))
    }
}
