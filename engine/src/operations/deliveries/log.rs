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
    Application,
}

impl Walk {
    /// The event's id, as that index has it.
    fn key(self, dialect: Dialect) -> String {
        match self {
            Self::Events => dialect.list_key("e.id"),
            Self::Endpoint(_) => "d.event_id".into(),
            Self::Application => dialect.list_key("d.event_id"),
        }
    }

    /// The rows of the index, for [`Span::narrow`].
    fn rows(self, dialect: Dialect, app: AppId, search: &EventSearch) -> Query {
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
            Self::Application => deliveries.with("d.application_id = ?", app),
            Self::Events => {
                let weight = format!("e.size + e.delivery_count * {DELIVERY_WEIGHT}");
                sql!(format!(
                    "SELECT e.id AS key, {weight} AS weight FROM {} WHERE",
                    search.table(dialect)
                ))
                .with("e.application_id = ?", app)
                .and("e.subject = ?", search.subject.as_ref())
                .and("e.id = ?", search.event)
            }
        }
    }

    fn select(self, dialect: Dialect, app: AppId, search: &EventSearch) -> Query {
        match self {
            Self::Endpoint(endpoint) => {
                deliveries::logged().with("AND d.endpoint_id = ?", endpoint)
            }
            Self::Application => deliveries::logged().with("AND d.application_id = ?", app),
            Self::Events => {
                let tables = format!("{} CROSS JOIN deliveries d", search.table(dialect));
                sql!(deliveries::logged_from(&tables))
                    .then(&format!("AND {}", of_event(dialect)))
                    .with("AND e.application_id = ?", app)
            }
        }
    }

    /// An endpoint has one delivery of an event, so its index alone gives the order.
    fn order(self, dialect: Dialect) -> String {
        match self {
            Self::Endpoint(_) => "d.event_id DESC".into(),
            _ => format!("{} DESC, d.id DESC", self.key(dialect)),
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
            subject,
            since,
            until,
            q,
        } = filter.clone();
        let app = can.app();
        let dialect = self.db.dialect();
        if let Some(endpoint) = webhook_id {
            self.endpoint(can, endpoint).await?;
        }
        let search = self
            .event_search(
                app,
                &EventFilter {
                    event_type,
                    subject,
                    q,
                    since,
                    until,
                },
            )
            .await?;
        let walk = match webhook_id {
            _ if search.event.is_some() || search.subject.is_some() => Walk::Events,
            Some(endpoint) => Walk::Endpoint(endpoint),
            None => Walk::Application,
        };
        let key = walk.key(dialect);

        let mut span = Span::of(paging)?.between(since, until);
        if status.is_some() || response_code.is_some() || !search.is_empty() {
            span.narrow(&self.db, walk.rows(dialect, app, &search), &key)
                .await?;
        }
        // The arithmetic keeps these conditions from tempting a planner to another index.
        let select = search
            .apply(dialect, walk.select(dialect, app, &search))
            .and(&format!("{STATUS} = ?"), status)
            .and("a.response_code + 0 = ?", response_code)
            .and("d.id + 0 = ?", search.delivery)
            .and("d.endpoint_id + 0 = ?", webhook_id)
            .with("AND (d.event_id + 0 < ?", span.start.key)
            .with("OR d.id + 0 < ?)", span.start.tie);
        let select = span
            .confine(select, &key)
            .then("ORDER BY")
            .then(&walk.order(dialect));
        let found = select
            .with("LIMIT ?", span.limit + 1)
            .all(self.db.read())
            .await?;
        Ok(span.page(found, |LoggedDelivery { delivery, .. }| Cursor {
            key: delivery.event_id.0,
            tie: delivery.id.0,
        }))
    }
}
